"""The fast DTCMVSC against the transcription."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import dtcmvsc as reference
from scipy import sparse
from shapes import N_CLUSTERS, SHAPES, as_dense, clustered
from sklearn.cluster import KMeans

from mvtensor import DTCMVSC, Compute, metrics
from mvtensor.methods import papers
from mvtensor.methods.dtcmvsc import labelling

N_ITER = 32


def fit(views, compute=None, **settings):
    settings = {"scaling": None, "max_iter": N_ITER, "tol": 0, "random_state": 0, **settings}
    return DTCMVSC(N_CLUSTERS, 6, 4, **settings).fit(views, compute=compute)


def assert_same_consensus(actual, expected):
    # The start's signs are arbitrary, and flip the columns of everything that follows.
    signs = np.sign(np.sum(actual * expected, axis=0))
    assert_allclose(actual * signs, expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize("block_rows", [None, 23])
@pytest.mark.parametrize("shape", SHAPES)
def test_matches_the_transcription(shape, block_rows):
    views = SHAPES[shape]()
    dense = as_dense(views)
    consensus, weights, _ = reference.dtcmvsc(dense, reference.start(dense, 6), 4, N_ITER)
    model = fit(views, Compute(block_rows=block_rows))
    assert_same_consensus(model.embedding_, consensus)
    assert_allclose(model.view_weights_, weights, atol=1e-8)


@pytest.mark.parametrize(
    ("latent", "projection", "consensus"),
    [(1, 0.1, 0), (1, 0, 1), (0, 0.1, 1), (0, 0, 1)],
    ids=["w/o consensus", "w/o S norm", "w/o W norm", "only consensus"],
)
def test_ablations_match_the_transcription(latent, projection, consensus):
    views = SHAPES["odd views, even n"]()
    start = reference.start(views, 6)
    expected, _, _ = reference.dtcmvsc(views, start, 4, N_ITER, latent, projection, consensus, 3)
    model = fit(
        views, lambda_latent=latent, lambda_projection=projection, lambda_consensus=consensus, eta=3
    )
    assert_same_consensus(model.embedding_, expected)


@pytest.mark.parametrize("shape", ["odd views, even n", "sparse and wide"])
def test_balanced_views_match_the_transcription_on_views_of_unit_norm(shape):
    views = [view * 30.0**power for power, view in enumerate(SHAPES[shape]())]
    unit = [view / np.linalg.norm(view) for view in as_dense(views)]
    expected, _, _ = reference.dtcmvsc(unit, reference.start(unit, 6), 4, 12)
    assert_same_consensus(fit(views, balance="frobenius", max_iter=12).embedding_, expected)


def test_only_the_automatic_scaling_balances_the_views_unasked():
    views = SHAPES["two views"]()
    for scaling, balance in [
        ("auto", "frobenius"),
        (["unit", "auto"], "frobenius"),
        ("unit", None),
    ]:
        unasked, asked = (
            fit(views, scaling=scaling, balance=b, max_iter=2) for b in ("auto", balance)
        )
        assert unasked.history_ == asked.history_


def test_penalties_grow_as_in_the_transcription():
    views = SHAPES["two views"]()
    expected, _, penalties = reference.dtcmvsc(views, reference.start(views, 6), 4, 41, 90, 90)
    model = fit(views, lambda_latent=90, lambda_projection=90, max_iter=41)
    last = model.history_[-1]
    assert min(penalties) > 1
    assert (last["latent_penalty"], last["projection_penalty"]) == pytest.approx(penalties)
    assert_same_consensus(model.embedding_, expected)


@pytest.mark.parametrize("shape", ["odd views, even n", "even views, odd n", "wide"])
def test_the_recorded_objective_is_equation_8(shape):
    views, expected = SHAPES[shape](), []
    reference.dtcmvsc(views, reference.start(views, 6), 4, 12, objectives=expected)
    actual = [record["objective"] for record in fit(views, max_iter=12).history_]
    assert_allclose(actual, expected, rtol=1e-7)


def test_many_sparse_rows_match_through_the_iterative_start():
    rng = np.random.default_rng(0)
    views = [v * (rng.random(v.shape) < 0.05) for v in clustered(420, (300, 250), separation=2)[0]]
    expected, _, _ = reference.dtcmvsc(views, reference.start(views, 6), 4, 5)
    model = fit([sparse.csr_array(view) for view in views], max_iter=5)
    assert_same_consensus(model.embedding_, expected)


@pytest.mark.parametrize("shape", ["sparse and tall", "sparse and wide"])
def test_sparse_views_are_centred_as_dense_ones_are(shape):
    views = SHAPES[shape]()
    expected = fit(as_dense(views), scaling="standard")
    assert_same_consensus(fit(views, scaling="standard").embedding_, expected.embedding_)


def test_more_components_than_the_rank_act_as_samples_of_zeros():
    views = clustered(50, (2, 2))[0]
    padded = [np.pad(view, [(0, 2), (0, 0)]) for view in views]
    start = np.hstack([reference.start(padded, 4), np.eye(52)[:, 50:]])
    expected, _, _ = reference.dtcmvsc(padded, start, 4, 9)
    actual = fit(views, max_iter=9).embedding_
    assert_allclose(actual @ actual.T, expected[:50] @ expected[:50].T, atol=1e-8)


def test_a_feature_in_small_units_is_not_dropped():
    views = SHAPES["two views"]()
    views[1] = views[1] * 1e-9
    assert_same_consensus(fit(views, max_iter=0).embedding_, reference.start(views, 6))


def test_labels_are_k_means_on_the_papers_spectral_embedding(monkeypatch):
    calls, kmeans = [], labelling.kmeans

    def recorded(points, *arguments):
        calls.append((points, kmeans(points, *arguments)))
        return calls[-1][1]

    monkeypatch.setattr(labelling, "kmeans", recorded)
    model = fit(clustered(160, (12, 9), separation=0.8)[0], n_neighbors=15, read_out="paper")
    expected = reference.spectral_embedding(model.embedding_, N_CLUSTERS, 15)
    ((points, partition),) = calls
    assert_allclose(points @ points.T, expected @ expected.T, atol=1e-8)
    assert (model.labels_ == partition.labels).all()
    settled = KMeans(N_CLUSTERS, init=partition.centres, n_init=1).fit_predict(points)
    assert (settled == model.labels_).all()


def test_row_order_does_not_change_the_consensus():
    views = SHAPES["odd views, even n"]()
    order = np.random.default_rng(0).permutation(90)
    assert_same_consensus(
        fit([view[order] for view in views]).embedding_, fit(views).embedding_[order]
    )


def test_landmarks_label_as_well_as_the_whole_graph(monkeypatch):
    views, truth = clustered(1500, (12, 9), separation=1.2)
    whole = fit(views)
    monkeypatch.setattr(papers, "WHOLE_GRAPH_LIMIT", 600)
    extended = fit(views)
    assert_allclose(extended.embedding_, whole.embedding_, atol=1e-12)
    assert (extended.predict(views) == extended.labels_).all()
    accuracies = [metrics.score(truth, model.labels_)["acc"] for model in (whole, extended)]
    assert accuracies[1] >= accuracies[0] - 0.02
