"""Each operator against the property that defines it, on seeded random inputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from mvtensor import Compute
from mvtensor.core.blocks import open_blocks
from mvtensor.methods.dtcmvsc.admm import adaptive_weights
from mvtensor.methods.slrmvtc.bases import FourierBasis, GraphBasis
from mvtensor.ops import linalg
from mvtensor.ops.linalg.newton_schulz import polar_by_products, shrink_by_products


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


def random_matrix(rng, rank=None):
    n_rows, n_columns = rng.integers(3, 12, size=2)
    rank = rank or min(n_rows, n_columns)
    return rng.normal(size=(n_rows, rank)) @ rng.normal(size=(rank, n_columns))


def orthonormal(rng, shape):
    tall = np.linalg.qr(rng.normal(size=sorted(shape, reverse=True)))[0]
    return tall if tall.shape == shape else tall.T


def nuclear(matrices):
    return np.linalg.svd(matrices, compute_uv=False).sum()


def assert_is_prox(result, point, penalty, rng, allowed=lambda step: step):
    """The objective is strongly convex, so every step must cost at least half its square."""

    def objective(x):
        return penalty(x) + np.sum(np.abs(x - point) ** 2) / 2

    toward = [point - result, -result]
    for direction in toward + [rng.normal(size=point.shape) for _ in range(20)]:
        for size in (-0.3, -1e-3, 1e-3, 0.3):
            step = allowed(size * direction)
            gain = objective(result + step) - objective(result)
            assert gain >= np.sum(np.abs(step) ** 2) / 2 - 1e-9


def test_entry_shrinkage_is_the_prox_of_l1(rng):
    x, tau = random_matrix(rng), rng.uniform(0, 3)
    assert_is_prox(x - linalg.clip_entries(x, tau), x, lambda z: tau * np.abs(z).sum(), rng)


def test_row_shrinkage_is_the_prox_of_l21(rng):
    x, tau = random_matrix(rng), rng.uniform(0, 8)
    x[0] = 0
    result = x - linalg.clip_rows(x, tau)
    assert_is_prox(result, x, lambda z: tau * np.linalg.norm(z, axis=1).sum(), rng)


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize("is_complex", [False, True])
def test_singular_value_shrinkage_is_the_prox_of_the_nuclear_norm(rng, rank, is_complex):
    x, tau = random_matrix(rng, rank), rng.uniform(0, 4)
    x = x * np.exp(1j * rng.normal(size=x.shape[1])) if is_complex else x
    assert_is_prox(linalg.shrink_singular_values(x, tau), x, lambda z: tau * nuclear(z), rng)


def test_shrinkage_resolves_singular_values_that_a_gram_matrix_cannot(rng):
    left, right, values = orthonormal(rng, (9, 3)), orthonormal(rng, (3, 3)), [1e3, 1, 1e-7]
    result = linalg.shrink_singular_values(left * values @ right, 5e-8)
    assert_allclose(result, left * np.subtract(values, 5e-8) @ right, atol=1e-11, rtol=0)


@pytest.mark.parametrize("rank", [None, 2])
def test_products_alone_give_the_polar_factor_and_the_shrinkage(rng, rank):
    x = random_matrix(rng, rank)
    x = x * np.exp(1j * rng.normal(size=x.shape[1])) * np.logspace(0, -4, x.shape[1])
    left, values, right = np.linalg.svd(x, full_matrices=False)
    assert_allclose(
        polar_by_products(x), left[:, :rank] @ right[:rank], atol=1e-4 if rank else 1e-9
    )
    for tau in (1e-12, values[1], 1.1 * values[1], 2 * values[0]):
        expected = left * (values - tau).clip(0) @ right
        assert_allclose(shrink_by_products(np.stack([x, 0 * x]), tau), [expected, 0 * x], atol=1e-9)


@pytest.mark.parametrize("n_views", [1, 2, 3, 4])
def test_tensor_shrinkage_is_the_prox_of_the_tensor_norm(rng, n_views):
    x, tau = rng.normal(size=(n_views, 7, 3)), rng.uniform(0, 4)
    assert linalg.tensor_norm(x) == pytest.approx(nuclear(np.fft.fft(x, axis=0)) / n_views)
    result = linalg.shrink_tensor(x, tau)
    assert_is_prox(result, x, lambda z: tau * nuclear(np.fft.fft(z, axis=0)) / n_views, rng)


@pytest.mark.parametrize("n_samples", [14, 15])
def test_fourier_smoothing_is_the_prox_among_low_frequencies(rng, n_samples):
    x, tau, basis = rng.normal(size=(n_samples, 3, 4)), rng.uniform(0, 9), FourierBasis(14, 3)
    is_low = np.abs(np.fft.fftfreq(n_samples, 1 / n_samples)) < 2.5

    def low_pass(z):
        return np.fft.ifft(np.fft.fft(z, axis=0) * is_low[:, None, None], axis=0).real

    result = basis.smooth(x, tau)
    assert_allclose(low_pass(result), result, atol=1e-12)
    assert_is_prox(
        result, x, lambda z: tau * nuclear(np.fft.fft(z, axis=0)) / n_samples, rng, low_pass
    )


def test_a_threshold_means_the_same_in_both_bases(rng):
    x, constant = rng.normal(size=(16, 3, 4)), np.full((16, 1), 1 / 4)
    expected = FourierBasis(16, 1).smooth(x, 2.0)
    assert_allclose(GraphBasis(constant).smooth(x, 2.0), expected, atol=1e-12)


@pytest.mark.parametrize("rank", [None, 2])
def test_the_polar_factor_is_the_nearest_orthonormal_matrix(rng, rank):
    x = random_matrix(rng, rank)
    result = linalg.polar(x, orthonormal(rng, x.shape))
    assert_allclose(np.linalg.svd(result, compute_uv=False), 1, atol=1e-9)
    # No orthonormal matrix has a larger inner product with x than its nuclear norm.
    assert np.sum(result * x) == pytest.approx(nuclear(x))


def test_an_undecided_polar_factor_stays_nearest_the_previous_one(rng):
    x = random_matrix(rng, rank=2)
    previous = orthonormal(rng, x.shape)
    assert_allclose(linalg.polar(x, previous), linalg.polar(x + 1e-8 * previous), atol=1e-5)
    assert_allclose(linalg.polar(0 * x, previous), previous, atol=1e-12)


def test_view_weights_sum_to_the_number_of_views_and_fall_with_the_error(rng):
    errors = np.sort(rng.random(5))
    weights = adaptive_weights(errors, 2.0)
    assert weights.sum() == pytest.approx(5)
    assert (np.diff(weights) < 0).all()
    assert_allclose(adaptive_weights(0 * errors, 2.0), 1)


def test_every_copy_of_a_repeated_eigenvalue_is_found(rng):
    values = np.concatenate([np.ones(10), rng.uniform(-1, 0.97, 590)])
    found, vectors = linalg.top_eigenpairs(
        lambda block: values[:, None] * block, 600, 10, rng, lower_bound=-1
    )
    assert_allclose(found, 1)
    assert_allclose(vectors[:10] @ vectors[:10].T, np.eye(10), atol=1e-7)


@pytest.mark.parametrize(
    ("shape", "density"),
    [((300, 20), 1), ((30, 600), 1), ((200, 600), 0.02)],
    ids=["tall", "wide", "sparse"],
)
def test_singular_pairs_match_numpys(shape, density):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape) * (rng.random(shape) < density)
    view = x if density == 1 else sparse.csr_array(x)
    with open_blocks([view], Compute(block_rows=70)) as blocks:
        (pairs,) = linalg.top_singular_pairs(blocks, 4, rng)
    _, values, vectors = np.linalg.svd(x, full_matrices=False)
    assert_allclose(pairs.values, values[:4])
    assert_allclose(np.abs(vectors[:4] @ pairs.vectors), np.eye(4), atol=1e-8)
    assert (pairs.vectors.max(axis=0) >= -pairs.vectors.min(axis=0)).all()


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_many_singular_pairs_of_some_rows_match_numpys(stored):
    rng, rows = np.random.default_rng(0), np.r_[:60, 200:300]
    x = rng.normal(size=(300, 410))
    with open_blocks([stored(x)], Compute(block_rows=70)) as blocks:
        (pairs,) = linalg.top_singular_pairs(blocks, 20, rng, rows)
    _, values, vectors = np.linalg.svd(x[rows], full_matrices=False)
    assert_allclose(pairs.values, values[:20])
    assert_allclose(np.abs(vectors[:20] @ pairs.vectors), np.eye(20), atol=1e-8)


def test_an_implicitly_centred_matrix_acts_as_the_centred_one(rng):
    matrix = sparse.random_array((9, 6), density=0.3, format="csr", rng=rng)
    offset, right, left = rng.normal(size=6), rng.normal(size=(6, 2)), rng.normal(size=(9, 2))
    view, centred = linalg.CentredSparse(matrix, offset), matrix.toarray() - offset
    assert_allclose(linalg.dense(view[2:5]), centred[2:5])
    assert_allclose(view @ right, centred @ right)
    assert_allclose(linalg.cross_product(view, left), centred.T @ left)
    assert linalg.squared_norm(view) == pytest.approx(np.sum(centred**2))
