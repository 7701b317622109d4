"""New samples: those of fitted batches, and whole new batches that are aligned first."""

from dataclasses import replace

import numpy as np

from mvtensor.core.arrays import as_float64, to_host
from mvtensor.core.blocks import Blocks
from mvtensor.core.types import Matrix
from mvtensor.methods.default.correction import Correct
from mvtensor.methods.default.placing import Placed, Placer
from mvtensor.methods.default.sampling import draw_sample
from mvtensor.methods.default.scaling import rows_of
from mvtensor.ops.linalg import CentredSparse, dense
from mvtensor.ops.scaling import Scaler, ViewStatistics

# A smaller batch cannot show how it is shifted, apart from what kinds of sample it holds.
FEWEST_TO_ALIGN = 10
_N_LANDMARKS = 1000
# A view is off scale if its median misfit is so many times the usual, or so small a share of it.
_TOO_FAR, _TOO_CLOSE = 1.15, 0.1
# Or if its misfits vary under this share of their usual reach; ordinary ones span twice that.
_TOO_ALIKE, _FEWEST_TO_COMPARE = 0.3, 25


def place_new_batch(
    placer: Placer,
    scalers: list[Scaler],
    blocks: Blocks,
    statistics: list[ViewStatistics],
    correct: Correct,
) -> Placed:
    """Bring the rows of one unseen batch to the fitted clusters, and place them. Three passes."""
    assert placer.correction is not None
    rng = np.random.default_rng(0)
    drawn = draw_sample(blocks, statistics, _N_LANDMARKS, rng)
    scores, present, views = [], [], []
    for index in placer.used:
        # A shifted batch may lie wholly beyond the limits.
        view = replace(scalers[index], limits=None).apply(drawn.views[index])
        present.append(~scalers[index].lacking(drawn.views[index]))
        scores.append(to_host(placer.view_maps[index].scores(view)) * present[-1][:, None])
        views.append(view)
    cells = np.repeat(np.column_stack(present), placer.widths, axis=1).astype(np.float32)
    if not cells.any():
        return placer.assign(blocks, scalers)
    overall, correction, rows = correct.for_new_batch(
        placer.correction, np.hstack(scores), cells, rng
    )

    scalers, parts = list(scalers), np.split(overall, np.cumsum(placer.widths)[:-1])
    for index, view, has, part in zip(placer.used, views, present, parts, strict=True):
        mean = _mean(rows_of(view, rows[has[rows]]))
        # Outside the fitted directions no cluster differs, so those rows' mean is the shift there.
        directions = placer.view_maps[index].matrix
        scalers[index] = scalers[index].shifted(
            mean + (part - mean @ directions) @ np.linalg.pinv(directions)
        )
    return replace(placer, correction=correction).assign(
        blocks, scalers, np.zeros(blocks.n_rows, int)
    )


def _mean(view: Matrix) -> np.ndarray:
    count = max(view.shape[0], 1)
    if isinstance(view, CentredSparse):
        return view.matrix.sum(axis=0, dtype=float) / count - view.offset
    return as_float64(to_host(dense(view))).sum(axis=0) / count


def views_off_scale(placer: Placer, deviations: np.ndarray) -> dict[int, str]:
    """The views in which most rows are unlike the fitted ones, and how."""
    if (ordinary := placer.ordinary) is None:
        return {}
    found, n_views = {}, len(placer.used)
    for position, index in enumerate(placer.used):
        column = deviations[:, n_views + position]
        if len(column := column[~np.isnan(column)]):
            median = float(np.median(column))
            ratio = float(np.exp(min(median * ordinary.spreads[n_views + position], 200)))
            # The median of a few rows varies by chance.
            limit = ordinary.misfit_limits[position] + 6 / len(column) ** 0.75
            if (median > limit and ratio > _TOO_FAR) or (-median > limit and ratio < _TOO_CLOSE):
                found[index] = f"they lie {ratio**0.5:.2g} times as far from its clusters"
            elif (
                len(column) >= _FEWEST_TO_COMPARE
                and np.ptp(np.quantile(column, [0.1, 0.9]))
                < _TOO_ALIKE * ordinary.misfit_limits[position]
            ):
                found[index] = "they hardly differ from each other"
    return found
