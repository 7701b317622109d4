"""Some rows of a view, on the host, and what shows in them that column means cannot tell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvtensor.core.arrays import as_float64, take_rows, to_host
from mvtensor.core.data import absent_rows
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.ops.linalg import dense
from mvtensor.ops.scaling.statistics import ViewStatistics, statistics_of

# Enough rows to know a column's 5% and 95% points, within a limit on the cells.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 4000, 300, 3_000_000
# A code lies this many times as far from a column's other values as those do from each other.
_CODE_GAP = 3
_FEWEST_CODED_CELLS, _COLUMNS_JUDGED = 3, 200


@dataclass(frozen=True)
class Probe:
    """Rows of samples that have the view. Missing cells are NaN."""

    rows: Matrix

    @classmethod
    def of(cls, view: Matrix, lacking: np.ndarray | None = None) -> "Probe":
        """The first rows of a view whose order is random."""
        rows = np.flatnonzero(~(absent_rows(view) if lacking is None else lacking))
        if is_sparse(view):
            count = _MOST_CELLS * view.shape[0] // max(view.nnz, 1)
            return cls(view[rows[: np.clip(count, _FEWEST_ROWS, 2 * _MOST_ROWS)]].astype(float))
        count = np.clip(_MOST_CELLS // view.shape[1], _FEWEST_ROWS, _MOST_ROWS)
        return cls(as_float64(to_host(take_rows(view, rows[:count]))))

    @cached_property
    def statistics(self) -> ViewStatistics:
        return statistics_of(self.rows, np.zeros(self.rows.shape[0], bool))

    @cached_property
    def values(self) -> np.ndarray:
        """Cells that are neither zero nor missing, thinned evenly if they are many."""
        cells = self.rows.data if is_sparse(self.rows) else self.rows.ravel()
        cells = cells[:: 1 + 6 * (len(cells) // 1_800_000)]
        return cells[(cells != 0) & ~np.isnan(cells)]

    def share(self, holds: np.ndarray) -> float:
        """Of the `values`. Judging by shares, no single cell can change a view's kind."""
        return float(holds.mean()) if len(holds) else 0.0

    def codes(self) -> list[float]:
        """Values such as −999, which repeat far from all the others in their columns."""
        if not len(self.values):
            return []
        ends = float(self.values.min()), float(self.values.max())
        # Nobody codes a gap as 1 or 2, but a column of small counts may stand apart.
        found = [end for end in dict.fromkeys(ends) if not 0 < end < 9 and self._is_code(end)]
        if not found:
            return []
        rest = self.rows.copy()
        cells = rest.data if is_sparse(rest) else rest
        cells[np.isin(cells, found)] = np.nan
        return found + Probe(rest).codes()

    def _is_code(self, value: float) -> bool:
        if np.count_nonzero(self.values == value) < _FEWEST_CODED_CELLS:
            return False
        rows = self.rows[: _MOST_ROWS // 4] if is_sparse(self.rows) else self.rows
        holders = (
            np.unique(rows.indices[rows.data == value])
            if is_sparse(rows)
            else np.flatnonzero((rows == value).any(axis=0))
        )
        columns = dense(rows[:, holders[:: 1 + len(holders) // _COLUMNS_JUDGED]])
        others = np.where(columns == value, np.nan, columns)
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        if not (varies := high > low).any():
            return False
        gaps = np.maximum(low - value, value - high)
        # Beside counts or intensities, −999 is no further off than their own largest.
        is_far = (gaps > _CODE_GAP * (high - low)) | ((value <= -9) & (low >= 0))
        return bool(np.mean(is_far[varies]) > 0.8)


def column_quantiles(rows: np.ndarray, shares: list[float]) -> np.ndarray:
    """A row for each share, of the cells that are not NaN; 0 for a column that has none."""
    ordered = np.sort(rows, axis=0)
    last = np.count_nonzero(~np.isnan(rows), axis=0) - 1
    places = np.round(np.outer(shares, last.clip(min=0))).astype(int)
    return np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
