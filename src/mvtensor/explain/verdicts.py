"""Where each view, taken alone, would put the samples.

A view's verdict on a sample is the commonest cluster among its nearest neighbours in that view.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from mvtensor.core.validation import check_integer
from mvtensor.explain.sampling import (
    N_UNCERTAIN,
    Sample,
    SampledView,
    draw_sample,
    sampled_views,
    uncertain_rows,
)
from mvtensor.explain.tables import rows_table
from mvtensor.ops.linalg import dense

_N_COMPONENTS = 50
_N_VOTERS = 10


def view_agreement(model: Any, views: Any) -> pd.DataFrame:
    """How often a sample's nearest neighbours in one view are mostly in its own cluster.

    Returns
    -------
    DataFrame with a row for each cluster and view
        ``agreement`` is the share of the cluster's samples for which they are; it is NaN where
        none has the view. ``confused_with`` is the other cluster that they are most often in, if
        any, and ``confused_share`` how often.
    """
    return agreement_table(model, verdicts(model, draw_sample(model, views)))


def least_certain(model: Any, views: Any, *, n_samples: int = N_UNCERTAIN) -> pd.DataFrame:
    """The samples of lowest confidence, lowest first, and where each view would put them.

    Returns
    -------
    DataFrame with a row a sample
        ``cluster``, ``confidence`` and, for each view, ``by_<view>``: the commonest cluster among
        the sample's nearest neighbours there. It is missing where the sample lacks the view.
    """
    sample = draw_sample(model, views, check_integer("n_samples", n_samples, 1))
    return uncertain_table(model, verdicts(model, sample), n_samples)


def verdicts(model: Any, sample: Sample) -> pd.DataFrame:
    """A column a view, indexed by row number."""
    columns = {view.name: _vote(view, model.n_clusters_) for view in sampled_views(model, sample)}
    return pd.DataFrame(columns, index=sample.rows)


def agreement_table(model: Any, votes: pd.DataFrame) -> pd.DataFrame:
    tables = []
    for name, column in votes.items():
        counts, cast = np.zeros((model.n_clusters_,) * 2), column.dropna()
        np.add.at(counts, (model.labels_[cast.index], cast.to_numpy(int)), 1)
        with np.errstate(invalid="ignore"):
            shares = counts / counts.sum(axis=1, keepdims=True)
        others = shares - np.diag(np.diag(shares))
        rival = pd.Series(others.argmax(axis=1), dtype="Int64").where(others.max(axis=1) > 0)
        columns = {
            "cluster": range(model.n_clusters_),
            "view": name,
            "agreement": np.diag(shares),
            "confused_with": rival,
            "confused_share": others.max(axis=1),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables).sort_values("cluster", kind="stable", ignore_index=True)


def uncertain_table(model: Any, votes: pd.DataFrame, n_samples: int = N_UNCERTAIN) -> pd.DataFrame:
    rows = uncertain_rows(model, n_samples)
    columns = {f"by_{name}": column.array for name, column in votes.loc[rows].items()}
    return rows_table(model, rows).assign(**columns)


def _vote(view: SampledView, n_clusters: int) -> pd.Series:
    if len(view.rows) < 2:
        return pd.Series(dtype="Int64")
    points = view.scaled
    if points.shape[1] > _N_COMPONENTS:
        left, values, _ = randomized_svd(points, _N_COMPONENTS, n_iter=2, random_state=0)
        points = left * values
    # More voters than a cluster has members would outvote it in any view.
    n_voters = int(np.clip(len(view.rows) / n_clusters / 3, 1, _N_VOTERS))
    finder = NearestNeighbors(n_neighbors=n_voters, algorithm="brute").fit(dense(points))
    voters = view.labels[finder.kneighbors(return_distance=False)]
    # Ties go to the cluster of the nearest voter.
    support = np.sum(voters[:, :, None] == voters[:, None, :], axis=2)
    return pd.Series(voters[np.arange(len(voters)), support.argmax(axis=1)], view.rows, "Int64")
