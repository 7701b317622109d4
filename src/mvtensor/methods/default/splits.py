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
    groups, splits = tree.splits(last + 1)
    flows, sizes = cuts.flows(ensemble.fusion.close_graph, groups), np.bincount(groups)
    sums, kept, gains = cuts.indicators(groups).T @ ensemble.plain, [], []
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
