"""Refusing, before anything is allocated, what could never fit."""

import math
from collections.abc import Sequence

import numpy as np
import psutil
from scipy import sparse

from mvtensor.core.errors import InputError

MAX_BYTES: int = psutil.virtual_memory().total
MAX_LINE = 2**28
# A few bytes can declare any shape, and each row and column costs memory and time later.
FREE_SIDE, SIDE_PER_VALUE = 2**20, 1000
FREE_BYTES, MOST_COMPRESSION = 2**26, 10_000
# Tables of text seldom pack beyond 50 to 1, and gzip packs a run of zeros 230 to 1,030 times.
FREE_CHARACTERS, MOST_PACKING = 2**28, 100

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


def check_declared(place: str, n_bytes: int, n_stored: int) -> None:
    if n_bytes > FREE_BYTES + MOST_COMPRESSION * n_stored:
        raise InputError(
            f"{place} is too large: it declares {n_bytes / 1e9:,.1f} GB, but stores {n_stored:,} "
            f"bytes. The limit is {FREE_BYTES // 2**20} MiB, and {MOST_COMPRESSION:,} more bytes "
            "for each that is stored. Check that it was written whole."
        )


def check_unpacked(place: str, n_bytes: int, n_stored: int, bytes_a_character: int = 1) -> None:
    if n_bytes > bytes_a_character * (FREE_CHARACTERS + MOST_PACKING * n_stored):
        raise InputError(
            f"{place} is too large: its {n_stored:,} bytes unpack to {n_bytes:,} or more. The "
            f"limit is {bytes_a_character * FREE_CHARACTERS // 2**20:,} MiB, and "
            f"{bytes_a_character * MOST_PACKING} more bytes for each that is stored. If it is a "
            "sound table, unpack it, or save it as a sparse matrix."
        )
    check_bytes(place, n_bytes)


def check_sides(place: str, shape: Sequence[int], n_stored: int) -> None:
    if sum(map(int, shape)) > FREE_SIDE + SIDE_PER_VALUE * int(n_stored):
        raise InputError(
            f"{place} is too large: it declares {shape[0]:,} × {shape[1]:,}, but stores "
            f"{n_stored:,} of its values. The limit for a sparse matrix is {FREE_SIDE:,} rows and "
            f"columns together, and {SIDE_PER_VALUE:,} more for each value. Check its header, or "
            "drop its empty rows and columns."
        )


def check_sparse(place: str, shape: Sequence[int], n_stored: int) -> None:
    check_sides(place, shape, n_stored)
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
