"""From the voters to a given number of clusters: evidence accumulation (Fred and Jain, 2005)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist

from mvtensor.methods.default.constants import (
    FEWEST_IN_A_LEAF,
    LIKELIHOOD_POWER,
    SEPARATION_POWER,
    WIDEST_GAP,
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
    """For each two micro-clusters, from 0 to 1: how far down the trees they stay together."""


@dataclass(frozen=True)
class Partition:
    """Lets the voters' partitions vote on which landmarks belong together.

    The voter that counts most then refines the result in its own way.
    """

    def __call__(self, ensemble: Ensemble, n_clusters: int) -> Consensus:
        voters = list(ensemble.voters(n_clusters).values())
        partitions = [voter.refine(voter.tree.cut(n_clusters)[ensemble.micro]) for voter in voters]
        depths = np.mean([voter.tree.depths() for voter in voters], axis=0)
        depths /= depths.max()
        weights = self.weigh(ensemble, partitions)
        labels = agree(partitions, weights, ensemble.micro, depths)
        return Consensus(voters[weights.argmax()].refine(labels), depths)

    def weigh(self, ensemble: Ensemble, partitions: list[np.ndarray]) -> np.ndarray:
        """Overlapping clusters get like weights. A partition that is plainly better decides alone.

        Each has the modularity of its clusters, times their likelihood in the smoothed components,
        times a power of the gap between the nearest two over the share of walks that leave them.
        """
        modularity, likelihood, gap, leak = np.transpose([_merits(ensemble, p) for p in partitions])
        # A few outliers are far from everything, and must not win by that.
        gap = gap.clip(max=WIDEST_GAP * np.median(gap))
        likelihood = np.exp(LIKELIHOOD_POWER * (likelihood - likelihood.max()))
        return modularity.clip(min=1e-9) * likelihood * (gap / leak) ** SEPARATION_POWER


def _merits(ensemble: Ensemble, labels: np.ndarray) -> tuple[float, float, float, float]:
    fusion, sizes = ensemble.fusion, np.bincount(labels)
    smoothed = ensemble.smoothed(len(sizes), 0)
    likelihood = TiedMixture.fit([smoothed], cuts.indicators(labels)).score([smoothed])[1]
    # Noise reaches 1, which keeps rings around one centre in the running.
    gap = 1 + pdist(cuts.means(ensemble.plain, labels), "sqeuclidean").min(initial=1e30)
    flows = [cuts.flows(graph, labels) for graph in (fusion.graph, fusion.close_graph)]
    leak = np.sqrt(np.prod(np.clip([cuts.mean_leak(one) for one in flows], 0, 1)))
    # As if each cluster leaked one more sample, since a handful is always easy to cut off.
    leak += np.mean(1 / np.minimum(sizes, len(labels) - sizes).clip(min=1))
    return cuts.modularity(flows[0]), likelihood, gap, leak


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
    labels = Tree.of_similarities(together).cut(heaviest.max() + 1)[leaves]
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
