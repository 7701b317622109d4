"""Smaller graphs, whose nodes are groups of a larger one's."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mvtensor.ops.graph import directed_graph


def between_groups(graph: sparse.csr_array, groups: np.ndarray) -> sparse.csr_array:
    """The total weight between each two different groups."""
    edges, size = graph.tocoo(), groups.max() + 1
    rows, columns = groups[edges.row], groups[edges.col]
    crosses = rows != columns
    return sparse.csr_array((edges.data[crosses], (rows[crosses], columns[crosses])), (size, size))


def first_neighbour_groups(graph: sparse.csr_array, count: int) -> np.ndarray:
    """`count` groups of the nodes of a symmetric graph without loops.

    Each node joins its most similar, level by level, as in FINCH (Sarfraz and others, 2019). From
    the last level with enough groups, single pairs are merged.
    """
    groups, level = np.arange(graph.shape[0]), graph
    while True:
        is_linked = level.sum(axis=1) > 0
        nearest = np.where(is_linked, level.argmax(axis=1), np.arange(len(is_linked)))
        links = directed_graph(nearest[:, None], np.ones(len(nearest)))
        n_parts, parts = connected_components(links, directed=False)
        if not count <= n_parts < len(parts):
            break
        groups, level = parts[groups], _mean_between(level, parts)
    similarities, owners = _mean_between(graph, groups).toarray(), np.arange(groups.max() + 1)
    np.fill_diagonal(similarities, -np.inf)
    for _ in range(len(owners) - count):
        kept, gone = np.unravel_index(similarities.argmax(), similarities.shape)
        similarities[kept] = similarities[:, kept] = similarities[[kept, gone]].mean(axis=0)
        similarities[gone] = similarities[:, gone] = -np.inf
        owners[owners == gone] = kept
    return np.unique(owners, return_inverse=True)[1][groups]


def _mean_between(graph: sparse.csr_array, groups: np.ndarray) -> sparse.csr_array:
    shares = sparse.diags_array(1 / np.bincount(groups))
    return sparse.csr_array(shares @ between_groups(graph, groups) @ shares)
