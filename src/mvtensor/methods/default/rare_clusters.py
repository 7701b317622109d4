"""Groups so rare that the landmarks missed them, sought among the most novel rows."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from mvtensor.core.arrays import as_float64, take_rows, to_host
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.methods.default.constants import RARE_CLOSENESS
from mvtensor.methods.default.placer import MOST_SUSPECTS
from mvtensor.methods.default.sampling import stored_as
from mvtensor.methods.default.scaling import Sample, rows_of
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import CentredSparse


def rare_clusters(
    suspects: list[Matrix], log_odds: np.ndarray, sample: Sample, weights: np.ndarray
) -> list[np.ndarray]:
    """The row numbers of each group of suspects that lie closer together than to the sample.

    `suspects` has their row numbers and then their views, and `log_odds` every row's novelty.
    """
    worst = np.argsort(-log_odds[suspects[0]], stable=True)[:MOST_SUSPECTS]
    rows = suspects[0][worst]
    # Of so many rows, chance puts no more than a few so far out.
    if np.sum(log_odds[rows] > np.log(len(log_odds) / FEWEST_MEMBERS)) <= FEWEST_MEMBERS:
        return []
    usual = np.flatnonzero(~np.isin(sample.rows[:MOST_SUSPECTS], rows))
    distances = np.zeros((len(rows), len(rows) + len(usual)), np.float32)
    for index in np.flatnonzero(weights):
        view, scaler = sample.views[index], sample.scalers[index]
        others = _plain(rows_of(view.values, usual))
        raw = stored_as(take_rows(suspects[1 + index], worst), is_sparse(others))
        own, has = _plain(scaler.apply(raw)), ~scaler.lacking(raw)
        part = np.hstack([squared_distances(own, own), squared_distances(own, others)])
        both = np.outer(has, np.concatenate([has, view.present[usual]]))
        unit = (
            part[:, len(rows) :].mean(where=both[:, len(rows) :])
            if both[:, len(rows) :].any()
            else 1
        )
        distances += weights[index] * np.where(both, part / (unit + 1e-300), 1)
    among, outside = np.split(distances, [len(rows)], axis=1)
    reach = RARE_CLOSENESS * np.sort(outside, axis=1)[:, :FEWEST_MEMBERS].max(axis=1, initial=0)
    is_close = among < np.minimum(reach, reach[:, None])
    is_close[is_close.sum(axis=1) <= FEWEST_MEMBERS] = False
    groups = connected_components(is_close & is_close.T)[1]
    return [rows[groups == g] for g in np.flatnonzero(np.bincount(groups) > FEWEST_MEMBERS)]


def _plain(values: Matrix) -> Matrix:
    """On the host. Centring does not change distances."""
    values = values.matrix if isinstance(values, CentredSparse) else values
    return values if is_sparse(values) else as_float64(to_host(values))
