"""Round clusters in white noise, which the graph misses if they are very faint or very rare."""

import numpy as np
from scipy.spatial.distance import cdist

from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.refining import lloyd
from mvtensor.ops.partition import cuts


def round_clusters(ensemble: Ensemble, n_clusters: int) -> tuple[np.ndarray, float]:
    """The labels of k-means on the leading scores, and their `signal_match`."""
    points = ensemble.scores[:, :n_clusters]
    # Micro-clusters mix faint clusters, so steps of k-means sort them out before they are joined.
    centres = cuts.means(points, finer := lloyd(points, ensemble.trees.plain.cut(2 * n_clusters)))
    for_faint = Hierarchy.of(finer, cdist(centres, centres), "ward")
    for_rare = Hierarchy.of(ensemble.micro, ensemble.distances(ensemble.scores))
    found = [lloyd(points, tree.cut(n_clusters)) for tree in (for_rare, for_faint)]
    return max(((one, signal_match(ensemble, one)) for one in found), key=lambda x: x[1])


def signal_match(ensemble: Ensemble, labels: np.ndarray) -> float:
    """1 if the k clusters account for all directions above the noise, and those are k − 1."""
    residuals = ensemble.scores - cuts.means(ensemble.scores, labels)[labels]
    within, n_splits = np.linalg.eigvalsh(residuals.T @ residuals), int(labels.max())
    n_explained = max(ensemble.n_signal - int(np.sum(within > len(labels) - n_splits)), 0)
    return min(n_explained / max(n_splits, 1), 1) * (n_explained / max(ensemble.n_signal, 1)) ** 2
