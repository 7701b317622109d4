"""Groups so rare that the landmarks missed them, sought among the most novel rows."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from mvtensor.core.arrays import as_float64, take_rows, to_host
from mvtensor.core.data.rows import densified
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.methods.default.constants import RARE_CLOSENESS
from mvtensor.methods.default.placer import MOST_SUSPECTS
from mvtensor.methods.default.results import Solution
from mvtensor.methods.host_rows import as_sparse
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import stored_values


def rare_clusters(solution: Solution) -> list[np.ndarray]:
    """The row numbers of each group of suspects that lie closer together than to the sample."""
    if not (suspects := solution.suspects):
        return []
    learnt, log_odds = solution.learnt, solution.placed.log_odds
    sample, weights = learnt.sample, learnt.ensemble.fusion.view_weights
    worst = np.argsort(-log_odds[suspects[0]], stable=True)[:MOST_SUSPECTS]
    rows = suspects[0][worst]
    # Of so many rows, chance puts no more than a few so far out.
    if np.sum(log_odds[rows] > np.log(len(log_odds) / FEWEST_MEMBERS)) <= FEWEST_MEMBERS:
        return []
    usual = np.flatnonzero(~np.isin(sample.rows[:MOST_SUSPECTS], rows))
    distances = np.zeros((len(rows), len(rows) + len(usual)), np.float32)
    for index in np.flatnonzero(weights):
        view, scaler = sample.views[index], sample.scalers[index]
        others = _plain(take_rows(view.values, usual))
        raw = take_rows(suspects[1 + index], worst)
        raw = as_sparse(raw) if is_sparse(others) else densified(raw) if is_sparse(raw) else raw
        own, has = _plain(scaler.apply(raw)), ~scaler.lacking(raw)
        part = np.hstack([squared_distances(own, own), squared_distances(own, others)])
        both = np.outer(has, np.concatenate([has, view.present[usual]]))
        apart = part[:, len(rows) :][both[:, len(rows) :]]
        unit = apart.mean() if apart.size else 1
        distances += weights[index] * np.where(both, part / (unit + 1e-300), 1)
    among, outside = np.split(distances, [len(rows)], axis=1)
    reach = RARE_CLOSENESS * np.sort(outside, axis=1)[:, :FEWEST_MEMBERS].max(axis=1, initial=0)
    is_close = among < np.minimum(reach, reach[:, None])
    is_close[is_close.sum(axis=1) <= FEWEST_MEMBERS] = False
    groups = connected_components(is_close & is_close.T)[1]
    return [rows[groups == g] for g in np.flatnonzero(np.bincount(groups) > FEWEST_MEMBERS)]


def _plain(values: Matrix) -> Matrix:
    return stored if is_sparse(stored := stored_values(values)) else as_float64(to_host(stored))
