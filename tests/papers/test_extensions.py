"""Missing views, the kernel and known classes: against their transcriptions, and in use."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import dtcmvsc as paper
from reference import extensions as reference
from reference import slrmvtc
from scipy.optimize import linear_sum_assignment
from shapes import N_CLUSTERS, SHAPES, as_dense, clustered

import mvtensor as mvt
from mvtensor import DTCMVSC, SLRMVTC, Compute
from mvtensor.core.data import select_rows
from mvtensor.methods import papers
from mvtensor.methods.dtcmvsc import labelling
from mvtensor.methods.slrmvtc import solve as slrmvtc_solve

MAKERS = {
    "linear": lambda: DTCMVSC(N_CLUSTERS, max_iter=12, tol=0, random_state=0),
    "rbf": lambda: DTCMVSC(N_CLUSTERS, max_iter=12, tol=0, random_state=0, kernel="rbf"),
    "graph": lambda: SLRMVTC(N_CLUSTERS, basis="graph", random_state=0),
}


def with_gaps(views, share=0.3):
    """The views, where a share of the samples lack one; and V × n marks of what is left."""
    rng, n = np.random.default_rng(0), views[0].shape[0]
    lacking = np.where(rng.random(n) < share, rng.integers(len(views), size=n), -1)
    has = lacking != np.arange(len(views))[:, None]
    rows = np.where(has, np.arange(n), -1)
    return [select_rows(*pair) for pair in zip(views, rows, strict=True)], has


def accuracy(truth, labels):
    return mvt.metrics.score(truth, labels)["acc"]


def assert_same_geometry(actual, expected):
    assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-8)


def rings(n_samples, width=2):
    rng = np.random.default_rng(0)
    truth, angles = rng.integers(2, size=n_samples), rng.uniform(0, 2 * np.pi, n_samples)
    points = np.c_[np.cos(angles), np.sin(angles)] * (1 + truth[:, None]) / 2
    points += 0.05 * rng.normal(size=points.shape)
    turned = points @ np.linalg.qr(rng.normal(size=(width, 2)))[0].T
    return [points, turned + 0.02 * rng.normal(size=turned.shape)], truth


@pytest.mark.parametrize("block_rows", [None, 23])
@pytest.mark.parametrize("shape", ["odd views, even n", "two views", "wide", "sparse and wide"])
def test_missing_views_match_the_transcription(shape, block_rows):
    whole = SHAPES[shape]()
    views, has = with_gaps(whole)
    kept = [view[rows] for view, rows in zip(as_dense(whole), has, strict=True)]
    consensus, objectives = reference.with_missing_views(kept, has, 6, 4, 14)
    model = DTCMVSC(N_CLUSTERS, 6, 4, scaling=None, max_iter=14, tol=0, random_state=0)
    model.fit(views, compute=Compute(block_rows=block_rows))
    assert_same_geometry(model.embedding_, consensus)
    assert_allclose([record["objective"] for record in model.history_], objectives, rtol=1e-7)


def test_the_graph_with_gaps_matches_the_transcription(monkeypatch):
    graphs, smoothest = [], labelling.smoothest_vectors
    monkeypatch.setattr(
        labelling, "smoothest_vectors", lambda *given: graphs.append(given[0]) or smoothest(*given)
    )
    views, has = with_gaps(clustered(200, (12, 9, 10), separation=0.7)[0])
    rare = np.flatnonzero(has.all(axis=0))[:3]
    views[0][rare], views[1][rare], has[:2, rare] = np.nan, np.nan, False
    model = MAKERS["linear"]().set_params(scaling=None, n_neighbors=10).fit(views)
    expected = reference.graph_with_gaps([*map(np.nan_to_num, views)], has, model.embedding_, 10)
    assert_allclose(graphs[0].toarray(), expected, atol=1e-8)


@pytest.mark.parametrize("gaps", ["none is complete", "few are", "one cluster lacks a view"])
def test_clusters_without_complete_samples_are_found(gaps):
    views, truth = clustered(400, (12, 9, 10), separation=1.5)
    if gaps == "one cluster lacks a view":
        views[2][truth == 0] = np.nan
    else:
        views, _ = with_gaps(views, 1 if gaps == "none is complete" else 0.85)
    assert accuracy(truth, MAKERS["linear"]().fit(views).labels_) > 0.95


def test_the_transcription_with_every_row_is_the_papers():
    views = SHAPES["two views"]()
    actual, _ = reference.with_missing_views(views, np.ones((2, 64), bool), 6, 4, 12)
    assert_same_geometry(actual, paper.dtcmvsc(views, paper.start(views, 6), 4, 12)[0])


@pytest.mark.parametrize("noise", ["l1", "l21"])
def test_the_graph_basis_with_missing_views_matches_the_transcription(noise, monkeypatch):
    seen, aligned = {}, slrmvtc_solve.aligned

    def recorded(blocks, starts, vectors):
        seen.update(vectors=vectors, starts=aligned(blocks, starts, vectors))
        return seen["starts"]

    monkeypatch.setattr(slrmvtc_solve, "aligned", recorded)
    views, has = with_gaps(SHAPES["odd views, even n"]())
    model = SLRMVTC(4, basis="graph", noise=noise, scaling=None, max_iter=12, tol=0)
    model.fit(views, compute=Compute(block_rows=23))
    zeroed = [np.nan_to_num(view) for view in views]
    expected, _ = slrmvtc.slrmvtc(
        zeroed, seen["starts"], 12, noise=noise, graph_vectors=seen["vectors"], has=has
    )
    assert_allclose(model.embedding_, expected, atol=1e-8)


@pytest.mark.parametrize("name", MAKERS)
def test_samples_that_lack_a_view_are_clustered_saved_and_placed(name, tmp_path):
    whole, truth = clustered(300, (12, 9, 10), separation=1.5)
    views, _ = with_gaps(whole)
    model = MAKERS[name]().fit([view[:200] for view in views])
    assert accuracy(truth[:200], model.labels_) > 0.97
    mvt.save(model, tmp_path / "model.npz")
    loaded = mvt.load(tmp_path / "model.npz")
    assert accuracy(truth, loaded.predict(views)) > 0.97
    assert accuracy(truth, loaded.predict([whole[0], None, whole[2]])) > 0.95
    assert_array_equal(loaded.transform(views), model.transform(views))


@pytest.mark.parametrize("name", MAKERS)
def test_a_centred_sparse_view_with_gaps_acts_as_the_dense_one(name):
    whole = SHAPES["sparse and tall"]()
    actual, expected = (
        MAKERS[name]().set_params(scaling="standard").fit(with_gaps(views)[0]).embedding_
        for views in (whole, as_dense(whole))
    )
    assert_same_geometry(actual, expected)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("n_present", [1, 3])
@pytest.mark.parametrize("name", MAKERS)
def test_a_view_that_hardly_any_sample_has_does_no_harm(name, n_present):
    views, truth = clustered(120, (12, 9, 10), separation=2)
    views[2][n_present:] = np.nan
    assert accuracy(truth, MAKERS[name]().fit(views).labels_) > 0.95


@pytest.mark.parametrize("views", [rings(90)[0], clustered(90, (12, 30), separation=0.4)[0]])
def test_the_kernel_is_the_papers_method_on_the_transcribed_features(views):
    features = [reference.kernel_features(view, 20) for view in views]
    expected, _, _ = paper.dtcmvsc(features, paper.start(features, 5), 4, 12)
    model = MAKERS["rbf"]().set_params(scaling=None).fit(views)
    assert_same_geometry(model.embedding_, expected)
    assert_allclose(model.transform(views), model.embedding_, atol=1e-8)


@pytest.mark.parametrize(("n_samples", "width"), [(200, 2), (600, 20), (3000, 2)])
def test_the_kernel_separates_two_rings(n_samples, width):
    views, truth = rings(n_samples, width)
    model = DTCMVSC(2, kernel="rbf", random_state=0).fit(views)
    assert accuracy(truth, model.labels_) >= 0.95
    assert accuracy(truth, DTCMVSC(2, random_state=0).fit(views).labels_) < 0.7


def test_the_kernel_separates_squeezed_rings():
    (points, _), truth = rings(400)
    view = points @ [[1, 1, 2], [1, 0.7, 2]]
    assert accuracy(truth, DTCMVSC(2, kernel="rbf", random_state=0).fit([view]).labels_) >= 0.95


@pytest.mark.parametrize("n_named", [4, 2])
def test_known_classes_match_the_transcription(n_named):
    views, truth = clustered(160, (12, 9), separation=0.7)
    known = np.where((np.arange(160) < 40) & (truth < n_named), truth, -1)
    plain = MAKERS["linear"]().set_params(scaling=None, n_neighbors=10).fit(views)
    overlaps = (known[:, None] == np.arange(4)).T @ np.eye(4)[plain.labels_]
    matched = np.argsort(linear_sum_assignment(overlaps, maximize=True)[1])[plain.labels_]
    labels, wide = reference.with_known_classes(views, plain.embedding_, matched, known, 4, 10)
    model = MAKERS["linear"]().set_params(scaling=None, n_neighbors=10)
    model.fit(views, known=np.where(known < 0, np.nan, known))
    assert_same_geometry(model.embedding_, wide)
    assert_array_equal(model.labels_, labels)
    assert model.cluster_names_ == [*"0123"[:n_named], "new 1", "new 2"][:4]
    assert_array_equal(model.predict(views), labels)


@pytest.mark.parametrize("limit", [10_000, 300])
@pytest.mark.parametrize("name", ["linear", "rbf"])
def test_labels_for_a_tenth_choose_between_two_groupings(name, limit, monkeypatch):
    monkeypatch.setattr(papers, "WHOLE_GRAPH_LIMIT", limit)
    (weak, also), truth = clustered(800, (12, 9), separation=1)
    strong = clustered(800, (10, 10), seed=1, separation=3)[0]
    views, _ = with_gaps([np.hstack([weak, strong[0]]), np.hstack([also, strong[1]])], 0.1)
    plain = MAKERS[name]().fit(views).labels_
    guided = MAKERS[name]().fit(views, known=[*truth[:80], *[None] * 720]).labels_
    assert_array_equal(guided[:80], truth[:80])
    assert np.mean(guided[80:] == truth[80:]) > accuracy(truth[80:], plain[80:]) + 0.05


def test_known_is_matched_by_id_or_names_an_annotation():
    views, truth = clustered(80, (12, 9), separation=2)
    tables = [pd.DataFrame(view).add_prefix("s", axis=0) for view in views]
    known = pd.Series(np.array(list("dcba"))[truth], tables[0].index)[:25:-1]
    model = MAKERS["linear"]().fit(tables, known=known)
    assert_array_equal(np.array(model.cluster_names_)[model.labels_], np.array(list("dcba"))[truth])
    data = mvt.MultiViewData(views, [], model.sample_ids_, annotations=known.to_frame("type"))
    assert_array_equal(MAKERS["linear"]().fit(data, known="type").labels_, model.labels_)
    assert model.fit(tables, truth).cluster_names_ is None


def test_numbered_classes_keep_their_numbers_and_minus_one_is_unlabelled():
    known = np.r_[np.arange(12), np.full(68, -1)]
    with pytest.warns(mvt.MvtensorWarning, match="'-1' was taken to mean unlabelled"):
        model = DTCMVSC(12, max_iter=0).fit(clustered(80, (12, 9))[0], known=known)
    assert_array_equal(model.labels_[:12], known[:12])


def test_known_that_cannot_be_used_is_named():
    views, truth = clustered(80, (12, 9))
    with pytest.raises(mvt.InputError, match=r"5 classes, '0'.*None or NaN"):
        MAKERS["linear"]().fit(views, known=np.where(np.arange(80) < 40, truth, 9))
    with pytest.raises(mvt.InputError, match="known has 9 rows for 80"):
        MAKERS["linear"]().fit(views, known=truth[:9])
    with pytest.warns(mvt.MvtensorWarning, match="no samples for 2 of the 4 clusters"):
        MAKERS["linear"]().fit(views, known=truth % 2)
    with pytest.raises(mvt.InputError, match="no sample has a label"):
        MAKERS["linear"]().fit(views, known=[None, " "] * 40)
