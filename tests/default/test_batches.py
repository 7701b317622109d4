import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from mvtensor import Compute, InputError, MultiViewClustering, MvtensorWarning, load, save

EVEN = np.full((3, 4), 60)
# A row a batch and a column a type. The last type lies in one batch only.
UNEVEN = np.array([[150, 40, 40, 0], [30, 120, 60, 0], [40, 0, 100, 80]])


def cells(counts, shift=1.5, seed=0):
    """Each batch moves all its cells, by more than types are apart, and each type a little more."""
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(np.repeat(np.arange(counts.size), counts.ravel()))
    batch, truth = np.divmod(pairs, counts.shape[1])
    views = [
        rng.normal(size=(counts.shape[1], width))[truth]
        + shift * rng.normal(size=(len(counts), width))[batch]
        + 0.2 * rng.normal(size=(counts.size, width))[pairs]
        + rng.normal(size=(len(pairs), width))
        for width in (40, 25)
    ]
    return views, truth, batch


def fit(views, batch, n_clusters="auto", compute=None, **settings):
    model = MultiViewClustering(n_clusters, random_state=0, **settings)
    return model.fit(views, batch=batch, compute=compute)


@pytest.mark.parametrize("counts", [EVEN, UNEVEN], ids=["even", "uneven"])
def test_batches_are_removed(counts, n_landmarks):
    views, truth, batch = cells(counts)
    # Uncorrected, nearly every cluster lies within one batch.
    assert np.mean(pd.Series(batch).groupby(fit(views, None).labels_).nunique() == 1) > 0.9
    model = fit(views, batch, n_landmarks=n_landmarks)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert np.mean(model.assign(views, batch=batch).labels == model.labels_) > 0.99


def test_batches_of_one_type_each_stay_apart():
    views, truth, batch = cells(np.array([[200, 0], [0, 200], [100, 100]]), shift=0.3)
    assert adjusted_rand_score(truth, fit(views, batch).labels_) > 0.98


@pytest.mark.parametrize("new_counts", [[50, 50, 50, 50], [120, 10, 0, 30]])
def test_an_unseen_batch_is_aligned(new_counts, n_landmarks):
    views, truth, batch = cells(np.vstack([EVEN, new_counts]), shift=2.5)
    old, new = batch < 3, batch == 3
    model = fit([view[old] for view in views], batch[old], 4, n_landmarks=n_landmarks)
    placed = model.assign([view[new] for view in views], batch=batch[new])
    labels = np.concatenate([model.labels_, placed.labels])
    assert adjusted_rand_score(np.concatenate([truth[old], truth[new]]), labels) > 0.98
    assert np.mean(placed.novelty > 0.99) < 0.1


def test_blocks_and_row_order_change_nothing(n_landmarks):
    views, _, batch = cells(UNEVEN)
    whole = fit(views, batch, 4, n_landmarks=n_landmarks).labels_
    turned = [view[::-1] for view in views]
    blocked = fit(turned, batch[::-1], 4, Compute(block_rows=77), n_landmarks=n_landmarks).labels_
    np.testing.assert_array_equal(blocked[::-1], whole)


def test_a_batch_of_a_few_cells_breaks_nothing(n_landmarks):
    views, truth, batch = cells(np.vstack([EVEN, [1, 0, 0, 0], [1, 1, 0, 1]]), shift=0.7)
    assert adjusted_rand_score(truth, fit(views, batch, n_landmarks=n_landmarks).labels_) > 0.95


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (np.arange(720), "its own"),
        ([None, *"a" * 719], "no value for 1 of"),
        ("site", "'site'"),
        (np.arange(720) % 60 / 100, "continuous.*--regress-out"),
        (pd.DataFrame({"site": 1, "age": np.arange(720) % 60 + 25}), "'age'.*--regress-out"),
    ],
)
def test_an_unfit_batch_is_named(batch, message):
    with pytest.raises(InputError, match=message):
        fit(cells(EVEN)[0], batch)


@pytest.mark.filterwarnings("error")
def test_a_shifted_cohort_is_aligned_by_a_model_without_batches(n_landmarks):
    (first, second), _, _ = cells(EVEN, shift=0)
    model = fit([first[:600], second[:600]], None, 4, n_landmarks=n_landmarks)
    aligned = model.assign([first[600:] + 8, second[600:]], batch=["new"] * 120)
    assert np.mean(aligned.labels == model.predict([first[600:], second[600:]])) > 0.98


@pytest.mark.parametrize(
    ("counts", "shift"),
    [
        ([[60, 60, 0, 0], [0, 60, 60, 0], [0, 0, 60, 60]], 0),
        ([[60, 60, 60, 0], [0, 0, 0, 60]], 0),
        ([[60, 60, 0, 0], [0, 0, 60, 60]], 0),
        ([[60, 60, 60], [100, 0, 0], [0, 100, 0]], 0.7),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_batches_of_other_types_are_not_laid_over_each_other(counts, shift, seed):
    views, truth, batch = cells(np.array(counts), shift, seed)
    assert adjusted_rand_score(truth, fit(views, batch).labels_) > 0.95


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
@pytest.mark.parametrize("new_counts", [[50, 5, 0, 0, 0], [10, 0, 0, 0, 60]])
def test_a_lopsided_new_batch_keeps_its_labels_and_its_novelty(new_counts):
    views, truth, batch = cells(np.array([[80, 80, 80, 80, 0], new_counts]), shift=0)
    model = fit([view[batch == 0] for view in views], None, 4)
    new, is_novel = [view[batch == 1] for view in views], truth[batch == 1] == 4
    placed = model.assign(new, batch=batch[batch == 1])
    np.testing.assert_array_equal(placed.labels[~is_novel], model.predict(new)[~is_novel])
    assert np.mean((placed.novelty > 0.99) == is_novel) > 0.9


def test_the_effects_of_two_columns_are_both_removed():
    rng = np.random.default_rng(0)
    truth, site, plate = (rng.integers(count, size=240) for count in (4, 4, 5))
    views = [
        rng.normal(size=(4, width))[truth]
        + 1.5 * sum(rng.normal(size=(5, width))[codes] for codes in (site, plate))
        + rng.normal(size=(240, width))
        for width in (40, 25)
    ]
    columns = pd.DataFrame({"site": site, "plate": plate})
    assert adjusted_rand_score(truth, fit(views, site, 4).labels_) < 0.7
    model = fit(views, columns, 4)
    assert adjusted_rand_score(truth, model.labels_) > 0.98
    assert len(model.batch_.categories) == 20
    np.testing.assert_array_equal(model.assign(views, batch=columns).labels, model.labels_)


def test_the_names_and_order_of_batches_change_nothing():
    views, _, batch = cells(UNEVEN)
    assert adjusted_rand_score(fit(views, batch, 4).labels_, fit(views, 2 - batch, 4).labels_) == 1


@pytest.mark.parametrize("loudness", [0.01, 5])
def test_a_view_that_failed_in_a_batch_counts_for_nothing_there(loudness, tmp_path):
    views, truth, batch = cells(EVEN, shift=0.5)
    views[1][batch == 1] = np.random.default_rng(0).normal(0, loudness, (240, 25))
    with pytest.warns(MvtensorWarning, match="'view2' failed in batch '1'"):
        model = fit(views, batch)
    assert adjusted_rand_score(truth, model.labels_) > 0.98
    assert not model.sample_view_weights_[batch == 1, 1].any()
    save(model, tmp_path / "model.npz")
    placed = load(tmp_path / "model.npz").assign(views, batch=batch)
    np.testing.assert_array_equal(placed.labels, model.labels_)


@pytest.mark.parametrize("counts", [[[90, 0], [0, 90]], [[60, 60, 0, 0], [0, 0, 60, 60]]])
def test_batches_that_coincide_with_the_clusters_are_named(counts):
    views, _, batch = cells(np.array(counts), shift=0)
    with pytest.warns(MvtensorWarning, match=r"batches \('0', '1'\) coincide"):
        fit(views, batch)


@pytest.mark.filterwarnings("error")
def test_sound_batches_get_no_notice():
    views, _, batch = cells(UNEVEN)
    assert fit(views, batch).n_clusters_ == 4


def test_a_batch_that_lacks_a_view_is_shifted_by_the_others():
    views, truth, batch = cells(EVEN, shift=2.5)
    views[1][batch == 1] = np.nan
    assert adjusted_rand_score(truth, fit(views, batch).labels_) > 0.98


def plexes(effect):
    """Twelve runs of ten samples, each with its own shift and its own missing proteins."""
    rng, plex = np.random.default_rng(0), np.arange(120) // 10
    truth, effects = rng.permutation(120) % 3, effect * rng.normal(size=(3, 300))
    view = rng.normal(22, 2, 300) + effects[truth] + rng.normal(0, 0.5, (120, 300))
    view += rng.normal(0, 0.5, (12, 300))[plex]
    return view, truth, plex, (rng.random((12, 300)) < 0.2)[plex]


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
def test_many_small_batches_leave_the_true_clusters_and_no_others():
    view, truth, plex, is_missed = plexes(0.35)
    assert adjusted_rand_score(truth, fit([np.where(is_missed, np.nan, view)], plex).labels_) > 0.95
    view, _, plex, _ = plexes(0)
    assert not fit([view], plex).has_clusters_
