"""The numbers on the page, worked out once from a model and a sample of its data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor import explain
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.progress import report
from mvtensor.explain.clustering import Clustering
from mvtensor.explain.sampling import N_UNCERTAIN, Subsample
from mvtensor.explain.study import Study
from mvtensor.explain.verdicts import agreement_table, uncertain_table, verdicts
from mvtensor.ops import metrics

_MARKERS_A_CLUSTER = 12
_WEAKEST_MARKER = 0.3
_HEATMAP_COLUMNS = 36
SUPPORTING = 0.5


@dataclass(frozen=True)
class Split:
    """One split of the tree: the fitted clusters on each side, and each view's support of it."""

    sides: list[list[int]]
    support: np.ndarray
    views: list[str]

    @property
    def n_views(self) -> int:
        return len(self.views)


class Findings:
    """Tables from `mvtensor.explain`. Those about features rest on `n_sampled` of the samples."""

    def __init__(self, study: Study, truth: ArrayLike | None = None) -> None:
        self.study, sample, data = study, study.sample, study.data
        self.fit = fit = sample.fit
        self.notices, self.n_sampled = data.notices, len(sample.rows)
        self.truth = truth = _known_classes(fit, data, truth)
        self.confusion = None if truth is None else explain.confusion(fit, truth)
        self.scores = {} if truth is None else metrics.score(truth, fit.labels_)
        stability = study.stability
        self.n_refits, self.refit_size = (stability.attrs[n] for n in ("n_resamples", "n_samples"))
        self.clusters = explain.cluster_sizes(fit).join(stability)
        report("Making the report", 0, 1)
        votes = verdicts(sample)
        self.agreement = agreement_table(fit, votes)
        self.uncertain = uncertain_table(fit, votes, N_UNCERTAIN)
        self.views = explain.view_weights(fit).assign(
            n_features=fit.n_features_,
            present=[1 - absent_rows(view).mean() for view in sample.data.views],
            agreement=self.agreement.groupby("view")["agreement"].mean(),
        )
        self.places = None if fit.embedding_ is None else explain.sample_map(fit)
        self.markers = _markers(sample, self.views.index[self.views["weight"] > 0])
        self.effects = _effects(sample)
        # Views agree on the slices of a continuum too.
        self.splits = [] if fit.has_clusters_ is False else _splits(fit)
        self.candidates = explain.candidate_scores(fit)["score"].dropna()


def _splits(fit: Clustering) -> list[Split]:
    clusters, rows = np.unique(fit.labels_, return_index=True)
    splits, above = [], np.zeros(len(rows), int)
    for level, support in sorted((fit.split_support_ or {}).items()):
        below = fit.cut(level)[rows]
        is_parted = pd.Series(below).groupby(above).transform("nunique").to_numpy() > 1
        sides = [clusters[below == side].tolist() for side in pd.unique(below[is_parted])]
        views = [name for name, s in zip(fit.view_names_, support, strict=True) if s >= SUPPORTING]
        splits.append(Split(sides, support, views))
        above = below
    return splits


def _markers(sample: Subsample, used_views: pd.Index) -> pd.DataFrame:
    """Each view that counted gets its share of the list, since a wide one would fill it."""
    n_features = -(-_MARKERS_A_CLUSTER // len(used_views))
    table = explain.markers(sample.fit, sample, n_features=n_features)
    table = table[table["view"].isin(used_views) & (table["effect"].abs() >= _WEAKEST_MARKER)]
    return table.groupby("cluster").head(_MARKERS_A_CLUSTER)


def _effects(sample: Subsample) -> pd.DataFrame:
    """Empty where there are too many clusters for a heat map with legible names."""
    n_features = min(_MARKERS_A_CLUSTER, _HEATMAP_COLUMNS // len(sample.fit.groups))
    if not n_features:
        return pd.DataFrame()
    return explain.marker_effects(sample.fit, sample, n_features=n_features)


def _known_classes(
    fit: Clustering, data: MultiViewData, truth: ArrayLike | None
) -> np.ndarray | None:
    if truth is None and data.labels is not None:
        ids = data.sample_ids
        in_order = ids is None or fit.sample_ids_ is None or np.array_equal(ids, fit.sample_ids_)
        truth = data.labels if in_order else pd.Series(data.labels, index=ids)
    if truth is None:
        return None
    truth = fit.per_sample(truth, "truth")
    return truth if pd.notna(truth).any() else None
