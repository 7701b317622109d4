"""What is in the views, before any fitting."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import take_rows
from mvtensor.core.blocks import Compute, open_blocks
from mvtensor.core.data import MultiViewData, as_data
from mvtensor.ops.scaling.kinds import SCALING_OF_KIND, kind_by_rows
from mvtensor.ops.scaling.robust import cleaned
from mvtensor.ops.scaling.statistics import survey

_ROWS_JUDGED = 2000


@dataclass(frozen=True)
class ViewSummary:
    name: str
    n_features: int
    kind: str
    scaling: str
    n_missing_samples: int
    n_missing_cells: int
    density: float


def describe_views(data: MultiViewData, compute: Compute | None = None) -> list[ViewSummary]:
    """Each view's kind, the default method's scaling for it and what it lacks, in two passes."""
    data = as_data(data)
    with open_blocks(data.views, compute) as blocks:
        statistics = survey(blocks, data)
        rows = np.random.default_rng(0).permutation(data.n_samples)[:_ROWS_JUDGED]
        taken = blocks.take(np.sort(rows))
    order = np.argsort(np.argsort(rows))
    kinds = [kind_by_rows(cleaned(take_rows(v, order), len(taken) > 1)[1]) for v in taken]
    return [
        ViewSummary(
            name,
            view.width,
            kind,
            SCALING_OF_KIND[kind],
            data.n_samples - view.n_present,
            view.n_missing_cells,
            view.density,
        )
        for name, view, kind in zip(data.view_names, statistics, kinds, strict=True)
    ]
