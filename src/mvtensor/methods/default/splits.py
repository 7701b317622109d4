"""Growing the tree around the clusters, and how well each of its splits is supported."""

import numpy as np

from mvtensor.methods.default.constants import FEWEST_IN_A_LEAF
from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.ops.partition import cuts

_LEVELS_VOTING, _LEVELS_SHOWN, _FINER_LEVELS_SHOWN = 12, 30, 10


def grow(ensemble: Ensemble, labels: np.ndarray) -> Hierarchy:
    """Average linkage on how many cuts of the trees keep two leaves together (Fred and Jain, 2005).

    A leaf is the part of a micro-cluster within one cluster. Clusters are whole before two join.
    """
    micro = ensemble.micro
    parts = cuts.consecutive(micro * (labels.max() + 1) + labels)
    is_kept = np.bincount(parts)[parts] >= np.minimum(np.bincount(micro)[micro], FEWEST_IN_A_LEAF)
    rows = np.flatnonzero(is_kept | ~np.isin(labels, labels[is_kept]))
    _, firsts, leaves = np.unique(parts[rows], return_index=True, return_inverse=True)
    levels = np.unique(np.geomspace(2, micro.max() + 2, _LEVELS_VOTING).astype(int))
    votes = [tree.groups(k)[micro[rows[firsts]]] for tree in ensemble.trees for k in levels]
    narrow = np.array(votes, np.min_scalar_type(micro.max()))
    apart = sum((one[:, None] != one).view(np.uint8) for one in narrow)
    apart = apart / len(votes) + 2 * (labels[rows[firsts], None] != labels[rows[firsts]])
    return Hierarchy.of(leaves, apart).extended(rows, ensemble.linear, labels)


def level_support(ensemble: Ensemble, tree: Hierarchy, n_clusters: int) -> dict[int, float]:
    """From 0 to 1 for each upper level. Half is earned if few walks cross the split that makes the
    level, and the rest if that split also explains much more variance than any later."""
    last = min(len(tree.merges), max(_LEVELS_SHOWN, n_clusters + _FINER_LEVELS_SHOWN))
    groups, splits = tree.splits(last + 1)
    flows, sizes = cuts.flows(ensemble.fusion.close_graph, groups), np.bincount(groups)
    sums, kept, gains = cuts.indicators(groups).T @ ensemble.scores, [], []
    for sides in splits:
        counts = sides @ sizes
        gap = np.diff(sides @ sums / counts[:, None], axis=0)
        gains.append(np.sum(gap**2) * counts.prod() / counts.sum() + 1e-30)
        kept.append(_retention(sides @ flows @ sides.T))
    drops = (1 - np.maximum.accumulate(gains[:0:-1])[::-1] / gains[:-1]).clip(min=0)
    return dict(enumerate((kept[:-1] * (1 + drops) / 2).tolist(), 2))


def split_support(ensemble: Ensemble, tree: Hierarchy, n_clusters: int) -> dict[int, np.ndarray]:
    """For each split down to the clusters, how few walks cross it in each view's own graph."""
    groups, splits = tree.splits(n_clusters)
    support = np.zeros((len(splits), len(ensemble.fusion.views)))
    for view, graph in ensemble.fusion.view_graphs.items():
        flows = cuts.flows(graph, groups)
        support[:, view] = [_retention(sides @ flows @ sides.T) for sides in splits]
    return dict(enumerate(support, 2))


def _retention(flows: np.ndarray) -> float:
    return max(1 - cuts.leak(flows), 0.0)
