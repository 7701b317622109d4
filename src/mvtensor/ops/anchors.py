"""Anchors, a few points that stand for all samples, and the features and links made from them."""

import numpy as np
from scipy import sparse

from mvtensor.ops.distances import squared_distances
from mvtensor.ops.graph import nearest_neighbours


def random_rows(n_rows: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` different row numbers in random order, or all if there are fewer."""
    return rng.choice(n_rows, min(count, n_rows), replace=False)


def variance_anchors(views: list[np.ndarray], count: int) -> np.ndarray:
    """Sorted rows, each chosen for a large variance that is unlike those chosen before it."""
    scores = np.hstack(views).var(axis=1)
    chosen = np.zeros(len(scores), bool)
    for _ in range(min(count, len(scores))):
        scores /= scores.max() or 1
        chosen[np.argmax(np.where(chosen, -1, scores))] = True
        roots = np.sqrt(1 - scores)
        scores *= roots / (1 + roots)
    return np.flatnonzero(chosen)


def lloyd_anchors(
    points: np.ndarray, count: int, n_steps: int, rng: np.random.Generator
) -> np.ndarray:
    """Random points, moved by a few steps of k-means. For hundreds, careful seeds cost too much."""
    anchors = points[random_rows(len(points), count, rng)]
    for _ in range(n_steps if count < len(points) else 0):
        nearest = nearest_neighbours(anchors, 1, points).indices[:, 0]
        sizes = np.bincount(nearest, minlength=len(anchors))
        anchors[sizes > 0] = group_means(points, nearest, len(anchors))[sizes > 0]
    return anchors


def group_means(points: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The mean of each group's points; zeros for an empty group."""
    shares = (1 / np.bincount(groups)[groups]).astype(points.dtype)
    parts = (shares, groups, np.arange(len(groups) + 1))
    return sparse.csc_array(parts, (n_groups, len(groups))) @ points


def kernel_features(points: np.ndarray, anchor_rows: np.ndarray) -> np.ndarray:
    """Centred ``exp(−d²/2σ²)`` to each anchor; σ is twice the mean distance to the nearest."""
    features = squared_distances(points, points[anchor_rows])
    width = 2 * np.sqrt(features.min(axis=1)).mean()
    # Where every sample repeats an anchor, that distance is rounding.
    typical = np.sqrt(features.mean())
    features *= -0.5 / ((width if width > 1e-6 * typical else typical) ** 2 or 1)
    np.exp(features, out=features)
    features -= features.mean(axis=0)
    return features


def adaptive_weights(distances: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 and fall to 0 at each row's last squared distance.

    This is the closed form of Nie, Wang and Huang (2014). Where all tie, they share equally.
    """
    gaps = distances[:, -1:] - distances
    totals = gaps.sum(axis=1, keepdims=True)
    equal = np.full(gaps.shape, 1 / gaps.shape[1])
    return np.divide(gaps, totals, out=equal, where=totals > 0).clip(min=0)
