"""The first stage: the rows that a fit learns from, scaled, without repeats and outliers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mvtensor.core.arrays import as_float64, take_rows, to_host
from mvtensor.core.blocks import map_ordered
from mvtensor.core.types import Matrix
from mvtensor.methods.default.constants import FEWEST_ALIKE, OUTLIER_RATIO, OUTLIER_SHARE
from mvtensor.methods.default.sampling import Drawn
from mvtensor.ops.linalg import dense, energies, unit_rows
from mvtensor.ops.scaling import Scaler, fit_scaler
from mvtensor.ops.scaling.flaws import column_steps, repeated_rows, wild_rows
from mvtensor.ops.scaling.level import depth_direction
from mvtensor.ops.scaling.scalers import zero_rows


@dataclass(frozen=True)
class ScaledView:
    """One view of the sample. Rows that are not `present` mean nothing."""

    values: Matrix
    present: np.ndarray
    steps: np.ndarray
    """Between the levels of each discrete column, and 0 for the others."""
    nuisance: np.ndarray | None
    """A direction of length 1 that must not count."""
    wild_rows: np.ndarray
    """The row numbers of samples with a value that was clipped from very far away."""
    zero_rows: np.ndarray
    """Those of samples whose row of zeros counts as absent."""

    def pick(self, rows: np.ndarray) -> "ScaledView":
        return replace(self, values=take_rows(self.values, rows), present=self.present[rows])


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

    def __call__(self, drawn: Drawn, scalings: list[str | None], fewest: int = 2) -> Sample:
        """Rows are left out only as long as the `fewest` remain."""
        is_repeat = repeated_rows(drawn.views, drawn.checksums)
        is_repeat &= np.sum(~is_repeat) >= max(fewest, 2 * FEWEST_ALIKE)
        repeats = drawn.rows[is_repeat]
        if is_repeat.any():
            drawn = drawn.pick(np.flatnonzero(~is_repeat))
        indices = range(len(scalings))
        fitted = map_ordered(partial(_scaled, drawn, scalings), indices, drawn.views[0])
        scalers, views = map(list, zip(*fitted, strict=True))
        is_outlier = np.any([outlying_rows(view) for view in views], axis=0)
        is_outlier |= ~np.any([view.present for view in views], axis=0)
        is_outlier &= np.sum(~is_outlier) >= fewest
        rows, outliers = drawn.rows[~is_outlier], drawn.rows[is_outlier]
        if len(outliers):
            views = [view.pick(np.flatnonzero(~is_outlier)) for view in views]
        return Sample(rows, views, scalers, repeats, outliers)


def _scaled(drawn: Drawn, scalings: list[str | None], index: int) -> tuple[Scaler, ScaledView]:
    view, rows = drawn.views[index], drawn.rows
    scaler = fit_scaler(view, scalings[index], len(scalings) > 1)
    values, present = scaler.transformed(view), ~scaler.lacking(view)
    wild, zero = rows[wild_rows(scaler, values) & present], rows[zero_rows(view) & ~present]
    values, nuisance = scaler.standardised(values), None
    # A sparse view would not stay sparse if its scaler took the depth out.
    if scaler.limits is None and present.any():
        measured = values if present.all() else take_rows(values, np.flatnonzero(present))
        nuisance = depth_direction(scaler, measured)
    return scaler, ScaledView(values, present, column_steps(values, present), nuisance, wild, zero)


def outlying_rows(view: ScaledView) -> np.ndarray:
    """Mark the few rows that are far longer than the rest, each in a direction of its own."""
    squares = np.where(view.present, energies(view.values), 0)
    if not squares.any():
        return np.zeros(len(squares), bool)
    usual = np.quantile(squares[view.present], 1 - OUTLIER_SHARE, method="lower")
    is_long = squares > OUTLIER_RATIO * usual
    if len(rows := np.flatnonzero(is_long)):
        directions = unit_rows(as_float64(to_host(dense(take_rows(view.values, rows)))))
        is_long[rows] = np.sum(directions @ directions.T > 1 / 2, axis=1) < FEWEST_ALIKE
    return is_long
