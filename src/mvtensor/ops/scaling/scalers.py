"""Scalers: fitted once, then applied to any block, dense or sparse, on any device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import like, namespace, to_host
from mvtensor.core.data import absent_rows
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.ops.linalg import CentredSparse, dense, unit_rows
from mvtensor.ops.scaling.statistics import ViewStatistics

SCALINGS = (
    *("auto", "standard", "unit", "centre", "sqrt", "tfidf", "log", "clr"),
    *("damped", "shifted-log", "presence", "peaks", None),
)
_DAMPED = ("sqrt", "damped", "shifted-log")


@dataclass(frozen=True)
class Scaler:
    """How one view is scaled. Arrays have an entry a column, and None skips that step.

    NaN cells, and those that hold one of the `codes`, take `fill`, and zeros take `zero_fill`.
    Rows are then transformed as `name` says, with `weights`, and clipped to the two rows of
    `limits`. Last, `centre` is subtracted, the columns are multiplied by `factors`, and the unit
    direction `level` is projected out.
    """

    name: str | None
    fill: np.ndarray
    weights: np.ndarray | None = None
    centre: np.ndarray | None = None
    factors: np.ndarray | None = None
    codes: Sequence[float] = ()
    limits: np.ndarray | None = None
    zero_rows_lack: bool = False
    """Whether a row of zeros is a sample for which the view failed."""
    kind: str | None = None
    """The view's kind, unless its scaling was asked for by name."""
    zero_fill: np.ndarray | None = None
    has_non_detects: bool = False
    """Whether many zeros, or gaps that do not fall at random, were filled."""
    level: np.ndarray | None = None
    step: float = 1.0
    """The value of one occurrence, for "tfidf"."""

    @property
    def is_affine(self) -> bool:
        """Whether a row with no gap is only clipped, centred and multiplied."""
        is_plain = not self.codes and self.zero_fill is None and self.level is None
        return is_plain and self.name in ("standard", "centre", "damped", None)

    def apply(self, view: Matrix) -> Matrix:
        """Scale a floating dense or CSR block. The rows of absent samples mean nothing after it.

        A sparse block stays sparse, and centring gives a `CentredSparse`, except under "clr" or
        `limits`, which change its zeros.
        """
        return self.standardised(self.transformed(view))

    def standardised(self, view: Matrix) -> Matrix:
        """A `transformed` block, clipped, centred and multiplied."""
        if self.limits is not None:
            xp, limits = namespace(view), like(self.limits, view)
            view = xp.maximum(dense(view), limits[0, :])
            view = xp.minimum(view, limits[1, :], **({"out": view} if xp is np else {}))
        if self.centre is None:
            return view
        if is_sparse(view):
            offset = self.centre if self.factors is None else self.centre * self.factors
            return CentredSparse(_times_columns(view, self.factors), like(offset, view))
        if self.limits is None:
            view = view - like(self.centre, view)
        else:  # Clipping made a copy.
            view -= like(self.centre, view)
        if self.factors is not None:
            view *= like(self.factors, view)
        if self.level is not None:
            level = like(self.level, view)
            view -= (view @ level)[:, None] * level
        return view

    def shifted(self, shift: np.ndarray) -> "Scaler":
        """The scaler whose results are smaller by `shift`, clipped where this one's are."""
        if self.factors is not None:
            shift = shift * inverse(self.factors)
        centre = shift if self.centre is None else self.centre + shift
        limits = None if self.limits is None else self.limits + shift
        return replace(self, centre=centre, limits=limits)

    def lacking(self, view: Matrix) -> np.ndarray:
        """Mark the rows that hold no measurement."""
        view = self.decoded(view)
        return absent_rows(view) | zero_rows(view) if self.zero_rows_lack else absent_rows(view)

    def decoded(self, view: Matrix) -> Matrix:
        """The block with NaN in the place of each code."""
        if self.codes and is_sparse(view):
            return _with_values(view, self.decoded(view.data))
        xp = namespace(view)
        for code in self.codes:
            view = xp.where(view == code, xp.nan, view)
        return view

    def transformed(self, view: Matrix) -> Matrix:
        """The block before it is clipped and centred."""
        view = self._filled(self.decoded(view))
        if self.zero_fill is not None:
            view = dense(view)
            view = namespace(view).where(view == 0, like(self.zero_fill, view), view)
        match self.name:
            case "unit":
                return unit_rows(view)
            case "sqrt":
                return _compressed(view, "sqrt")
            case "tfidf" | "peaks":
                logs = _compressed(view if self.step == 1 else view * (1 / self.step), "log1p")
                return unit_rows(_times_columns(logs, self.weights))
            case "log":
                return _compressed(_times_columns(_shares(view), self.weights), "log1p")
            case "shifted-log":
                return _compressed(_times_columns(view, self.weights), "log1p")
            case "presence":
                return _compressed(view, "sign")
            case "clr":
                logs = dense(_compressed(view, "log1p"))
                return logs - namespace(logs).mean(logs, axis=1, keepdims=True)
        return view

    def _filled(self, view: Matrix) -> Matrix:
        if not is_sparse(view):
            xp = namespace(view)
            missing = xp.isnan(view)
            return xp.where(missing, like(self.fill, view), view) if xp.any(missing) else view
        missing = np.isnan(view.data)
        if not missing.any():
            return view
        return _with_values(view, np.where(missing, like(self.fill, view)[view.indices], view.data))


def zero_rows(view: Matrix) -> np.ndarray:
    if is_sparse(view):
        return _sizes(view) == 0
    xp = namespace(view)
    zero = to_host(view[:, 0] == 0)
    return to_host(xp.all(view == 0, axis=1)) if zero.any() else zero


def _sizes(view: sparse.csr_array) -> np.ndarray:
    """Each row's sum of absolute values. SciPy's own `abs` checks and copies the indices."""
    return _with_values(view, abs(view.data)).sum(axis=1)


def _with_values(view: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, view.indices, view.indptr), view.shape)


def _times_columns(view: Matrix, factors: np.ndarray | None) -> Matrix:
    if factors is None:
        return view
    if is_sparse(view):
        if np.mean(factors == 0) > 0.5:
            # Most genes do not count, and later products need not visit them.
            cells = np.flatnonzero((factors != 0).take(view.indices))
            starts = np.searchsorted(cells, view.indptr).astype(view.indptr.dtype)
            view = sparse.csr_array((view.data[cells], view.indices[cells], starts), view.shape)
        factors = like(factors, view)
        each = factors.take(view.indices) if np.ptp(factors) else factors[0]
        return _with_values(view, view.data * each)
    return view * like(factors, view)


def _compressed(view: Matrix, function: str) -> Matrix:
    """Apply the function to each value's size, and keep its sign."""
    if is_sparse(view):
        return _with_values(view, _compressed(view.data, function))
    xp = namespace(view)
    if xp is np and view.min(initial=0) == 0:
        return getattr(np, function)(view)
    return xp.copysign(getattr(xp, function)(xp.abs(view)), view)


def _shares(view: Matrix) -> Matrix:
    """Each row over the sum of its sizes. Zero rows stay zero."""
    xp = namespace(view)
    totals = _sizes(view) if is_sparse(view) else xp.sum(xp.abs(view), axis=1)
    totals = xp.where(totals > 0, totals, xp.ones_like(totals))
    if is_sparse(view):
        return _with_values(view, view.data / np.repeat(totals, np.diff(view.indptr)))
    return view / totals[:, None]


def first_scaler(name: str | None, statistics: ViewStatistics) -> Scaler:
    """The scaler as far as the unchanged values tell."""
    scaler = Scaler(name, statistics.means)
    match name:
        case "standard" | "centre" | "damped":
            return centred_on(scaler, statistics)
        case "tfidf" | "peaks":
            # A word's mean is near 0, and in an empty row unit length would blow it up.
            rarity = np.log((1 + statistics.counts) / (1 + statistics.n_nonzero)) + 1
            return Scaler(name, np.zeros(statistics.width), weights=rarity)
        case "presence":
            return Scaler(name, np.round(statistics.n_nonzero / statistics.counts.clip(min=1)))
        case "log":
            mean_total = np.abs(statistics.means).sum()
            return replace(scaler, weights=np.full(statistics.width, mean_total))
        case "shifted-log":
            return replace(scaler, weights=inverse(np.abs(statistics.means) / 10))
    return scaler


def centred_on(scaler: Scaler, transformed: ViewStatistics) -> Scaler:
    """The scaler with the centre and factors that suit the statistics of its transformed view."""
    if scaler.name in ("unit", None):
        return scaler
    factors = inverse(transformed.deviations) if scaler.name == "standard" else None
    if scaler.name in _DAMPED:
        factors = damped_factors(transformed.deviations)
    return replace(scaler, centre=transformed.means, factors=factors)


def inverse(deviations: np.ndarray) -> np.ndarray:
    return np.divide(1, deviations, out=np.zeros(len(deviations)), where=deviations > 0)


def damped_factors(deviations: np.ndarray, damping: float = 1) -> np.ndarray:
    """Part of the way to z-scores, which would blow up a bin that is almost always empty."""
    varies = deviations > 0
    floor = damping * np.median(deviations[varies]) if varies.any() else 0
    return inverse(deviations + varies * floor)
