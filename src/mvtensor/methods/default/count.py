"""Choosing the number of clusters, without labels."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core import progress
from mvtensor.methods.default.constants import EXPECTED_CLUSTERS, MODULARITY_WEIGHT, SMALLNESS_COST
from mvtensor.methods.default.ensemble import Ensemble, lloyd
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import cuts

_SCORED_ROWS = 1500


@dataclass(frozen=True)
class Count:
    """Scores the levels of the voters' trees. The fit takes the number that scores best."""

    def __call__(self, ensemble: Ensemble) -> dict[int, float]:
        micro, voters = ensemble.micro, ensemble.voters(EXPECTED_CLUSTERS)
        links, rows = ensemble.links(ensemble.fusion.graph), _evenly(micro)

        def score(k: int) -> float:
            level, scores = ensemble.smoothed(k, 0.5)[rows], []
            for name in ("graph", "smoothed ward", "walks", "plain ward", "plain average"):
                groups = voters[name].tree.cut(k)
                points = ensemble.plain[rows, :k] if "plain" in name else level
                labels, members = lloyd(points, groups[micro[rows]]), cuts.indicators(groups)
                modularity = cuts.modularity(members.T @ links @ members)
                scores.append(silhouette(points, labels) + MODULARITY_WEIGHT * modularity)
            return max(scores) - SMALLNESS_COST * k / len(micro)

        most = max(2, min(micro.max() + 1, len(micro) // 4))
        waiting = np.unique(np.geomspace(2, most, 2 + int(6 * np.log(most))).round().astype(int))
        scores: dict[int, float] = {}
        while len(waiting):
            for done, k in enumerate(waiting.tolist(), 1):
                scores[k] = score(k)
                progress.report("Choosing the number of clusters", done, len(waiting))
            # The gaps beside the best are halved until they close.
            tried = np.array(sorted(scores))
            best = int(np.argmax([scores[k] for k in tried]))
            waiting = np.setdiff1d((tried[max(best - 1, 0) : best + 2] + tried[best]) // 2, tried)
        return dict(sorted(scores.items()))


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
    return order[np.argsort(ranks, stable=True)[: max(_SCORED_ROWS, 6 * (micro.max() + 1))]]
