"""The tree of a model's nested cuts."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.core.validation import check_integer
from mvtensor.explain.clustering import Clustering, FittedModel

_FEWEST_LEVELS, _MOST_LEVELS = 10, 24


def hierarchy(model: FittedModel, *, levels: Iterable[int] | None = None) -> pd.DataFrame:
    """How the clusters split as their number grows, and how well each level is supported.

    Parameters
    ----------
    model : fitted estimator with `cut`
    levels : list of int, optional
        The numbers of clusters to show. By default they run from 1 to twice the fitted number, or
        to any finer level that is better supported. Of more than 24, the best supported are kept.

    Returns
    -------
    DataFrame with a row for each level and cluster
        ``n_clusters`` is the level, and ``cluster`` the label that `cut` gives there. ``parent`` is
        the cluster of the level before that holds it, or -1 at the first. ``size`` counts its
        samples, and ``support`` is the level's, from 0 to 1.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.hierarchy(model, levels=[1, 2, 3])["n_clusters"].tolist()
    [1, 2, 2, 3, 3, 3]
    """
    fit = Clustering.of(model)
    if not fit.max_cut_:
        raise InputError(
            f"This {type(fit.estimator).__name__} has no nested cuts to make a tree of."
        )
    chosen = _levels(fit) if levels is None else {check_integer("A level", k, 1) for k in levels}
    tables, above = [], np.full(len(fit.labels_), -1)
    for level in sorted(chosen):
        labels = fit.cut(level)
        clusters, first, sizes = np.unique(labels, return_index=True, return_counts=True)
        table = {"n_clusters": level, "cluster": clusters, "parent": above[first], "size": sizes}
        tables.append(pd.DataFrame(table | {"support": fit.level_support_.get(level, np.nan)}))
        above = labels
    return pd.concat(tables, ignore_index=True)


def _levels(fit: Clustering) -> set[int]:
    support = pd.Series(fit.level_support_, range(1, fit.max_cut_ + 1), dtype=float).fillna(0)
    better = support.index[support > support.get(fit.n_clusters, 1)]
    finest = max(2 * fit.n_clusters, _FEWEST_LEVELS, *better)
    return {1, fit.n_clusters, *support.loc[2:finest].nlargest(_MOST_LEVELS - 2).index}
