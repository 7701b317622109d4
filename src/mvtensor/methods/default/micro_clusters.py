"""Small groups of neighbours, on which trees cost little whatever the number of samples."""

import numpy as np
from scipy import sparse

from mvtensor.methods.default.constants import WEAKEST_LINK
from mvtensor.ops.partition.cuts import consecutive, indicators


def micro_clusters(graph: sparse.csr_array, count: int) -> np.ndarray:
    """Labels of at least `count` groups, of like size and well knit.

    In each round, the better linked half of the groups join their best partners by average linkage
    (Bonald et al., 2018). A group that hardly any edge leaves stays whole, however small.
    """
    labels, between = np.arange(graph.shape[0]), sparse.coo_array(graph, dtype=float)
    volumes = graph.sum(axis=1).astype(float)
    while (size := len(volumes)) > count:
        left, right, weights = between.row, between.col, between.data
        keep = (left < right) & (weights > WEAKEST_LINK * np.minimum(volumes[left], volumes[right]))
        if not keep.any():
            break
        left, right = left[keep], right[keep]
        scores, best = weights[keep] / (volumes[left] * volumes[right]), np.zeros(size)
        np.maximum.at(best, np.r_[left, right], np.r_[scores, scores])
        floor = np.maximum(np.minimum(best[left], best[right]), np.median(best[best > 0]))
        edges = np.flatnonzero(scores >= floor)
        edges = edges[np.argsort(-scores[edges], stable=True)]
        pairs = _matching(np.column_stack([left[edges], right[edges]]))[: size - count]
        owners = np.arange(size)
        owners[pairs[:, 1]] = pairs[:, 0]
        members = indicators(owners := consecutive(owners))
        between = sparse.coo_array(members.T @ between @ members)
        volumes, labels = np.bincount(owners, volumes), owners[labels]
    return labels


def _matching(edges: np.ndarray) -> np.ndarray:
    """The edges that share no end with an earlier one that was taken."""
    taken: set[int] = set()
    chosen = []
    for one, other in edges.tolist():
        if one not in taken and other not in taken:
            taken.update((one, other))
            chosen.append((one, other))
    return np.array(chosen)
