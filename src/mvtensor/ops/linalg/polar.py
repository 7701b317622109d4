"""The orthogonal Procrustes step."""

from mvtensor.core.arrays import namespace
from mvtensor.core.types import Array

# Through the Gram matrix the error is 1e-16 times this ratio of its eigenvalues.
_LARGEST_GRAM_CONDITION = 1e6
_RANK_TOLERANCE = 1e-12


def polar(matrix: Array, previous: Array | None = None) -> Array:
    """The orthonormal matrix nearest a float64 `matrix`: ``U Vᵀ`` from its thin SVD.

    Without full rank there are many, and this is the one nearest `previous`. A wide matrix gets
    orthonormal rows.
    """
    xp = namespace(matrix)
    if matrix.shape[0] < matrix.shape[1]:
        return polar(matrix.T, None if previous is None else previous.T).T
    values, vectors = xp.linalg.eigh(matrix.T @ matrix)
    if float(values[0]) * _LARGEST_GRAM_CONDITION > float(values[-1]):
        return matrix @ ((vectors / xp.sqrt(values)) @ vectors.T)

    left, singular, right = xp.linalg.svd(matrix, full_matrices=False)
    rank = int(xp.count_nonzero(singular > _RANK_TOLERANCE * singular[0]))
    if previous is None or rank == matrix.shape[1]:
        return left @ right
    if rank == 0:
        return polar(previous)
    left, decided, free = left[:, :rank], right[:rank, :], right[rank:, :]
    kept = previous @ free.T
    return polar(left @ decided + (kept - left @ (left.T @ kept)) @ free)
