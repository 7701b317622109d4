"""Refusing, before anything is allocated, what could never fit."""

import math
from typing import NamedTuple

import numpy as np
import psutil
from scipy import sparse

from mvtensor.core.errors import InputError

MAX_BYTES: int = psutil.virtual_memory().total
MAX_LINE = 2**28


class Allowance(NamedTuple):
    """A few bytes can declare any size, so a size must be backed by what the file stores."""

    free: int
    per_stored: int
    fix: str
    unit: str = "bytes"
    stored_unit: str = "bytes"

    def check(self, place: str, size: int, n_stored: int) -> None:
        if size > self.free + self.per_stored * int(n_stored):
            raise InputError(
                f"{place} is too large: it comes to {size:,} {self.unit}, but stores {n_stored:,} "
                f"{self.stored_unit}. The limit is {self.free:,} {self.unit}, and "
                f"{self.per_stored:,} more for each that is stored. {self.fix}."
            )


DECLARED = Allowance(2**26, 10_000, "Check that it was written whole")
SIDES = Allowance(2**20, 1000, "Check its header", "rows and columns", "of its values")
# Tables of text seldom pack beyond 50 to 1, and gzip packs a run of zeros 230 to 1,030 times.
UNPACKED = Allowance(2**28, 100, "If it is a sound table, unpack it, or save it as a sparse matrix")
# R stores in eight bytes the zero that takes two in text.
UNPACKED_R = Allowance(2**30, 400, UNPACKED.fix)


def check_memory(place: str, *factors: int) -> None:
    """The product of the `factors` is a number of bytes."""
    if (n_bytes := math.prod(map(int, factors))) > MAX_BYTES:
        raise InputError(
            f"{place} is too large: it needs at least {n_bytes / 1e9:,.1f} GB, and the limit is "
            f"this machine's memory, {MAX_BYTES / 1e9:,.1f} GB. Views in .npy, HDF5, Zarr, Parquet,"
            " .h5ad and .h5mu files stay on disk with the command, or with lazy=True."
        )


def check_sparse(place: str, shape: tuple[int, ...], n_stored: int) -> None:
    SIDES.check(place, sum(map(int, shape)), n_stored)
    check_memory(place, 12 * int(n_stored) + 8 * int(max(shape)))


def check_indices(matrix: sparse.sparray, place: str) -> sparse.sparray:
    """SciPy's kernels trust a sparse matrix's indices, and a damaged one would crash them."""
    if matrix.format in ("csr", "csc"):
        indices = matrix.indices.view(f"u{matrix.indices.itemsize}")  # Negative ones become huge.
        n_places = matrix.shape[matrix.format == "csr"]
        if (indices.size and indices.max() >= n_places) or (np.diff(matrix.indptr) < 0).any():
            raise InputError(f"{place} has a damaged sparse matrix. Export or download it again.")
    return matrix
