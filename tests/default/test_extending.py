"""The operators that draw the sample and extend its clusters, on hand-built answers."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from scipy.stats import multivariate_t

import mvtensor as mvt
from mvtensor.core.blocks import Compute, kernel, layout, open_blocks
from mvtensor.core.data import as_data
from mvtensor.datasets import make_views
from mvtensor.methods.default import Place, Stages, results
from mvtensor.methods.default.novelty_model import NoveltyModel
from mvtensor.methods.default.sampling import draw_sample
from mvtensor.ops.checksums import row_checksums
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import TiedMixture, cuts

pytestmark = pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")


def drawn(views, n_landmarks=10_000, seed=0, groups=(), block_rows=None):
    data = as_data(views)
    with open_blocks(data.views, Compute(block_rows=block_rows)) as blocks:
        return draw_sample(blocks, data, n_landmarks, seed, groups)[0]


@pytest.mark.parametrize(("stored", "origin"), [(np.array, 1e9), (sparse.csr_array, 0)])
def test_squared_distances(stored, origin):
    points, others = np.array([[0.0, 0], [3, 4]]) + origin, np.array([[0.0, 4], [3, 0]]) + origin
    assert_allclose(squared_distances(stored(points), stored(others)), [[16, 9], [9, 16]])


@pytest.mark.parametrize("stored", [np.float32, np.float64, sparse.csr_array])
def test_a_checksum_is_the_sum_of_the_bits_times_the_multipliers(stored):
    rows = stored(np.array([[1, -0.0], [np.nan, 2], [-1, 1]]))
    one, two, sign = 0x3F800000, 0x40000000, 2**31
    assert row_checksums(rows, np.array([3, 5])).tolist() == [3 * one, 5 * two, 8 * one - 3 * sign]


def test_the_mixture_has_the_groups_means_and_student_t_odds():
    points = np.array([[-1.0, 0], [1, 0], [0, 2], [0, -2], [5, 5], [7, 5]])
    mixture = TiedMixture.fit([points], cuts.indicators(np.array([0, 0, 0, 0, 1, 1])))
    assert_allclose(mixture.means[0], [[0, 0], [6, 5]], atol=1e-6)
    ridge = ((0.05 + 2 / 6) * 12 + 1e-4 * 134) / 2
    assert_allclose(mixture.covariances[0], np.diag([4 + ridge, 8 + ridge]) / 6, atol=1e-6)
    densities = [
        multivariate_t(m, mixture.covariances[0], df=30).pdf([3, 3]) for m in mixture.means[0]
    ]
    odds = np.array(densities) * [4, 2]
    assert_allclose(mixture.score([np.array([[3.0, 3]])])[0], [odds / odds.sum()], rtol=1e-6)


def test_only_curved_clusters_are_split():
    rng, labels, present = np.random.default_rng(0), np.arange(800) % 2, np.ones((800, 1), bool)
    angles = rng.uniform(0, 2 * np.pi, 800)
    rings = (1 + 2 * labels[:, None]) * np.column_stack([np.cos(angles), np.sin(angles)])
    mixture, owners = Place()([rings], present, labels, rng)
    assert_array_equal(owners[mixture.score([rings])[0].argmax(axis=1)], labels)
    clouds = (rng.normal(size=(800, 20)) + 3 * labels[:, None]) / np.arange(1, 21)
    assert Place()([clouds], present, labels, rng)[1].tolist() == [0, 1]


def test_novelty_is_the_share_of_fitted_rows_that_lie_closer():
    distances = np.tile(np.arange(1.0, 1001), (2, 1))
    log_odds, trust = NoveltyModel.fit(distances, np.ones(1)).judge(
        np.tile([500.0, 900, 1e6], (2, 1))
    )
    assert_allclose(expit(log_odds), [0.5, 0.9, 1], atol=0.03)
    assert trust[0, 0] > 0.9 > 0.01 > trust[0, 2]


@pytest.mark.parametrize(("n_rows", "width"), [(40, 10), (40, 500), (150, 100)])
def test_novelty_is_calibrated_on_few_samples(n_rows, width):
    novelty = []
    for seed in range(3):
        views = make_views(n_rows + 200, (width, width), 3, random_state=seed).views
        model = mvt.MultiViewClustering(3).fit([view[:n_rows] for view in views])
        novelty += list(model.assign([view[n_rows:] for view in views]).novelty)
    assert np.median(novelty) == pytest.approx(0.5, abs=0.2)
    assert np.mean(np.array(novelty) > 0.95) < 0.12


@pytest.mark.parametrize(
    "change",
    [
        lambda views: views[::-1],
        lambda views: [view[:, ::-1] for view in views],
        lambda views: [view.astype(np.float32) for view in views],
        lambda views: [views[0] * 1000, views[1] * np.arange(1, 13) + 32],
    ],
    ids=["views", "columns", "float32", "units"],
)
def test_the_order_of_the_rows_is_canonical_even_where_they_tie(change):
    rng = np.random.default_rng(0)
    views = [(rng.random((300, width)) < 0.2).astype(float) for width in (6, 12)]
    joined = np.hstack(views)
    assert_array_equal(joined[drawn(change(views), seed=1).rows], joined[drawn(views).rows])


def test_a_sample_is_fair_to_copies_and_holds_each_group_early():
    view = np.random.default_rng(0).normal(size=(20_000, 3))
    view[:10_000] = 1
    sample = drawn([view], 500, groups=[np.arange(19_990, 20_000)], block_rows=999)
    assert_array_equal(sample.views[0], view[sample.rows])
    assert np.mean(sample.rows < 10_000) == pytest.approx(0.5, abs=0.04)
    assert np.sum(sample.rows[:100] >= 19_990) == 10


def test_copies_of_a_row_share_its_cluster_and_predict_gives_it_back():
    view = (np.random.default_rng(0).random((300, 5)) < 0.5).astype(float)
    model = mvt.MultiViewClustering(4).fit([view])
    assert len(np.unique(np.column_stack([view, model.labels_]), axis=0)) == 32
    assert_array_equal(model.predict([view]), model.labels_)


def test_a_swapped_place_stage_is_called(data, n_landmarks):
    @dataclass(frozen=True)
    class Reversed(Place):
        calls: list = field(default_factory=list)

        def __call__(self, *arguments):
            self.calls.append(found := super().__call__(*arguments))
            return found[0], 4 - found[1]

    usual = mvt.MultiViewClustering(5, n_landmarks=n_landmarks, random_state=0).fit(data)
    new, stages = [view + 0.1 for view in data.views], Stages(place=Reversed())
    expected = 4 - usual.predict(new)
    assert_array_equal(usual.set_params(stages=stages).fit(data).predict(new), expected)


@pytest.mark.parametrize("is_stored", [False, True], ids=["compiled", "spilled"])
def test_the_ways_of_large_fits_change_nothing(data, is_stored, tmp_path, monkeypatch):
    views = [(view * (abs(view) > 0.1)).astype(np.float32) for view in data.views]
    model = mvt.MultiViewClustering(5, n_landmarks=100, random_state=0)
    labels, embedding, novelty = model.fit(views).labels_, model.embedding_, model.novelty_
    monkeypatch.setattr(layout, "_COMPILED_BYTES", 0)
    monkeypatch.setattr(kernel, "_KEPT_SHARE", 0)
    for index, view in enumerate(views):
        np.save(tmp_path / f"{index}.npy", view)
    views = [np.load(path, "r" if is_stored else None) for path in sorted(tmp_path.iterdir())]
    model.fit(views, compute=Compute(block_rows=200, scratch=tmp_path))
    assert isinstance(model.confidence_.base, np.memmap) == is_stored
    assert len(list(tmp_path.iterdir())) == len(views)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.embedding_, embedding, atol=1e-4)
    assert_allclose(model.novelty_, novelty, atol=1e-3)


def test_a_very_large_fit_gives_the_wide_representation_on_request(data, monkeypatch):
    model = mvt.MultiViewClustering(5, n_landmarks=200, random_state=0)
    wide = model.fit(data).representation_
    monkeypatch.setattr(results, "_REPRESENTED_ROWS", 0)
    assert model.fit(data).representation_.shape == (600, 5)
    assert_allclose(model.represent(data), wide, atol=1e-5)
