"""Dense and compressed-sparse arrays in .npy files, HDF5 files and Zarr stores."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy import sparse

from mvtensor.core.data.rows import STRETCH_CELLS
from mvtensor.core.errors import import_extra
from mvtensor.io import limits
from mvtensor.io.formats.files import failing_as
from mvtensor.io.stored.base import DiskView, changed_on_disk, unreachable

if TYPE_CHECKING:
    import h5py
    import zarr

Node: TypeAlias = "h5py.Group | h5py.Dataset | zarr.Group | zarr.Array"


@dataclass(frozen=True)
class Location:
    """An array or a group: the format, the file's absolute path, and the key inside it."""

    format: str
    path: str
    key: str = ""

    def child(self, name: str) -> "Location":
        return replace(self, key=f"{self.key}/{name}".lstrip("/"))

    @contextmanager
    def open(self) -> Iterator[Node]:
        if not Path(self.path).exists():
            raise unreachable(self.path)
        with failing_as(Path(self.path), self.format):
            if self.format == ".npy":
                # A fresh map for each slice, so that pages already read leave the process.
                yield np.load(self.path, mmap_mode="r", allow_pickle=False)
            elif self.format == "Zarr":
                yield import_extra("zarr", "zarr").open(self.path, path=self.key, mode="r")
            else:
                import h5py

                with h5py.File(self.path, "r") as file:
                    yield file[self.key or "/"]


@dataclass(frozen=True, eq=False, repr=False)
class DenseRows(DiskView):
    location: Location
    is_transposed: bool = False
    chunks: tuple[int, ...] | None = None

    @property
    def T(self) -> "DenseRows":
        shape, chunks = self.shape[::-1], self.chunks and self.chunks[::-1]
        return replace(self, shape=shape, is_transposed=not self.is_transposed, chunks=chunks)

    def read_rows(self, start: int, stop: int) -> np.ndarray:
        with self.location.open() as array:
            if array.shape != (self.shape[::-1] if self.is_transposed else self.shape):
                raise changed_on_disk(self.location.path)
            rows = array[:, start:stop].T if self.is_transposed else array[start:stop]
            copy = True if isinstance(rows, np.memmap) else None
            return np.array(rows, dtype=self.dtype, order="C", copy=copy)


@dataclass(frozen=True, eq=False, repr=False)
class SparseRows(DiskView):
    """A group of `data`, `indices` and `indptr`, compressed by rows or by columns."""

    location: Location
    by_rows: bool

    @property
    def T(self) -> "SparseRows":
        return replace(self, shape=self.shape[::-1], by_rows=not self.by_rows)

    def read_rows(self, start: int, stop: int) -> sparse.csr_array:
        with self.location.open() as group:
            if group["indptr"].shape[0] != self.shape[not self.by_rows] + 1:
                raise changed_on_disk(self.location.path)
            read = self._slice if self.by_rows else self._scan
            return checked_csr(read(group, start, stop), self.location.path)

    def _slice(self, group: Node, start: int, stop: int) -> sparse.csr_array:
        pointers = group["indptr"][start : stop + 1].astype(np.int64)
        span = slice(int(pointers[0]), int(pointers[-1]))
        data = group["data"][span].astype(self.dtype, copy=False)
        pointers -= pointers[0]
        if pointers[-1] < 2**31:
            pointers = pointers.astype(np.int32)
        return sparse.csr_array(
            (data, group["indices"][span], pointers), shape=(stop - start, self.shape[1])
        )

    def _scan(self, group: Node, start: int, stop: int) -> sparse.csr_array:
        """Any column may have a cell in these rows, so the whole index goes by in stretches."""
        pointers = group["indptr"][:].astype(np.int64)
        data, rows, columns = [], [], []
        for first in range(0, max(1, int(pointers[-1])), STRETCH_CELLS):
            span = slice(first, first + STRETCH_CELLS)
            indices = group["indices"][span]
            wanted = np.flatnonzero((indices >= start) & (indices < stop))
            data.append(group["data"][span][wanted].astype(self.dtype, copy=False))
            rows.append((indices[wanted] - start).astype(np.int32))
            columns.append(np.searchsorted(pointers, wanted + first, "right").astype(np.int32) - 1)
        cells = np.concatenate(data), (np.concatenate(rows), np.concatenate(columns))
        return sparse.csr_array(cells, shape=(stop - start, self.shape[1]))


def usable_dtype(dtype: np.dtype) -> np.dtype:
    """In this machine's byte order, and with half precision widened, which BLAS lacks."""
    native = dtype.newbyteorder("=")
    return np.dtype(np.float32) if native == np.float16 else native


def checked_csr(matrix: sparse.sparray, place: str) -> sparse.csr_array:
    limits.check_indices(matrix, place)
    if matrix.format == "coo" and (matrix.row[1:] >= matrix.row[:-1]).all():
        # Most files list their cells row by row, and then nothing needs to move.
        pointers = np.zeros(
            matrix.shape[0] + 1, dtype=np.min_scalar_type(-max(matrix.nnz + 1, 2**16))
        )
        np.cumsum(np.bincount(matrix.row, minlength=matrix.shape[0]), out=pointers[1:])
        matrix = sparse.csr_array((matrix.data, matrix.col, pointers), shape=matrix.shape)
    matrix = sparse.csr_array(matrix)
    matrix.sum_duplicates()
    return matrix
