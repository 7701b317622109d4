"""The fit's one tree: its clusters merged, or split down to the micro-clusters."""

from dataclasses import dataclass

import numpy as np

from mvtensor.ops.partition.cuts import consecutive


@dataclass(frozen=True)
class Hierarchy:
    """`leaves` has each sample's leaf, and `merges` the pairs of leaves that join, in order."""

    leaves: np.ndarray
    merges: np.ndarray

    def groups(self, n_clusters: int) -> np.ndarray:
        """The cluster of each leaf."""
        owners = np.arange(len(self.merges) + 1)
        for kept, gone in self.merges[: max(len(owners) - n_clusters, 0)][::-1]:
            owners[gone] = owners[kept]
        return consecutive(owners)

    def cut(self, n_clusters: int) -> np.ndarray:
        """The cluster of each sample. The largest comes first."""
        labels = self.groups(n_clusters)[self.leaves]
        return np.argsort(np.argsort(-np.bincount(labels), stable=True))[labels]

    def splits(self, n_clusters: int) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each sample's group among so many, and the splits that lead there from the top.

        A split has a row for each side, with ones for the groups on it.
        """
        groups, members, sides = self.groups(n_clusters), np.eye(n_clusters), []
        for pair in groups[self.merges[len(groups) - n_clusters :]]:
            sides.append(members[pair])
            members[pair[0]] += members[pair[1]]
        return groups[self.leaves], sides[::-1]
