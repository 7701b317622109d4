"""What scikit-learn's users expect of any estimator."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import estimator_checks

from mvtensor import DTCMVSC, SLRMVTC, InputError, metrics
from mvtensor.core import progress


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
    ],
)
def test_scikit_learns_own_checks_of_parameters(estimator, check):
    check(type(estimator).__name__, estimator)
    assert clone(estimator).get_params() == estimator.get_params()


def test_a_seed_repeats_the_fit_and_leaves_the_global_state_alone(estimator, views):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_array_equal(estimator.fit_predict(views), clone(estimator).fit(views).labels_)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng, np.int64])
def test_every_kind_of_random_state(estimator, views, source):
    first, second = (estimator.set_params(random_state=source(3)).fit_predict(views) for _ in "12")
    assert_array_equal(first, second)


def test_a_pickled_model_predicts_the_same(placing, views):
    restored = pickle.loads(pickle.dumps(placing.fit(views)))
    assert_array_equal(restored.labels_, placing.labels_)
    assert_array_equal(restored.transform(views), placing.transform(views))


@pytest.mark.parametrize("scaling", ["auto", "unit", "standard", None, ["unit", None]])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_input_is_left_unchanged(estimator, views, scaling, dtype):
    views = [views[0].astype(dtype), sparse.csr_array(views[1].astype(dtype))]
    views[0].flags.writeable = False
    kept = copy.deepcopy(views)
    estimator.set_params(scaling=scaling).fit(views)
    assert_array_equal(views[0], kept[0])
    assert_array_equal(views[1].toarray(), kept[1].toarray())
    assert estimator.embedding_.dtype == dtype or type(estimator) not in (DTCMVSC, SLRMVTC)


@pytest.mark.parametrize(
    "convert", [sparse.csc_matrix, sparse.coo_array, np.asfortranarray, np.ndarray.tolist]
)
def test_how_a_view_is_stored_does_not_matter(estimator, views, convert):
    expected = estimator.fit_predict(views)
    assert metrics.score(expected, estimator.fit_predict(list(map(convert, views))))["acc"] == 1


def test_whole_numbers_and_booleans_act_as_their_floats(estimator, views):
    views = [np.round(15 * views[0]).astype(np.int8), views[1] > 0]
    expected = estimator.fit([view.astype(float) for view in views]).embedding_
    assert_array_equal(estimator.fit(views).embedding_, expected)


def test_well_separated_clusters_are_found_with_confidence(placing, views, truth):
    placing.fit(views)
    assert metrics.score(truth, placing.labels_)["acc"] > 0.95
    assert 0 <= placing.confidence_.min() <= placing.confidence_.max() <= 1
    assert np.median(placing.confidence_) > 0.4


def test_fitted_samples_get_their_own_place_back(placing, views):
    placing.fit(views)
    assert_array_equal(placing.predict(views), placing.labels_)
    scale = np.abs(placing.embedding_).max()
    assert_allclose(placing.transform(views), placing.embedding_, atol=0.05 * scale)


def test_new_samples_need_a_fit(placing, views):
    with pytest.raises(NotFittedError):
        placing.predict(views)


def test_a_failed_fit_leaves_the_earlier_one_whole(placing, views):
    labels = placing.fit_predict(views)
    with pytest.raises(InputError):
        placing.fit([np.full((30, 2), np.inf)])
    assert_array_equal(placing.predict(views), labels)


@pytest.mark.parametrize("method", [DTCMVSC, SLRMVTC])
def test_stopping_early_warns_unless_it_was_asked_for(method, views, recwarn):
    model = method(4, max_iter=2, tol=0).fit(views)
    assert (model.n_iter_, len(model.history_), len(recwarn)) == (2, 2, 0)
    with pytest.warns(ConvergenceWarning, match="unconverged after 2 iterations"):
        model.set_params(tol=1e-12).fit(views)


@pytest.mark.parametrize("method", [DTCMVSC, SLRMVTC])
def test_a_callback_sees_each_iterations_embedding(method, views):
    seen = {}
    model = method(4, max_iter=3, tol=0, random_state=0).fit(views, callback=seen.__setitem__)
    assert list(seen) == [1, 2, 3]
    assert_allclose(seen[3], model.embedding_, atol=1e-12)
    assert_allclose(seen[2], model.set_params(max_iter=2).fit(views).embedding_, atol=1e-12)


def test_a_fit_reports_progress_and_prints_nothing(estimator, views, capsys):
    reports = []
    with progress.listening(lambda *report: reports.append(report)):
        estimator.fit(views)
    assert len({stage for stage, _, _ in reports}) >= 3
    assert all(0 <= done <= total for _, done, total in reports)
    assert capsys.readouterr() == ("", "")
