"""Mapping an unseen batch onto the fitted soft clusters, after Kang et al., Symphony (2021)."""

from dataclasses import replace

import numpy as np

from mvtensor.core.arrays import like, to_host
from mvtensor.core.blocks import Blocks
from mvtensor.core.data import MultiViewData
from mvtensor.methods.default.constants import CORRECTION_ROUNDS, ROWS_A_SOFT_CLUSTER
from mvtensor.methods.default.correct import MOST_ROWS, local_shifts
from mvtensor.methods.default.correction import Correction, closeness, softmax
from mvtensor.methods.default.placer import Placed, Request, RowPlacer
from mvtensor.methods.default.registration import Registration
from mvtensor.methods.default.sampling import draw_sample
from mvtensor.ops.linalg import cross_product
from mvtensor.ops.scaling import Scaler


def place_new_batch(
    placer: RowPlacer, scalers: list[Scaler], blocks: Blocks, data: MultiViewData, request: Request
) -> Placed:
    """`blocks` and `data` hold the batch's rows."""
    assert placer.correction is not None
    views = draw_sample(blocks, data, MOST_ROWS, 0)[0].views
    scores, present, scaled = [], [], []
    for index in placer.used:
        # A shifted batch may lie wholly beyond the limits.
        scaled.append(replace(scalers[index], limits=None).apply(views[index][:MOST_ROWS, :]))
        present.append(~scalers[index].lacking(views[index][:MOST_ROWS, :]))
        scores.append(to_host(placer.view_maps[index].scores(scaled[-1])) * present[-1][:, None])
    cells = np.repeat(np.column_stack(present), placer.widths, axis=1).astype(np.float32)
    if not cells.any():
        return placer.assign(blocks, data, scalers, None, request)[0]
    overall, correction, is_fitted = map_batch(placer.correction, np.hstack(scores), cells)

    scalers, parts = list(scalers), np.split(overall, np.cumsum(placer.widths)[:-1])
    for index, view, has, part in zip(placer.used, scaled, present, parts, strict=True):
        weights = (has & is_fitted)[:, None] / max(np.sum(has & is_fitted), 1)
        mean = to_host(cross_product(view, like(weights, getattr(view, "offset", view))))[:, 0]
        # Outside the fitted directions no cluster differs, so the mean is the shift there.
        directions = placer.view_maps[index].matrix
        shift = mean + (part - mean @ directions) @ np.linalg.pinv(directions)
        scalers[index] = scalers[index].shifted(shift)
    mapped = replace(placer, correction=correction)
    return mapped.assign(blocks, data, scalers, np.zeros(blocks.n_rows, int), request)[0]


def map_batch(
    fitted: Correction, scores: np.ndarray, present: np.ndarray
) -> tuple[np.ndarray, Correction, np.ndarray]:
    """A batch's overall shift, its correction after that, and marks on the rows of fitted types."""
    points, centres, columns = scores * fitted.scales, fitted.centres, present.any(axis=0)
    is_fitted = (n_cells := present.sum(axis=1)) >= np.median(n_cells[n_cells > 0])
    own = Registration.of(points[is_fitted][:, columns], centres[:, columns])
    own = replace(own, reach=own.reach + fitted.temperature)
    overall = np.zeros_like(fitted.scales)
    overall[columns] = own.best_shift()
    is_fitted[is_fitted] = own.matches(overall[columns])[own.labels]
    points, present, shifts = points[is_fitted], present[is_fitted], 0 * centres

    def beyond_chance(shift: np.ndarray, count: np.ndarray) -> np.ndarray:
        """Shrunk as James and Stein do. The fitted centres are means of a few rows too."""
        chance = own.reach * (1 / (count + 1) + 1 / ROWS_A_SOFT_CLUSTER)
        return shift * (1 - chance / (np.sum(shift**2, -1, keepdims=True) + 1e-30)).clip(min=0)

    odds = np.zeros((len(points), len(centres)), np.float32)
    for _ in range(CORRECTION_ROUNDS):
        corrected = points - (overall + odds @ shifts) * present
        odds = softmax(closeness(corrected, present, centres) / fitted.temperature)
        counts = odds.T @ present
        sums = odds.T @ points - counts * centres
        if len(points):
            overall = beyond_chance(sums.sum(axis=0) / (counts.sum(axis=0) + 1e-6), odds.sum())
        shifts = local_shifts(sums - counts * overall, counts)
        shifts = beyond_chance(shifts, odds.sum(axis=0)[:, None]).astype(np.float32)
    shares = (odds.sum(axis=0) + 1) / (len(points) + len(centres))
    # A batch that shows no effect keeps exactly the labels that it would get without one.
    is_real = shares @ np.sum((overall + shifts) ** 2, axis=1) > own.reach / ROWS_A_SOFT_CLUSTER
    mapped = replace(fitted, shifts=shifts[None] * is_real, shares=shares[None])
    return overall * is_real / fitted.scales, mapped, is_fitted
