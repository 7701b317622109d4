"""What is in the views, before any fitting."""

from dataclasses import dataclass

from mvtensor.core.blocks import Compute, open_blocks
from mvtensor.core.data import MultiViewData, as_data
from mvtensor.ops.scaling.kinds import SCALING_OF_KIND, kind_of
from mvtensor.ops.scaling.statistics import survey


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
    """Each view's kind, its automatic scaling and what it lacks, from one pass."""
    data = as_data(data)
    with open_blocks(data.views, compute) as blocks:
        statistics = survey(blocks, data)
    return [
        ViewSummary(
            name,
            view.width,
            kind_of(view),
            SCALING_OF_KIND[kind_of(view)],
            data.n_samples - view.n_present,
            view.n_missing_cells,
            view.density,
        )
        for name, view in zip(data.view_names, statistics, strict=True)
    ]
