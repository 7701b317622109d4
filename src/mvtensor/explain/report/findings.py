"""The numbers on the page, worked out once from a model and a sample of its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mvtensor import explain
from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.progress import report
from mvtensor.explain.sampling import Sample, draw_sample
from mvtensor.explain.tables import aligned
from mvtensor.explain.verdicts import agreement_table, uncertain_table, verdicts
from mvtensor.ops import metrics

_MARKERS_A_CLUSTER = 12
_WEAKEST_MARKER = 0.3
_HEATMAP_COLUMNS = 36


@dataclass(frozen=True)
class Findings:
    """Tables from `mvtensor.explain`. Those about features rest on `n_sampled` of the samples."""

    model: Any
    notices: list[str]
    n_sampled: int
    n_refits: int
    refit_size: int
    clusters: pd.DataFrame
    places: pd.DataFrame
    views: pd.DataFrame
    agreement: pd.DataFrame
    markers: pd.DataFrame
    effects: pd.DataFrame
    uncertain: pd.DataFrame
    truth: np.ndarray | None
    confusion: pd.DataFrame | None
    scores: dict[str, float]


def gather(
    model: Any,
    data: MultiViewData,
    *,
    truth: Any = None,
    n_resamples: int,
    compute: Compute | None = None,
) -> Findings:
    report("Sampling for the report", 0, 1)
    sample = draw_sample(model, data)
    truth = _known_classes(model, data, truth)
    stability = explain.stability(model, sample, n_resamples=n_resamples, compute=compute)
    report("Making the report", 0, 1)
    votes = verdicts(model, sample)
    agreement = agreement_table(model, votes)
    views = explain.view_weights(model).assign(
        n_features=model.n_features_,
        present=[1 - absent_rows(view).mean() for view in sample.data.views],
        agreement=agreement.groupby("view")["agreement"].mean(),
    )
    return Findings(
        model=model,
        notices=data.notices,
        n_sampled=len(sample.rows),
        n_refits=stability.attrs["n_resamples"],
        refit_size=stability.attrs["n_samples"],
        clusters=explain.cluster_sizes(model).join(stability),
        places=explain.sample_map(model),
        views=views,
        agreement=agreement,
        markers=_markers(model, sample, views.index[views["weight"] > 0]),
        effects=_effects(model, sample),
        uncertain=uncertain_table(model, votes),
        truth=truth,
        confusion=None if truth is None else explain.confusion(model, truth),
        scores={} if truth is None else metrics.score(truth, model.labels_),
    )


def _markers(model: Any, sample: Sample, used_views: pd.Index) -> pd.DataFrame:
    """Each view that counted gets its share of the list, since a wide one would fill it."""
    table = explain.markers(model, sample, n_features=-(-_MARKERS_A_CLUSTER // len(used_views)))
    table = table[table["view"].isin(used_views) & (table["effect"].abs() >= _WEAKEST_MARKER)]
    return table.groupby("cluster").head(_MARKERS_A_CLUSTER)


def _effects(model: Any, sample: Sample) -> pd.DataFrame:
    """Empty where there are too many clusters for a heat map with legible names."""
    n_features = min(_MARKERS_A_CLUSTER, _HEATMAP_COLUMNS // model.n_clusters_)
    if not n_features:
        return pd.DataFrame()
    return explain.marker_effects(model, sample, n_features=n_features)


def _known_classes(model: Any, data: MultiViewData, truth: Any) -> np.ndarray | None:
    if truth is None and data.labels is not None:
        ids = data.sample_ids
        in_order = ids is None or np.array_equal(ids, model.sample_ids_)
        truth = data.labels if in_order else pd.Series(data.labels, index=ids)
    if truth is None:
        return None
    truth = aligned(model, truth, "truth")
    return truth if pd.notna(truth).any() else None
