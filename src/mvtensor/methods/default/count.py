"""Choosing the number of clusters, without labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mvtensor.core import progress
from mvtensor.methods.default.consensus import expected_agreements
from mvtensor.methods.default.constants import (
    EXPECTED_CLUSTERS,
    FAINTNESS,
    MODULARITY_WEIGHT,
    OUTLIER_SHARE,
    SCORED_ROWS,
    SMALLNESS_COST,
    TEMPERATURE,
    WEAKEST_LINK,
    WORST_WEIGHT,
)
from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.refining import lloyd, silhouettes
from mvtensor.methods.default.round_clusters import round_clusters
from mvtensor.ops.partition import cuts


class Level(NamedTuple):
    n_clusters: int
    labels: np.ndarray
    score: float
    leak: float


@dataclass(frozen=True)
class Count:
    """Scores the levels of two trees, and finds how well each agrees with those that score best."""

    def __call__(self, ensemble: Ensemble, fewest: int = 2) -> dict[int, float]:
        """The expected agreement for each number that was tried. The fit takes the highest."""
        rows, found = _evenly(ensemble.micro), dict[int, list[Level]]()
        most = max(fewest, min(ensemble.micro.max() + 1, len(ensemble.micro) // 4))

        def best_at(k: int) -> float:
            found[k] = found.get(k) or self.candidates(ensemble, rows, k)
            return max(level.score for level in found[k])

        # Many clusters cost the most time, and a score that has fallen so far stays down.
        k, fall = fewest, MODULARITY_WEIGHT / 2
        while best_at(k) > max(map(best_at, found)) - fall or k < EXPECTED_CLUSTERS:
            progress.report("Choosing the number of clusters", k, most)
            if (k := min(k + max(k // 4, 1), most)) in found:
                break
        best_at(int(np.clip(ensemble.n_signal + 1, fewest, most)))
        # The gaps beside the best are halved until they close.
        tried: list[int] = []
        while len(tried) < len(found):
            best = (tried := sorted(found)).index(max(tried, key=best_at))
            for other in tried[max(best - 1, 0) : best + 2]:
                best_at((other + tried[best]) // 2)

        numbers, partitions, *rest = zip(*(one for k in tried for one in found[k]), strict=True)
        scores, leaks = np.array(rest)
        # Clean clusters leave no doubt. The finest decide, since the vote overlooks small ones.
        is_clean = (leaks < WEAKEST_LINK) & (scores > scores.max() - 3 * TEMPERATURE)
        if is_clean[scores.argmax()]:
            scores[np.flatnonzero(is_clean)[-1]] += 1
        agreements = expected_agreements(partitions, scores)
        return {k: float(agreements[np.equal(numbers, k)].max()) for k in tried}

    def candidates(self, ensemble: Ensemble, rows: np.ndarray, k: int) -> list[Level]:
        """Labels of the `rows` with their score: the silhouette in the smoothed components, plus a
        share of the modularity, less a cost that grows as the clusters get small."""
        trees, micro, smoothed = ensemble.trees, ensemble.micro[rows], ensemble.smoothed(k, rows)

        def scored(points: np.ndarray, labels: np.ndarray, bonus: float = 0) -> Level:
            members = cuts.means(np.eye(labels.max() + 1, dtype=np.float32)[labels], micro)
            wide, close = (members.T @ links @ members for links in ensemble.links)
            each, leak = silhouettes(smoothed, labels), min(cuts.leak(wide), 1)
            # The worst micro-cluster's silhouette shows a rare cluster, which the mean does not.
            own = each if points is smoothed else silhouettes(points, labels)
            score = each.mean() + WORST_WEIGHT * max(cuts.means(own[:, None], micro).min(), 0)
            # Clean clusters get the modularity of equal ones, or a large one would be cut up.
            cleanness = np.exp(-cuts.mean_leak(close) / WEAKEST_LINK)
            modularity = (1 - cleanness) * cuts.modularity(wide) + cleanness * (1 - 1 / k)
            score += MODULARITY_WEIGHT * modularity - SMALLNESS_COST * k / len(ensemble.micro)
            return Level(k, labels, float(score + bonus), leak)

        starts = (smoothed, trees.graph), (ensemble.linear[rows, :k], trees.distance)
        found = [scored(x, lloyd(x, tree.groups(k)[micro])) for x, tree in starts]
        if (n_unseen := k - 1 - ensemble.n_signal) in (0, 1):
            labels, share, match = round_clusters(ensemble, k)
            # Leaving only noise counts more as the graph leaks, since the rest then says less.
            bonus = max(FAINTNESS * share**2, match * found[0].leak)
            # Only a rare cluster's direction can lie under the noise.
            bonus *= not n_unseen or np.bincount(labels).min() < OUTLIER_SHARE * len(labels)
            found.append(scored(ensemble.scores[rows, :k], cuts.consecutive(labels[rows]), bonus))
        return found


def _evenly(micro: np.ndarray) -> np.ndarray:
    """Some rows of every micro-cluster, so that a rare cluster is among them."""
    order = np.argsort(micro, stable=True)
    ranks = np.arange(len(micro)) - np.searchsorted(micro[order], micro[order])
    return order[np.argsort(ranks, stable=True)[: max(SCORED_ROWS, 6 * (micro.max() + 1))]]
