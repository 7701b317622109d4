import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import mvtensor as mvt
from mvtensor import explain


class Slices(BaseEstimator):
    """Cuts the first column at random places near its quantiles, and records each fit."""

    fits = None

    def __init__(self, n_clusters=2, random_state=0):
        self.n_clusters, self.random_state = n_clusters, random_state

    def fit(self, views):
        column, k = views[0][:, 0], self.n_clusters
        shares = np.arange(1, k) / k + np.random.default_rng(self.random_state).uniform(-0.1, 0.1)
        self.labels_ = np.searchsorted(np.quantile(column, shares), column)
        if self.fits is not None:
            self.fits.append(pd.Series(self.labels_, column.astype(int)))
        return self


def test_the_matrix_and_the_scores_are_those_of_the_definition(monkeypatch):
    views = [np.arange(40.0)[:, None]]
    model = Slices().fit(views)
    monkeypatch.setattr(Slices, "fits", [])
    result = explain.consensus(model, views, n_resamples=12, n_clusters=[2])
    runs = pd.DataFrame(Slices.fits).sort_index(axis=1).to_numpy()
    together = (runs[:, :, None] == runs[:, None]).sum(axis=0)
    drawn = (~np.isnan(runs[:, :, None] + runs[:, None])).sum(axis=0)
    np.testing.assert_allclose(result.matrix, together / drawn, rtol=1e-6)
    mates = (model.labels_[:, None] == model.labels_) & ~np.eye(40, dtype=bool)
    np.testing.assert_allclose(result.scores, (together * mates).sum(1) / (drawn * mates).sum(1))
    pairs = (together / drawn)[~np.eye(40, dtype=bool)]
    assert result.by_k.loc[2, "pac"] == pytest.approx(
        np.mean((pairs > 0.1) & (pairs < 0.9)), abs=0.01
    )
    assert 15 <= result.scores.idxmin() <= 25
    pd.testing.assert_frame_equal(result.stability, explain.stability(model, views, n_resamples=12))


def test_the_true_number_of_clusters_is_the_least_ambiguous(model, tables, truth):
    result = explain.consensus(model, tables, n_resamples=5, n_clusters=[5])
    assert result.by_k["pac"][3] == 0 < result.by_k["pac"][5]
    assert result.labels.nunique().to_dict() == {3: 3, 5: 5}
    assert result.labels[3].to_dict() == explain.assignments(model)["cluster"].to_dict()
    ids = ["s007", "s003", "s100"]
    same = truth[ids].to_numpy()[:, None] == truth[ids].to_numpy()
    np.testing.assert_array_equal(result.between(ids), same)
    with pytest.raises(mvt.InputError, match="'nobody'"):
        result.between(["nobody"])


def test_memory_does_not_grow_as_the_square():
    views = [np.random.default_rng(0).normal(size=(100_000, 1))]
    model = Slices().fit(views)
    tracemalloc.start()
    result = explain.consensus(model, views, n_resamples=3, n_clusters=[3])
    assert result.matrix.shape == (2000, 2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


def test_samples_that_no_subset_can_draw_are_placed_and_scored(model, tables, monkeypatch):
    monkeypatch.setattr("mvtensor.explain.sampling._MAX_ROWS", 60)
    turned = {name: table[::-1] for name, table in tables.items()}
    scores = explain.consensus(model, turned, n_resamples=5, n_clusters=[3]).scores
    assert scores.count() == 120
    assert scores.min() > 0.9
