"""Equation 9's graph, and our form of it for samples that lack views."""

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, to_host
from mvtensor.core.types import Array
from mvtensor.methods.dtcmvsc.directions import Directions
from mvtensor.ops.graph import nearest_neighbours, symmetric_graph
from mvtensor.ops.linalg import ridge_inverse, unit_rows

# Samples that lack different views meet only through complete ones, so there must be enough.
_FEWEST_COMPLETE = 0.1
# As a share of the mean eigenvalue.
_RIDGE = 0.1


def consensus_graph(consensus: Array, n_neighbors: int) -> sparse.csr_array:
    """Equation 9's graph, on unit rows."""
    indices, distances = nearest_neighbours(unit_rows(consensus), n_neighbors)
    return symmetric_graph(indices, 1 / (1 + distances))


def graph_with_gaps(
    consensus: Array, n_neighbors: int, directions: Directions, present: np.ndarray
) -> sparse.csr_array:
    """Each sample is compared only in its own views, with the samples that have them all.

    In the consensus itself, samples that lack the same view lie together and pass for a cluster.
    """
    indices, distances = map(to_host, nearest_neighbours(unit_rows(consensus), n_neighbors))
    consensus = as_float64(to_host(consensus))
    if present.all(axis=1).sum() > max(n_neighbors, _FEWEST_COMPLETE * len(present)):
        patterns, counts = np.unique(present, axis=0, return_counts=True)
        # A rarer pattern cannot fill its own lists of neighbours.
        for pattern in patterns[counts > n_neighbors]:
            peers = np.flatnonzero(present[:, pattern].all(axis=1))
            scores = directions.scores[np.ix_(peers, np.repeat(pattern, directions.widths))]
            points = unit_rows(_fitted(consensus[peers], scores))
            is_own = (present[peers] == pattern).all(axis=1)
            near, squares = nearest_neighbours(points, n_neighbors + 1, points[is_own])
            indices[peers[is_own]], distances[peers[is_own]] = peers[near[:, 1:]], squares[:, 1:]
    return symmetric_graph(indices, 1 / (1 + distances))


def _fitted(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    gram = scores.T @ scores
    ridge = _RIDGE * gram.diagonal().mean() or 1
    return scores @ (ridge_inverse(gram, ridge) @ (scores.T @ targets))
