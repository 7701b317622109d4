"""Clusters that follow the labels of some samples, beside those that nobody labelled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mvtensor.methods.default.fusion import Fusion
from mvtensor.ops.graph import random_walk
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import cuts
from mvtensor.ops.partition.likelihood import reweighed

UNLABELLED = -1


@dataclass(frozen=True)
class Guide:
    """Extends known labels to all landmarks. Classes keep their numbers; new clusters follow."""

    surprising_lack: float = 3.0
    """A cluster is a new type if it would hold this many labelled samples, and has next to none."""
    most_examples: int = 2000
    """The regression's time grows with their cube."""
    ridge: float = 0.3
    """Keeps one wrong label from claiming its surroundings."""

    def __call__(
        self,
        fusion: Fusion,
        clusters: np.ndarray,
        known: np.ndarray,
        n_classes: int,
        n_new: int | None,
    ) -> np.ndarray:
        """`clusters` were found without the labels. `n_new` types are added, if it is given."""
        seeds = known.copy()
        for label, cluster in enumerate(self.new_types(fusion, clusters, known, n_new), n_classes):
            seeds[(clusters == cluster) & (known == UNLABELLED)] = label
        if (seeds == UNLABELLED).all():
            return np.zeros_like(clusters)
        return np.where(known == UNLABELLED, self.extend(fusion, clusters, seeds), known)

    def new_types(
        self, fusion: Fusion, clusters: np.ndarray, known: np.ndarray, count: int | None
    ) -> np.ndarray:
        """The `count` clusters that most lack labels, or those whose lack is no chance."""
        sizes = np.bincount(clusters)
        labelled = np.bincount(clusters[known != UNLABELLED], minlength=len(sizes))
        expected = sizes * labelled.sum() / sizes.sum()
        if count is not None:
            return np.lexsort((-sizes, labelled / sizes))[:count]
        is_linked = (labelled > 0)[clusters[fusion.nearest]].mean(axis=1)
        is_apart = np.bincount(clusters, is_linked) < 0.1 * sizes
        # One label may be a slip, unless it is most of what its class has.
        is_lacking = labelled <= np.maximum(expected / 10, expected >= 2 * self.surprising_lack)
        counts = np.zeros((len(sizes), known.max() + 2))
        np.add.at(counts, (clusters, known), 1)
        is_home = np.any(counts[:, :-1] > counts[:, :-1].sum(axis=0) / 3, axis=1)
        return np.flatnonzero(
            is_lacking & ~is_home & ((expected >= self.surprising_lack) | is_apart)
        )

    def extend(self, fusion: Fusion, clusters: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """A kernel regression follows any shape; Gaussians then learn from the unlabelled too.

        The clusters are among its features, since one label a class cannot show where it ends.
        """
        smoothed = (fusion.components * np.sqrt(fusion.strengths))[:, : max(50, 2 * clusters.max())]
        plain = fusion.points[: len(clusters)] - fusion.points[: len(clusters)].mean(axis=0)
        axes = np.linalg.eigh(plain.T @ plain)[1][:, -max(30, min(2 * clusters.max(), 80)) :]
        points = np.hstack([_unit_spread(smoothed), _unit_spread(plain @ axes)])
        shares = random_walk(fusion.graph) @ cuts.indicators(clusters).toarray()
        targets = (seeds[:, None] == np.arange(seeds.max() + 1)).astype(np.float32)
        scores = self._regressed(np.hstack([points, shares]), targets, self._examples(seeds))
        guesses = np.where(seeds[:, None] == UNLABELLED, softmax(10 * scores, axis=1), targets)
        return np.argmax(scores + reweighed(points, guesses) / 2, axis=1)

    def _examples(self, seeds: np.ndarray) -> np.ndarray:
        """The labelled rows, thinned in the largest classes first."""
        ranks = np.full(len(seeds), len(seeds))
        for label in range(seeds.max() + 1):
            ranks[seeds == label] = np.arange(np.sum(seeds == label))
        return np.argsort(ranks, stable=True)[: min(self.most_examples, np.sum(seeds >= 0))]

    def _regressed(self, points: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> np.ndarray:
        norms = squared_row_norms(points)
        squares = norms[:, None] + norms[rows] - 2 * points @ points[rows].T
        kernel = np.exp(-1.5 * squares / (squares.mean() + 1e-30))
        system = kernel[rows] + self.ridge * np.eye(len(rows), dtype=np.float32)
        return kernel @ np.linalg.solve(system, targets[rows])


def _unit_spread(points: np.ndarray) -> np.ndarray:
    return points / np.sqrt(squared_row_norms(points).mean() + 1e-30)
