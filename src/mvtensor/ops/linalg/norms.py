"""Sizes of rows and entries."""

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import namespace
from mvtensor.core.types import Array, Matrix, is_sparse

# From this length, a call to BLAS for each row is quicker than NumPy's own loop.
_LONG_ROW = 48


def squared_row_norms(matrix: Matrix) -> Array:
    if is_sparse(matrix):
        matrix = matrix.tocsr()
        squares = np.square(matrix.data), matrix.indices, matrix.indptr
        return sparse.csr_array(squares, matrix.shape).sum(axis=1)
    xp = namespace(matrix)
    if xp is np:
        is_contiguous = matrix.dtype.kind == "f" and matrix.strides[-1] == matrix.itemsize
        if is_contiguous and matrix.shape[-1] >= _LONG_ROW:
            return np.vecdot(matrix, matrix)
        return np.einsum("...j,...j->...", matrix, matrix)
    return xp.sum(matrix * matrix, axis=-1)


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale each row of a dense or CSR array to length 1. Zero rows stay zero."""
    xp = namespace(matrix)
    norms = xp.sqrt(squared_row_norms(matrix))
    norms = xp.where(norms > 0, norms, xp.ones_like(norms))
    if is_sparse(matrix):
        data = matrix.data / np.repeat(norms, np.diff(matrix.indptr))
        return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
    return matrix / norms[:, None]


def skew_signs(columns: np.ndarray) -> np.ndarray:
    """Signs that turn each column's long tail upwards. An eigenvector's own is arbitrary."""
    cubes = np.einsum("ij,ij->j", columns**2, columns)
    return np.where(cubes < 0, -1, 1).astype(columns.dtype)


def largest_entry(array: Array) -> float:
    return float(max_norm(array))


def max_norm(array: Array) -> Array:
    """The largest absolute value, left on the array's device, and without a temporary copy."""
    xp = namespace(array)
    return xp.maximum(xp.max(array), -xp.min(array))
