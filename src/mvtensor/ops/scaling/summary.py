"""What is in the views, before any fitting."""

from collections.abc import Sequence
from dataclasses import dataclass

from mvtensor.core.blocks import Compute, open_blocks
from mvtensor.core.data import MultiViewData, as_data
from mvtensor.ops.scaling.fitting import fit_scaler
from mvtensor.ops.scaling.kinds import KINDS
from mvtensor.ops.scaling.sampling import sample_views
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


def describe_views(
    data: MultiViewData, compute: Compute | None = None, kinds: Sequence[str] | None = None
) -> list[ViewSummary]:
    """Each view's kind, its scaling and what it lacks. `kinds` has "auto" or a kind a view."""
    data = as_data(data)
    with open_blocks(data.views, compute) as blocks:
        statistics = survey(blocks, data)
        samples = sample_views(blocks, statistics, range(len(statistics)))
    summaries = []
    for name, view, rows, kind in zip(
        data.view_names, statistics, samples, kinds or ["auto"] * len(samples), strict=True
    ):
        scaling = None
        if kind == "auto" or kind in KINDS:
            scaler = fit_scaler(rows, kind, len(samples) > 1)
            kind, scaling = scaler.kind or "empty", scaler.name
        lacking = data.n_samples - view.n_present, view.n_missing_cells
        summaries.append(
            ViewSummary(name, view.width, kind, scaling or "none", *lacking, view.density)
        )
    return summaries
