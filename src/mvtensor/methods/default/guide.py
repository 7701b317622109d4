"""Clusters that follow the labels of some samples, beside those that nobody labelled."""

from dataclasses import dataclass

import numpy as np

from mvtensor.methods.default.constants import LABEL_RIDGE, SURPRISING_LACK
from mvtensor.methods.default.correct import MOST_ROWS
from mvtensor.methods.default.fusion import Fusion
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.graph import random_walk
from mvtensor.ops.partition.tied_mixture import TiedMixture

UNLABELLED = -1


@dataclass(frozen=True)
class Guide:
    """Extends known labels to all landmarks. Classes keep their numbers; new clusters follow."""

    def __call__(
        self,
        fusion: Fusion,
        clusters: np.ndarray,
        known: np.ndarray,
        n_classes: int,
        n_new: int | None,
    ) -> np.ndarray:
        """`clusters` were found without the labels. `n_new` types are added, if it is given."""
        seeds, new = known.copy(), new_types(fusion.nearest, clusters, known, n_new)
        for label, cluster in enumerate(new, n_classes):
            seeds[(clusters == cluster) & (known == UNLABELLED)] = label
        if (seeds == UNLABELLED).all():
            return np.zeros_like(clusters)
        width = max(view.scores.shape[1] for view in fusion.views)
        smoothed = (fusion.components * np.sqrt(fusion.strengths))[:, :width]
        parts = (part - part.mean(axis=0) for part in (smoothed, fusion.points))
        points = np.hstack([part / np.sqrt(part.var(axis=0).sum() + 1e-30) for part in parts])
        # One label a class cannot show where the class ends, and the clusters around it can.
        around = random_walk(fusion.graph) @ np.eye(clusters.max() + 1, dtype=np.float32)[clusters]
        return np.where(known == UNLABELLED, extended(points, around, seeds), known)


def new_types(
    nearest: np.ndarray, clusters: np.ndarray, known: np.ndarray, count: int | None
) -> np.ndarray:
    """The `count` clusters that most lack labels, or those whose lack is no chance."""
    counts = np.zeros((clusters.max() + 1, known.max() + 2))
    np.add.at(counts, (clusters, known), 1)
    sizes, labelled = counts.sum(axis=1), counts[:, :UNLABELLED].sum(axis=1)
    if count is not None:
        return np.lexsort((-sizes, labelled / sizes))[:count]
    # A few labels may be slips, unless this is where most of their class lies.
    is_new = sizes * labelled.sum() / sizes.sum() >= SURPRISING_LACK * (1 + labelled**2)
    is_new[counts.argmax(axis=0)[:UNLABELLED][counts[:, :UNLABELLED].any(axis=0)]] = False
    is_apart = np.bincount(clusters, labelled[clusters[nearest]].any(axis=1)) < sizes / 2
    return np.flatnonzero(is_new | (is_apart & (labelled == 0)))


def extended(points: np.ndarray, features: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Kernel ridge regression follows any shape; Gaussians then learn from the unlabelled too."""
    targets = seeds[:, None] == np.arange(seeds.max() + 1)
    # The regression's time grows with the cube of its examples, so the largest classes are thinned.
    rows = np.flatnonzero(seeds != UNLABELLED)
    rows = rows[np.argsort(targets.cumsum(axis=0)[rows, seeds[rows]], stable=True)[:MOST_ROWS]]
    squares = squared_distances(joined := np.hstack([points, features]), joined[rows])
    kernel = np.exp(-squares / (squares.mean() + 1e-30))
    system = kernel[rows] + LABEL_RIDGE * np.eye(len(rows), dtype=kernel.dtype)
    scores = kernel @ np.linalg.solve(system, targets[rows].astype(kernel.dtype))
    guesses = np.where(seeds[:, None] == UNLABELLED, scores.clip(min=1e-6) ** 2, targets)
    guesses /= guesses.sum(axis=1, keepdims=True)
    for _ in range(2):
        guesses = TiedMixture.fit([points], guesses).score([points])[0]
    return np.argmax(scores + guesses, axis=1)
