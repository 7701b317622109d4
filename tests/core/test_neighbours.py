"""The exact search, beside sorting all distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from mvtensor.ops.graph import nearest_neighbours


@pytest.mark.parametrize("n_points", [2, 40, 1201])
@pytest.mark.parametrize("count", [1, 7, 60])
@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("has_queries", [False, True])
def test_the_nearest_points_come_in_order(n_points, count, has_ties, has_queries):
    rows = np.random.default_rng(0).normal(size=(n_points + 300, 3))
    points, queries = np.split(rows.round() if has_ties else rows, [n_points])
    squares = cdist(queries if has_queries else points, points, "sqeuclidean")
    if not has_queries:
        np.fill_diagonal(squares, np.inf)
    expected = np.sort(squares)[:, : min(count, n_points - (not has_queries))]

    indices, found = nearest_neighbours(points, count, queries if has_queries else None)
    assert_allclose(found, expected, atol=1e-12)
    assert_allclose(np.take_along_axis(squares, indices, axis=1), expected, atol=1e-12)
    assert np.diff(np.sort(indices)).all()
