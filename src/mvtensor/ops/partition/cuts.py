"""Scoring and improving a partition on a sparse symmetric graph."""

from typing import TypeVar

import numpy as np
from scipy import sparse

# Up to so many multiplications, a dense product is done before a sparse matrix is set up.
_SMALL_PRODUCT = 1_000_000
_VOTING_ROUNDS = 3
# The share of a cluster's expected votes, given its size alone, that is taken off its votes.
_SIZE_DISCOUNT = 0.5

_Points = TypeVar("_Points", np.ndarray, sparse.csr_array)


def indicators(labels: np.ndarray) -> sparse.csr_array:
    """A row a point and a column a label, with ones where they belong together."""
    ones = np.ones(len(labels), np.float32)
    return sparse.csr_array((ones, labels, np.arange(len(labels) + 1)))


def consecutive(labels: np.ndarray) -> np.ndarray:
    """Labels from 0 up, renumbered without gaps."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _links(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """The weight of each point's edges into each cluster. `toarray` adds repeated entries up."""
    parts = (graph.data, labels.astype(graph.indices.dtype).take(graph.indices), graph.indptr)
    return sparse.csr_array(parts, (graph.shape[0], labels.max() + 1)).toarray()


def between(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """The weight of the edges from each cluster to each other."""
    return (indicators(labels).T @ _links(graph, labels)).astype(float)


def means(points: _Points, labels: np.ndarray) -> _Points:
    """A row a label. Sparse points give sparse means."""
    sizes = np.bincount(labels)
    shares = (1 / sizes[labels]).astype(np.result_type(points.dtype, np.float32))
    if not sparse.issparse(points) and len(sizes) * points.size < _SMALL_PRODUCT:
        members = np.zeros((len(sizes), len(labels)), shares.dtype)
        members[labels, np.arange(len(labels))] = shares
        return members @ points
    columns = np.arange(len(labels) + 1)
    return sparse.csc_array((shares, labels, columns), (len(sizes), len(labels))) @ points


def flows(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """The share of two-step random walks that lead from each cluster to each other."""
    links = _links(graph, labels)
    links /= np.sqrt(graph.sum(axis=1).clip(min=1e-30))[:, None]
    counts = (links.T @ links).astype(float)
    return counts / max(counts.sum(), 1e-30)


def leak(flow: np.ndarray) -> float:
    """Walks that leave their cluster, as a share of those that would with shuffled labels."""
    flow = flow / max(flow.sum(), 1e-30)
    shares = flow.sum(axis=1)
    return float((1 - np.trace(flow) + 1e-9) / (1 - shares @ shares + 1e-9))


def mean_leak(flow: np.ndarray) -> float:
    """The mean of each cluster's own `leak`, so that a small cluster counts as much as a large."""
    flow = flow / max(flow.sum(), 1e-30)
    shares = flow.sum(axis=1)
    return float(np.mean((1 - np.diag(flow) / (shares + 1e-12)) / (1 - shares + 1e-9)))


def modularity(flow: np.ndarray) -> float:
    """The share of the flow that stays within clusters, beyond chance (Newman and Girvan, 2004)."""
    flow = flow / max(flow.sum(), 1e-30)
    return float(np.trace(flow) - np.sum(flow.sum(axis=1) ** 2))


def should_stop(moved: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a step of refinement changed nothing, or would empty a cluster."""
    sizes = np.bincount(moved, minlength=labels.max() + 1)
    return np.array_equal(moved, labels) or not sizes.all()


def vote(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Move each point to the cluster that its neighbours are in. No cluster is emptied."""
    degrees, labels = graph.sum(axis=1), consecutive(labels)
    for _ in range(_VOTING_ROUNDS):
        votes, volumes = _links(graph, labels), np.bincount(labels, degrees)
        votes -= np.outer(degrees, _SIZE_DISCOUNT * volumes / (volumes.sum() + 1e-30))
        votes[np.arange(len(labels)), labels] += 1e-6
        moved = votes.argmax(axis=1)
        if should_stop(moved, labels):
            break
        labels = moved
    return labels
