import numpy as np
import pytest

from mvtensor import MultiViewClustering, MvtensorWarning
from mvtensor.datasets import make_views


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_clusters", [2, 3, 7, 19, 47])
def test_clear_clusters_are_counted(n_clusters):
    data = make_views(1000, n_clusters=n_clusters, separation=1.5, random_state=0)
    model = MultiViewClustering(random_state=0).fit(data.views)
    assert model.n_clusters_ == n_clusters
    assert model.has_clusters_ is True
    assert max(model.candidate_scores_, key=model.candidate_scores_.get) == n_clusters


def test_auto_gives_the_labels_of_the_number_that_it_chose(data, n_landmarks):
    chosen = MultiViewClustering(n_landmarks=n_landmarks, random_state=0).fit(data.views)
    given = MultiViewClustering(chosen.n_clusters_, n_landmarks=n_landmarks, random_state=0)
    np.testing.assert_array_equal(given.fit_predict(data.views), chosen.labels_)
    assert (given.candidate_scores_, given.p_value_) == ({}, chosen.p_value_)


@pytest.mark.parametrize("cloud", ["normal", "uniform"])
@pytest.mark.parametrize(("n_samples", "width"), [(150, 200), (500, 5), (1000, 30)])
def test_a_shapeless_cloud_gets_a_warning(cloud, n_samples, width):
    views = getattr(np.random.default_rng(0), cloud)(size=(3, n_samples, width))
    with pytest.warns(MvtensorWarning, match="shows no clusters"):
        assert MultiViewClustering(random_state=0).fit(list(views)).has_clusters_ is False


def test_many_faint_round_clusters_are_counted():
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=8000)
    views = [rng.normal(0, 0.25, (20, 100))[truth] + rng.normal(size=(8000, 100)) for _ in range(3)]
    assert MultiViewClustering(n_landmarks=7000, random_state=0).fit(views).n_clusters_ == 20


@pytest.mark.parametrize("seed", range(6))
def test_a_large_group_beside_a_small_one_is_not_cut_up(seed):
    truth = np.repeat([0, 1], [300, 30])
    view = np.random.default_rng(seed).normal(size=(330, 2)) + 7 * truth[:, None]
    np.testing.assert_array_equal(MultiViewClustering().fit_predict([view]), truth)


@pytest.mark.parametrize("sizes", [(300, 30, 30), (200, 60, 60)])
def test_small_groups_along_one_direction_are_counted(sizes):
    truth = np.repeat(range(3), sizes)
    view = np.random.default_rng(0).normal(size=(len(truth), 10)) + 15 * truth[:, None]
    assert MultiViewClustering().fit([view]).n_clusters_ == 3


def test_groups_of_four_are_counted():
    rng, truth = np.random.default_rng(0), np.repeat(range(6), 4)
    view = 5 * rng.normal(size=(6, 20))[truth] + rng.normal(size=(24, 20))
    assert MultiViewClustering().fit([view]).n_clusters_ == 6


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning", "error::RuntimeWarning")
def test_one_cluster_holds_every_sample(data):
    assert not MultiViewClustering(1).fit_predict(data.views).any()
