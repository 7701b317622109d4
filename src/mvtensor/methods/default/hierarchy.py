"""Nested clusterings around the fitted one: its clusters merged, or split into their pieces."""

from dataclasses import dataclass

import numpy as np

from mvtensor.methods.default.terrain import Terrain
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import cuts
from mvtensor.ops.partition.agglomeration import groups_after, ward_merges

# With so few landmarks, each is a leaf.
_ALL_LEAVES = 200
_FEWEST_IN_A_LEAF = 3
_LEVELS_JUDGED = 30


@dataclass(frozen=True)
class Hierarchy:
    """`leaves` has each sample's leaf, and `merges` the pairs of leaves that join, in order."""

    leaves: np.ndarray
    merges: np.ndarray

    def cut(self, n_clusters: int) -> np.ndarray:
        """The largest cluster comes first."""
        return by_size(groups_after(self.merges, n_clusters)[self.leaves])


def by_size(labels: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-np.bincount(labels), stable=True))[labels]


def grow(terrain: Terrain, labels: np.ndarray) -> tuple[Hierarchy, dict[int, float]]:
    """The landmarks' hierarchy, and from 0 to 1 how well each of its upper levels is supported.

    Half of the support is earned if few walks pass between the two clusters that merge next, and
    the rest if that merge also costs much more than the one before.
    """
    points = terrain.smoothed(max(50, 2 * labels.max()), 1)
    leaves = np.arange(len(labels))
    if len(labels) > _ALL_LEAVES:
        leaves = cuts.consecutive(terrain.pieces * (labels.max() + 1) + labels)
        # Slivers, where a border crosses a piece, go to the nearest leaf of their cluster.
        is_kept = np.bincount(leaves)[leaves] >= _FEWEST_IN_A_LEAF
        is_kept |= ~np.isin(labels, labels[is_kept])
        leaves = leaves_of(
            points, labels, np.flatnonzero(is_kept), cuts.consecutive(leaves[is_kept])
        )
    families = np.zeros(leaves.max() + 1, int)
    families[leaves] = labels
    merges, costs = ward_merges(points, leaves, families=families)

    support, flows = {}, cuts.flows(terrain.fusion.graph, leaves)
    for count in range(2, min(len(merges), max(_LEVELS_JUDGED, labels.max() + 10)) + 1):
        groups = groups_after(merges, count)
        pair = (groups == groups[merges[1 - count]][:, None]).astype(float)
        kept = 1 - cuts.leak(pair @ flows @ pair.T)
        gap = 1 - costs[-count] / (costs[1 - count] + 1e-30)
        support[count] = float(max(kept, 0) * (1 + np.clip(gap, 0, 1)) / 2)
    return Hierarchy(leaves, merges), support


def leaves_of(
    points: np.ndarray, labels: np.ndarray, rows: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    """The `rows` keep their `leaves`, and each other point takes the nearest in its cluster."""
    centres, families = cuts.means(points[rows], leaves), np.zeros(leaves.max() + 1, int)
    families[leaves] = labels[rows]
    found = np.zeros(len(labels), np.int32)
    if len(rows) < len(labels):
        for cluster in np.unique(families):
            own, members = np.flatnonzero(families == cluster), np.flatnonzero(labels == cluster)
            closeness = points[members] @ centres[own].T - squared_row_norms(centres[own]) / 2
            found[members] = own[closeness.argmax(axis=1)]
    found[rows] = leaves
    return found
