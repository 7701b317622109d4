"""The features that tell each cluster from the other samples."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.validation import check_integer
from mvtensor.explain.sampling import SampledView, draw_sample, sampled_views
from mvtensor.ops.linalg import dense

_LARGEST_EFFECT = 20


def markers(model: Any, views: Any, *, n_features: int = 5) -> pd.DataFrame:
    """The `n_features` features of each view that best tell each cluster from the other samples.

    Returns
    -------
    DataFrame with a row for each cluster, view and feature, strongest first
        ``effect`` is the difference of the means inside and outside the cluster, in pooled
        standard deviations (Cohen's d) of the scaled values; it is negative for a feature that is
        low in the cluster. ``mean`` and ``mean_elsewhere`` are in the input's own units. There is
        no p-value, since the clusters were chosen to differ on these very features.
    """
    check_integer("n_features", n_features, 1)
    columns = ["cluster", "view", "feature", "effect", "mean", "mean_elsewhere"]
    rows = []
    for view in sampled_views(model, draw_sample(model, views)):
        effects = _effects(view, model.n_clusters_)
        inside, outside = _means(view.raw, view.labels, model.n_clusters_)
        for cluster, features in enumerate(_largest(np.abs(effects), n_features)):
            for feature in features[effects[cluster, features] != 0]:
                values = (table[cluster, feature] for table in (effects, inside, outside))
                rows.append((cluster, view.name, view.features[feature], *values))
    table = pd.DataFrame(rows, columns=columns)
    return table.iloc[np.lexsort((-table["effect"].abs(), table["cluster"]))].reset_index(drop=True)


def marker_effects(model: Any, views: Any, *, n_features: int = 5) -> pd.DataFrame:
    """The `n_features` features that are highest in each cluster, and their effect in every one.

    Returns
    -------
    DataFrame with a row a cluster, and a column for each view and feature
        Effects, as in `markers`. The first cluster's features come first, and none comes twice.
    """
    check_integer("n_features", n_features, 1)
    names, parts = [], []
    for view in sampled_views(model, draw_sample(model, views)):
        effects = _effects(view, model.n_clusters_)
        candidates = np.unique(_largest(effects, n_features))
        names += [(view.name, view.features[feature]) for feature in candidates]
        parts.append(effects[:, candidates])
    effects = np.hstack(parts)
    highest = _largest(effects, n_features)
    chosen = pd.unique(highest[np.take_along_axis(effects, highest, axis=1) > 0])
    columns = pd.MultiIndex.from_tuples(names, names=["view", "feature"])
    return pd.DataFrame(effects, columns=columns).iloc[:, chosen].rename_axis("cluster")


def _largest(values: np.ndarray, n_columns: int) -> np.ndarray:
    return np.argsort(-values, axis=1, kind="stable")[:, :n_columns]


def _effects(view: SampledView, n_clusters: int) -> np.ndarray:
    scaled = view.scaled.astype(np.float64)
    inside, outside = _means(scaled, view.labels, n_clusters)
    scaled **= 2
    squares_inside, squares_outside = _means(scaled, view.labels, n_clusters)
    variance = (squares_inside - inside**2 + squares_outside - outside**2) / 2
    gap = inside - outside
    differs = np.abs(gap) > 1e-9 * np.sqrt(np.abs(squares_inside + squares_outside))
    # The floor keeps the effect of a feature that splits the samples perfectly finite.
    spread = np.sqrt(np.maximum(variance, (gap / _LARGEST_EFFECT) ** 2))
    return np.divide(gap, spread, out=np.zeros_like(gap), where=differs)


def _means(values: Any, labels: np.ndarray, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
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
