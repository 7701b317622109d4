"""The operators that the comparison methods share, each by the property that defines it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.comparison import slice_shrinkage
from scipy import optimize, sparse

from mvtensor.ops import anchors
from mvtensor.ops.coarsening import first_neighbour_groups
from mvtensor.ops.linalg import left_vectors, project_simplex, shrink_schatten, shrink_slices
from mvtensor.ops.linalg.quadratic import minimise_on_simplex
from mvtensor.ops.splitting import near_part, split_into_groups


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_no_corner_of_the_simplex_lies_beyond_a_projection(rng):
    rows = 3 * rng.normal(size=(50, 6))
    nearest = project_simplex(rows)
    assert_allclose(nearest.sum(axis=1), 1)
    assert nearest.min() >= 0
    gaps = rows - nearest
    assert (gaps <= np.sum(gaps * nearest, axis=1, keepdims=True) + 1e-12).all()


@pytest.mark.parametrize("rank", [2, 9])
def test_a_quadratic_programme_reaches_the_minimum(rng, rank):
    factor = rng.normal(size=(6, rank))
    hessian, slopes = factor @ factor.T, rng.normal(size=(4, rank)) @ factor.T
    start = np.full((4, 6), 1 / 6)
    for z, slope in zip(minimise_on_simplex(hessian, slopes, start), slopes, strict=True):
        best = optimize.minimize(
            lambda z, slope=slope: z @ hessian @ z / 2 - slope @ z,
            start[0],
            bounds=[(0, 1)] * 6,
            constraints=optimize.LinearConstraint(np.ones(6), 1, 1),
        )
        assert z @ hessian @ z / 2 - slope @ z <= best.fun + 1e-6
        assert (z.sum(), z.min() >= 0) == (pytest.approx(1), True)


@pytest.mark.parametrize("shape", [(3, 10, 5), (4, 11, 2), (1, 8, 3)])
def test_slice_shrinkage_matches_an_svd_of_every_slice(rng, shape):
    def rule(values):
        return (values - 4).clip(min=0)

    tensor = rng.normal(size=shape)
    assert_allclose(shrink_slices(tensor, rule).mT, slice_shrinkage(tensor.mT, rule), atol=1e-10)


@pytest.mark.parametrize("power", [0.1, 0.5, 1])
def test_the_schatten_rule_is_a_proximal_operator(power):
    values, tried = np.linspace(0, 6, 25), np.linspace(0, 6, 6001)[:, None]
    best = tried[np.argmin((tried - values) ** 2 / 2 + 1.3 * tried**power, axis=0), 0]
    assert_allclose(shrink_schatten(values, 1.3, power), best, atol=5e-3)


def test_left_vectors_beyond_the_rank_are_zero(rng):
    matrix = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 5))
    vectors = left_vectors(matrix, 4)
    assert_allclose(vectors.T @ vectors, np.diag([1, 1, 0, 0]), atol=1e-9)
    assert_allclose(vectors @ vectors.T @ matrix, matrix, atol=1e-9)


def test_adaptive_weights_fall_to_zero_and_share_a_tie():
    weights = anchors.adaptive_weights(np.array([[1.0, 3, 4], [2, 2, 2]]))
    assert_allclose(weights, [[0.75, 0.25, 0], [1 / 3] * 3])


def test_variance_anchors_skip_a_variance_that_was_chosen():
    view = np.sqrt([[4.0], [10], [9.99], [1]]) * [-1, 1]
    assert_array_equal(anchors.variance_anchors([view], 2), [0, 1])
    assert_array_equal(anchors.variance_anchors([0 * view], 9), [0, 1, 2, 3])


def test_kernel_features_follow_their_formula(rng):
    points = rng.normal(size=(12, 3)) + 1e6
    distances = np.linalg.norm(points[:, None] - points[[2, 5]], axis=2)
    expected = np.exp(-(distances**2) / (2 * (2 * distances.min(axis=1).mean()) ** 2))
    actual = anchors.kernel_features(points, np.array([2, 5]))
    assert_allclose(actual, expected - expected.mean(axis=0), atol=1e-6)


def test_splits_minimise_their_criterion_and_give_enough_groups(rng):
    points = rng.normal(size=(60, 3)) + 30 * (np.arange(60) >= 25)[:, None]
    distances = np.sum((points - points[0]) ** 2, axis=1)
    rising = np.sort(distances)[1:]
    means = {j: (rising[:j].mean(), rising[j:].mean()) for j in range(1, 59)}
    best = min(means, key=lambda j: means[j][0] / (j * (59 - j) * np.ptp(means[j]) ** 2))
    assert_array_equal(near_part(points, points[0]), distances <= rising[best - 1])
    assert split_into_groups(points, 20, rng).max() + 1 >= 20
    assert split_into_groups(np.ones((60, 3)), 20, rng).max() == 0


@pytest.mark.parametrize(("count", "expected"), [(3, [0, 0, 1, 1, 2, 2]), (2, [0, 0, 0, 0, 1, 1])])
def test_first_neighbours_join_and_then_the_closest_groups(count, expected):
    chain = sparse.diags_array([[9.0, 2, 8, 1, 7]] * 2, offsets=[1, -1], format="csr")
    assert_array_equal(first_neighbour_groups(chain, count), expected)
