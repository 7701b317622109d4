"""Agglomerative trees, and the labels at each of their levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import cuts


@dataclass(frozen=True)
class Hierarchy:
    """`leaves` has each sample's leaf, and `merges` the pairs of leaves that join, in order.

    A group goes by the first leaf of its pair.
    """

    leaves: np.ndarray
    merges: np.ndarray

    @classmethod
    def of(cls, leaves: np.ndarray, distances: np.ndarray, method: str = "average") -> Self:
        """By the `distances` between the leaves. For average linkage they may be negative."""
        names = list(range(len(distances)))
        joins = linkage(squareform(distances - min(distances.min(), 0), checks=False), method)
        for one, other in (nodes := joins[:, :2].astype(int)).tolist():
            names.append(min(names[one], names[other]))
        return cls(leaves, np.sort(np.array(names)[nodes], axis=1))

    def groups(self, n_clusters: int) -> np.ndarray:
        """The cluster of each leaf."""
        owners = np.arange(len(self.merges) + 1)
        kept, gone = self.merges[: max(len(owners) - n_clusters, 0)].T
        owners[gone] = kept
        for _ in range(len(kept).bit_length()):  # Each step halves the way to the first leaf.
            owners = owners[owners]
        return cuts.consecutive(owners)

    def cut(self, n_clusters: int) -> np.ndarray:
        """The cluster of each sample. The largest comes first."""
        labels = self.groups(n_clusters)[self.leaves]
        return size_ranks(labels)[labels]

    def splits(self, n_clusters: int) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each sample's group among so many, and the splits that lead there from the top.

        A split has a row for each side, with ones for the groups on it.
        """
        groups, members, sides = self.groups(n_clusters), np.eye(n_clusters), []
        for pair in groups[self.merges[len(groups) - n_clusters :]]:
            sides.append(members[pair])
            members[pair[0]] += members[pair[1]]
        return groups[self.leaves], sides[::-1]

    def extended(self, rows: np.ndarray, points: np.ndarray, labels: np.ndarray) -> "Hierarchy":
        """Its samples are these `rows`. Each other row takes the nearest leaf of its cluster."""
        centres, owners = cuts.means(points[rows], self.leaves), np.zeros(len(self.merges) + 1, int)
        owners[self.leaves] = labels[rows]
        leaves = np.zeros(len(labels), np.int32)
        for cluster in np.unique(owners):
            own, members = np.flatnonzero(owners == cluster), np.flatnonzero(labels == cluster)
            for some in np.array_split(members, 1 + len(members) * len(own) // 2**22):
                leaves[some] = own[squared_distances(points[some], centres[own]).argmin(axis=1)]
        leaves[rows] = self.leaves
        return Hierarchy(leaves, self.merges)


def size_ranks(labels: np.ndarray, n_clusters: int = 0) -> np.ndarray:
    """For each cluster, its number if the largest comes first."""
    return np.argsort(np.argsort(-np.bincount(labels, minlength=n_clusters), stable=True))
