"""Sparse symmetric graphs from lists of neighbours."""

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, to_host
from mvtensor.core.types import Array
from mvtensor.ops.graph.neighbours import Neighbours


def symmetric_graph(indices: Array, weights: Array) -> sparse.csr_array:
    """Join each point to its listed neighbours; an edge listed twice keeps its larger weight."""
    graph = directed_graph(to_host(indices), as_float64(to_host(weights)))
    return graph.maximum(graph.T)


def locally_scaled_graph(neighbours: Neighbours) -> sparse.csr_array:
    """Weights ``exp(−d²/(σᵢσⱼ))``, where σ is the distance to a point's farthest neighbour.

    See Zelnik-Manor and Perona, Self-tuning spectral clustering (2004).
    """
    indices, distances = map(to_host, neighbours)
    reach = np.sqrt(distances.max(axis=1, initial=0)).clip(min=1e-6)
    return symmetric_graph(indices, np.exp(-distances / (reach[:, None] * reach[indices])))


def adaptive_graph(neighbours: Neighbours) -> sparse.csr_array:
    """Each point shares a weight of 1 among its neighbours, down to nothing for the farthest.

    A swap at the end of a list then changes nothing. See Nie, Wang and Huang, Clustering and
    projected clustering with adaptive neighbors (2014).
    """
    indices, distances = map(to_host, neighbours)
    weights = (distances[:, -1:] - distances + 1e-5).astype(np.float32)
    weights /= 2 * weights.sum(axis=1, keepdims=True)
    # Each transposition sorts the rows, which makes this sum and later ones much quicker.
    graph = directed_graph(indices, weights).T.tocsr()
    return graph + graph.T.tocsr()


def scaled_graph(graph: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    """Each edge's weight times the factors of both its ends."""
    weights = np.repeat(factors, np.diff(graph.indptr)) * graph.data * factors.take(graph.indices)
    return sparse.csr_array((weights, graph.indices, graph.indptr), graph.shape)


def random_walk(graph: sparse.csr_array) -> sparse.csr_array:
    """The graph with each row scaled to sum to 1. Empty rows stay empty."""
    totals = np.repeat(graph.sum(axis=1).clip(min=1e-30), np.diff(graph.indptr))
    return sparse.csr_array((graph.data / totals, graph.indices, graph.indptr), graph.shape)


def directed_graph(
    indices: np.ndarray, weights: np.ndarray, n_points: int | None = None
) -> sparse.csr_array:
    """A row for each list of neighbours. Without `n_points`, the lists are the points' own."""
    n_lists, count = indices.shape
    starts = count * np.arange(n_lists + 1, dtype=np.int32)
    parts = (weights.ravel(), indices.ravel().astype(np.int32), starts)
    return sparse.csr_array(parts, (n_lists, n_points or n_lists))
