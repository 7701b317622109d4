"""Choosing the number of clusters, without labels."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import ward

from mvtensor.core import progress
from mvtensor.methods.default.constants import (
    EXPECTED_CLUSTERS,
    MATCH_WEIGHT,
    MODULARITY_WEIGHT,
    REPLICATES_COST,
    ROWS_A_GROUP,
    SCORED_ROWS,
    SMALLNESS_COST,
    WEAKEST_LINK,
    WORST_WEIGHT,
)
from mvtensor.methods.default.ensemble import Ensemble, lloyd
from mvtensor.methods.default.signal_match import signal_match
from mvtensor.methods.default.tree import Tree
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import cuts

_SCANNED = ("graph", "smoothed, Ward", "plain, Ward", "plain, distance")


@dataclass(frozen=True)
class Count:
    """Scores the levels of some voters' trees. The fit takes the number that scores best.

    The score is the silhouette in the smoothed components, plus a share of the modularity, less a
    cost that grows as the clusters get small. The worst micro-cluster's silhouette shows a rare
    cluster, which the mean does not. The `signal_match` counts more as clusters overlap.
    """

    def __call__(self, ensemble: Ensemble, fewest: int = 2) -> dict[int, float]:
        micro, rows = ensemble.micro, _evenly(ensemble.micro)
        voters, plain = ensemble.voters(EXPECTED_CLUSTERS), ensemble.plain[rows]
        links, match_of = ensemble.links(ensemble.fusion.graph), signal_match(ensemble.plain)

        cleanest: dict[int, float] = {}

        def score(k: int) -> float:
            smoothed, scores = ensemble.smoothed(k, 0.5, rows), []
            for name in _SCANNED:
                groups = voters[name].tree.cut(k)
                points, start = plain[:, :k] if "plain" in name else smoothed, groups[micro[rows]]
                if name == "plain, Ward":
                    start = _from_finer(points, voters[name].tree.cut(2 * k)[micro[rows]], k)
                labels, members = lloyd(points, start), np.eye(k)[groups]
                flows, match = members.T @ links @ members, 0.0
                # A few outliers can lead both plain trees astray, and not the smoothed one.
                if name != "graph":
                    centres = cuts.means(plain[:, :k], labels)
                    nearest = squared_distances(ensemble.plain[:, :k], centres).argmin(axis=1)
                    match = match_of(cuts.consecutive(nearest))
                bonus = MODULARITY_WEIGHT * cuts.modularity(flows)
                bonus += MATCH_WEIGHT * (min(cuts.leak(flows), 1) + 1 / 2) * match
                mean = (own := silhouettes(smoothed, labels)).mean()
                own = silhouettes(points, labels) if "plain" in name else own
                worst = max(cuts.means(own[:, None], micro[rows]).min(), 0)
                cleanest[k] = max(cleanest.get(k, 0), worst)
                scores.append(float(mean + WORST_WEIGHT * worst + bonus))
            # Tiny clusters within clean, much larger ones are a sample's replicates.
            coarser = max((value for j, value in cleanest.items() if 4 * j <= k), default=0)
            share = k / len(micro)
            return max(scores) - share * (SMALLNESS_COST + REPLICATES_COST * coarser * share)

        scores, k, most = {}, fewest, max(fewest, min(micro.max() + 1, len(micro) // 4))
        while k not in scores:
            scores[k] = score(k)
            progress.report("Choosing the number of clusters", k, most)
            # Many clusters cost the most time, and a score that has fallen so far stays down.
            if k < EXPECTED_CLUSTERS or scores[k] > max(scores.values()) - MODULARITY_WEIGHT:
                k = int(min(k + max(k // 4, 1), most))
        # The gaps beside the best are halved until they close.
        while True:
            tried = np.array(sorted(scores))
            best = int(np.argmax([scores[k] for k in tried]))
            middles = np.setdiff1d((tried[max(best - 1, 0) : best + 2] + tried[best]) // 2, tried)
            if not len(middles):
                return dict(sorted(scores.items()))
            scores |= {k: score(k) for k in middles.tolist()}


def are_plain(ensemble: Ensemble, labels: np.ndarray) -> bool:
    """Whether all clusters are well sampled, and hardly touch or leave nothing but noise."""
    leak = cuts.mean_leak(cuts.flows(ensemble.fusion.close_graph, labels))
    match = signal_match(ensemble.plain)(labels)
    return np.bincount(labels).min() >= ROWS_A_GROUP / 2 and (leak < WEAKEST_LINK or match > 1 / 2)


def _from_finer(points: np.ndarray, finer: np.ndarray, n_clusters: int) -> np.ndarray:
    """Where clusters are faint, micro-clusters mix them. Steps of k-means sort them out first."""
    finer = lloyd(points, finer)
    return Tree(ward(cuts.means(points, finer))).cut(n_clusters)[finer]


def silhouettes(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each point's silhouette, with root-mean-square distances, which need only the centres."""
    rows, sizes = np.arange(len(labels)), np.bincount(labels)
    distances = squared_distances(cuts.means(points, labels), points)
    spreads = np.bincount(labels, distances[labels, rows]) / sizes + 1e-30
    distances += spreads.astype(points.dtype)[:, None]
    own = np.sqrt(distances[labels, rows] * (sizes / np.maximum(sizes - 1, 1))[labels])
    distances[labels, rows] = np.inf
    other = np.sqrt(distances.min(axis=0))
    return (other - own) / np.maximum(own, other) * (sizes > 1)[labels]


def _evenly(micro: np.ndarray) -> np.ndarray:
    """Some rows of every micro-cluster, so that a rare cluster is among them."""
    order = np.argsort(micro, stable=True)
    ranks = np.arange(len(micro)) - np.searchsorted(micro[order], micro[order])
    return order[np.argsort(ranks, stable=True)[: max(SCORED_ROWS, 6 * (micro.max() + 1))]]
