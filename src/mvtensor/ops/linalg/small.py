"""Small algebra on arrays that are held whole, on the host."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import scipy.linalg
from scipy import sparse

Term = TypeVar("Term", np.ndarray, sparse.csr_array)

# Through a Gram matrix, eigenvalues below this share of the largest are rounding.
_RESOLUTION = 1e-13


def leading_eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenvalues of a symmetric matrix, falling, and their vectors."""
    size = len(matrix)
    values, vectors = np.zeros(0), matrix
    if 4 * count < size:
        values, vectors = scipy.linalg.eigh(matrix.T, subset_by_index=(size - count, size - 1))
    # LAPACK's search for a subset may return too few where the cut runs through equal values.
    if len(values) < count:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def left_singular_pairs(
    matrix: np.ndarray, count: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The leading singular values and left vectors, from the smaller Gram matrix.

    There are at most `count`, and none beyond the rank, where rounding alone would choose them.
    """
    is_tall = matrix.shape[0] > matrix.shape[1]
    gram = matrix.T @ matrix if is_tall else matrix @ matrix.T
    squares, vectors = leading_eigenpairs(gram, count or len(gram))
    kept = squares > _RESOLUTION * squares.max(initial=0)
    values, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    return values, matrix @ (vectors / values) if is_tall else vectors


def left_vectors(matrix: np.ndarray, count: int) -> np.ndarray:
    """`count` leading left singular vectors, with columns of zeros beyond the rank."""
    vectors = left_singular_pairs(matrix, count)[1]
    return np.pad(vectors, [(0, 0), (0, count - vectors.shape[1])])


def mix(weights: np.ndarray, terms: Sequence[Term]) -> Term:
    """The weighted sum of dense or of sparse matrices."""
    first, *rest = (weight * term for weight, term in zip(weights, terms, strict=True))
    return sum(rest, first)


def ridge_inverse(gram: np.ndarray, ridge: float) -> np.ndarray:
    """``(gram + ridge·I)⁻¹`` for a positive semidefinite matrix and a positive `ridge`."""
    floor = _RESOLUTION * np.trace(gram)
    return np.linalg.inv(gram + max(ridge, floor) * np.eye(len(gram)))


def standardise_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row with mean 0 and sample deviation 1. Constant rows become zero."""
    centred = matrix - matrix.mean(axis=-1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=-1, keepdims=True)
    varies = lengths > 1e-12 * np.abs(matrix).max(axis=-1, keepdims=True)
    return centred * (np.sqrt(matrix.shape[-1] - 1) / np.where(varies, lengths, np.inf))
