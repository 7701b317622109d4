"""From the trees to a given number of clusters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mvtensor.methods.default.consensus import expected_agreements
from mvtensor.methods.default.constants import FAINTNESS, MODULARITY_WEIGHT, PLAIN_WEIGHT
from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.refining import lloyd, mixture, silhouettes
from mvtensor.methods.default.round_clusters import round_clusters
from mvtensor.ops.partition import cuts

_Arrays = list[np.ndarray]


@dataclass(frozen=True)
class Partition:
    """Cuts each tree, refines the cuts row by row, and takes the one that agrees best with all."""

    def __call__(self, ensemble: Ensemble, n_clusters: int) -> np.ndarray:
        """The landmarks' labels, from 0 without a gap."""
        fusion, found = ensemble.fusion, self.candidates(ensemble, n_clusters)
        flows = _each(partial(cuts.flows, fusion.graph), found)
        modularities = np.array([cuts.modularity(flow) for flow in flows])
        scores = MODULARITY_WEIGHT * modularities + self.compactness(ensemble, found)
        best = int(expected_agreements(found, scores).argmax())

        # A silhouette misjudges two kinds of cluster: curved ones, and very faint or rare ones.
        if modularities[-1] == modularities.max() and scores[-1] > scores[best] - 1:
            leaks = [cuts.mean_leak(cuts.flows(fusion.close_graph, found[i])) for i in (-1, best)]
            best = -1 if leaks[0] < leaks[1] / 2 else best
        if ensemble.n_signal < n_clusters:
            labels, share, match = round_clusters(ensemble, n_clusters)
            leak, own = cuts.leak(flows[best]), cuts.leak(cuts.flows(fusion.graph, labels))
            if min(leak, 1) * match > FAINTNESS or (share == 1 and own < leak):
                return mixture(ensemble.scores, labels)
        return found[best]

    def candidates(self, ensemble: Ensemble, n_clusters: int) -> list[np.ndarray]:
        """The first two owe nothing to the graph, and the last, of any shape, owes all to it."""
        fusion, smoothed = ensemble.fusion, ensemble.smoothed(n_clusters + 1)
        plain, linear, trees = ensemble.plain, ensemble.linear, ensemble.trees

        def refined(points: np.ndarray, even: list[Hierarchy], uneven: Hierarchy) -> _Arrays:
            starts = [lloyd(points, tree.cut(n_clusters)) for tree in even]
            return _each(partial(mixture, points), [*starts, uneven.cut(n_clusters)])

        mixed = refined(smoothed, [ensemble.ward(smoothed), trees.graph], trees.graph)
        mixed += refined(linear, [trees.linear], trees.distance)
        return [
            *refined(plain, [trees.plain], trees.angle),
            *_each(partial(cuts.vote, fusion.graph), mixed),
            cuts.vote(fusion.close_graph, trees.close_graph.cut(n_clusters)),
        ]

    def compactness(self, ensemble: Ensemble, found: list[np.ndarray]) -> np.ndarray:
        """For each candidate, the sum of its silhouettes in the three spaces."""
        spaces = ensemble.plain, ensemble.linear, ensemble.smoothed(found[0].max() + 2)
        means = [np.mean(_each(partial(silhouettes, x), found), axis=1) for x in spaces]
        return np.dot([PLAIN_WEIGHT, 1, 1], means)


def _each(function: Callable[[np.ndarray], np.ndarray], partitions: _Arrays) -> _Arrays:
    """The result for each partition. Equal ones, which clear data gives, share one call."""
    distinct = {labels.tobytes(): labels for labels in partitions}
    results = {key: function(labels) for key, labels in distinct.items()}
    return [results[labels.tobytes()] for labels in partitions]
