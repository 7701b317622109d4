"""From the trees to a given number of clusters."""

from dataclasses import dataclass

import numpy as np

from mvtensor.methods.default.consensus import expected_agreements
from mvtensor.methods.default.constants import FAINTNESS, MODULARITY_WEIGHT, PLAIN_WEIGHT
from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.refining import lloyd, mixture, silhouettes
from mvtensor.methods.default.round_clusters import round_clusters
from mvtensor.ops.partition import cuts


@dataclass(frozen=True)
class Partition:
    """Cuts each tree, refines the cuts row by row, and takes the one that agrees best with all."""

    def __call__(self, ensemble: Ensemble, n_clusters: int) -> np.ndarray:
        """The landmarks' labels, from 0 without a gap."""
        fusion, found = ensemble.fusion, self.candidates(ensemble, n_clusters)
        flows = [cuts.flows(fusion.graph, labels) for labels in found]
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

        def even(points: np.ndarray, tree: Hierarchy) -> np.ndarray:
            return mixture(points, lloyd(points, tree.cut(n_clusters)))

        def uneven(points: np.ndarray, tree: Hierarchy) -> np.ndarray:
            return mixture(points, tree.cut(n_clusters))

        mixed = [even(smoothed, ensemble.ward(smoothed)), even(smoothed, trees.graph)]
        mixed += [uneven(smoothed, trees.graph), even(linear, trees.linear)]
        mixed += [uneven(linear, trees.distance)]
        return [
            even(plain, trees.plain),
            uneven(plain, trees.angle),
            *(cuts.vote(fusion.graph, labels) for labels in mixed),
            cuts.vote(fusion.close_graph, trees.close_graph.cut(n_clusters)),
        ]

    def compactness(self, ensemble: Ensemble, found: list[np.ndarray]) -> np.ndarray:
        """For each candidate, the sum of its silhouettes in the three spaces."""
        spaces = ensemble.plain, ensemble.linear, ensemble.smoothed(found[0].max() + 2)
        means = np.array([[silhouettes(x, labels).mean() for x in spaces] for labels in found])
        return means @ [PLAIN_WEIGHT, 1, 1]
