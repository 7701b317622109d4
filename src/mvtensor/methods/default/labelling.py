"""From the fused landmarks to a given number of clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mvtensor.methods.default.faint import plain_mixture
from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.terrain import Terrain, leading, lloyd
from mvtensor.ops.partition import cuts, kmeans
from mvtensor.ops.partition.agglomeration import graph_pieces, ward
from mvtensor.ops.partition.likelihood import log_likelihood, settled
from mvtensor.ops.partition.valleys import separated_groups


@dataclass(frozen=True)
class Partition:
    """Clusters the fused landmarks."""

    n_pieces: int = 150
    """Or three a cluster, if that is more. Enough to follow a curved cluster."""
    rows_a_piece: int = 5
    """With fewer, a piece's mean is mostly noise."""
    n_directions: int = 30
    """In which valleys and likelihoods are measured; more with many clusters."""
    valley_evidence: float = 5.0
    """The log likelihood ratio that a valley needs. Chance gaps in one cloud stay below it."""
    valley_depth: float = 0.6
    """A valley must fall below this share of the lower peak, however many samples show it."""
    n_steps: int = 10
    """Of k-means and of the mixtures, whose labels hardly move after that."""
    leak_floor: float = 0.01
    """Smaller leaks count as none, so that one perfectly split graph cannot decide alone."""
    leak_costs: tuple[float, float] = (0.3, 0.05)
    """Of the log leaks in the wide and the close graph, which guard clusters that are not round."""
    clean_bonus: float = 0.5
    """For a cut that the close graph hardly crosses, as between curved clusters."""
    valleys_advantage: float = 1.0
    """In nats a sample, for joining the nearest groups rather than others, since smoothing hides
    how far apart they are. A partition that splits a group has a quarter of this to beat."""
    faint_leak: float = 0.05
    """Clusters that the close graph parts better are not faint, and may be curved."""
    plain_gain: float = 0.01
    """In nats a sample: what a plain mixture must gain where no valley shows."""

    def __call__(self, fusion: Fusion, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
        return self.label(self.survey(fusion, n_clusters), n_clusters, rng)

    def survey(self, fusion: Fusion, n_clusters: int) -> Terrain:
        """Cut the landmarks into pieces enough for `n_clusters`, and find the valleys."""
        n_rows, graph = len(fusion.components), fusion.close_graph
        count = min(max(self.n_pieces, 3 * n_clusters), n_rows // self.rows_a_piece)
        pieces = cuts.vote(graph, graph_pieces(graph, max(count, min(2 * n_clusters, n_rows))))
        width = max(self.n_directions, min(2 * n_clusters, 80))
        linear, points = leading(fusion.linear, width), leading(fusion.mended, width)
        groups = separated_groups(
            fusion.graph, linear[:, :50], pieces, self.valley_evidence, self.valley_depth
        )
        # A mixture sharpens the borders of round groups, and would cut across curved ones.
        groups = min(
            (cuts.vote(graph, groups), settled(points, groups, 3)),
            key=lambda labels: -self._merit_of_groups(fusion, points, labels),
        )
        return Terrain(fusion, pieces, groups, linear, points)

    def _merit_of_groups(self, fusion: Fusion, points: np.ndarray, labels: np.ndarray) -> float:
        leak = cuts.mean_leak(cuts.flows(fusion.close_graph, labels))
        return log_likelihood(points, labels) - self.leak_costs[1] * np.log(leak + self.leak_floor)

    def label(self, terrain: Terrain, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
        """The valleys' groups if they suffice, and else the best of several partitions."""
        if n_clusters in (1, len(terrain.pieces)):
            return np.arange(len(terrain.pieces)) % n_clusters
        found = self.candidates(terrain, n_clusters, rng)
        best = max(found, key=lambda labels: (labels.max(), self.merit(terrain, labels)))
        if terrain.n_groups >= n_clusters and terrain.groups_outdo(best):
            merged = ward(terrain.linear, terrain.groups, n_clusters)
            if self._prefers_groups(terrain, merged, best):
                return merged
        close_leak = cuts.mean_leak(cuts.flows(terrain.fusion.close_graph, best))
        if terrain.n_groups == 1 and close_leak > self.faint_leak:
            return plain_mixture(terrain.fusion, best, self.plain_gain, rng)
        return best

    def _prefers_groups(self, terrain: Terrain, merged: np.ndarray, rival: np.ndarray) -> bool:
        # The nearest groups may lie on different rings, say, that no walk passes between.
        if self._leak(terrain, rival) < self.leak_floor < self._leak(terrain, merged):
            return False
        shared = cuts.indicators(terrain.groups).T @ cuts.indicators(rival)
        only_joins = shared.max(axis=1).sum() > 0.95 * len(rival)
        advantage = self.valleys_advantage * (1 if only_joins else 0.25)
        return self.merit(terrain, merged) > self.merit(terrain, rival) - advantage

    def candidates(
        self, terrain: Terrain, n_clusters: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """The first two lean to round clusters of like size, the safer guess where they overlap.

        The others let sizes differ, or follow any shape, but need gaps.
        """
        fusion, pieces, steps = terrain.fusion, terrain.pieces, self.n_steps
        even, weighed = (
            terrain.smoothed(n_clusters, 0),
            terrain.smoothed(max(2 * n_clusters, 10), 1),
        )
        # The pieces are so few that many starts are cheap, and find the same optimum for any seed.
        centres = fusion.link.placed(cuts.means(weighed, pieces))
        start = kmeans(centres, n_clusters, rng, 30 if n_clusters < 30 else 3).labels
        start = lloyd(weighed, cuts.consecutive(start)[pieces], steps)
        yield cuts.vote(fusion.graph, settled(weighed[:, : 3 * n_clusters // 2 + 1], start, steps))
        start = cuts.merge(fusion.graph, pieces, n_clusters, cuts.average_linkage)
        yield cuts.vote(fusion.graph, settled(even, start, steps))

        start = cuts.merge(fusion.close_graph, pieces, n_clusters, cuts.cut_linkage)
        yield cuts.vote(fusion.close_graph, start)
        yield settled(terrain.points, start, steps)
        for points, growth in ((terrain.points, 1), (terrain.linear, 3)):
            yield settled(points, ward(points, pieces, n_clusters, growth), steps)

    def merit(self, terrain: Terrain, labels: np.ndarray) -> float:
        """High where the clusters are likely, and few walks leave them."""
        fusion = terrain.fusion
        wide = self._leak(terrain, labels) + self.leak_floor
        close = cuts.mean_leak(cuts.flows(fusion.close_graph, labels)) + self.leak_floor
        smoothed = log_likelihood(terrain.smoothed(labels.max() + 1, 0), labels)
        # Outliers are easy to cut off, so only clusters of some size earn this.
        sizes = np.bincount(labels)
        is_clean = close < 2 * self.leak_floor and sizes.min() > sizes.mean() / 5
        return float(
            smoothed - np.dot(self.leak_costs, np.log([wide, close])) + self.clean_bonus * is_clean
        )

    def _leak(self, terrain: Terrain, labels: np.ndarray) -> float:
        return cuts.leak(cuts.flows(terrain.fusion.graph, labels))
