"""Codes of ±1 for samples, and k-means on them."""

import numpy as np

from mvtensor.ops.anchors import group_means, random_rows
from mvtensor.ops.linalg import leading_eigenpairs

_SAMPLED_ROWS = 1000
_ROUNDS = 10
_BALANCE = 1e-3
_STEP = 100


def signs(values: np.ndarray) -> np.ndarray:
    """±1, with −1 for 0."""
    return np.where(values > 0, 1.0, -1.0)


def principal_scores(features: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Scores on the `count` leading principal axes of up to 1,000 random rows.

    Each axis's largest entry is positive, so that the eigensolver does not choose the signs.
    """
    sample = features[random_rows(len(features), _SAMPLED_ROWS, rng)]
    sample -= sample.mean(axis=0)
    axes = leading_eigenpairs(sample.T @ sample, count)[1]
    return features @ (axes * signs(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])]))


def binary_kmeans(
    codes: np.ndarray, labels: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and centres of ±1 after ten rounds, which push each centre towards equal signs.

    The rounds end early if the next would leave a cluster empty.
    """
    for _ in range(_ROUNDS):
        sizes = np.bincount(labels, minlength=n_clusters)
        sums = sizes[:, None] * group_means(codes, labels, n_clusters)
        centres = -signs(-sums)
        for _ in range(3):
            slope = sums - _BALANCE * centres.sum(axis=1, keepdims=True)
            centres = -signs(-centres - _STEP * slope)
        moved = np.argmax(codes @ centres.T, axis=1)
        if np.array_equal(moved, labels) or len(np.unique(moved)) < np.count_nonzero(sizes):
            break
        labels = moved
    return labels, centres
