"""Refusing, before anything is allocated, what could never fit."""

import math
from collections.abc import Sequence

import numpy as np
import psutil
from scipy import sparse

from mvtensor.core.errors import InputError

MAX_BYTES: int = psutil.virtual_memory().total
# A sparse matrix can declare any shape in a few bytes, and each row and column costs memory later.
MAX_SIDE = 500_000_000
MAX_LINE_CHARACTERS = 2**28

_ON_DISK = (
    "Views in .npy, HDF5, Zarr, Parquet, .h5ad and .h5mu files can stay on disk, "
    "as the command leaves them, or with lazy=True."
)


def count_bytes(shape: Sequence[int], itemsize: int) -> int:
    return math.prod(map(int, shape)) * itemsize


def check_bytes(place: str, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(
            f"{place} is too large: it needs at least {n_bytes / 1e9:,.1f} GB, and the limit is "
            f"this machine's memory, {MAX_BYTES / 1e9:,.1f} GB. {_ON_DISK}"
        )


def check_dense(place: str, shape: Sequence[int], itemsize: int = 8) -> None:
    check_bytes(place, count_bytes(shape, itemsize))


def check_sparse(place: str, shape: Sequence[int], n_stored: int) -> None:
    if max(shape) > MAX_SIDE:
        raise InputError(
            f"{place} is too large: it declares {shape[0]:,} × {shape[1]:,}, and the limit for a "
            f"sparse matrix in memory is {MAX_SIDE:,} rows or columns. Check its header."
        )
    check_bytes(place, 12 * int(n_stored) + 8 * int(max(shape)))


def check_indices(matrix: sparse.sparray, place: str) -> sparse.sparray:
    """SciPy's kernels trust a sparse matrix's indices, and a damaged one would crash them."""
    if matrix.format not in ("csr", "csc"):
        return matrix
    indices = matrix.indices.view(f"u{matrix.indices.itemsize}")  # Negative ones become huge.
    n_places = matrix.shape[matrix.format == "csr"]
    if (indices.size and indices.max() >= n_places) or (np.diff(matrix.indptr) < 0).any():
        raise InputError(f"{place} has a damaged sparse matrix. Export or download it again.")
    return matrix
