"""Some rows of a view, on the host, and what shows in them that column means cannot tell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, take_rows, to_host
from mvtensor.core.data import absent_rows
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.ops.linalg import dense
from mvtensor.ops.scaling.skew import view_strength
from mvtensor.ops.scaling.statistics import ViewStatistics, statistics_of
from mvtensor.ops.scaling.thresholds import (
    BEYOND_NOISE,
    CODE_GAP,
    FEWEST_CODED_CELLS,
    FEWEST_WORDS,
    MOST_LEVELS,
    SPARSE_DENSITY,
)

# Enough rows to know a column's 5% and 95% points, within a limit on the cells.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 4000, 300, 3_000_000
_COLUMNS_JUDGED, _MOST_VALUES, _POWER_STEPS = 200, 300_000, 5


def probe_size(width: int, density: float) -> int:
    """How many rows of such a view a probe takes."""
    if density < SPARSE_DENSITY:
        return int(np.clip(_MOST_CELLS / max(width * density, 1), _FEWEST_ROWS, 2 * _MOST_ROWS))
    return int(np.clip(_MOST_CELLS // width, _FEWEST_ROWS, _MOST_ROWS))


@dataclass(frozen=True)
class Probe:
    """Rows of samples that have the view. Missing cells are NaN."""

    rows: Matrix

    @classmethod
    def of(cls, view: Matrix, lacking: np.ndarray | None = None) -> "Probe":
        """The first rows of a view whose order is random: sparse if wide and mostly zero."""
        rows = np.flatnonzero(~(absent_rows(view) if lacking is None else lacking))
        first = _on_host(take_rows(view, rows[:_FEWEST_ROWS]))
        taken = _on_host(take_rows(view, rows[: probe_size(view.shape[1], _density(first))]))
        if view.shape[1] <= FEWEST_WORDS or not len(rows) or _density(taken) >= SPARSE_DENSITY:
            return cls(dense(taken))
        taken = sparse.csr_array(taken, copy=True)
        taken.eliminate_zeros()
        return cls(taken)

    @property
    def width(self) -> int:
        return int(self.rows.shape[1])

    @cached_property
    def statistics(self) -> ViewStatistics:
        return statistics_of(self.rows, np.zeros(self.rows.shape[0], bool))

    @property
    def is_mostly_zero(self) -> bool:
        return is_sparse(self.rows) or self.statistics.density < SPARSE_DENSITY

    @property
    def is_full(self) -> bool:
        """Whether no cell is zero or missing."""
        return bool(self.statistics.n_nonzero.min() == self.rows.shape[0])

    @cached_property
    def some(self) -> sparse.csr_array:
        """The cells that are neither zero nor missing, of as many rows as judging them needs."""
        n_cells = self.rows.nnz if is_sparse(self.rows) else self.rows.size
        cells = self.rows[:: 1 + n_cells // _MOST_VALUES]
        if not is_sparse(cells):  # SciPy's own conversion takes several times as long.
            columns = np.tile(np.arange(self.width, dtype=np.int32), len(cells))
            starts = self.width * np.arange(len(cells) + 1, dtype=np.int32)
            cells = sparse.csr_array((cells.ravel(), columns, starts), cells.shape)
        cells = cells.copy()
        cells.data[np.isnan(cells.data)] = 0
        cells.eliminate_zeros()
        counts = np.diff(cells.indptr)
        return cells if counts.all() else cells[np.flatnonzero(counts)]

    @property
    def values(self) -> np.ndarray:
        return self.some.data

    @cached_property
    def rising(self) -> np.ndarray:
        return np.sort(self.values)

    @cached_property
    def distinct(self) -> np.ndarray:
        return self.rising[np.diff(self.rising, prepend=-np.inf) > 0]

    @property
    def is_discrete(self) -> bool:
        return self.has_at_most(MOST_LEVELS)

    def has_at_most(self, n_levels: int) -> bool:
        """Of distinct values but zero. The first few mostly tell, without a sort of them all."""
        return len(np.unique(self.values[:1000])) <= n_levels and len(self.distinct) <= n_levels

    @cached_property
    def multiples(self) -> sparse.csr_array:
        """The sizes of `some` over their row's smallest, which depth and unit do not change."""
        cells = abs(self.some)
        cells.data /= np.repeat(row_minima(cells), np.diff(cells.indptr))
        return cells

    @cached_property
    def ordered(self) -> np.ndarray:
        """Each dense column's non-zero values in rising order, and then NaN."""
        return np.sort(np.where(self.rows == 0, np.nan, self.rows), axis=0)

    @cached_property
    def quantiles(self) -> np.ndarray:
        """The 5%, 50% and 95% points of each dense column's non-zero values."""
        return ordered_quantiles(self.ordered, [0.05, 0.5, 0.95])

    @cached_property
    def log_strength(self) -> float:
        return view_strength(self.quantiles)

    @cached_property
    def is_indicator(self) -> np.ndarray:
        """Mark the dense columns that hold zero and one other value."""
        other = np.fmin.reduce(self.rows, initial=0) + np.fmax.reduce(self.rows, initial=0)
        n_nonzero = self.statistics.n_nonzero
        is_single = np.count_nonzero(self.rows == other, axis=0) == n_nonzero
        return is_single & (other != 0) & (n_nonzero < self.statistics.counts)

    def codes(self) -> list[float]:
        """Values such as −999, which repeat far from all the others in their columns."""
        if not len(self.values):
            return []
        ends = self.statistics.smallest, self.statistics.largest
        # Nobody codes a gap as 1 or 2, but a column of small counts may stand apart.
        found = [end for end in ends if not 0 <= end < 9 and self._is_code(end)]
        if not found:
            return []
        rest = self.rows.copy()
        cells = rest.data if is_sparse(rest) else rest
        cells[np.isin(cells, found)] = np.nan
        return found + Probe(rest).codes()

    def _is_code(self, value: float) -> bool:
        holds = self.rows == value
        if holds.sum() < FEWEST_CODED_CELLS:
            return False
        holders = np.flatnonzero(holds.sum(axis=0))
        columns = dense(self.rows[:, holders[:: 1 + len(holders) // _COLUMNS_JUDGED]])
        others = np.where(columns == value, np.nan, columns)
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        if not (varies := high > low).any():
            return False
        gaps = np.maximum(low - value, value - high)
        # Beside counts or intensities, −999 is no further off than their own largest.
        is_customary = value <= -9 and len(set(f"{-value:.9g}")) == 1
        is_far = (gaps > CODE_GAP * (high - low)) | (is_customary & (low >= 0))
        return bool(np.mean(is_far[varies]) > 0.8)


def _on_host(rows: Matrix) -> Matrix:
    return rows.astype(float) if is_sparse(rows) else as_float64(to_host(rows))


def _density(rows: Matrix) -> float:
    n_nonzero = np.count_nonzero((rows.data if is_sparse(rows) else rows) != 0)
    return n_nonzero / max(rows.shape[0] * rows.shape[1], 1)


def share(holds: np.ndarray) -> float:
    return np.count_nonzero(holds) / holds.size if holds.size else 0.0


def sorted_quantiles(rising: np.ndarray, shares: list[float]) -> np.ndarray:
    """``np.quantile``, whose own selection takes several times as long as a sort."""
    places = np.multiply(shares, len(rising) - 1)
    low, high = rising[np.floor(places).astype(int)], rising[np.ceil(places).astype(int)]
    return low + (high - low) * (places % 1)


def row_minima(cells: sparse.csr_array) -> np.ndarray:
    """The smallest stored value of each row, none of which is empty."""
    return np.minimum.reduceat(cells.data, cells.indptr[:-1]) if cells.nnz else np.ones(0)


def column_quantiles(rows: np.ndarray, shares: list[float]) -> np.ndarray:
    """A row for each share, of the cells that are not NaN; 0 for a column that has none."""
    return ordered_quantiles(np.sort(rows, axis=0), shares)


def ordered_quantiles(ordered: np.ndarray, shares: list[float]) -> np.ndarray:
    if not len(ordered):
        return np.zeros((len(shares), ordered.shape[1]))
    last = np.count_nonzero(~np.isnan(ordered), axis=0) - 1
    places = np.round(np.outer(shares, last.clip(min=0))).astype(int)
    return np.nan_to_num(np.take_along_axis(ordered, places, axis=0))


def z_scores(rows: np.ndarray) -> np.ndarray:
    """With 0 in the gaps and in constant columns."""
    columns = statistics_of(rows, np.zeros(len(rows), bool))
    scores = rows - columns.means
    scores[np.isnan(scores)] = 0
    scores *= (columns.deviations > 0) / (np.sqrt(columns.squared_deviations / len(rows)) + 1e-300)
    return scores


def has_shared_direction(scores: np.ndarray) -> bool:
    """Whether there are `shared_directions`. A bound from power steps on one row mostly tells."""
    along = scores @ (scores.T @ (scores @ scores[0]))
    edge = BEYOND_NOISE * np.sqrt(scores.shape).sum() ** 2 * (along @ along)
    return bool(np.sum((along @ scores) ** 2) > edge or shared_directions(scores, 1).size)


def shared_directions(scores: np.ndarray, most: int) -> np.ndarray:
    """The leading principal components of z-scores that noise cannot explain, as unit columns."""
    n_rows, width = len(scores), int(scores.any(axis=0).sum())
    if min(n_rows, width) < 2:
        return scores[:, :0]
    # Subspace iteration on the shorter side, with ten spare directions.
    is_wide = n_rows < scores.shape[1]
    tall = (scores.T if is_wide else scores).astype(np.float32)
    basis = np.random.RandomState(0).normal(size=(tall.shape[1], most + 10)).astype(np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(tall.T @ (tall @ basis))[0]
    basis = np.linalg.qr(tall @ basis)[0]
    short, lengths, rotation = np.linalg.svd(tall.T @ basis, full_matrices=False)
    is_shared = lengths[:most] ** 2 > BEYOND_NOISE * (np.sqrt(n_rows) + np.sqrt(width)) ** 2
    return (short if is_wide else basis @ rotation.T)[:, :most][:, is_shared]
