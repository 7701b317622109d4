"""The features that tell each cluster from the other samples."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse, stats

from mvtensor.core.types import Matrix, ViewsLike
from mvtensor.core.validation import check_integer
from mvtensor.explain.clustering import FittedModel
from mvtensor.explain.sampling import SampledView, draw_sample
from mvtensor.ops.linalg import dense

_LARGEST_EFFECT = 20


def markers(model: FittedModel, views: ViewsLike, *, n_features: int = 5) -> pd.DataFrame:
    """The `n_features` features of each view that best tell each cluster from the other samples.

    The p-values are optimistic, since the clusters were made to differ on these very features.
    Even clusters of pure noise get small ones. Use them to rank features, and not as evidence that
    the clusters are real.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    n_features : int, default=5

    Returns
    -------
    DataFrame with a row for each cluster, view and feature, strongest first
        ``effect`` is the difference of the means inside and outside the cluster, in pooled
        standard deviations (Cohen's d) of the scaled values; it is negative for a feature that is
        low in the cluster. ``mean`` and ``mean_elsewhere`` are in the input's own units.
        ``test`` is Wilcoxon's rank-sum test, or Fisher's exact test for a feature of 0 and 1.
        ``q`` corrects its ``p`` for every cluster and feature of the view, listed or not: it is
        an upper bound of Benjamini and Hochberg's.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> len(mvt.explain.markers(model, data, n_features=2))  # 3 clusters × 3 views × 2
    18
    """
    check_integer("n_features", n_features, 1)
    columns = ["cluster", "view", "feature", "effect", "mean", "mean_elsewhere", "test", "p", "q"]
    sample, rows = draw_sample(model, views), []
    groups = sample.fit.groups
    for view in sample.views():
        effects, listed = effects_in(view, len(groups)), []
        inside, outside = means_in(view.raw, view.codes, len(groups))
        for code, features in enumerate(_largest(np.abs(effects), n_features)):
            features = features[effects[code, features] != 0]
            for feature, test in zip(features, _tests(view, code, features), strict=True):
                values = (table[code, feature] for table in (effects, inside, outside))
                listed.append((groups[code], view.name, view.features[feature], *values, *test))
        # The tests that were not made count as p = 1.
        p_values = np.array([row[-1] for row in listed])
        q_values = stats.false_discovery_control(p_values) * effects.size / max(len(listed), 1)
        rows += [(*row, min(q, 1.0)) for row, q in zip(listed, q_values, strict=True)]
    table = pd.DataFrame(rows, columns=columns)
    return table.iloc[np.lexsort((-table["effect"].abs(), table["cluster"]))].reset_index(drop=True)


def marker_effects(model: FittedModel, views: ViewsLike, *, n_features: int = 5) -> pd.DataFrame:
    """The `n_features` features that are highest in each cluster, and their effect in every one.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    n_features : int, default=5

    Returns
    -------
    DataFrame with a row a cluster, and a column for each view and feature
        Effects, as in `markers`. The first cluster's features come first, and none comes twice.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.marker_effects(model, data, n_features=2).shape
    (3, 6)
    """
    check_integer("n_features", n_features, 1)
    sample, names, parts = draw_sample(model, views), [], []
    for view in sample.views():
        effects = effects_in(view, len(sample.fit.groups))
        candidates = np.unique(_largest(effects, n_features))
        names += [(view.name, view.features[feature]) for feature in candidates]
        parts.append(effects[:, candidates])
    effects = np.hstack([np.zeros((len(sample.fit.groups), 0)), *parts])
    highest = _largest(effects, n_features)
    chosen = pd.unique(highest[np.take_along_axis(effects, highest, axis=1) > 0])
    columns = pd.MultiIndex.from_tuples(names, names=["view", "feature"])
    return pd.DataFrame(effects, sample.fit.groups, columns).iloc[:, chosen].rename_axis("cluster")


def _tests(view: SampledView, code: int, features: np.ndarray) -> Iterator[tuple[str, float]]:
    """For each feature, the name and the p-value of a test of the cluster against the others."""
    if not len(features):
        return
    raw, inside = dense(view.raw[:, features]), view.codes == code
    scaled = np.where(np.isnan(raw), np.nan, dense(view.scaled[:, features])).astype(float)
    # A feature that one side lacks wholly gets NaN, with a warning.
    with warnings.catch_warnings(action="ignore"):
        by_rank = stats.mannwhitneyu(scaled[inside], scaled[~inside], nan_policy="omit").pvalue
    for given, p in zip(raw.T, np.nan_to_num(by_rank, nan=1), strict=True):
        counts = [[np.sum(given[rows] == value) for value in (0, 1)] for rows in (inside, ~inside)]
        is_binary = np.sum(counts) == np.sum(~np.isnan(given))
        yield ("Fisher", stats.fisher_exact(counts).pvalue) if is_binary else ("Wilcoxon", p)


def _largest(values: np.ndarray, n_columns: int) -> np.ndarray:
    return np.argsort(-values, axis=1, kind="stable")[:, :n_columns]


def effects_in(view: SampledView, n_clusters: int) -> np.ndarray:
    scaled = view.scaled.astype(np.float64)
    inside, outside = means_in(scaled, view.codes, n_clusters)
    scaled **= 2
    squares_inside, squares_outside = means_in(scaled, view.codes, n_clusters)
    variance = (squares_inside - inside**2 + squares_outside - outside**2) / 2
    gap = inside - outside
    differs = np.abs(gap) > 1e-9 * np.sqrt(np.abs(squares_inside + squares_outside))
    # The floor keeps the effect of a feature that splits the samples perfectly finite.
    spread = np.sqrt(np.maximum(variance, (gap / _LARGEST_EFFECT) ** 2))
    return np.divide(gap, spread, out=np.zeros_like(gap), where=differs)


def means_in(values: Matrix, labels: np.ndarray, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
    """Column means inside and outside each cluster, over the cells that are not NaN."""
    members = sparse.csr_array(labels == np.arange(n_clusters)[:, None], dtype=np.float64)
    counts, sums = members.sum(axis=1)[:, None], dense(members @ values)
    if np.isnan(sums).any():
        values = values.copy()
        gaps = values != values
        counts = counts - dense(members @ gaps)
        np.nan_to_num(values.data if sparse.issparse(values) else values, copy=False)
        sums = dense(members @ values)
    with np.errstate(invalid="ignore", divide="ignore"):
        return sums / counts, (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts)
