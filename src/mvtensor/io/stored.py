"""Views that stay on disk and are read by row slices.

Each holds a path and no open file, so it pickles to a few bytes, and any number of threads and
processes can read it at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy import sparse

from mvtensor.core.data.rows import STRETCH_CELLS
from mvtensor.core.errors import InputError, import_extra
from mvtensor.core.types import Matrix
from mvtensor.io import limits
from mvtensor.io.formats.files import failing_as

if TYPE_CHECKING:
    import h5py
    import zarr

Node: TypeAlias = "h5py.Group | h5py.Dataset | zarr.Group | zarr.Array"


@dataclass(frozen=True, eq=False, repr=False)
class DiskView(ABC):
    """A samples × features matrix on disk. ``view[a:b]`` reads an ndarray or a CSR matrix."""

    shape: tuple[int, int]
    dtype: np.dtype

    ndim = 2

    @abstractmethod
    def read_rows(self, start: int, stop: int) -> Matrix:
        """Rows from `start` up to `stop`, both within the shape."""

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Matrix:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("A view on disk is read by a range of rows, as view[start:stop].")
        start, stop, _ = rows.indices(self.shape[0])
        return self.read_rows(start, max(start, stop))

    def __repr__(self) -> str:
        return f"<{self.shape[0]:,} × {self.shape[1]:,} {self.dtype} view on disk>"


@contextmanager
def reopening(path: str, format_name: str) -> Iterator[None]:
    """Name the file if it has gone, or if its library gives up on it."""
    if not Path(path).exists():
        raise InputError(
            f"{path} cannot be found. A view on disk must stay in place while it is used, and the "
            "workers of a cluster must see it at the same path."
        )
    with failing_as(Path(path), format_name):
        yield


def changed_on_disk(path: str) -> InputError:
    return InputError(f"{path} has changed since it was opened. Read it again.")


@dataclass(frozen=True)
class Location:
    """An array or a group: the format, the file's absolute path, and the key inside it."""

    format: str
    path: str
    key: str = ""

    @contextmanager
    def open(self) -> Iterator[Node]:
        with reopening(self.path, self.format):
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
            rows = (self._slice if self.by_rows else self._scan)(group, start, stop).tocsr()
        rows.sum_duplicates()
        return rows

    def _slice(self, group: Node, start: int, stop: int) -> sparse.csr_array:
        pointers = group["indptr"][start : stop + 1].astype(np.int64)
        span = slice(int(pointers[0]), int(pointers[-1]))
        data = group["data"][span].astype(self.dtype, copy=False)
        pointers -= pointers[0]
        if pointers[-1] < 2**31:
            pointers = pointers.astype(np.int32)
        parts, shape = (data, group["indices"][span], pointers), (stop - start, self.shape[1])
        return limits.check_indices(sparse.csr_array(parts, shape=shape), self.location.path)

    def _scan(self, group: Node, start: int, stop: int) -> sparse.csc_array:
        """Any column may have a cell in these rows, so all of them go by in stretches."""
        pointers = group["indptr"][:]
        inner = np.searchsorted(pointers, np.arange(0, pointers[-1], STRETCH_CELLS))
        edges = pairwise(np.unique([0, *inner, self.shape[1]]))
        return sparse.vstack([self.T._slice(group, *span)[:, start:stop] for span in edges]).T


def usable_dtype(dtype: np.dtype) -> np.dtype:
    """In this machine's byte order, and with half precision widened, which BLAS lacks."""
    native = dtype.newbyteorder("=")
    return np.dtype(np.float32) if native == np.float16 else native
