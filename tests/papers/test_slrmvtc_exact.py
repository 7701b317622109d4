"""The fast SLR-MVTC against the transcription."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import slrmvtc as reference
from shapes import N_CLUSTERS, SHAPES, as_dense, clustered

from mvtensor import SLRMVTC, Compute, load, metrics, save
from mvtensor.core.blocks import open_blocks
from mvtensor.methods import papers
from mvtensor.methods.slrmvtc import admm, walk
from mvtensor.methods.slrmvtc.bases import FourierBasis, GraphBasis

N_ITER = 25
pytestmark = pytest.mark.filterwarnings("ignore:Neighbouring rows are")


def fit(views, compute=None, **settings):
    defaults = {"scaling": None, "max_iter": N_ITER, "tol": 0, "n_bands": 3, "random_state": 0}
    return SLRMVTC(N_CLUSTERS, basis="fourier", **{**defaults, **settings}).fit(
        views, compute=compute
    )


def transcribed(views, n_iter=N_ITER, **settings):
    dense = as_dense(views)
    return reference.slrmvtc(
        dense, reference.start(dense, N_CLUSTERS), n_iter, **{"L": 3, **settings}
    )


def assert_matches(model, expected):
    embedding, residuals = expected
    assert_allclose(model.embedding_, embedding, atol=1e-8, rtol=0)
    recorded = [(step["data_residual"], step["smooth_residual"]) for step in model.history_]
    assert_allclose(recorded, residuals, atol=1e-8, rtol=0)


def iterate_from(views, start, basis):
    with open_blocks(views, state_width=sum(view.shape[1] for view in views)) as blocks:
        steps = admm.iterate(
            blocks, start, basis, admm.SLRMVTCSettings(1e-3, 1e-4, "l1", N_ITER, 0)
        )
        return [next(steps) for _ in range(N_ITER)][-1][0].mean(axis=1)


@pytest.mark.parametrize("noise", ["l1", "l21"])
@pytest.mark.parametrize("shape", SHAPES)
def test_matches_the_transcription(shape, noise):
    views = SHAPES[shape]()
    assert_matches(fit(views, noise=noise), transcribed(views, noise=noise))


@pytest.mark.parametrize("shape", ["even views, odd n", "sparse and wide"])
@pytest.mark.parametrize("fused", [False, True])
def test_blocks_tiles_and_compiled_loops_change_nothing(shape, fused, monkeypatch):
    monkeypatch.setattr(admm, "FUSED_FROM_CELLS", 0 if fused else np.inf)
    monkeypatch.setattr(walk, "_TILE_CELLS", 100)
    views = SHAPES[shape]()
    assert_matches(fit(views, Compute(block_rows=37), max_iter=12), transcribed(views, 12))


@pytest.mark.parametrize("shape", ["odd views, even n", "even views, odd n"])
@pytest.mark.parametrize(
    ("n_bands", "gamma", "noise_weight"),
    [(None, 1e-3, 1e-4), (3, 0, 1e-4), (500, 1e-2, 1e-2), (2.5, 1e-5, 0)],
    ids=["w/o LF", "w/o LR", "capped bands", "free noise"],
)
def test_ablations_and_limits_match(shape, n_bands, gamma, noise_weight):
    views = SHAPES[shape]()
    model = fit(views, n_bands=n_bands, gamma=gamma, lambda_noise=noise_weight)
    assert_matches(model, transcribed(views, L=n_bands, gamma=gamma, lam=noise_weight))


def test_a_view_of_rank_below_c_keeps_the_start_where_the_data_is_silent():
    first, second = clustered(60, (2, 9))[0]
    views = [first @ np.random.default_rng(0).normal(size=(2, 7)), second]
    start = reference.start(views, N_CLUSTERS)
    expected, _ = reference.slrmvtc(views, start, N_ITER, L=3, gamma=1e-3)
    assert_allclose(iterate_from(views, start, FourierBasis(60, 3)), expected, atol=1e-8, rtol=0)


def test_the_graph_basis_matches_on_the_same_vectors():
    views = SHAPES["odd views, even n"]()
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(90, 7)))[0]
    start = reference.start(views, N_CLUSTERS)
    expected, _ = reference.slrmvtc(views, start, N_ITER, gamma=1e-3, graph_vectors=vectors)
    assert_allclose(iterate_from(views, start, GraphBasis(vectors)), expected, atol=1e-8, rtol=0)


def test_sparse_views_are_centred_as_dense_ones_are():
    views = SHAPES["sparse and wide"]()
    expected = fit(as_dense(views), scaling="standard").embedding_
    assert_allclose(fit(views, scaling="standard").embedding_, expected, atol=1e-8)


def test_float32_stays_near_float64():
    views = SHAPES["odd views, even n"]()
    model = fit([view.astype(np.float32) for view in views])
    assert model.embedding_.dtype == np.float32
    assert_allclose(model.embedding_, transcribed(views)[0], atol=1e-4)


def test_stops_at_the_first_iteration_within_tol():
    views = SHAPES["two views"]()
    first = np.flatnonzero(transcribed(views, 60)[1].max(axis=1) <= 1e-5)[0] + 1
    model = fit(views, max_iter=60, tol=1e-5)
    assert (model.n_iter_, model.converged_) == (first, True)


def test_only_the_fourier_basis_reads_the_row_order():
    views, truth = clustered(400, (12, 9), separation=1.2)
    by_class = np.argsort(truth, kind="stable")

    def accuracy(rows, basis):
        model = SLRMVTC(N_CLUSTERS, basis=basis, scaling="unit", random_state=0)
        model.set_params(n_bands=5 if basis == "fourier" else 22)
        return metrics.score(truth[rows], model.fit_predict([v[rows] for v in views]))["acc"]

    assert accuracy(by_class, "fourier") > accuracy(np.arange(400), "fourier") + 0.2
    assert accuracy(by_class, "graph") == accuracy(np.arange(400), "graph") > 0.9


def test_the_graph_basis_extends_from_landmarks(monkeypatch, tmp_path):
    monkeypatch.setattr(papers, "WHOLE_GRAPH_LIMIT", 600)
    views, truth = clustered(900, (40, 30), separation=0.7)
    model = SLRMVTC(N_CLUSTERS, basis="graph", random_state=0).fit(views)
    save(model, tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    assert metrics.score(truth, model.labels_)["acc"] > 0.95
    assert np.mean(model.predict(views) == model.labels_) > 0.99
