"""From the voters to a given number of clusters: evidence accumulation (Fred and Jain, 2005)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.special import softmax

from mvtensor.methods.default.constants import (
    FEWEST_IN_A_LEAF,
    FIT_POWER,
    GAP_POWER,
    LEAK_POWER,
    MATCH_MERIT,
)
from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.signal_match import signal_match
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
        voters = list((named := ensemble.voters(n_clusters)).values())
        partitions = [voter.refine(voter.tree.cut(n_clusters)[ensemble.micro]) for voter in voters]
        depths = np.mean([voter.tree.depths() for voter in voters], axis=0)
        depths /= depths.max()
        weights = self.weigh(ensemble, partitions)
        labels = agree(partitions, weights, ensemble.micro, depths)
        # Of faint clusters in white noise, the graph is mostly noise and a plain mixture is best.
        faintness = signal_match(ensemble.plain)(labels) * _graph_scores(ensemble.fusion, labels)[1]
        last = named["plain, Ward"] if faintness > 1 / 4 else voters[weights.argmax()]
        return Consensus(last.refine(labels), depths)

    def weigh(self, ensemble: Ensemble, partitions: list[np.ndarray]) -> np.ndarray:
        """Overlapping clusters get like weights. A partition that is plainly better decides alone.

        A partition gains by its modularity, its likelihood in the smoothed components, its
        `signal_match` and the gap between its nearest two clusters, and loses by its leak.
        """
        match_of, squares = signal_match(ensemble.plain), squared_row_norms(ensemble.plain)
        # Long rows are drawn in, or a few outliers would have the widest gap around them.
        drawn_in = ensemble.plain / np.sqrt(squares / squares.mean() + 1)[:, None]

        centres = [cuts.means(drawn_in, labels) for labels in partitions]
        gaps = np.array([pdist(one, "sqeuclidean").min(initial=1e30) + 1 / 2 for one in centres])
        # Rings around one centre have no gap, and must stay in the running.
        gaps = gaps.clip(min=np.median(gaps) / 2)

        def merit(labels: np.ndarray, gap: float) -> float:
            smoothed = ensemble.smoothed(labels.max() + 1, 0)
            likelihood = TiedMixture.fit([smoothed], cuts.indicators(labels)).score([smoothed])[1]
            modularity, leak = _graph_scores(ensemble.fusion, labels)
            fit = FIT_POWER * (np.log(max(modularity, 1e-9)) + likelihood)
            separation = GAP_POWER * np.log(gap) - LEAK_POWER * np.log(leak)
            return float(fit + separation + MATCH_MERIT * match_of(labels))

        return softmax(list(map(merit, partitions, gaps)))


def _graph_scores(fusion: Fusion, labels: np.ndarray) -> tuple[float, float]:
    """The modularity, and the geometric mean of the leaks in the wide and the close graph."""
    flows = [cuts.flows(graph, labels) for graph in (fusion.graph, fusion.close_graph)]
    leak, sizes = np.sqrt(np.clip([*map(cuts.mean_leak, flows)], 0, 1).prod()), np.bincount(labels)
    # As if each cluster leaked two more samples, since a handful is always easy to cut off.
    leak += np.mean(2 / np.minimum(sizes, len(labels) - sizes).clip(min=1))
    return cuts.modularity(flows[0]), leak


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
