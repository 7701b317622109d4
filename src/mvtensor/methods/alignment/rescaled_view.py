"""A view whose values are brought to the fitted scale as they are read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import like, namespace
from mvtensor.core.data import is_stored
from mvtensor.core.data.rows import STRETCH_CELLS, densified, stacked
from mvtensor.core.types import Matrix, View, is_sparse
from mvtensor.methods.alignment.quantiles import FeatureMap, PooledMap
from mvtensor.methods.alignment.view_profile import ViewProfile
from mvtensor.methods.host_rows import host_rows
from mvtensor.ops.scaling import Scaler


@dataclass(frozen=True)
class Rescaling:
    """For one view of one cohort: a map of its values, and the columns to impute after it."""

    profile: ViewProfile
    scaler: Scaler
    absent: np.ndarray
    mapping: PooledMap | FeatureMap | None = None

    @property
    def changes_values(self) -> bool:
        return self.mapping is not None or bool(self.absent.any())

    @property
    def keeps_zeros(self) -> bool:
        """Whether it moves the zeros of so few features that sparse rows may keep them all."""
        zeros = np.zeros(len(self.absent))
        moved = self.mapping(zeros, np.arange(len(zeros))) if self.mapping else zeros
        return not self.absent.any() and bool(np.mean(abs(moved) > 0) < 0.1)

    def __call__(self, rows: Matrix) -> Matrix:
        if not self.changes_values:
            return rows
        if is_sparse(rows) and self.keeps_zeros:
            rows = sparse.csr_array(self.scaler.decoded(rows), copy=True)
            rows.data[:] = self.mapping(rows.data, rows.indices) if self.mapping else rows.data
            return rows
        rows = densified(rows) if is_sparse(rows) else rows
        lacking, rows = self.scaler.lacking(rows), self.scaler.decoded(rows)
        if self.mapping is not None:
            rows = self.mapping(rows, np.arange(rows.shape[1]))
        if self.absent.any():
            rows = self.profile.imputed(rows, self.absent)
        return np.where(lacking[:, None], np.nan, rows)


@dataclass(frozen=True)
class RescaledView:
    """`cohorts` numbers the rescaling of each row. None leaves a cohort as it is."""

    source: View
    cohorts: np.ndarray
    rescalings: Sequence[Rescaling | None]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def dtype(self) -> np.dtype:
        is_precise = any(r and r.profile.quantiles.itemsize == 8 for r in self.rescalings)
        return np.dtype(np.float64 if is_precise else np.float32)

    def __getitem__(self, span: slice) -> Matrix:
        rows, step = np.arange(*span.indices(self.shape[0])), STRETCH_CELLS // self.shape[1] + 1
        starts = range(0, max(len(rows), 1), step)
        return stacked([self._rescaled(rows[start : start + step]) for start in starts])

    def _rescaled(self, rows: np.ndarray) -> Matrix:
        values, cohorts = host_rows(self.source, rows), self.cohorts[rows]
        if is_sparse(values) and not all(r is None or r.keeps_zeros for r in self.rescalings):
            values = densified(values)
        parts = [values[:0]]
        for cohort in np.unique(cohorts):
            part, rescaling = values[np.flatnonzero(cohorts == cohort)], self.rescalings[cohort]
            parts.append(rescaling(part) if rescaling else part)
        places = np.argsort(np.argsort(cohorts, stable=True))
        return stacked(parts)[places].astype(self.dtype, copy=False)


def rescaled(view: View, cohorts: np.ndarray, rescalings: Sequence[Rescaling | None]) -> View:
    """A stored view stays where it is, and one on a device returns there."""
    if not any(rescaling and rescaling.changes_values for rescaling in rescalings):
        return view
    lazy = RescaledView(view, cohorts, rescalings)
    if is_stored(view):
        return lazy
    is_on_host = sparse.issparse(view) or isinstance(view, np.ndarray)
    return lazy[:] if is_on_host else like(lazy[:], view, getattr(namespace(view), lazy.dtype.name))
