"""Known labels, novelty and the graph: what mapping onto a reference needs."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import mvtensor as mvt
from mvtensor.datasets import make_views
from mvtensor.ops.graph import connectivities

NAMES = np.array(list("abcde"), object)


def fit(views, n_clusters=5, known=None, **settings):
    return mvt.MultiViewClustering(n_clusters, random_state=0, **settings).fit(views, known=known)


def every_tenth(labels):
    return np.where(np.arange(len(labels)) % 10 == 0, labels, None)


def test_clusters_take_the_known_names(data, n_landmarks):
    known = every_tenth(NAMES[data.labels])
    model = fit(data.views, known=known, n_landmarks=n_landmarks)
    named = np.array(model.cluster_names_)[model.labels_]
    np.testing.assert_array_equal(named[::10], known[::10])
    assert np.mean(named == NAMES[data.labels]) > 0.9


def test_labels_choose_between_two_groupings():
    rng = np.random.default_rng(0)
    strong, weak = rng.integers(2, size=(2, 500))
    views = [
        np.outer(h, rng.normal(0, s, 20)) + rng.normal(size=(500, 20))
        for h, s in [(strong, 3), (weak, 1.2)]
    ]
    assert adjusted_rand_score(weak, fit(views, 2, every_tenth(weak)).labels_) > 0.85


@pytest.mark.parametrize("n_clusters", [5, "auto"])
def test_a_type_that_nobody_labelled_gets_its_own_cluster(n_clusters, n_landmarks):
    data = make_views(600, random_state=0)
    known = every_tenth(np.where(data.labels == 4, None, NAMES[data.labels]))
    model = fit(data.views, n_clusters, known, n_landmarks=n_landmarks)
    named = np.array(model.cluster_names_)[model.labels_]
    assert np.mean(named == np.append(NAMES[:4], "new 1")[data.labels]) > 0.98


def test_fewer_clusters_than_known_classes_are_refused(data):
    with pytest.raises(mvt.InputError, match="known has 5 different labels"):
        fit(data.views, 3, NAMES[data.labels])


def test_a_type_that_the_reference_lacks_is_novel(n_landmarks, tmp_path):
    data = make_views(2000, separation=0.8, random_state=0)
    is_fitted = (np.arange(2000) < 1000) & (data.labels < 4)
    model = fit([view[is_fitted] for view in data.views], 4, n_landmarks=n_landmarks)
    mvt.save(model, tmp_path / "model.npz")
    novelty = mvt.load(tmp_path / "model.npz").assign([view[1000:] for view in data.views]).novelty
    is_new = data.labels[1000:] == 4
    assert roc_auc_score(is_new, novelty) >= 0.92
    assert np.mean(novelty[~is_new] > 0.99) <= 0.03
    assert np.median(novelty[~is_new]) == pytest.approx(0.5, abs=0.15)


def test_noise_gets_less_confidence_than_real_samples(data, n_landmarks):
    model = fit([view[:500] for view in data.views], n_landmarks=n_landmarks)
    real = model.assign([view[500:] for view in data.views])
    rng = np.random.default_rng(0)
    with pytest.warns(mvt.MvtensorWarning, match="unlike"):
        noise = model.assign([rng.normal(0, 2 * v.std(), (100, v.shape[1])) for v in data.views])
    assert noise.confidence.mean() < real.confidence.mean() / 2


def test_the_graph_joins_samples_of_one_cluster(data, n_landmarks):
    model = fit(data.views, n_landmarks=n_landmarks)
    graph = model.graph_.tocoo()
    assert graph.shape == (600, 600)
    assert abs(graph - graph.T).max() < 1e-6
    assert not graph.diagonal().any()
    assert np.average(data.labels[graph.row] == data.labels[graph.col], weights=graph.data) > 0.85


def test_the_graph_of_many_points_is_nearly_the_exact_one(monkeypatch):
    points = np.random.default_rng(0).normal(size=(3000, 4)).astype(np.float32)
    exact = connectivities(points)
    monkeypatch.setitem(connectivities.__globals__, "_EXACT_POINTS", 100)
    assert (connectivities(points).multiply(exact)).nnz > 0.95 * exact.nnz


@pytest.mark.parametrize(
    ("given", "names"),
    [(["a" * 10, "b" * 10, "a"], ["a", "b", "new 1"]), (["a" * 100, "b", "c"], ["a", "b", "c"])],
    ids=["one slip", "one label a class"],
)
def test_a_single_label_counts_only_if_its_class_has_few(given, names):
    data = make_views(330, n_clusters=3, separation=2, random_state=0)
    known = np.full(330, None)
    for group, labels in enumerate(given):
        rows = np.flatnonzero(data.labels == group)[: len(labels)]
        known[rows] = labels[0]
    model = fit(data.views, "auto", known)
    assert (
        np.mean(np.array(model.cluster_names_)[model.labels_] == np.array(names)[data.labels])
        > 0.99
    )
