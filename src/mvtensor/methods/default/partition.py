"""From the voters to a given number of clusters: evidence accumulation (Fred and Jain, 2005)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mvtensor.methods.default.constants import (
    BALANCE,
    FEWEST_IN_A_LEAF,
    LEAK_POWER,
    MIXTURE_OPTIMISM,
)
from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.tree import Tree
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import cuts
from mvtensor.ops.partition.tied_mixture import TiedMixture


class Consensus(NamedTuple):
    labels: np.ndarray
    """Of the landmarks, from 0 without a gap."""
    depths: np.ndarray
    """For each two micro-clusters, from 0 to 1: how far down the voters' trees they stay together."""


@dataclass(frozen=True)
class Partition:
    """Lets the voters' partitions vote on which landmarks belong together."""

    def __call__(self, ensemble: Ensemble, n_clusters: int) -> Consensus:
        voters = ensemble.voters(n_clusters).values()
        partitions = [voter.refine(voter.tree.cut(n_clusters)[ensemble.micro]) for voter in voters]
        depths = np.mean([voter.tree.depths() for voter in voters], axis=0)
        depths /= depths.max()
        weights = np.array([self.weigh(ensemble, labels) for labels in partitions])
        return Consensus(agree(partitions, weights, ensemble.micro, depths), depths)

    def weigh(self, ensemble: Ensemble, labels: np.ndarray) -> float:
        """A partition's modularity over a power of its leak, so that a clean one decides alone.

        A cluster leaks the neighbours that lie in others, or else the probability that a mixture
        gives to others: clusters of any shape show in the graph, and faint ones in the mixture.
        """
        fusion, sizes = ensemble.fusion, np.bincount(labels)
        members, points = cuts.indicators(labels), ensemble.plain
        memberships = TiedMixture.fit([points], members).score([points])[0]
        overfit = MIXTURE_OPTIMISM * len(sizes) * points.shape[1] / len(labels)
        leak = min(
            cuts.mean_leak(cuts.flows(fusion.close_graph, labels)),
            cuts.mean_leak(members.T @ memberships / len(labels)) + overfit,
        )
        # As if each cluster leaked one more sample, since a few outliers are always easy to cut off.
        leak = max(leak, 0) + np.mean(1 / np.minimum(sizes, len(labels) - sizes).clip(min=1))
        return max(cuts.modularity(cuts.flows(fusion.graph, labels)), 1e-9) / leak**LEAK_POWER


def agree(
    partitions: list[np.ndarray], weights: np.ndarray, micro: np.ndarray, depths: np.ndarray
) -> np.ndarray:
    """Average linkage on the share of the votes that puts two groups of rows together.

    Each row then joins the cluster whose votes are most like its own.
    """
    heaviest, roots = partitions[weights.argmax()], np.sqrt(weights / weights.sum())
    votes = sparse.hstack(
        [root * cuts.indicators(labels) for root, labels in zip(roots, partitions, strict=True)]
    ).tocsr()
    rows, leaves, origins = leaves_within(micro, heaviest)
    shares = cuts.means(votes[rows], leaves).toarray()
    # The trees' depths only settle ties.
    together = shares @ shares.T + 1e-2 * depths[np.ix_(origins, origins)]
    sizes = together.sum(axis=1) ** BALANCE
    labels = Tree.of_similarities(together / np.outer(sizes, sizes)).cut(heaviest.max() + 1)[leaves]
    centres = cuts.means(votes[rows], labels).toarray()
    labels = np.argmax(votes @ centres.T - squared_row_norms(centres) / 2, axis=1)
    return labels if len(np.unique(labels)) == len(centres) else heaviest


def leaves_within(
    micro: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split the micro-clusters where the `labels` do, and drop the slivers that this leaves.

    Returns the rows that are kept, their leaves, and each leaf's micro-cluster.
    """
    parts = cuts.consecutive(micro * (labels.max() + 1) + labels)
    is_kept = np.bincount(parts)[parts] >= np.minimum(np.bincount(micro)[micro], FEWEST_IN_A_LEAF)
    rows = np.flatnonzero(is_kept | ~np.isin(labels, labels[is_kept]))
    _, firsts, leaves = np.unique(parts[rows], return_index=True, return_inverse=True)
    return rows, leaves, micro[rows[firsts]]
