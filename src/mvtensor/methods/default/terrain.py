"""What partitioning and counting both start from: small pieces, and the valleys between them."""

from dataclasses import dataclass

import numpy as np

from mvtensor.methods.default.fusion import Fusion
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import cuts
from mvtensor.ops.partition.likelihood import log_likelihood


@dataclass(frozen=True)
class Terrain:
    fusion: Fusion
    pieces: np.ndarray
    """Labels of many small pieces, most of which lie within one cluster."""
    groups: np.ndarray
    """Labels of the groups that valleys of low density part. One cloud or continuum is one."""
    linear: np.ndarray
    """The leading principal components of the landmarks' `linear` coordinates."""
    points: np.ndarray
    """Those of their `points`."""

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    def smoothed(self, count: int, power: float) -> np.ndarray:
        """So many of the smoothed components, weighed by a `power` of their strengths."""
        weights = self.fusion.strengths[:count] ** power * np.float32(len(self.pieces) ** 0.5)
        return self.fusion.components[:, :count] * weights

    def groups_outdo(self, labels: np.ndarray) -> bool:
        """Whether the valleys tell the whole story, so that the `labels` cannot improve on them.

        Where clusters overlap they do not: most samples then fall into one sprawling group.
        """
        clearness = silhouette(self.smoothed(max(self.n_groups, 2), 0.5), self.groups)
        return clearness > _SPRAWLING and any(
            log_likelihood(points, self.groups) > log_likelihood(points, labels) - _TOLERANCE
            for points in (self.points, self.linear)[: 1 + self.fusion.is_blurred]
        )


# In nats a sample: what cutting up a cluster gains when it is not quite Gaussian.
_TOLERANCE = 0.2
# A silhouette under this means that a group's samples lie nearer to the centre of another.
_SPRAWLING = 0.1


def leading_axes(points: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` principal axes, the strongest first, each with its long tail upwards."""
    points = points - points.mean(axis=0)
    axes = np.linalg.eigh((points.T @ points).astype(float))[1][:, ::-1][:, :count]
    axes = axes.astype(np.float32)
    return axes * np.where(np.sum((points[:2000] @ axes) ** 3, axis=0) < 0, -1, 1).astype(
        np.float32
    )


def leading(points: np.ndarray, count: int) -> np.ndarray:
    return (points - points.mean(axis=0)) @ leading_axes(points, count)


def lloyd(points: np.ndarray, labels: np.ndarray, n_steps: int) -> np.ndarray:
    """Steps of k-means from the given labels, as long as no cluster is emptied."""
    for _ in range(n_steps):
        moved = squared_distances(points, labels).argmin(axis=1)
        if (
            np.array_equal(moved, labels)
            or not np.bincount(moved, minlength=labels.max() + 1).all()
        ):
            break
        labels = moved
    return labels


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette, with root-mean-square distances, which need only the centres."""
    rows, sizes = np.arange(len(labels)), np.bincount(labels)
    if len(sizes) == 1:
        return 0.0
    distances = squared_distances(points, labels)
    distances += np.bincount(labels, distances[rows, labels]) / sizes
    own = np.sqrt(distances[rows, labels] * (sizes / np.maximum(sizes - 1, 1))[labels])
    distances[rows, labels] = np.inf
    other = np.sqrt(distances.min(axis=1))
    return float(np.mean((other - own) / np.maximum(own, other) * (sizes > 1)[labels]))


def squared_distances(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From each point to each cluster's centre."""
    centres = cuts.means(points, labels)
    distances = points @ (-2 * centres.T)
    distances += squared_row_norms(centres)
    distances += squared_row_norms(points)[:, None]
    return np.maximum(distances, 1e-12, out=distances)
