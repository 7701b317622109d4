"""No method reads the row order at its defaults, and the published forms still do."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shapes import N_CLUSTERS, clustered

import mvtensor as mvt
from mvtensor.methods.comparison import ordering
from mvtensor.methods.registry import BUILT_IN
from mvtensor.methods.slrmvtc.row_order import serial_correlation
from mvtensor.methods.state import Cursor
from mvtensor.methods.traits import has_trait

ORDERED = ["tpch", "s2mvtc", "smera-mvc", "cfmvc-etr", "orth-ntf"]
VIEWS, TRUTH = clustered(160, (20, 30, 16), separation=1.5)
BY_CLASS = np.argsort(TRUTH, kind="stable")


def accuracy(truth, labels):
    return mvt.metrics.score(truth, labels)["acc"]


def notices(model, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit([view[rows] for view in VIEWS])
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_default_has_the_trait(name):
    assert not has_trait(mvt.methods.get(name)(N_CLUSTERS), "reads_row_order")


@pytest.mark.parametrize("name", ORDERED)
def test_sorted_and_shuffled_rows_give_the_same_good_result(name):
    model = mvt.methods.get(name)(N_CLUSTERS, random_state=0)
    labels, embedding = model.fit(VIEWS).labels_, model.embedding_
    assert accuracy(TRUTH, labels) > 0.75
    assert_array_equal(model.fit_predict([view[BY_CLASS] for view in VIEWS]), labels[BY_CLASS])
    assert_allclose(model.embedding_, embedding[BY_CLASS], atol=1e-9)


def test_only_the_published_form_finds_runs_of_rows_in_noise():
    noise = list(np.random.default_rng(0).normal(size=(2, 200, 12)))

    def n_runs(row_order):
        model = mvt.methods.get("s2mvtc")(2, n_bands=2, row_order=row_order, random_state=0)
        return 1 + np.count_nonzero(np.diff(model.fit_predict(noise)))

    assert n_runs("given") < 30
    assert 75 < n_runs("similarity") < 125


@pytest.mark.parametrize("n_leaves", [40, 3000])
def test_the_order_keeps_clusters_together_and_repeats_give_nothing_away(n_leaves, monkeypatch):
    monkeypatch.setattr(ordering, "N_LEAVES", n_leaves)
    rng = np.random.default_rng(0)
    rows = ordering.similarity_order(VIEWS, N_CLUSTERS, rng)
    assert sorted(rows) == list(range(len(TRUTH)))
    assert np.count_nonzero(np.diff(TRUTH[rows])) == N_CLUSTERS - 1
    repeats = ordering.similarity_order([np.ones((400, 3))], 2, rng)
    assert abs(np.corrcoef(repeats, np.arange(400))[0, 1]) < 0.2


def test_a_stored_model_keeps_its_row_order(tmp_path):
    path = tmp_path / "model.npz"
    mvt.save(mvt.methods.get("s2mvtc")(3, max_iter=1).fit(VIEWS), path)
    assert mvt.load(path).row_order == "similarity"
    assert ordering.OrderedMethod.saved_state["row_order"].read(None, Cursor({}, 2)) == "given"


@pytest.mark.parametrize("basis", ["fourier", "graph"])
def test_a_stored_slrmvtc_keeps_its_basis(basis):
    paths = list(Path(__file__).parents[1].glob(f"results/models/v*/slrmvtc-{basis}.npz"))
    assert {mvt.load(path).basis for path in paths} == {basis}


@pytest.mark.parametrize("max_iter", [0, 100])
def test_slrmvtc_says_when_the_rows_suggest_the_other_basis(max_iter):
    graph = mvt.SLRMVTC(N_CLUSTERS, max_iter=max_iter, random_state=0)
    fourier = mvt.SLRMVTC(N_CLUSTERS, basis="fourier", max_iter=max_iter, random_state=0)
    assert "basis='fourier'" in notices(graph, BY_CLASS)
    assert "basis='graph'" in notices(fourier, slice(None))
    assert notices(graph, slice(None)) == notices(fourier, BY_CLASS) == ""
    assert accuracy(TRUTH, graph.labels_) > 0.95


def test_bands_without_the_fourier_basis_are_not_ignored_in_silence():
    assert "n_bands has no effect" in notices(mvt.SLRMVTC(N_CLUSTERS, 6), slice(None))


@pytest.mark.parametrize("tails", ["normal", "standard_cauchy"])
def test_the_serial_correlation_of_shuffled_rows_is_a_z_score(tails):
    rng = np.random.default_rng(0)
    points = getattr(rng, tails)(size=(80, 5)) * [5, 1, 1, 1, 0]
    scores = [serial_correlation(rng.permutation(points)) for _ in range(500)]
    assert_allclose([np.mean(scores), np.std(scores)], [0, 1], atol=0.12)
