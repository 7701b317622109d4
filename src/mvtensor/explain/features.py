"""The features that tell each cluster from the other samples."""

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.types import Matrix, ViewsLike
from mvtensor.core.validation import check_integer
from mvtensor.explain.clustering import FittedModel
from mvtensor.explain.sampling import SampledView, draw_sample
from mvtensor.ops.linalg import dense

_LARGEST_EFFECT = 20


def markers(model: FittedModel, views: ViewsLike, *, n_features: int = 5) -> pd.DataFrame:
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
    sample, rows = draw_sample(model, views), []
    groups = sample.fit.groups
    for view in sample.views():
        effects = _effects(view, len(groups))
        inside, outside = _means(view.raw, view.codes, len(groups))
        for code, features in enumerate(_largest(np.abs(effects), n_features)):
            for feature in features[effects[code, features] != 0]:
                values = (table[code, feature] for table in (effects, inside, outside))
                rows.append((groups[code], view.name, view.features[feature], *values))
    table = pd.DataFrame(rows, columns=columns)
    return table.iloc[np.lexsort((-table["effect"].abs(), table["cluster"]))].reset_index(drop=True)


def marker_effects(model: FittedModel, views: ViewsLike, *, n_features: int = 5) -> pd.DataFrame:
    """The `n_features` features that are highest in each cluster, and their effect in every one.

    Returns
    -------
    DataFrame with a row a cluster, and a column for each view and feature
        Effects, as in `markers`. The first cluster's features come first, and none comes twice.
    """
    check_integer("n_features", n_features, 1)
    sample, names, parts = draw_sample(model, views), [], []
    for view in sample.views():
        effects = _effects(view, len(sample.fit.groups))
        candidates = np.unique(_largest(effects, n_features))
        names += [(view.name, view.features[feature]) for feature in candidates]
        parts.append(effects[:, candidates])
    effects = np.hstack(parts)
    highest = _largest(effects, n_features)
    chosen = pd.unique(highest[np.take_along_axis(effects, highest, axis=1) > 0])
    columns = pd.MultiIndex.from_tuples(names, names=["view", "feature"])
    return pd.DataFrame(effects, sample.fit.groups, columns).iloc[:, chosen].rename_axis("cluster")


def _largest(values: np.ndarray, n_columns: int) -> np.ndarray:
    return np.argsort(-values, axis=1, kind="stable")[:, :n_columns]


def _effects(view: SampledView, n_clusters: int) -> np.ndarray:
    scaled = view.scaled.astype(np.float64)
    inside, outside = _means(scaled, view.codes, n_clusters)
    scaled **= 2
    squares_inside, squares_outside = _means(scaled, view.codes, n_clusters)
    variance = (squares_inside - inside**2 + squares_outside - outside**2) / 2
    gap = inside - outside
    differs = np.abs(gap) > 1e-9 * np.sqrt(np.abs(squares_inside + squares_outside))
    # The floor keeps the effect of a feature that splits the samples perfectly finite.
    spread = np.sqrt(np.maximum(variance, (gap / _LARGEST_EFFECT) ** 2))
    return np.divide(gap, spread, out=np.zeros_like(gap), where=differs)


def _means(values: Matrix, labels: np.ndarray, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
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
