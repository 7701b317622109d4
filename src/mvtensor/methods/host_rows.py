"""A few rows of a view, on the host wherever the view lives, and in the storage that suits."""

import array_api_compat
import numpy as np
from scipy import sparse

from mvtensor.core.arrays import namespace, to_host
from mvtensor.core.blocks.sources import reopenable
from mvtensor.core.data import absent_rows, is_stored, select_rows
from mvtensor.core.data.rows import loaded, stacked, to_dense
from mvtensor.core.types import Matrix, View, is_sparse
from mvtensor.ops.scaling.thresholds import SPARSE_DENSITY

# Views on disk are read by spans, so rows come in runs of this many.
_RUN = 10
# Reading through a gap of more cells, or rows, costs more than starting another read.
_LONGEST_GAP, _MOST_SKIPPED = 2**16, 100


def spread_rows(rows: np.ndarray, count: int) -> np.ndarray:
    """About `count` of the sorted `rows`, in short runs that are evenly spaced among them."""
    if len(rows) <= count:
        return rows
    starts = np.linspace(0, len(rows) - _RUN, max(count // _RUN, 1)).astype(int)
    return rows[np.unique(starts[:, None] + np.arange(_RUN))]


def host_rows(view: View, rows: np.ndarray) -> Matrix:
    """In a floating type, and row by row in memory. A sparse view stays sparse."""
    if array_api_compat.is_dask_array(view):
        picked = select_rows(view, rows).compute()  # type: ignore[union-attr]
    elif is_stored(view):
        gaps = np.flatnonzero(np.diff(rows) > min(_LONGEST_GAP / view.shape[1], _MOST_SKIPPED))
        source = reopenable(view)
        picked = stacked([loaded(select_rows(source, run)) for run in np.split(rows, gaps + 1)])
    else:
        picked = select_rows(view, rows)
    picked = picked.tocsr() if is_sparse(picked) else np.ascontiguousarray(to_host(picked))
    return picked.astype(np.result_type(picked.dtype, np.float32), copy=False)


def dense_rows(view: View, rows: np.ndarray) -> np.ndarray:
    """With NaN for the samples that lack the view."""
    return to_dense(host_rows(view, rows))


def compact(rows: Matrix) -> Matrix:
    """Sparse if the rows are mostly zero, and else as they are."""
    if is_sparse(rows):
        return rows
    n_nonzero = int(namespace(rows).count_nonzero(rows != 0))
    return as_sparse(rows) if n_nonzero < SPARSE_DENSITY * rows.shape[0] * rows.shape[1] else rows


def as_sparse(rows: Matrix) -> sparse.csr_array:
    """On the host, even for a block that a device holds dense."""
    if is_sparse(rows):
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return sparse.csr_array(rows)
    is_kept = (rows := to_host(rows)) != 0
    is_kept[absent_rows(rows), 1:] = False
    # SciPy's own conversion takes several times as long.
    cells = np.divmod(np.flatnonzero(is_kept), rows.shape[1])
    places = tuple(part.astype(np.int32) for part in cells)
    return sparse.csr_array((rows[places], places), rows.shape)
