"""Whether the density dips between groups of points, as it does nowhere in a continuum."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import xlogy

from mvtensor.methods.default.constants import SHALLOWEST_DIP
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import cuts

_NEAREST_GROUPS = 4
# Every stretch of two tenths or more on the way from one group's median to the other's.
_STRETCHES = (np.column_stack(np.triu_indices(9, 2)) + 1) / 10


def deepest_border(points: np.ndarray, labels: np.ndarray) -> float:
    """The largest `density_dip` that every way between some two groups must cross."""
    groups = np.split(points[np.argsort(labels, stable=True)], np.cumsum(np.bincount(labels))[:-1])
    centres = cuts.means(points, labels)
    # SciPy takes a weight of 0 for no edge.
    distances, dips = squared_distances(centres, centres) + 1, np.zeros((len(groups),) * 2)
    touch = minimum_spanning_tree(distances).toarray() > 0
    np.put_along_axis(touch, np.argsort(distances)[:, : 1 + _NEAREST_GROUPS], True, axis=1)
    for one, other in np.argwhere(np.triu(touch | touch.T, 1)):
        way = centres[other] - centres[one]
        dips[one, other] = 1 + density_dip(np.sort(groups[one] @ way), np.sort(groups[other] @ way))
    return float(minimum_spanning_tree(dips).max() - 1)


def density_dip(low: np.ndarray, high: np.ndarray) -> float:
    """The log likelihood ratio for a stretch between two sorted groups of numbers that is emptier
    than the middle three quarters of either. See Magland and Barnett, ISO-SPLIT (2015)."""
    start, end = low[len(low) // 2], high[len(high) // 2]
    if end <= start:
        return 0.0
    peaks = [group[[len(group) // 8, -1 - len(group) // 8]] for group in (low, high)]
    starts, ends = np.vstack([peaks, start + (end - start) * _STRETCHES]).T
    counts = sum(g.searchsorted(ends, "right") - g.searchsorted(starts) for g in (low, high))
    widths = np.asarray(ends - starts) + 1e-3 * (end - start)
    peak, dip, allowed = np.asarray(counts)[:2, None], np.asarray(counts)[2:], widths[2:]
    share = SHALLOWEST_DIP * allowed / (SHALLOWEST_DIP * allowed + widths[:2, None])
    expected = (peak + dip) * share
    ratios = xlogy(dip, dip / expected) + xlogy(peak, peak / (peak + dip - expected))
    return float(np.where(dip < expected, ratios, 0).min(axis=0).max())
