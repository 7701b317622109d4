"""One pass that checks every value and gathers what scaling needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, like, namespace, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial, row_spans
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.types import Array, Matrix, is_sparse
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.scaling.gaps import check_each_has_a_view, check_magnitudes
from mvtensor.ops.scaling.kept_rows import Kept, rows_in

# A column that varies by less than this share of its mean varies by rounding alone.
_CONSTANT_SPREAD = 1e-11
# Copies of this many cells stay in cache, and are reused where larger ones get fresh pages.
CACHED_CELLS = 2**18


@dataclass(frozen=True)
class ViewStatistics:
    """Of one view's observed cells. Arrays have an entry a column; the range always takes in 0."""

    n_present: int
    counts: np.ndarray
    n_nonzero: np.ndarray
    means: np.ndarray
    squared_deviations: np.ndarray
    smallest: float
    largest: float
    is_whole: bool

    def __add__(self, other: "ViewStatistics") -> "ViewStatistics":
        # Chan's update: sums of squares would cancel in a column with a large mean.
        counts = self.counts + other.counts
        shift, share = other.means - self.means, other.counts / np.maximum(counts, 1)
        return ViewStatistics(
            self.n_present + other.n_present,
            counts,
            self.n_nonzero + other.n_nonzero,
            self.means + shift * share,
            self.squared_deviations + other.squared_deviations + shift**2 * self.counts * share,
            min(self.smallest, other.smallest),
            max(self.largest, other.largest),
            self.is_whole and other.is_whole,
        )

    @property
    def width(self) -> int:
        return len(self.counts)

    @property
    def n_missing_cells(self) -> int:
        """NaN cells in the rows of samples that have the view."""
        return self.n_present * self.width - int(self.counts.sum())

    @property
    def extent(self) -> float:
        """The largest absolute value."""
        return max(self.largest, -self.smallest)

    @property
    def density(self) -> float:
        return float(self.n_nonzero.sum() / max(self.counts.sum(), 1))

    @property
    def deviations(self) -> np.ndarray:
        """Standard deviations; exactly zero for a constant column."""
        deviations = np.sqrt(self.squared_deviations / np.maximum(self.counts, 1))
        return np.where(deviations > _CONSTANT_SPREAD * np.abs(self.means), deviations, 0)


def survey(blocks: Blocks, data: MultiViewData, kept: Kept | None = None) -> list[ViewStatistics]:
    """Each view's statistics. Fails on infinite values, and on samples that have no view."""
    arguments = data.view_names, None if kept is None else kept.rows
    statistics, viewless, pieces = blocks.sweep(_survey, *arguments, stage="Checking the data").sums
    if kept is not None:
        kept.views = [piece.joined() for piece in pieces]
    check_each_has_a_view(viewless, data)
    return list(statistics)


def _survey(block: Block, names: list[str], kept: np.ndarray | None) -> Partial:
    statistics, viewless = [], np.ones(block.n_rows, bool)
    for name, view in zip(names, block.views, strict=True):
        absent = absent_rows(view)
        with np.errstate(over="ignore", invalid="ignore"):
            statistics.append(statistics_of(view, absent))
        check_magnitudes(name, view, statistics[-1].extent, block.start)
        viewless &= absent
    return Partial(
        (statistics, Gathered([block.start + np.flatnonzero(viewless)]), rows_in(block, kept))
    )


def statistics_of(view: Matrix, absent: np.ndarray) -> ViewStatistics:
    """The statistics of a dense or CSR view in memory, given its `absent_rows`."""
    of_tile = _sparse_statistics if is_sparse(view) else _dense_statistics
    return reduce(add, (of_tile(tile, absent[rows]) for rows, tile in tiles_of(view)))


def tiles_of(view: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """Stretches of rows that fit in cache, but have several times as many cells as columns."""
    n_rows, width = view.shape
    row_cells = view.nnz // max(n_rows, 1) if is_sparse(view) else width
    spans = row_spans(view, row_cells, max(CACHED_CELLS, 8 * width))
    return ((rows, view[rows, :]) for rows in spans) if spans[1:] else iter([(slice(None), view)])


def _dense_statistics(view: Array, absent: np.ndarray) -> ViewStatistics:
    xp = namespace(view)
    counts = np.full(view.shape[1], view.shape[0])
    smallest, missing = float(xp.min(view)), None
    if np.isnan(smallest):
        missing = xp.isnan(view)
        counts = counts - to_host(xp.count_nonzero(missing, axis=0))
        view = xp.where(missing, 0.0, view)
        smallest = float(xp.min(view))
    centred = xp.astype(view, xp.float64)
    ones = xp.ones_like(centred[:, 0])
    means = to_host(ones @ centred) / np.maximum(counts, 1)
    centred -= like(means, centred)
    if missing is not None:
        centred = xp.where(missing, 0.0, centred)
    return ViewStatistics(
        int((~absent).sum()),
        counts,
        to_host(xp.sum(xp.astype(view != 0, xp.int32), axis=0, dtype=xp.int32)).astype(int),
        means,
        to_host(squared_row_norms(centred.T)),
        min(smallest, 0.0),
        max(float(xp.max(view)), 0.0),
        _is_whole(view[:1, :]) and _is_whole(view),
    )


def _sparse_statistics(view: sparse.csr_array, absent: np.ndarray) -> ViewStatistics:
    view = view[~absent] if absent.any() else view
    n_rows, width = view.shape
    columns, values = view.indices.astype(np.intp), as_float64(view.data)
    counts = n_rows - np.bincount(columns[missing := np.isnan(values)], minlength=width)
    if missing.any():
        columns, values = columns[~missing], values[~missing]
    means = np.bincount(columns, values, width) / np.maximum(counts, 1)
    n_unstored = counts - np.bincount(columns, minlength=width)
    deviations = means.take(columns)
    deviations -= values
    deviations *= deviations
    return ViewStatistics(
        n_rows,
        counts,
        counts - n_unstored - np.bincount(columns[values == 0], minlength=width),
        means,
        np.bincount(columns, deviations, width) + n_unstored * means**2,
        float(values.min(initial=0)),
        float(values.max(initial=0)),
        _is_whole(values[:width]) and _is_whole(values),
    )


def _is_whole(values: Array) -> bool:
    xp = namespace(values)
    return bool(xp.all(values == xp.floor(values)))
