"""Sizes of rows and entries."""

from typing import Any

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import Array, namespace


def squared_row_norms(matrix: Any) -> Array:
    if sparse.issparse(matrix):
        return matrix.power(2).sum(axis=1)
    xp = namespace(matrix)
    if xp is np:
        return np.einsum("...j,...j->...", matrix, matrix)
    return xp.sum(matrix * matrix, axis=-1)


def unit_rows(matrix: Any) -> Any:
    """Scale each row of a dense or CSR array to length 1. Zero rows stay zero."""
    xp = namespace(matrix)
    norms = xp.sqrt(squared_row_norms(matrix))
    norms = xp.where(norms > 0, norms, xp.ones_like(norms))
    if sparse.issparse(matrix):
        data = matrix.data / np.repeat(norms, np.diff(matrix.indptr))
        return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
    return matrix / norms[:, None]


def largest_entry(array: Array) -> float:
    """The largest absolute value, without a temporary copy."""
    xp = namespace(array)
    return max(float(xp.max(array)), -float(xp.min(array)))
