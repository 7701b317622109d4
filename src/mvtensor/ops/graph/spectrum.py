"""The low end of a graph's normalised Laplacian."""

import numpy as np
from scipy import sparse

from mvtensor.ops.linalg import top_eigenpairs


def smoothest_vectors(graph: sparse.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    """The `count` lowest eigenvectors of ``I − D^-½ A D^-½``, in orthonormal columns.

    The first is always ``D^½·1``. On a disconnected graph its eigenvalue is repeated, so it is
    removed from the search, where it would not come out on its own.
    """
    roots = np.sqrt(graph.sum(axis=1)).clip(min=1e-12)
    trivial = (roots / np.linalg.norm(roots))[:, None]
    count = min(count, len(roots))
    if count == 1:
        return trivial
    scaling = sparse.diags_array(1 / roots)
    adjacency = sparse.csr_array(scaling @ graph @ scaling)

    def multiply(vectors: np.ndarray) -> np.ndarray:
        product = adjacency @ vectors
        # The spectrum ends at −1, so this puts the trivial vector strictly last.
        product -= trivial @ (2.01 * trivial.T @ vectors)
        return product

    _, vectors = top_eigenpairs(multiply, len(roots), count - 1, rng, lower_bound=-1.01)
    return np.hstack([trivial, vectors])
