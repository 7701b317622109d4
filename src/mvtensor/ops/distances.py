"""Squared Euclidean distances between two sets of rows."""

import numpy as np

from mvtensor.core.types import Matrix, is_sparse
from mvtensor.ops.linalg import dense, squared_row_norms


def squared_distances(points: Matrix, others: Matrix) -> np.ndarray:
    """A row for each of `points` and a column for each of `others`. On the host, dense or CSR."""
    if not (is_sparse(points) or is_sparse(others)):
        # Far from the origin, the three terms would cancel.
        origin = others.mean(axis=0)
        points, others = points - origin, others - origin
    distances = dense(points @ (-2 * others.T))
    distances += squared_row_norms(others)
    distances += squared_row_norms(points)[:, None]
    return np.maximum(distances, 0, out=distances)
