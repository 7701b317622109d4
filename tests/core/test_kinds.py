import numpy as np
import pytest
from scipy import sparse

from mvtensor import DTCMVSC, MultiViewClustering
from mvtensor.core.blocks import open_blocks
from mvtensor.core.data import as_data
from mvtensor.ops.linalg import dense
from mvtensor.ops.scaling import describe_views, fit_scaler, fit_scalers, survey

N = 120


def shares(counts):
    return counts / counts.sum(axis=1, keepdims=True)


def reads(rng, mean, spread, width):
    depths = rng.lognormal(0, 0.5, (N, 1))
    return rng.poisson(depths * rng.lognormal(mean, spread, width), (N, width))


def topics(rng):
    """Texts with a few words that every one has."""
    rates = np.tile(0.3 / np.arange(3, 603) ** 0.5, (2, 1)) * (rng.random((2, 600)) < 0.5) * 6
    rates[:, :3] = 4
    return rng.poisson(rates[rng.integers(2, size=4 * N)] * np.where(np.arange(600) < 3, 1, 0.7))


def form(rng):
    answers = np.eye(3)[rng.integers(3, size=(N, 8))].reshape(N, -1)
    return np.column_stack([rng.normal(60, 9, N).round(), rng.lognormal(10, 1, N).round(), answers])


VIEWS = {
    "own units": ("measurements", lambda rng: rng.normal(5, 1, (N, 40)) * rng.lognormal(0, 2, 40)),
    "a few columns": ("measurements", lambda rng: rng.uniform(size=(N, 4))),
    "a form": ("mixed", form),
    "embeddings": ("one-unit", lambda rng: rng.normal(size=(N, 40))),
    "components": ("one-unit", lambda rng: rng.normal(size=(N, 30)) / np.arange(1, 31)),
    "intensities": ("one-unit", lambda rng: rng.lognormal(18, 1.5, (N, 40))),
    "non-detects": ("one-unit", lambda rng: (x := rng.normal(22, 1, (N, 40))) * (x > 21)),
    "methylation": ("one-unit", lambda rng: rng.beta(0.5, 0.5, (N, 300))),
    "copy numbers": ("one-unit", lambda rng: rng.integers(-2, 3, (N, 300))),
    "pixels": ("one-unit", lambda rng: rng.integers(256, size=(N, 64))),
    "yes or no": ("binary", lambda rng: rng.random((N, 40)) < 0.4),
    "mutations": ("binary", lambda rng: rng.poisson(0.1, (N, 80))),
    "a genome's mutations": ("binary", lambda rng: rng.poisson(1 / np.arange(1, 900), (N, 899))),
    "words": ("words", lambda rng: rng.poisson(0.05, (N, 1000))),
    "words with stop words": ("words", topics),
    "peaks": ("words", lambda rng: reads(rng, -3, 0.3, 5000)),
    "histograms": ("counts", lambda rng: rng.dirichlet(np.ones(64), N)),
    "bulk reads": ("counts", lambda rng: reads(rng, 3, 2, 500)),
    "a cell's reads": ("counts", lambda rng: reads(rng, -6, 3.5, 2000)),
    "antibodies": ("counts", lambda rng: rng.poisson(rng.lognormal(3, 1.5, (N, 12)))),
    "logged reads": ("log-counts", lambda rng: np.log1p(1e4 * shares(reads(rng, -3, 2, 1000)))),
}
EACH_VIEW = pytest.mark.parametrize("name", VIEWS)


def made(name):
    return VIEWS[name][1](np.random.default_rng(0)).astype(float)


def scaled(view):
    return dense(fit_scaler(view, "auto").apply(view))


@EACH_VIEW
def test_each_view_is_of_its_kind_however_it_is_stored(name):
    view = made(name)
    for stored in (view, sparse.csr_array(view)):
        assert fit_scaler(stored, "auto").kind == VIEWS[name][0]


@EACH_VIEW
def test_unit_type_and_order_do_not_change_the_scaled_view(name):
    rng, view = np.random.default_rng(1), made(name)
    rows, columns = map(rng.permutation, view.shape)
    changed = (0.0037 * view[rows][:, columns]).astype(np.float32)
    np.testing.assert_allclose(scaled(changed), scaled(view)[rows][:, columns], atol=2e-4)


@pytest.mark.parametrize("name", ["own units", "a few columns", "a form"])
def test_a_column_of_a_mixed_table_may_have_any_unit(name):
    view = made(name)
    units = np.random.default_rng(1).lognormal(0, 3, view.shape[1])
    np.testing.assert_allclose(scaled(view * units), scaled(view), atol=1e-8)


@pytest.mark.parametrize("name", ["bulk reads", "a cell's reads", "antibodies"])
def test_counts_and_their_shares_are_scaled_alike(name):
    np.testing.assert_allclose(scaled(100 * shares(made(name))), scaled(made(name)), atol=1e-8)


def test_the_sample_of_a_tall_view_ignores_row_order():
    def scaler_of(view):
        with open_blocks([view]) as blocks:
            return fit_scalers(blocks, survey(blocks, as_data([view])), ["auto"])[0]

    view = np.random.default_rng(0).lognormal(0, 1, (9000, 4))
    np.testing.assert_allclose(scaler_of(view).centre, scaler_of(view[::-1].copy()).centre)


@pytest.mark.parametrize("method", [MultiViewClustering, DTCMVSC])
def test_every_method_and_inspect_agree_on_the_kinds(method):
    views = {name: made(name) for name in ("intensities", "antibodies", "yes or no")}
    described = [view.scaling for view in describe_views(views)]
    assert method(2).fit(views).scaling_ == described == ["shifted-log", "log", "centre"]
    assert method(2, kinds={"antibodies": "words"}).fit(views).scaling_[1] == "tfidf"
