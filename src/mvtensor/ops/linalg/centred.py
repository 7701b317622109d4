"""Centred sparse matrices, and the products that work on dense and sparse alike."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, namespace
from mvtensor.core.types import Array, Matrix, is_sparse


@dataclass(frozen=True)
class CentredSparse:
    """``matrix − offset`` for a CSR matrix and a row vector, never formed."""

    matrix: sparse.csr_array
    offset: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    def __getitem__(self, rows: slice | tuple[slice, slice]) -> "CentredSparse":
        return CentredSparse(self.matrix[rows], self.offset)

    def __matmul__(self, right: np.ndarray) -> np.ndarray:
        return self.matrix @ right - self.offset @ right


def dense(view: Matrix) -> Array:
    if isinstance(view, CentredSparse):
        values = view.matrix.toarray()
        values -= view.offset
        return values
    return view.toarray() if is_sparse(view) else view


def cross_product(view: Matrix, right: Array) -> Array:
    """``viewᵀ right``."""
    if isinstance(view, CentredSparse):
        return view.matrix.T @ right - np.outer(view.offset, right.sum(axis=0))
    return view.T @ right


def squared_norm(view: Matrix) -> float:
    """The squared Frobenius norm, summed in float64."""
    if isinstance(view, CentredSparse):
        matrix, offset = view.matrix, as_float64(view.offset)
        n_zeros = matrix.shape[0] - np.bincount(matrix.indices, minlength=len(offset))
        return float(np.sum((matrix.data - offset[matrix.indices]) ** 2) + n_zeros @ offset**2)
    values = as_float64(view.data if is_sparse(view) else view)
    return float(namespace(values).sum(values * values))
