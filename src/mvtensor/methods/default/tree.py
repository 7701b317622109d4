"""Agglomerative trees, and the labels at each of their levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform

from mvtensor.ops.partition.cuts import consecutive


@dataclass(frozen=True)
class Tree:
    """`joins` is SciPy's linkage matrix."""

    joins: np.ndarray

    @classmethod
    def of(cls, distances: np.ndarray, method: str = "average") -> Self:
        return cls(linkage(squareform(distances, checks=False), method))

    @classmethod
    def of_similarities(cls, similarities: np.ndarray) -> Self:
        return cls.of(similarities.max() - similarities)

    def cut(self, n_clusters: int) -> np.ndarray:
        n_leaves = len(self.joins) + 1
        parents, done = np.arange(2 * n_leaves - 1), np.arange(max(n_leaves - n_clusters, 0))
        parents[self.joins[done, :2].astype(int)] = n_leaves + done[:, None]
        while not np.array_equal(grandparents := parents[parents], parents):
            parents = grandparents
        return consecutive(parents[:n_leaves])

    def depths(self) -> np.ndarray:
        """For each two leaves, the log of the most clusters at which they are still together."""
        n_leaves, ranked = len(self.joins) + 1, self.joins.copy()
        ranked[:, 2] = np.arange(1, n_leaves)
        return np.log(n_leaves - squareform(cophenet(ranked)))

    def merges(self) -> np.ndarray:
        """The pairs that join, in order. A group goes by its first leaf."""
        firsts, pairs = list(range(len(self.joins) + 1)), []
        for nodes in self.joins[:, :2].astype(int).tolist():
            pairs.append(pair := sorted(firsts[node] for node in nodes))
            firsts.append(pair[0])
        return np.array(pairs, int).reshape(-1, 2)
