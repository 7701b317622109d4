"""Where each view, taken alone, would put the samples.

A view's verdict on a sample is the commonest cluster among its nearest neighbours in that view.
"""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from mvtensor.core.errors import InputError
from mvtensor.core.types import ViewsLike
from mvtensor.core.validation import check_integer
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.sampling import N_UNCERTAIN, SampledView, Subsample, draw_sample
from mvtensor.ops.linalg import dense

_N_COMPONENTS = 50
_N_VOTERS = 10


def view_agreement(model: FittedModel, views: ViewsLike) -> pd.DataFrame:
    """How often a sample's nearest neighbours in one view are mostly in its own cluster.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on

    Returns
    -------
    DataFrame with a row for each cluster and view
        ``agreement`` is the share of the cluster's samples for which they are; it is NaN where
        none has the view. ``confused_with`` is the other cluster that they are most often in, if
        any, and ``confused_share`` how often.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> bool(mvt.explain.view_agreement(model, data)["agreement"].min() > 0.8)
    True
    """
    sample = draw_sample(model, views)
    return agreement_table(sample.fit, verdicts(sample))


def least_certain(
    model: FittedModel, views: ViewsLike, *, n_samples: int = N_UNCERTAIN
) -> pd.DataFrame:
    """The samples of lowest confidence, lowest first, and where each view would put them.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    n_samples : int, default=20

    Returns
    -------
    DataFrame with a row a sample
        ``cluster``, ``confidence`` and, for each view, ``by_<view>``: the commonest cluster among
        the sample's nearest neighbours there. It is missing where the sample lacks the view.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.least_certain(model, data, n_samples=2).columns.tolist()
    ['cluster', 'confidence', 'by_view1', 'by_view2', 'by_view3']
    """
    sample = draw_sample(model, views, check_integer("n_samples", n_samples, 1))
    if sample.fit.confidence_ is None:
        raise InputError("This method gives no confidence_ to rank the samples by.")
    return uncertain_table(sample.fit, verdicts(sample), n_samples)


def verdicts(sample: Subsample) -> pd.DataFrame:
    """A column a view, indexed by row number."""
    columns = {view.name: _vote(view, sample.fit.groups) for view in sample.views(all_kinds=True)}
    return pd.DataFrame(columns, index=sample.rows)


def agreement_table(fit: Clustering, votes: pd.DataFrame) -> pd.DataFrame:
    tables = []
    for name, column in votes.items():
        counts, cast = np.zeros((len(fit.groups),) * 2), column.dropna()
        np.add.at(counts, (fit.codes[cast.index], fit.groups.searchsorted(cast.to_numpy(int))), 1)
        with np.errstate(invalid="ignore"):
            shares = counts / counts.sum(axis=1, keepdims=True)
        others = shares - np.diag(np.diag(shares))
        rival, most = pd.Series(fit.groups[others.argmax(axis=1)], dtype="Int64"), others.max(1)
        table = pd.DataFrame({"cluster": fit.groups, "view": name, "agreement": np.diag(shares)})
        tables.append(table.assign(confused_with=rival.where(most > 0), confused_share=most))
    return pd.concat(tables).sort_values("cluster", kind="stable", ignore_index=True)


def uncertain_table(fit: Clustering, votes: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    rows = fit.least_certain(n_rows)
    columns = {f"by_{name}": column.array for name, column in votes.loc[rows].items()}
    return fit.table(rows).assign(**columns)


def _vote(view: SampledView, groups: np.ndarray) -> pd.Series:
    if len(view.rows) < 2:
        return pd.Series(dtype="Int64")
    points = view.scaled
    if points.shape[1] > _N_COMPONENTS:
        left, values, _ = randomized_svd(points, _N_COMPONENTS, n_iter=2, random_state=0)
        points = left * values
    # More voters than a cluster has members would outvote it in any view.
    n_voters = int(np.clip(len(view.rows) / len(groups) / 3, 1, _N_VOTERS))
    finder = NearestNeighbors(n_neighbors=n_voters, algorithm="brute").fit(dense(points))
    voters = groups[view.codes][finder.kneighbors(return_distance=False)]
    # Ties go to the cluster of the nearest voter.
    support = np.sum(voters[:, :, None] == voters[:, None, :], axis=2)
    return pd.Series(voters[np.arange(len(voters)), support.argmax(axis=1)], view.rows, "Int64")
