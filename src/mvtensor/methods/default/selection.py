"""Choosing the number of clusters, without labels."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from mvtensor.core import progress
from mvtensor.methods.default.faint import plain_count
from mvtensor.methods.default.terrain import Terrain, lloyd, silhouette
from mvtensor.ops.partition import cuts
from mvtensor.ops.partition.valleys import valley

# The numbers that are always tried. Then the gaps beside the best are halved until they close.
_FIRST_TRIED = (
    *range(2, 17),
    *(18, 20, 22, 25, 30, 36, 43, 52, 62, 75, 90, 110, 130, 160, 200, 250, 320, 400, 500, 640, 800),
)


class Choice(NamedTuple):
    n_clusters: int
    scores: dict[int, float]
    has_clusters: bool


class _Candidate(NamedTuple):
    labels: np.ndarray
    silhouette: float
    retention: float

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def score(self) -> float:
        """The prior offsets how clear any split in two looks, and any into dozens of cliques."""
        prior = cuts.entropy(np.bincount(self.labels)) ** 1.6 / self.n_clusters**0.6
        return self.silhouette * self.retention**1.5 * prior

    @property
    def is_clean(self) -> bool:
        return self.silhouette > 0.5 and self.retention > 0.95

    @property
    def evidence(self) -> float:
        """A cloud cut in k has a silhouette that falls about as k^-0.4."""
        return self.silhouette * self.retention * min(self.n_clusters, 25) ** 0.4


@dataclass(frozen=True)
class Count:
    """Counts the groups that valleys part or, where clusters overlap, finds the clearest split."""

    prepared_for: tuple[int, ...] = (25, 85, 270)
    """The numbers that the views are fused for, one after the other while scores hold up."""
    n_neighbors: int = 15
    """Few enough for small clusters to show."""
    replicates: int = 10
    """Smaller groups are likely a sample's replicates, if larger ones are clean too."""
    n_steps: int = 6
    """Of k-means, for each number that is tried."""
    chance_evidence: float = 0.26
    """What splits of Gaussian and uniform clouds in many directions stay below."""
    few_directions: float = 5.0
    """A continuum in so few directions splits cleanly, so only a valley shows a cluster there."""
    faint_valley: float = 6.0
    """The log likelihood ratio that such a valley needs. Chance gaps in a line stay below it."""

    def __call__(self, surveyed_for: Callable[[int], Terrain]) -> Choice:
        for expected in self.prepared_for:
            terrain = surveyed_for(expected)
            candidates = self._candidates(terrain)
            if not self._holds_up(candidates, expected):
                break
        best = max(candidates, key=lambda candidate: candidate.score)
        scores = {candidate.n_clusters: candidate.score for candidate in candidates}
        by_valleys, n_rows = terrain.groups_outdo(best.labels), len(terrain.pieces)
        if n_rows < self.replicates * (terrain.n_groups if by_valleys else best.n_clusters):
            large = [c for c in candidates if n_rows >= 2.5 * self.replicates * c.n_clusters]
            if large and (coarse := max(large, key=lambda c: c.score)).is_clean:
                return Choice(coarse.n_clusters, {c.n_clusters: c.score for c in large}, True)
        confirmed = terrain.groups if by_valleys else None
        if terrain.n_groups == 1:
            confirmed = plain_count(terrain.fusion, best.labels)
        if confirmed is not None:
            # A split that valleys or a plain mixture confirm has the best score added to its own.
            found = self._scored(terrain, confirmed)
            scores[found.n_clusters] = best.score + found.score
            return Choice(found.n_clusters, dict(sorted(scores.items())), True)
        return Choice(best.n_clusters, scores, self._has_clusters(terrain, best, candidates))

    def _has_clusters(self, terrain: Terrain, best: _Candidate, every: list[_Candidate]) -> bool:
        if terrain.n_groups > 1:
            return True
        variances = terrain.linear.var(axis=0, dtype=float)
        n_directions = variances.sum() ** 2 / (variances @ variances + 1e-300)
        if n_directions < self.few_directions:
            # Beyond a sheet, no continuum falls into a few parts as cleanly as this.
            if n_directions > 2.5 and any(c.evidence > 0.7 for c in every if c.n_clusters <= 4):
                return True
            centres = cuts.means(terrain.linear, best.labels)
            # Faint clusters can hide from the pieces, and still show between whole clusters.
            parts = [terrain.linear[best.labels == label] for label in range(len(centres))]
            touching = cuts.flows(terrain.fusion.graph, best.labels) > 0.02 / len(centres)
            pairs = (pair for pair in combinations(range(len(centres)), 2) if touching[pair])
            return any(
                valley(parts[one], parts[other])[0] > self.faint_valley for one, other in pairs
            )
        # Clusters of a handful of rows are clear even in noise.
        most = max(3, len(terrain.pieces) // 20)
        return (
            10 < best.n_clusters <= most
            or best.silhouette > 0.55
            or any(c.evidence > self.chance_evidence for c in every if c.n_clusters <= most)
        )

    def _holds_up(self, candidates: list[_Candidate], expected: int) -> bool:
        """Whether scores hardly fall for more clusters than the views were fused for."""
        middle = [c.score for c in candidates if expected / 2 < c.n_clusters <= expected]
        beyond = [c.score for c in candidates if c.n_clusters > 1.5 * expected]
        best = max(c.score for c in candidates)
        return (
            bool(beyond and middle)
            and max(beyond) > 0.9 * max(middle)
            and (expected == self.prepared_for[0] or max(beyond) == best)
        )

    def _candidates(self, terrain: Terrain) -> list[_Candidate]:
        """Merge the pieces step by step, and assess the steps."""
        merges = cuts.merges(terrain.fusion.graph, terrain.pieces, cuts.average_linkage)
        starts = {
            int(labels.max()) + 1: labels.astype(np.int16) for labels in merges if labels.any()
        }
        if not starts:
            return [_Candidate(terrain.pieces, 0.0, 0.0)]
        found: dict[int, _Candidate] = {}
        waiting = [k for k in sorted(starts) if k in _FIRST_TRIED or k == max(starts)]
        while waiting:
            for done, k in enumerate(waiting, 1):
                found[k] = self._assess(terrain, starts[k].astype(int))
                progress.report("Choosing the number of clusters", done, len(waiting))
                # Many clusters cost the most, and a score that has fallen so far stays down.
                if (
                    k > self.prepared_for[0] * 2
                    and found[k].score < max(c.score for c in found.values()) / 3
                ):
                    break
            tried = sorted(found)
            best = max(tried, key=lambda k: found[k].score)
            middles = {sum(pair) // 2 for pair in pairwise(tried) if best in pair}
            waiting = sorted(middles - found.keys())
        return [found[k] for k in sorted(found)]

    def _assess(self, terrain: Terrain, labels: np.ndarray) -> _Candidate:
        return self._scored(
            terrain, lloyd(terrain.smoothed(labels.max() + 1, 0), labels, self.n_steps)
        )

    def _scored(self, terrain: Terrain, labels: np.ndarray) -> _Candidate:
        count = int(labels.max()) + 1
        return _Candidate(
            labels,
            max(silhouette(terrain.smoothed(count, 0.5), labels), 0.0),
            max(1 - cuts.leak(cuts.flows(terrain.fusion.graph, labels)), 0.0),
        )
