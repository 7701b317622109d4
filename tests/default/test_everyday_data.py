"""The inputs of benchmarks/hard_cases.py, and what a fit says about them."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from mvtensor import InputError, MultiViewClustering, MvtensorWarning
from mvtensor.datasets import make_views

_spec = importlib.util.spec_from_file_location(
    "hard_cases", Path(__file__).parents[2] / "benchmarks" / "hard_cases.py"
)
hard_cases = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(hard_cases)

pytestmark = pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
LARGE = ["groups of 10000 100 and 20", "a group of 20 among 200000", "hundreds of groups"]
SHAPELESS = ["a line", "a sheet"]


def draw(name, seed=1):
    return hard_cases.CASES[name](np.random.default_rng(seed))


def fit(views, n_clusters="auto", **settings):
    return MultiViewClustering(n_clusters, random_state=0, **settings).fit(views)


@pytest.mark.parametrize("name", [n for n in hard_cases.CASES if n not in LARGE + SHAPELESS])
def test_the_groups_are_found(name):
    views, truth = draw(name)
    assert adjusted_rand_score(truth, fit(views).labels_) >= 0.9


@pytest.mark.parametrize("name", SHAPELESS)
def test_a_continuum_has_no_clusters(name):
    with pytest.warns(MvtensorWarning, match="shows no clusters"):
        assert fit(draw(name)[0]).has_clusters_ is False


def test_a_group_that_the_landmarks_miss_is_found():
    rng = np.random.default_rng(1)
    truth = hard_cases.groups(rng, (12_000, 8_000, 20))
    labels = fit([hard_cases.clear(rng, truth)], n_landmarks=1000).labels_
    np.testing.assert_array_equal(labels == 2, truth == 2)
    assert np.mean(labels == truth) > 0.999


def test_many_small_groups_are_counted():
    rng = np.random.default_rng(1)
    truth = hard_cases.groups(rng, [20] * 100)
    assert adjusted_rand_score(truth, fit([hard_cases.clear(rng, truth)]).labels_) > 0.95


def test_faint_round_clusters_score_as_k_means_on_components_does():
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    data = make_views(900, separation=0.35, random_state=2)
    plain = KMeans(5, n_init=10, random_state=0).fit(PCA(5).fit_transform(np.hstack(data.views)))
    ours, theirs = (
        adjusted_rand_score(data.labels, m.labels_) for m in (fit(data.views, 5), plain)
    )
    assert ours > theirs - 0.02


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("wild cells", "wild value -999"),
        ("a wild row", "wild value 9999"),
        ("repeated rows", "Repeated rows.*120 samples"),
        ("beside a view that failed for some", "'view2' is all zeros"),
    ],
)
def test_what_was_set_aside_is_named(name, notice):
    with pytest.warns(MvtensorWarning, match=notice):
        fit(draw(name)[0], 3)


def test_an_outlier_is_named_and_gets_no_cluster_of_its_own():
    rng = np.random.default_rng(1)
    view = hard_cases.clear(rng, truth := hard_cases.groups(rng))
    view[7] = rng.normal(0, 30, 50)
    with pytest.warns(MvtensorWarning, match=r"Outliers.*\(row 8,"):
        model = fit([view])
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(np.delete(truth, 7), np.delete(model.labels_, 7)) == 1
    assert model.novelty_[7] > 0.99
    assert model.confidence_[7] < 0.5


@pytest.mark.parametrize("failure", ["zeros", "noise", "shuffled"])
def test_a_failed_view_counts_less_for_its_samples_alone(failure, n_landmarks):
    rng = np.random.default_rng(1)
    truth = hard_cases.groups(rng, (200, 200, 200))
    views, failed = [hard_cases.clear(rng, truth) for _ in range(2)], rng.random(600) < 0.3
    spoilt = {"zeros": 0 * views[1], "noise": rng.normal(size=(600, 50))}
    views[1][failed] = spoilt.get(failure, rng.permuted(views[1], axis=0))[failed]
    model = fit(views, 3, n_landmarks=n_landmarks)
    np.testing.assert_allclose(model.sample_view_weights_.sum(axis=1), 1, atol=1e-5)
    assert roc_auc_score(failed, -model.sample_view_weights_[:, 1]) >= 0.9
    assert adjusted_rand_score(truth, model.labels_) > 0.95


@pytest.mark.parametrize("n_clusters", ["auto", 3, 12])
def test_families_and_their_groups_are_both_in_the_hierarchy(n_clusters, n_landmarks):
    views, truth = draw("families of groups")
    model = fit(views, n_clusters, n_landmarks=n_landmarks)
    assert adjusted_rand_score(truth // 4, model.cut(3)) > 0.95
    assert adjusted_rand_score(truth, model.cut(12)) > 0.95
    best = sorted(model.level_support_, key=model.level_support_.get)[-2:]
    assert sorted(best) == [3, 12]


def test_cuts_nest_and_hold_the_fitted_labels(data, n_landmarks):
    model = fit(data.views, 5, n_landmarks=n_landmarks)
    np.testing.assert_array_equal(model.cut(5), model.labels_)
    for count in range(1, 20):
        coarse, fine = model.cut(count), model.cut(count + 1)
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine)) == count + 1
    with pytest.raises(InputError, match="the hierarchy ends at"):
        model.cut(601)


@pytest.mark.parametrize("seed", range(3))
def test_replicates_are_no_clusters(seed):
    rng = np.random.default_rng(seed)
    truth, rows = hard_cases.groups(rng, (20, 20, 20)), np.arange(240) // 4
    patients = hard_cases.clear(rng, truth)[rows]
    for views in ([patients, hard_cases.clear(rng, truth[rows])], [rng.normal(patients, 0.05)]):
        assert adjusted_rand_score(truth[rows], fit(views).labels_) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_the_levels_of_a_form_do_not_split_the_groups(seed):
    rng = np.random.default_rng(seed)
    truth, sex = hard_cases.groups(rng, [60] * 4), rng.integers(2, size=240)
    site, person = np.eye(5)[rng.integers(5, size=240)], np.c_[sex, rng.normal(60, 9, 240)]
    body = rng.normal(np.outer(sex, [12, 12]), [7, 11])
    for forms in ([site], [person, body]):
        assert adjusted_rand_score(truth, fit([hard_cases.clear(rng, truth), *forms]).labels_) > 0.9


def test_tumours_without_copy_number_changes_are_a_group():
    rng = np.random.default_rng(0)
    truth, profiles = hard_cases.groups(rng, (80, 80, 80)), rng.choice([-1, 0, 0, 0, 1], (3, 100))
    changes = (profiles * [[0], [1], [1]])[truth] * rng.choice([0, 1, 1, 1, 2], (240, 100))
    faint = 0.25 * rng.normal(size=(3, 40))[truth] + rng.normal(size=(240, 40))
    assert adjusted_rand_score(truth, fit([changes, faint], 3).labels_) > 0.95


def test_columns_of_loud_noise_do_not_drown_the_others():
    rng = np.random.default_rng(0)
    truth = hard_cases.groups(rng)
    telling = 1.5 * rng.normal(size=(3, 12))[truth] + rng.normal(size=(300, 12))
    falling_units = np.c_[rng.normal(size=(300, 2)), telling] * np.geomspace(1000, 0.1, 14)
    for view in (np.c_[telling, rng.normal(0, 4, (300, 30))], falling_units):
        assert adjusted_rand_score(truth, fit([view], 3).labels_) > 0.9


def test_one_cloud_of_four_factors_has_no_clusters():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(300, 4))
    views = [factors @ rng.normal(size=(4, w)) + rng.normal(size=(300, w)) for w in (40, 20)]
    assert fit(views).has_clusters_ is False


def test_wines_have_clusters():
    from sklearn.datasets import load_wine

    assert fit([load_wine().data]).has_clusters_ is True


@pytest.mark.parametrize("n_samples", [200, 600])
def test_two_moons_are_not_cut_across(n_samples):
    from sklearn.datasets import make_moons

    points, truth = make_moons(n_samples, noise=0.06, random_state=0)
    assert adjusted_rand_score(truth, fit([points], 2).labels_) > 0.98


@pytest.mark.parametrize("seed", [1, 6])
def test_a_class_of_near_copies_is_not_split(seed):
    rng, truth = np.random.default_rng(seed), np.repeat(range(4), [240, 40, 40, 40])
    view = rng.normal(20, 6, (4, 5))[truth] + rng.normal(size=(360, 5))
    view[truth == 0] = rng.normal(20, 1e-4, (240, 5))
    assert adjusted_rand_score(truth, fit([view], 4).labels_) > 0.95


def test_a_group_of_20_under_the_noise_edge_is_found():
    views, truth = draw("groups of 10000 100 and 20", seed=7)
    model = fit(views)
    assert model.n_clusters_ == 3
    assert np.mean(model.labels_[truth == 2] == 2) >= 0.9
