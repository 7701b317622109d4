"""Picking rows and columns of a view, and the marks of samples that lack it."""

from dataclasses import dataclass
from typing import Any, cast

import array_api_compat
import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from mvtensor.core.arrays import like, namespace, to_host
from mvtensor.core.types import Matrix, View, is_sparse

ABSENT = -1
# The most cells read at once on the way to a slice that keeps only some of them.
STRETCH_CELLS = 2**21


def is_stored(view: object) -> bool:
    """Whether the view lives outside this process's memory and is read by row slices."""
    if isinstance(view, np.memmap) or array_api_compat.is_dask_array(view):
        return True
    return not (sparse.issparse(view) or array_api_compat.is_array_api_obj(view))


def loaded(view: View) -> Matrix:
    """The whole of a view in memory, where most already are."""
    rows = view[:] if is_stored(view) else cast(Matrix, view)
    return np.asarray(rows) if isinstance(rows, np.memmap) else rows


def absent_rows(view: Matrix) -> np.ndarray:
    """Mark the samples that lack a view held in memory."""
    if not is_sparse(view):
        xp = namespace(view)
        absent = to_host(xp.isnan(view[:, 0]))
        return to_host(xp.all(xp.isnan(view), axis=1)) if absent.any() else absent
    view = view.tocsr()
    n_stored = np.diff(view.indptr)
    nan_cells = np.flatnonzero(np.isnan(view.data))
    nan_rows = np.searchsorted(view.indptr, nan_cells, side="right") - 1
    absent = np.bincount(nan_rows, minlength=view.shape[0]) == view.shape[1]
    absent[nan_rows[(n_stored[nan_rows] == 1) & (view.indices[nan_cells] == 0)]] = True
    return absent


def absent_view(n_rows: int, width: int, dtype: DTypeLike = np.float32) -> sparse.csr_array:
    """A view that every sample lacks."""
    marks = np.full(n_rows, np.nan, dtype)
    return sparse.csr_array((marks, np.zeros(n_rows, int), np.arange(n_rows + 1)), (n_rows, width))


def densified(view: sparse.csr_array) -> np.ndarray:
    """A sparse view as an array, in which absent samples are rows of NaN."""
    dense = view.toarray()
    if view.dtype.kind == "f":
        dense[absent_rows(view)] = np.nan
    return dense


def to_dense(view: View) -> np.ndarray:
    """The whole of any view as an array on the host."""
    whole = loaded(view)
    whole = whole.compute() if hasattr(whole, "compute") else whole
    return densified(whole) if is_sparse(whole) else to_host(whole)


def select_columns(view: Any, columns: np.ndarray) -> View:
    """Pick columns by position. A stored view stays where it is."""
    if hasattr(view, "select_columns"):
        return view.select_columns(columns)
    if sparse.issparse(view):
        absent = absent_rows(view)
        reordered = sparse.csr_array(view)[:, columns]
        reordered.sort_indices()
        return select_rows(reordered, np.where(absent, ABSENT, np.arange(len(absent))))
    # NumPy's take would first copy the whole of an array that lies column by column.
    if array_api_compat.is_dask_array(view) or (type(view) is np.ndarray and np.isfortran(view)):
        return view[:, columns]
    if is_stored(view):
        return ColumnSelection(view, columns)
    return namespace(view).take(view, like(columns, view), axis=1)


def select_rows(view: Any, rows: np.ndarray) -> View:
    """Pick rows by position; `ABSENT` gives the row of a sample that lacks the view.

    A stored view stays where it is.
    """
    if len(rows) == view.shape[0] and np.array_equal(rows, np.arange(len(rows))):
        return view
    if array_api_compat.is_dask_array(view):
        picked = view[np.maximum(rows, 0)]
        return picked + np.where(rows == ABSENT, np.nan, 0).astype(np.float32)[:, None]
    return RowSelection(view, rows) if is_stored(view) else _pick(view, rows)


def _pick(view: Matrix, rows: np.ndarray) -> Matrix:
    absent = rows == ABSENT
    if sparse.issparse(view):
        if not absent.any():
            return sparse.csr_array(view)[rows]
        mark = absent_view(1, view.shape[1], np.result_type(view.dtype, np.float32))
        return sparse.csr_array(sparse.vstack([view, mark], format="csr"))[rows]
    xp, device = namespace(view), array_api_compat.device(view)
    picked = xp.take(view, xp.asarray(np.maximum(rows, 0), device=device), axis=0)
    if not absent.any():
        return picked
    if not xp.isdtype(picked.dtype, "real floating"):
        picked = xp.astype(picked, xp.float64)
    return xp.where(xp.asarray(absent[:, None], device=device), xp.nan, picked)


@dataclass(frozen=True)
class RowSelection:
    """Chosen rows of a stored view, read when sliced."""

    source: View
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.source.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(self.source.dtype, np.float32)

    def __getitem__(self, span: slice) -> Matrix:
        rows = self.rows[span]
        wanted = np.union1d(rows[rows != ABSENT], [max(rows.max(initial=0), 0)])
        stretch = wanted // max(1, STRETCH_CELLS // self.shape[1])
        parts = []
        for group in np.split(wanted, np.flatnonzero(np.diff(stretch)) + 1):
            parts.append(_pick(self.source[int(group[0]) : int(group[-1]) + 1], group - group[0]))
        return _pick(
            stacked(parts), np.where(rows == ABSENT, ABSENT, np.searchsorted(wanted, rows))
        )


@dataclass(frozen=True)
class ColumnSelection:
    """Chosen columns of a stored view, read when sliced, a stretch of rows at a time."""

    source: View
    columns: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape[0], len(self.columns)

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype

    def __getitem__(self, span: slice) -> Matrix:
        start, stop, _ = span.indices(self.shape[0])
        step = max(1, max((stop - start) * self.shape[1], STRETCH_CELLS) // self.source.shape[1])
        firsts = range(start, max(stop, start + 1), step)
        parts = (loaded(self.source[first : min(first + step, stop)]) for first in firsts)
        return stacked([loaded(select_columns(part, self.columns)) for part in parts])


def stacked(parts: list[Matrix]) -> Matrix:
    """The rows of all the parts, one below the other."""
    if len(parts) == 1:
        return parts[0]
    if is_sparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    return namespace(parts[0]).concat(parts, axis=0)
