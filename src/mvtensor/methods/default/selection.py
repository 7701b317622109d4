"""Choosing the number of clusters, without labels."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mvtensor.core import progress
from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.labelling import small_pieces
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import cuts

_MOST_CLUSTERS = 150
_FEWEST_ROWS_A_CLUSTER = 4
# The numbers of clusters that the views are reduced for, first and if need be second.
_FEW, _MANY = 25, 85
# The numbers that are always tried. Then the gaps beside the best are halved until they close.
_FIRST_TRIED = (*range(2, 17), 18, 20, 22, 25, 30, 36, 43, 52, 62, 75, 90, 110, 130)
_LLOYD_STEPS = 6
# What splits of Gaussian and uniform clouds stay below.
_CHANCE_EVIDENCE, _CLEAR_SILHOUETTE, _MOST_IN_A_CLOUD = 0.26, 0.55, 10
# Clusters of a handful of rows are clear even in noise.
_ROWS_FOR_EVIDENCE = 20


class Choice(NamedTuple):
    n_clusters: int
    scores: dict[int, float]
    has_clusters: bool


class _Candidate(NamedTuple):
    n_clusters: int
    silhouette: float
    retention: float
    entropy: float

    @property
    def score(self) -> float:
        """The prior offsets how clear any split in two looks, and any into dozens of cliques."""
        prior = self.entropy**1.6 / self.n_clusters**0.65
        return self.silhouette * self.retention**1.5 * prior

    @property
    def evidence(self) -> float:
        """A cloud cut in k has a silhouette that falls about as k^-0.4."""
        return self.silhouette * self.retention * min(self.n_clusters, _FEW) ** 0.4


def choose_n_clusters(
    fused_for: Callable[[int], Fusion], n_landmarks: int, rng: np.random.Generator
) -> Choice:
    """`fused_for` fuses the views with as many directions as a number of clusters needs."""
    candidates = _candidates(fused_for(_FEW), rng)
    if _holds_up(candidates):
        candidates = _candidates(fused_for(_MANY), rng)
    best = max(candidates, key=lambda candidate: candidate.score)
    scores = {candidate.n_clusters: candidate.score for candidate in candidates}
    return Choice(best.n_clusters, scores, _beats_chance(best, candidates, n_landmarks))


def _beats_chance(best: _Candidate, candidates: list[_Candidate], n_rows: int) -> bool:
    """A shapeless cloud is best split in a few, and no split of it is clear."""
    most = max(3, n_rows // _ROWS_FOR_EVIDENCE)
    return (
        _MOST_IN_A_CLOUD < best.n_clusters <= most
        or best.silhouette > _CLEAR_SILHOUETTE
        or any(c.evidence > _CHANCE_EVIDENCE for c in candidates if c.n_clusters <= most)
    )


def _holds_up(candidates: list[_Candidate]) -> bool:
    """Whether scores hardly fall for many clusters, which so few directions cannot show well."""
    middle = [c.score for c in candidates if _FEW / 2 < c.n_clusters <= _FEW]
    return any(c.score > 0.9 * max(middle) for c in candidates if c.n_clusters > 1.5 * _FEW)


def _candidates(fusion: Fusion, rng: np.random.Generator) -> list[_Candidate]:
    """Merge small pieces of the fused landmarks step by step, and assess the steps."""
    count = max(2, min(_MOST_CLUSTERS, len(fusion.components) // _FEWEST_ROWS_A_CLUSTER))
    merges = cuts.merges(fusion.graph, small_pieces(fusion, count, 0.5, rng), cuts.average_linkage)
    starts = {int(labels.max()) + 1: labels for labels in merges if labels.any()}
    if not starts:
        return [_Candidate(1, 0.0, 0.0, 0.0)]
    found: dict[int, _Candidate] = {}
    waiting = [k for k in sorted(starts) if k in _FIRST_TRIED or k == max(starts)]
    while waiting:
        for done, k in enumerate(waiting, 1):
            found[k] = _assess(fusion, starts[k])
            progress.report("Choosing the number of clusters", done, len(waiting))
        tried = sorted(found)
        best = max(tried, key=lambda k: found[k].score)
        middles = {sum(pair) // 2 for pair in pairwise(tried) if best in pair}
        waiting = sorted(middles - found.keys())
    return sorted(found.values())


def _assess(fusion: Fusion, labels: np.ndarray) -> _Candidate:
    count = int(labels.max()) + 1
    points = np.ascontiguousarray(fusion.components[:, :count])
    for _ in range(_LLOYD_STEPS):
        moved = cuts.consecutive(_squared_distances(points, labels).argmin(axis=1))
        if np.array_equal(moved, labels):
            break
        labels = moved
    return _Candidate(
        count,
        max(silhouette(points * np.sqrt(fusion.strengths[:count]), labels), 0.0),
        max(1 - cuts.leak(cuts.flows(fusion.graph, labels)), 0.0),
        cuts.entropy(np.bincount(labels)),
    )


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette, with root-mean-square distances, which need only the centres."""
    rows, sizes = np.arange(len(labels)), np.bincount(labels)
    if len(sizes) == 1:
        return 0.0
    distances = _squared_distances(points, labels)
    distances += np.bincount(labels, distances[rows, labels]) / sizes
    own = np.sqrt(distances[rows, labels] * (sizes / np.maximum(sizes - 1, 1))[labels])
    distances[rows, labels] = np.inf
    other = np.sqrt(distances.min(axis=1))
    return float(np.mean((other - own) / np.maximum(own, other) * (sizes > 1)[labels]))


def _squared_distances(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From each point to each cluster's centre."""
    sizes = np.bincount(labels).astype(np.float32)
    members = (labels == np.arange(len(sizes))[:, None]).astype(np.float32)
    centres = members @ points / sizes[:, None]
    distances = points @ (-2 * centres.T)
    distances += squared_row_norms(centres)
    distances += squared_row_norms(points)[:, None]
    return np.maximum(distances, 1e-12, out=distances)
