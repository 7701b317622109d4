"""Tables of each feature's quantiles, and the monotone maps from one table to another."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from mvtensor.core.blocks import row_spans

# A table has a row for each of these normal scores.
GRID = np.linspace(-2.5, 2.5, 11, dtype=np.float32)
_STEP = GRID[1] - GRID[0]
_CACHED_CELLS = 2**16


def quantile_table(rows: np.ndarray) -> np.ndarray:
    """Every entry is a value that occurs, or NaN in a column that has none."""
    columns = np.array(rows.T, order="C")
    columns.sort(axis=1)
    counts = len(rows) - np.isnan(columns).sum(axis=1)
    places = np.outer(counts, ndtr(GRID)).astype(int)
    return np.take_along_axis(columns, places, axis=1).T.copy()


def sparse_quantile_table(rows: sparse.csr_array) -> np.ndarray:
    """The `quantile_table` of rows without NaN, for which only the stored values are sorted."""
    n_rows, width = rows.shape
    rising = np.append(rows.data[np.lexsort((rows.data, rows.indices))], rows.dtype.type(0))
    n_stored = np.bincount(rows.indices, minlength=width)
    n_negative = np.bincount(rows.indices[rows.data < 0], minlength=width)
    places, n_zeros = np.outer(ndtr(GRID), n_rows).astype(int), n_rows - n_stored
    is_zero = (n_negative <= places) & (places < n_negative + n_zeros)
    cells = np.cumsum(n_stored) - n_stored + places - n_zeros * (places >= n_negative)
    return rising[np.where(is_zero, -1, cells)]


def without_extremes(table: np.ndarray, least_share: float) -> np.ndarray:
    """The table, with the quantiles that have a smaller share beyond them extrapolated.

    An unusual sample is the extreme of most features, so the true ones would spell it out. Ties
    with the last quantile that is kept stay, since they may mean "not detected".
    """
    middle, table = len(GRID) // 2, table.copy()
    kept, bounds = min(np.sum(ndtr(GRID) < least_share), middle - 1), (table.min(), table.max())
    for half, sign in ((table, -1), (table[::-1], 1)):
        spreads, reach = abs(half[kept] - half[middle]), 0.0
        for row in reversed(range(kept)):
            steps = abs(half[row] - half[kept])
            for has_spread, units in ((spreads > 0, spreads), (spreads == 0, 1 + 0 * spreads)):
                if (moved := has_spread & (steps > 0)).any():
                    steps[moved] = np.median(steps[moved] / units[moved]) * units[moved]
            reach = np.maximum(reach, steps)
            half[row] = half[kept] + sign * reach
    return table.clip(*bounds)


def normal_scores(rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    """To half a step of the grid. Tied values take the middle of their range, and NaN stays."""
    ranks = np.zeros(rows.shape, np.uint8)
    for span in row_spans(rows, rows.shape[1], _CACHED_CELLS):
        tile, counts = rows[span], ranks[span]
        for quantiles in table:
            counts += (tile > quantiles).view(np.uint8)
            counts += (tile >= quantiles).view(np.uint8)
    scores = (ranks - np.float32(len(GRID))) * (_STEP / 2)
    scores[np.isnan(rows)] = np.nan
    return scores


def values_at(scores: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The inverse of `normal_scores`, for scores without NaN."""
    places = ((scores - GRID[0]) / _STEP).clip(0, len(GRID) - 1)
    below = np.minimum(places.astype(int), len(GRID) - 2)
    low, high = (np.take_along_axis(table, below + step, axis=0) for step in (0, 1))
    return low + (places - below) * (high - low)


@dataclass(frozen=True)
class PooledMap:
    """One monotone map for all features: quantile normalisation of the pooled values."""

    source: np.ndarray
    target: np.ndarray

    @classmethod
    def between(cls, new: np.ndarray, fitted: np.ndarray) -> "PooledMap":
        """From two tables over the same features."""
        new, fitted = np.sort(new, axis=None)[:, None], np.sort(fitted, axis=None)[:, None]
        _, firsts, ties = np.unique(new, return_index=True, return_counts=True)
        target = np.repeat(fitted[firsts + ties // 2], ties, axis=0)
        return cls(new[firsts, 0], _with_floor(target, new, fitted)[firsts, 0])

    def __call__(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.interp(values, self.source, self.target)


@dataclass(frozen=True)
class FeatureMap:
    """A monotone map for each feature (Franks, Cai and Whitfield, 2018), from table to table."""

    source: np.ndarray
    target: np.ndarray

    @classmethod
    def between(
        cls, new: np.ndarray, fitted: np.ndarray, shift: np.ndarray, stretch: np.ndarray
    ) -> "FeatureMap":
        """A value whose normal score is z goes to the fitted one at ``shift + stretch * z``."""
        scores = np.nan_to_num(normal_scores(new, new))
        target = values_at(shift + stretch * scores, fitted)
        return cls(new, _with_floor(target, new, fitted))

    def __call__(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`columns` gives the feature of each value, and is broadcast."""
        below = np.zeros(values.shape, np.uint8)
        for quantiles in self.source[1:-1]:
            below += values >= quantiles[columns]
        low, high = self.source[below, columns], self.source[below + 1, columns]
        start, end = self.target[below, columns], self.target[below + 1, columns]
        share = (values - low) / np.where(high > low, high - low, 1)
        return start + share.clip(0, 1) * (end - start)


def _with_floor(target: np.ndarray, new: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Where both cohorts tie at their lowest value, it means "not detected", however common."""
    low = len(new) // 5
    has_floor = (new[0] == new[low]) & (fitted[0] == fitted[low])
    least = np.where(fitted > fitted[0], fitted, fitted[-1]).min(axis=0)
    floored = np.where(new == new[0], fitted[0], np.maximum(target, least))
    return np.where(has_floor, floored, target)
