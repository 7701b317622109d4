"""Picking columns of a view where some are not there, and become missing cells."""

from dataclasses import dataclass

import array_api_compat
import numpy as np
from scipy import sparse

from mvtensor.core.arrays import like, namespace
from mvtensor.core.data import absent_rows, is_stored, select_rows
from mvtensor.core.data.rows import ABSENT, loaded, select_columns
from mvtensor.core.types import Matrix, View, is_sparse


def with_columns(view: View, columns: np.ndarray) -> View:
    """Columns by position; `ABSENT` gives one of NaN. A stored view stays where it is."""
    lacking = columns == ABSENT
    picked = select_columns(view, np.where(lacking, columns.max(), columns))
    if not lacking.any():
        return picked
    if array_api_compat.is_dask_array(picked):
        return np.add(picked, np.where(lacking, np.nan, 0).astype(np.float32))
    return _Blanked(picked, lacking) if is_stored(picked) else _blanked(loaded(picked), lacking)


@dataclass(frozen=True)
class _Blanked:
    source: View
    lacking: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(self.source.dtype, np.float32)

    def __getitem__(self, span: slice) -> Matrix:
        return _blanked(self.source[span].astype(self.dtype, copy=False), self.lacking)


def _blanked(view: Matrix, lacking: np.ndarray) -> Matrix:
    if is_sparse(view):
        return _blanked_sparse(view, lacking)
    xp = namespace(view)
    if not xp.isdtype(view.dtype, "real floating"):
        view = xp.astype(view, xp.float32)
    return view + like(np.where(lacking, np.nan, 0), view)


def _blanked_sparse(view: sparse.csr_array, lacking: np.ndarray) -> Matrix:
    n_rows, stored = view.shape[0], view.tocoo()
    # A row that stored only a NaN would read as a sample that lacks the view, so each stores a 0.
    columns = np.append(np.flatnonzero(lacking), lacking.argmin())
    gaps = np.where(lacking[columns], np.nan, 0).astype(np.result_type(view.dtype, np.float32))
    values = np.concatenate([stored.data, np.tile(gaps, n_rows)])
    rows = np.concatenate([stored.row, np.arange(n_rows).repeat(len(columns))])
    cells = rows, np.concatenate([stored.col, np.tile(columns, n_rows)])
    blanked = sparse.csr_array((values, cells), view.shape)
    return loaded(select_rows(blanked, np.where(absent_rows(view), ABSENT, np.arange(n_rows))))
