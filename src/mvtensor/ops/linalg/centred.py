"""Centred sparse matrices, and the products that work on dense and sparse alike."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, like, namespace, to_host
from mvtensor.core.types import Array, Matrix, is_sparse
from mvtensor.ops.linalg.norms import squared_row_norms


@dataclass(frozen=True)
class CentredSparse:
    """``matrix − offset`` for a CSR matrix and a row vector, never formed.

    `shifted` marks the rows that it applies to, if not all. The others hold zeros.
    """

    matrix: sparse.csr_array
    offset: np.ndarray
    shifted: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    def __getitem__(self, rows: np.ndarray | slice | tuple[slice, slice]) -> "CentredSparse":
        picked = rows[0] if isinstance(rows, tuple) else rows
        shifted = None if self.shifted is None else self.shifted[picked]
        return CentredSparse(self.matrix[rows], self.offset, shifted)

    def __matmul__(self, right: np.ndarray) -> np.ndarray:
        return self.matrix @ right - self.on_rows(self.offset @ right)

    def on_rows(self, shift: np.ndarray) -> np.ndarray:
        """What to subtract from an array with a row a sample."""
        return shift if self.shifted is None else np.multiply.outer(self.shifted, shift)


def with_zero_rows(view: Matrix, rows: np.ndarray) -> Matrix:
    """The view with zeros in the rows that a mask marks. A sparse one stays sparse."""
    if not rows.any():
        return view
    if isinstance(view, CentredSparse):
        return CentredSparse(with_zero_rows(view.matrix, rows), view.offset, ~rows)
    if is_sparse(view):
        values = view.data * np.repeat(~rows, np.diff(view.indptr))
        return sparse.csr_array((values, view.indices, view.indptr), view.shape)
    return view * like(1.0 - rows[:, None], view)


def stored_values(view: Matrix) -> Matrix:
    """The view without a centring that is pending. Distances between its rows are the same."""
    return view.matrix if isinstance(view, CentredSparse) else view


def dense(view: Matrix) -> Array:
    if isinstance(view, CentredSparse):
        values = view.matrix.toarray()
        values -= view.on_rows(view.offset)
        return values
    return view.toarray() if is_sparse(view) else view


def cross_product(view: Matrix, right: Array) -> Array:
    """``viewᵀ right``."""
    if isinstance(view, CentredSparse):
        shifted = right if view.shifted is None else right[view.shifted]
        return view.matrix.T @ right - np.outer(view.offset, shifted.sum(axis=0))
    return view.T @ right


def squared_norm(view: Matrix) -> float:
    """The squared Frobenius norm, summed in float64."""
    if isinstance(view, CentredSparse):
        matrix = view.matrix if view.shifted is None else view.matrix[view.shifted]
        offset = as_float64(view.offset)
        n_zeros = matrix.shape[0] - np.bincount(matrix.indices, minlength=len(offset))
        return float(np.sum((matrix.data - offset[matrix.indices]) ** 2) + n_zeros @ offset**2)
    values = as_float64(view.data if is_sparse(view) else view)
    return float(namespace(values).sum(values * values))


def energies(values: Matrix) -> np.ndarray:
    """The squared lengths of the rows, on the host."""
    if isinstance(values, CentredSparse):
        matrix, offset = values.matrix, values.offset
        return (squared_row_norms(matrix) - 2 * (matrix @ offset) + offset @ offset).clip(min=0)
    return as_float64(to_host(squared_row_norms(values)))
