"""From the fused landmarks to their clusters."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import like, namespace, to_host
from mvtensor.core.types import Array
from mvtensor.methods.default.fusion import Fusion
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import Parts, cuts, gaussians_of, kmeans, refine

_PIECE_STEPS = 8


@dataclass(frozen=True)
class Partition:
    """Clusters the fused landmarks."""

    refinements: int = 10
    """Steps of the mixture, whose labels hardly move after that."""
    pieces_a_cluster: int = 3
    """Enough for most pieces to lie within one cluster."""
    fewest_pieces: int = 50
    """Enough to follow a curved cluster."""
    competing_rows: int = 2000
    """Starts of k-means compete on this many landmarks, which saves time."""
    margin: float = 0.1
    """By how much, on a log scale, the merge must be cleaner than the mixture to replace it."""
    leak_floor: float = 0.01
    """Smaller leaks count as none, so that one perfectly split graph cannot decide alone."""
    imbalance_cost: float = 1.5
    """What the merge pays for uneven sizes, since outliers are easy to cut off."""

    def __call__(self, fusion: Fusion, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
        """A Gaussian mixture's clusters, unless a merge of small pieces cuts more cleanly.

        The mixture leans towards round clusters of like size, the safer guess where they overlap.
        The merge follows any shape and size, but needs gaps. The largest cluster comes first.
        """
        n_landmarks = len(fusion.components)
        if n_clusters == 1:
            return np.zeros(n_landmarks, int)
        if n_clusters == n_landmarks:
            return np.arange(n_clusters)
        n_pieces = min(
            max(self.pieces_a_cluster * n_clusters, self.fewest_pieces), n_landmarks // 4
        )
        pieces = small_pieces(fusion, max(n_pieces, n_clusters), 1, rng)
        mixed = self.by_mixture(fusion, pieces, n_clusters, rng)
        merged = cuts.merge(fusion.close_graph, pieces, n_clusters, cuts.cut_linkage)
        labels = self.choose(fusion, mixed, cuts.vote(fusion.close_graph, merged))
        return np.argsort(np.argsort(-np.bincount(labels), stable=True))[labels]

    def by_mixture(
        self, fusion: Fusion, pieces: np.ndarray, n_clusters: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Started from k-means and from merged pieces, which finds small clusters more often."""
        leading = fusion.components[:, :n_clusters]
        points = like(leading, fusion.points)
        # With many clusters the starts differ less, and each costs more.
        n_starts = 10 if n_clusters <= 20 else 3
        starts = [
            kmeans(points, n_clusters, rng, n_starts, competing_rows=self.competing_rows).labels,
            cuts.merge(fusion.graph, pieces, n_clusters, cuts.average_linkage),
        ]
        fits = [
            cuts.vote(fusion.graph, self.refined(points, cuts.consecutive(start)))
            for start in starts
        ]
        return better_fit(leading, fits)

    def refined(self, points: Array, start: np.ndarray) -> np.ndarray:
        parts = Parts.whole(points)
        probabilities = refine(gaussians_of(parts, start), parts, self.refinements).probabilities(
            parts
        )
        labels = to_host(namespace(points).argmax(probabilities, axis=0))
        return labels if len(np.unique(labels)) > start.max() else start

    def choose(self, fusion: Fusion, mixed: np.ndarray, merged: np.ndarray) -> np.ndarray:
        """The merge pays for being less balanced than the mixture: outliers are easy to cut off."""
        if merged.max() < mixed.max():
            return mixed
        imbalance = max(0.0, _log_entropy(mixed) - _log_entropy(merged))
        gain = self._cleanness(fusion, merged) - self._cleanness(fusion, mixed)
        return merged if gain > self.margin + self.imbalance_cost * imbalance else mixed

    def _cleanness(self, fusion: Fusion, labels: np.ndarray) -> float:
        """High where few walks leave their cluster, in the close graph and in the wide one."""
        close = cuts.mean_leak(cuts.flows(fusion.close_graph, labels))
        wide = cuts.leak(cuts.flows(fusion.graph, labels))
        return float(-np.log((close + self.leak_floor) * (wide + self.leak_floor)) / 2)


def small_pieces(fusion: Fusion, count: int, power: float, rng: np.random.Generator) -> np.ndarray:
    """A rough k-means, on `count` components that are weighed by a `power` of their strengths."""
    points = fusion.components[:, :count] * fusion.strengths[:count] ** power
    return kmeans(like(points, fusion.points), count, rng, 1, _PIECE_STEPS).labels


def better_fit(points: np.ndarray, fits: list[np.ndarray]) -> np.ndarray:
    """The one with every cluster filled that explains the most variance, in balanced clusters."""

    def merit(labels: np.ndarray) -> tuple[int, float]:
        sizes = np.bincount(labels)
        explained = np.sum(squared_row_norms(cuts.indicators(labels).T @ points) / sizes)
        return len(sizes), explained * np.sqrt(cuts.entropy(sizes))

    return max(fits, key=merit)


def _log_entropy(labels: np.ndarray) -> float:
    return float(np.log(cuts.entropy(np.bincount(labels)) + 1e-9))
