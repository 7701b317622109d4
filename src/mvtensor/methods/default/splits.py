"""Growing the tree around the clusters, and how well each of its splits is supported."""

import numpy as np

from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.partition import leaves_within
from mvtensor.methods.default.tree import Tree
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import cuts

_LEVELS_SHOWN, _FINER_LEVELS_SHOWN = 30, 10


def grow(ensemble: Ensemble, labels: np.ndarray, depths: np.ndarray) -> Hierarchy:
    """Average linkage on the voters' depths, in which each cluster is whole before two join."""
    points = ensemble.joined
    rows, kept, origins = leaves_within(ensemble.micro, labels)
    owners = np.zeros(len(origins), int)
    owners[kept] = labels[rows]
    distances = squared_distances(points, cuts.means(points[rows], kept))
    leaves = np.where(labels[:, None] == owners, distances, np.inf).argmin(axis=1)
    leaves[rows] = kept
    together = depths[np.ix_(origins, origins)] + 2 * (owners[:, None] == owners)
    return Hierarchy(leaves, Tree.of_similarities(together).merges())


def level_support(ensemble: Ensemble, tree: Hierarchy, n_clusters: int) -> dict[int, float]:
    """From 0 to 1 for each upper level. Half is earned if few walks cross the split that makes the
    level, and the rest if that split also explains much more variance than any later."""
    last = min(len(tree.merges), max(_LEVELS_SHOWN, n_clusters + _FINER_LEVELS_SHOWN))
    flows, sizes = cuts.flows(ensemble.fusion.close_graph, tree.leaves), np.bincount(tree.leaves)
    sums = cuts.indicators(tree.leaves).T @ ensemble.plain
    kept, gains = [], []
    for sides in map(tree.split, range(2, last + 2)):
        counts = sides @ sizes
        gap = np.diff(sides @ sums / counts[:, None], axis=0)
        gains.append(np.sum(gap**2) * counts.prod() / counts.sum() + 1e-30)
        kept.append(_retention(sides @ flows @ sides.T))
    drops = (1 - np.maximum.accumulate(gains[:0:-1])[::-1] / gains[:-1]).clip(min=0)
    return dict(enumerate((kept[:-1] * (1 + drops) / 2).tolist(), 2))


def split_support(ensemble: Ensemble, tree: Hierarchy, n_clusters: int) -> dict[int, np.ndarray]:
    """For each split down to the clusters, how few walks cross it in each view's own graph."""
    fusion, splits = ensemble.fusion, {k: tree.split(k) for k in range(2, n_clusters + 1)}
    support = {k: np.zeros(len(fusion.views)) for k in splits}
    for view, graph in fusion.view_graphs.items():
        flows = cuts.flows(graph, tree.leaves)
        for k, sides in splits.items():
            support[k][view] = _retention(sides @ flows @ sides.T)
    return support


def _retention(flows: np.ndarray) -> float:
    return max(1 - cuts.leak(flows), 0.0)
