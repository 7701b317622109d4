"""From the fused landmarks to their clusters."""

import numpy as np

from mvtensor.core.arrays import Array, like, namespace, to_host
from mvtensor.methods.default.fusion import Fusion
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import Parts, cuts, gaussians_of, kmeans, refine

_REFINEMENTS = 10
_PIECES_A_CLUSTER, _FEWEST_PIECES = 3, 50
_PIECE_STEPS = 8
# Starts compete on this many landmarks, or on a hundred a cluster.
_COMPETING_ROWS = 2000
# By how much, on a log scale, the merge must be cleaner than the mixture to replace it.
_MARGIN = 0.1
# Leaks below this are as good as none, so that one perfectly split graph cannot decide alone.
_LEAK_FLOOR = 0.01
_IMBALANCE_COST = 1.5


def label(fusion: Fusion, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """A Gaussian mixture's clusters, unless a merge of small pieces cuts the graphs more cleanly.

    The mixture leans towards round clusters of like size, the safer guess where clusters overlap.
    The merge follows any shape and size, but needs gaps. Clusters are numbered from the largest.
    """
    n_landmarks = len(fusion.components)
    if n_clusters == 1:
        return np.zeros(n_landmarks, int)
    if n_clusters == n_landmarks:
        return np.arange(n_clusters)
    n_pieces = min(max(_PIECES_A_CLUSTER * n_clusters, _FEWEST_PIECES), n_landmarks // 4)
    pieces = small_pieces(fusion, max(n_pieces, n_clusters), 1, rng)
    mixed = by_mixture(fusion, pieces, n_clusters, rng)
    merged = cuts.merge(fusion.close_graph, pieces, n_clusters, cuts.cut_linkage)
    labels = choose(fusion, mixed, cuts.vote(fusion.close_graph, merged))
    return np.argsort(np.argsort(-np.bincount(labels), stable=True))[labels]


def small_pieces(fusion: Fusion, count: int, power: float, rng: np.random.Generator) -> np.ndarray:
    """A rough k-means, on `count` components that are weighed by a `power` of their strengths."""
    points = fusion.components[:, :count] * fusion.strengths[:count] ** power
    return kmeans(like(points, fusion.points), count, rng, 1, _PIECE_STEPS).labels


def by_mixture(
    fusion: Fusion, pieces: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Started from k-means and from merged pieces, which finds small clusters more often."""
    leading = fusion.components[:, :n_clusters]
    points = like(leading, fusion.points)
    # With many clusters the starts differ less, and each costs more.
    n_starts = 10 if n_clusters <= 20 else 3
    starts = [
        kmeans(points, n_clusters, rng, n_starts, competing_rows=_COMPETING_ROWS).labels,
        cuts.merge(fusion.graph, pieces, n_clusters, cuts.average_linkage),
    ]
    fits = [cuts.vote(fusion.graph, refined(points, cuts.consecutive(start))) for start in starts]
    return better_fit(leading, fits)


def better_fit(points: np.ndarray, fits: list[np.ndarray]) -> np.ndarray:
    """The one with every cluster filled that explains the most variance, in balanced clusters."""

    def merit(labels: np.ndarray) -> tuple[int, float]:
        sizes = np.bincount(labels)
        explained = np.sum(squared_row_norms(cuts.indicators(labels).T @ points) / sizes)
        return len(sizes), explained * np.sqrt(cuts.entropy(sizes))

    return max(fits, key=merit)


def refined(points: Array, start: np.ndarray) -> np.ndarray:
    parts = Parts.whole(points)
    probabilities = refine(gaussians_of(parts, start), parts, _REFINEMENTS).probabilities(parts)
    labels = to_host(namespace(points).argmax(probabilities, axis=0))
    return labels if len(np.unique(labels)) > start.max() else start


def choose(fusion: Fusion, mixed: np.ndarray, merged: np.ndarray) -> np.ndarray:
    """The merge pays for being less balanced than the mixture: outliers are easy to cut off."""
    if merged.max() < mixed.max():
        return mixed
    imbalance = max(0.0, _log_entropy(mixed) - _log_entropy(merged))
    gain = _cleanness(fusion, merged) - _cleanness(fusion, mixed)
    return merged if gain > _MARGIN + _IMBALANCE_COST * imbalance else mixed


def _cleanness(fusion: Fusion, labels: np.ndarray) -> float:
    """High where few walks leave their cluster, in the close graph and in the wide one."""
    close = cuts.mean_leak(cuts.flows(fusion.close_graph, labels))
    wide = cuts.leak(cuts.flows(fusion.graph, labels))
    return float(-np.log((close + _LEAK_FLOOR) * (wide + _LEAK_FLOOR)) / 2)


def _log_entropy(labels: np.ndarray) -> float:
    return float(np.log(cuts.entropy(np.bincount(labels)) + 1e-9))
