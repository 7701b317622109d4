"""Improving a partition row by row, and scoring it, among points."""

import numpy as np

from mvtensor.methods.default.constants import REFINING_STEPS
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import cuts
from mvtensor.ops.partition.tied_mixture import TiedMixture, scatters_of


def lloyd(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Steps of k-means from the given labels, as long as no cluster is emptied."""
    points = np.ascontiguousarray(points)
    for _ in range(REFINING_STEPS):
        closeness = points @ (centres := cuts.means(points, labels)).T
        closeness -= squared_row_norms(centres) / 2
        moved = closeness.argmax(axis=1)
        if cuts.should_stop(moved, labels):
            break
        labels = moved
    return labels


def mixture(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Steps of expectation-maximisation from the given labels, as long as no cluster is emptied."""
    memberships = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    scatters = scatters_of([points])
    for _ in range(REFINING_STEPS):
        memberships = TiedMixture.fit([points], memberships, scatters=scatters).score([points])[0]
        moved = memberships.argmax(axis=1)
        if cuts.should_stop(moved, labels):
            break
        labels = moved
    return labels


def silhouettes(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each point's silhouette, with root-mean-square distances, which need only the centres."""
    rows, sizes = np.arange(len(labels)), np.bincount(labels)
    if len(sizes) == 1:
        return np.zeros(len(labels))
    distances = squared_distances(cuts.means(points, labels), points)
    spreads = np.bincount(labels, distances[labels, rows]) / sizes + 1e-30
    distances += spreads.astype(points.dtype)[:, None]
    own = np.sqrt(distances[labels, rows] * (sizes / np.maximum(sizes - 1, 1))[labels])
    distances[labels, rows] = np.inf
    other = np.sqrt(distances.min(axis=0))
    return (other - own) / np.maximum(own, other) * (sizes > 1)[labels]
