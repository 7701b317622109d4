"""Choosing the number of clusters, without labels."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core import progress
from mvtensor.methods.default.constants import (
    EXPECTED_CLUSTERS,
    SCORED_ROWS,
    SIGNS_WEIGHT,
    SMALLNESS_COST,
)
from mvtensor.methods.default.ensemble import Ensemble, lloyd
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import cuts

_SCANNED = ("graph", "smoothed, Ward", "plain, Ward", "plain, distance")


@dataclass(frozen=True)
class Count:
    """Scores the levels of some voters' trees. The fit takes the number that scores best.

    The score is the silhouette in the smoothed components, plus a share of the modularity and of
    the `signal_match`, less a cost that grows as the clusters get small.
    """

    def __call__(self, ensemble: Ensemble) -> dict[int, float]:
        micro, rows = ensemble.micro, _evenly(ensemble.micro)
        voters, plain = ensemble.voters(EXPECTED_CLUSTERS), ensemble.plain[rows]
        links, n_signal = ensemble.links(ensemble.fusion.graph), _n_signal(plain)

        def score(k: int) -> float:
            smoothed, scores = ensemble.smoothed(k, 0.5, rows), []
            for name in _SCANNED:
                groups = voters[name].tree.cut(k)
                labels = lloyd(plain[:, :k] if "plain" in name else smoothed, groups[micro[rows]])
                members = np.eye(k)[groups]
                signs = cuts.modularity(members.T @ links @ members)
                signs += signal_match(plain, labels, n_signal)
                scores.append(silhouette(smoothed, labels) + SIGNS_WEIGHT * signs)
            return max(scores) - SMALLNESS_COST * k / len(micro)

        scores, k, most = {}, 2, max(2, min(micro.max() + 1, len(micro) // 4))
        while k not in scores:
            scores[k] = score(k)
            progress.report("Choosing the number of clusters", k, most)
            # Many clusters cost the most time, and a score that has fallen so far stays down.
            if k < EXPECTED_CLUSTERS or scores[k] > max(scores.values()) - SIGNS_WEIGHT:
                k = int(min(k + max(k // 4, 1), most))
        # The gaps beside the best are halved until they close.
        while True:
            tried = np.array(sorted(scores))
            best = int(np.argmax([scores[k] for k in tried]))
            middles = np.setdiff1d((tried[max(best - 1, 0) : best + 2] + tried[best]) // 2, tried)
            if not len(middles):
                return dict(sorted(scores.items()))
            scores |= {k: score(k) for k in middles.tolist()}


def signal_match(plain: np.ndarray, labels: np.ndarray, n_signal: int) -> float:
    """1 if k clusters account for all the directions above the noise, and those are k − 1.

    That is how round clusters in noise show, however faint they are.
    """
    residuals = plain - cuts.means(plain, labels)[labels]
    n_explained = max(n_signal - _n_signal(residuals, labels.max()), 0)
    return float(min(n_explained / labels.max(), 1) * n_explained / max(n_signal, 1))


def _n_signal(residuals: np.ndarray, n_fitted: int = 0) -> int:
    variances = np.linalg.eigvalsh((residuals.T @ residuals).astype(float))
    return int(np.sum(variances > len(residuals) - n_fitted))


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette, with root-mean-square distances, which need only the centres."""
    rows, sizes = np.arange(len(labels)), np.bincount(labels)
    distances = squared_distances(points, cuts.means(points, labels))
    distances += (np.bincount(labels, distances[rows, labels]) / sizes + 1e-30).astype(points.dtype)
    own = np.sqrt(distances[rows, labels] * (sizes / np.maximum(sizes - 1, 1))[labels])
    distances[rows, labels] = np.inf
    other = np.sqrt(distances.min(axis=1))
    return float(np.mean((other - own) / np.maximum(own, other) * (sizes > 1)[labels]))


def _evenly(micro: np.ndarray) -> np.ndarray:
    """Some rows of every micro-cluster, so that a rare cluster is among them."""
    order = np.argsort(micro, stable=True)
    ranks = np.arange(len(micro)) - np.searchsorted(micro[order], micro[order])
    return order[np.argsort(ranks, stable=True)[: max(SCORED_ROWS, 6 * (micro.max() + 1))]]
