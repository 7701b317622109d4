"""Reading a span of rows from any kind of view."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import array_api_compat
import numpy as np
from scipy import sparse

from mvtensor.core.data import is_stored
from mvtensor.core.data.rows import ColumnSelection, RowSelection
from mvtensor.core.types import Matrix, View


def read_rows(view: Any, rows: slice) -> Matrix:
    if array_api_compat.is_dask_array(view):
        return view[rows].compute(scheduler="synchronous")
    if is_stored(view):
        piece = view[rows]
        return sparse.csr_array(piece) if sparse.issparse(piece) else np.asarray(piece)
    return view if rows.stop - rows.start == view.shape[0] else view[rows, :]


@dataclass(frozen=True)
class MappedArray:
    """A memory-mapped array, mapped anew for each read.

    Pages then leave this process with the block that used them, and another process can be sent
    the path where a `numpy.memmap` would send the data.
    """

    path: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        file = np.memmap(self.path, np.uint8, mode="r")
        return np.ndarray(self.shape, self.dtype, file, self.offset, self.strides)[rows]


@dataclass(frozen=True)
class Hdf5Array:
    """An HDF5 dataset by its path, since an open one cannot be sent to another process."""

    path: str
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        import h5py

        with h5py.File(self.path) as file:
            return file[self.name][rows]


def portable(view: Any) -> View:
    """The view, with a dataset of a read-only HDF5 file replaced by a description of it."""
    if isinstance(view, RowSelection | ColumnSelection):
        return replace(view, source=portable(view.source))
    if type(view).__module__.startswith("h5py") and view.file.mode == "r":
        return Hdf5Array(str(Path(view.file.filename).resolve()), view.name, view.shape, view.dtype)
    return view


def reopenable(view: View) -> View:
    """The view, with a memory map replaced by a description of its file."""
    if isinstance(view, RowSelection | ColumnSelection):
        return replace(view, source=reopenable(view.source))
    if not isinstance(view, np.memmap):
        return view
    # Copy-on-write changes are not in the file, and arithmetic on a map has no file at all.
    if view.filename is None or view.mode == "c" or not Path(view.filename).exists():
        return np.asarray(view)
    whole = view
    while isinstance(whole.base, np.memmap):
        whole = whole.base
    offset = whole.offset + view.ctypes.data - whole.ctypes.data
    return MappedArray(str(view.filename), offset, view.shape, view.strides, view.dtype)
