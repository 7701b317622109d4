"""Scoring and improving a partition on a sparse symmetric graph."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

# From the weights between groups and the groups' volumes, how much each pair belongs together.
Linkage = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_VOTING_ROUNDS = 3
# The share of a cluster's expected votes, given its size alone, that is taken off its votes.
_SIZE_DISCOUNT = 0.5


def indicators(labels: np.ndarray) -> sparse.csr_array:
    """A row a point and a column a label, with ones where they belong together."""
    ones = np.ones(len(labels), np.float32)
    return sparse.csr_array((ones, labels, np.arange(len(labels) + 1)))


def consecutive(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def entropy(shares: np.ndarray) -> float:
    shares = shares[shares > 0] / shares.sum()
    return float(-shares @ np.log(shares))


def _links(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """The weight of each point's edges into each cluster. `toarray` adds repeated entries up."""
    parts = (graph.data, labels.astype(graph.indices.dtype)[graph.indices], graph.indptr)
    return sparse.csr_array(parts, (graph.shape[0], labels.max() + 1)).toarray()


def between(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """The weight of the edges from each cluster to each other."""
    return (indicators(labels).T @ _links(graph, labels)).astype(float)


def means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labels).clip(min=1).astype(points.dtype)
    return indicators(labels).T @ points / sizes[:, None]


def flows(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """The share of two-step random walks that lead from each cluster to each other."""
    links = _links(graph, labels)
    counts = (links.T @ (links / links.sum(axis=1, keepdims=True).clip(min=1e-30))).astype(float)
    return counts / max(counts.sum(), 1e-30)


def leak(flow: np.ndarray) -> float:
    """Walks that leave their cluster, as a share of those that would with shuffled labels."""
    flow = flow / max(flow.sum(), 1e-30)
    shares = flow.sum(axis=1)
    return float((1 - np.trace(flow) + 1e-9) / (1 - shares @ shares + 1e-9))


def mean_leak(flow: np.ndarray) -> float:
    """The mean of each cluster's own `leak`, so that a small cluster counts as much as a large."""
    shares = flow.sum(axis=1)
    return float(np.mean((1 - np.diag(flow) / (shares + 1e-12)) / (1 - shares + 1e-9)))


def vote(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Move each point to the cluster that its neighbours are in. No cluster is emptied."""
    degrees, labels = graph.sum(axis=1), consecutive(labels)
    for _ in range(_VOTING_ROUNDS):
        votes, volumes = _links(graph, labels), np.bincount(labels, degrees)
        votes -= np.outer(degrees, _SIZE_DISCOUNT * volumes / (volumes.sum() + 1e-30))
        votes[np.arange(len(labels)), labels] += 1e-6
        moved = votes.argmax(axis=1)
        if np.array_equal(moved, labels) or len(np.unique(moved)) < len(volumes):
            break
        labels = moved
    return labels


def average_linkage(between: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return between / (left * right)


def cut_linkage(between: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The normalised cut between two groups. A large group goes on growing under it."""
    return between * (1 / left + 1 / right)


def merges(graph: sparse.csr_array, pieces: np.ndarray, linkage: Linkage) -> Iterator[np.ndarray]:
    """Labels for every number of clusters, from the `pieces` down to one."""
    pieces = consecutive(pieces)
    weights = between(graph, pieces)
    volumes, owners = weights.sum(axis=1) + 1e-12, np.arange(len(weights))
    # Among groups that no edge joins, the smallest go together first.
    weights += 1e-9
    scores = linkage(weights, volumes[:, None], volumes)
    np.fill_diagonal(scores, -np.inf)
    yield pieces
    for _ in range(len(weights) - 1):
        kept, gone = np.unravel_index(scores.argmax(), scores.shape)
        weights[kept] = weights[:, kept] = weights[kept] + weights[gone]
        volumes[kept] += volumes[gone]
        owners[owners == gone] = kept
        is_other = (owners == np.arange(len(owners))) & (owners != kept)
        joined = np.where(is_other, linkage(weights[kept], volumes[kept], volumes), -np.inf)
        scores[kept] = scores[:, kept] = joined
        scores[gone] = scores[:, gone] = -np.inf
        yield (np.cumsum(owners == np.arange(len(owners))) - 1)[owners][pieces]


def merge(
    graph: sparse.csr_array, pieces: np.ndarray, n_clusters: int, linkage: Linkage
) -> np.ndarray:
    return next(labels for labels in merges(graph, pieces, linkage) if labels.max() < n_clusters)
