"""The first stage: the rows that a fit learns from, scaled, without repeats and outliers."""

from dataclasses import dataclass, field, replace

import numpy as np

from mvtensor.core.arrays import as_float64, like, namespace, take_rows, to_host
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.methods.default.sampling import Drawn
from mvtensor.ops.linalg import CentredSparse, dense, energies, unit_rows
from mvtensor.ops.scaling import Scaler, ViewStatistics, fit_scaler
from mvtensor.ops.scaling.scalers import zero_rows

_ROWS_FOR_STEPS, _MOST_LEVELS = 300, 12
_WILD_REACH = 3


@dataclass(frozen=True)
class ScaledView:
    """One view of the sample. Rows that are not `present` mean nothing."""

    values: Matrix
    present: np.ndarray
    steps: np.ndarray
    """Between the levels of each discrete column, and 0 for the others."""
    nuisance: np.ndarray | None = None
    """A direction of length 1 that must not count."""
    wild_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The row numbers of samples with a value that was clipped from very far away."""
    zero_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Those of samples whose row of zeros counts as absent."""


@dataclass(frozen=True)
class Sample:
    """Scaled rows in a random order that depends on their values alone."""

    rows: np.ndarray
    views: list[ScaledView]
    scalers: list[Scaler]
    repeats: np.ndarray
    """The drawn rows that were left out as copies of another."""
    outliers: np.ndarray
    """The drawn rows that were left out as far from all others."""


@dataclass(frozen=True)
class Scale:
    """Scales each view by its kind, and leaves out the rows that would mislead the rest."""

    outlying_deviations: float = 6.0
    """Robust deviations of a row's log length, beyond which it may be an outlier."""
    outlying_ratio: float = 4.0
    """Its squared length must also be this many times the median, since wide rows vary little."""
    most_outliers: float = 0.05
    """A larger share is a diffuse group."""
    fewest_alike: int = 4
    """Long rows that point the same way as so many others are a rare group."""

    def __call__(
        self,
        drawn: Drawn,
        statistics: list[ViewStatistics],
        scalings: list[str | None],
        fewest: int = 2,
    ) -> Sample:
        """The scalers come from the sample, so no row order alters their rounding.

        Rows are left out only as long as the `fewest` remain.
        """
        is_repeat = _repeats(drawn) & (not _repeat_by_chance(statistics, len(drawn.rows)))
        is_repeat &= np.sum(~is_repeat) >= max(fewest, 10)
        repeats = drawn.rows[is_repeat]
        if is_repeat.any():
            drawn = drawn.pick(np.flatnonzero(~is_repeat))
        scalers = [
            fit_scaler(view, name, len(scalings) > 1)
            for view, name in zip(drawn.views, scalings, strict=True)
        ]
        views = [scaled_view(*pair, drawn.rows) for pair in zip(scalers, drawn.views, strict=True)]
        is_outlier = np.any([self.outlying(view) for view in views], axis=0)
        is_outlier |= ~np.any([view.present for view in views], axis=0)
        is_outlier &= np.sum(~is_outlier) >= fewest
        if is_outlier.any():
            views = [_picked(view, np.flatnonzero(~is_outlier)) for view in views]
        return Sample(drawn.rows[~is_outlier], views, scalers, repeats, drawn.rows[is_outlier])

    def outlying(self, view: ScaledView) -> np.ndarray:
        """Mark the few rows that are far longer than the rest, each in a direction of its own."""
        logs = np.log(energies(view.values) + 1e-300)
        middle = np.median(logs[view.present]) if view.present.any() else 0
        spread = 1.48 * np.median(abs(logs[view.present] - middle)) if view.present.any() else 0
        limit = middle + max(self.outlying_deviations * spread, np.log(self.outlying_ratio))
        is_long = view.present & (logs > limit)
        if not 0 < is_long.mean() <= self.most_outliers:
            return np.zeros(len(logs), bool)
        rows = np.flatnonzero(is_long)
        directions = unit_rows(as_float64(to_host(dense(rows_of(view.values, rows)))))
        is_long[rows] = np.sum(directions @ directions.T > 0.5, axis=1) <= self.fewest_alike
        return is_long


def scaled_view(scaler: Scaler, view: Matrix, rows: np.ndarray) -> ScaledView:
    """`rows` numbers the view's rows for the notices."""
    values, present = scaler.apply(view), ~scaler.lacking(view)
    nuisance = None
    if scaler.name == "peaks" and scaler.centre is not None and scaler.centre.any():
        # The deeper a cell, the nearer its row of length 1 lies to the mean row.
        nuisance = scaler.centre / np.linalg.norm(scaler.centre)
    is_zero = zero_rows(view) & ~present
    wild = rows[_wild_rows(scaler, view) & present]
    return ScaledView(values, present, _steps(values, present), nuisance, wild, rows[is_zero])


def _wild_rows(scaler: Scaler, view: Matrix) -> np.ndarray:
    """Mark the rows with a value past the limits by several times the distance between those."""
    if scaler.limits is None:
        return np.zeros(view.shape[0], bool)
    low, high = scaler.limits
    # Columns that hardly vary would make ordinary values look wild.
    reach = _WILD_REACH * np.maximum(high - low, np.median(high - low)).clip(max=1e37)
    values, xp = dense(scaler.transformed(view)), namespace(view)
    is_wild = (values < like(low - reach, values)) | (values > like(high + reach, values))
    return to_host(xp.any(is_wild, axis=1))


def _steps(values: Matrix, present: np.ndarray) -> np.ndarray:
    if isinstance(values, CentredSparse) or is_sparse(values):
        matrix = values.matrix if isinstance(values, CentredSparse) else values
        largest = abs(matrix).max(axis=0).toarray().ravel()
        levels = matrix.data[:10_000] / largest[matrix.indices[:10_000]].clip(min=1e-30)
        return largest * (len(np.unique(levels)) < _MOST_LEVELS)
    rows = np.flatnonzero(present)[:_ROWS_FOR_STEPS]
    gaps = np.diff(np.sort(to_host(take_rows(values, rows)), axis=0), axis=0)
    n_gaps = np.count_nonzero(gaps, axis=0)
    is_discrete = (n_gaps < _MOST_LEVELS) & (n_gaps < len(rows) / 4)
    return is_discrete * gaps.max(axis=0, initial=0)


def rows_of(values: Matrix, rows: np.ndarray) -> Matrix:
    if isinstance(values, CentredSparse):
        return CentredSparse(values.matrix[rows], values.offset)
    return take_rows(values, rows)


def _picked(view: ScaledView, rows: np.ndarray) -> ScaledView:
    return replace(view, values=rows_of(view.values, rows), present=view.present[rows])


def _repeats(drawn: Drawn) -> np.ndarray:
    """Mark the rows that equal an earlier one in every view."""
    _, firsts, group = np.unique(drawn.checksums, return_index=True, return_inverse=True)
    is_repeat = firsts[group] != np.arange(len(group))
    # A checksum rounds the values, and a wild one can make that rounding coarse.
    for view in drawn.views:
        if len(rows := np.flatnonzero(is_repeat)):
            differences = abs(take_rows(view, rows) - take_rows(view, firsts[group[rows]])) > 0
            differences = differences if is_sparse(view) else to_host(differences)
            is_repeat[rows] = differences.sum(axis=1) == 0
    return is_repeat


def _repeat_by_chance(statistics: list[ViewStatistics], n_rows: int) -> bool:
    """Whether the columns have so few values that different samples often share them all."""
    log_chance = 0.0
    for view in statistics:
        both_zero = (1 - view.n_nonzero / view.counts.clip(min=1)) ** 2
        same_whole = view.is_whole / np.sqrt(1 + 4 * np.pi * view.deviations**2)
        chances = np.where(view.deviations > 0, np.maximum(both_zero, same_whole), 1)
        log_chance += float(np.log(chances + 1e-300).sum())
    return log_chance + 2 * np.log(n_rows) > 0
