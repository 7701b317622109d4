"""Small groups of neighbours, on which trees cost little whatever the number of samples."""

import numpy as np
from scipy import sparse

from mvtensor.methods.default.constants import WEAKEST_LINK
from mvtensor.ops.partition.cuts import consecutive


def micro_clusters(graph: sparse.csr_array, count: int) -> np.ndarray:
    """Labels of at least `count` groups, of like size and well knit.

    In each round, the better linked half of the groups join their best partners by average linkage
    (Bonald et al., 2018). A group that hardly any edge leaves stays whole, however small.
    """
    labels, between = np.arange(graph.shape[0]), sparse.triu(graph.astype(float), 1)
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
        pairs = _matching(left[edges], right[edges])[: size - count]
        owners = np.arange(size)
        owners[pairs[:, 1]] = pairs[:, 0]
        ends = (owners := consecutive(owners))[np.array(between.coords)]
        between = sparse.csr_array((weights, (np.minimum(*ends), np.maximum(*ends)))).tocoo()
        volumes, labels = np.bincount(owners, volumes), owners[labels]
    return labels


def _matching(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The edges that share no end with an earlier one that was taken."""
    taken: set[int] = set()
    chosen = []
    for one, other in zip(left.tolist(), right.tolist(), strict=True):
        if one not in taken and other not in taken:
            taken.update((one, other))
            chosen.append((one, other))
    return np.array(chosen)
