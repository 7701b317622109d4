"""Round clusters in white noise, which the graph misses if they are very faint or very rare."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.refining import lloyd
from mvtensor.ops.partition import cuts


class RoundClusters(NamedTuple):
    labels: np.ndarray
    share: float
    """From 0 to 1: how fully they account for the directions above the noise."""
    match: float
    """The same, but less if there are more clusters than those directions call for."""

    @classmethod
    def of(cls, ensemble: Ensemble, labels: np.ndarray) -> "RoundClusters":
        residuals = ensemble.scores - cuts.means(ensemble.scores, labels)[labels]
        within, n_splits = np.linalg.eigvalsh(residuals.T @ residuals), int(labels.max())
        n_left = int(np.sum(within > len(labels) - n_splits))
        share = max(1 - n_left / ensemble.n_signal, 0) ** 3 if ensemble.n_signal else 0
        return cls(labels, share, share * min(ensemble.n_signal / max(n_splits, 1), 1))


def round_clusters(ensemble: Ensemble, n_clusters: int) -> RoundClusters:
    """By k-means on the leading scores, from the better of two starts."""
    points = ensemble.scores[:, :n_clusters]
    # Micro-clusters mix faint clusters, so steps of k-means sort them out before they are joined.
    centres = cuts.means(points, finer := lloyd(points, ensemble.trees.plain.cut(2 * n_clusters)))
    for_faint = Hierarchy.of(finer, cdist(centres, centres), "ward")
    found = [lloyd(points, tree.cut(n_clusters)) for tree in (ensemble.for_rare, for_faint)]
    return max((RoundClusters.of(ensemble, labels) for labels in found), key=lambda one: one.share)
