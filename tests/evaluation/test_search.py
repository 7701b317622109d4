import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from mvtensor import DTCMVSC, SLRMVTC, metrics
from mvtensor.bench import LabelFreeSearch, criterion, neighbor_agreement
from mvtensor.bench.baselines import EachView, JoinedKMeans, JoinedSpectral
from mvtensor.core.errors import InputError
from mvtensor.datasets import make_views


@pytest.fixture(scope="module")
def blobs():
    return make_views(200, (70, 8), 4, separation=3, random_state=0)


def test_agreement_is_the_modularity_of_the_neighbour_graph(blobs):
    assert neighbor_agreement(blobs, blobs.labels) == pytest.approx(1 - 1 / 4)
    assert neighbor_agreement(blobs, blobs.labels // 2) == pytest.approx(1 - 1 / 2)
    assert neighbor_agreement(blobs, ["same"] * 200) == 0
    assert abs(neighbor_agreement(blobs, np.arange(200) % 4)) < 0.05
    with pytest.raises(InputError, match="200 samples"):
        neighbor_agreement(blobs, blobs.labels[1:])


def test_agreement_takes_sparse_missing_and_stored_views(blobs, tmp_path, monkeypatch):
    holed = make_views(200, (70, 8), 4, separation=3, missing=0.2, random_state=0)
    assert neighbor_agreement(holed, holed.labels) == pytest.approx(0.75, abs=0.01)
    np.save(tmp_path / "view.npy", blobs.views[1])
    views = [sparse.csr_array(blobs.views[0]), np.load(tmp_path / "view.npy", mmap_mode="r")]
    monkeypatch.setattr(criterion, "_MOST_SAMPLES", 120)
    assert neighbor_agreement(views, blobs.labels) == pytest.approx(0.75, abs=0.01)


def test_the_search_passes_over_poor_and_impossible_settings(blobs):
    grid = [{"n_components": [2], "rank": [1, 2]}, {"n_components": [4], "rank": [3]}]
    estimator = DTCMVSC(4, max_iter=5, tol=0, random_state=0)
    frames = [pd.DataFrame(view).add_prefix("s", axis=0) for view in blobs.views]
    search = clone(LabelFreeSearch(estimator, grid)).fit(frames)
    scores = search.results_["score"]
    assert search.best_score_ == scores.max() == neighbor_agreement(frames, search.labels_)
    assert scores.isna().tolist() == [False, True, False]
    assert "must be less" in search.results_["error"][1]
    assert metrics.score(blobs.labels, search.labels_)["acc"] == 1
    assert search.best_estimator_.sample_ids_[0] == "s0"
    np.testing.assert_array_equal(search.predict(frames), search.labels_)
    assert not hasattr(estimator, "labels_")


@pytest.mark.parametrize("estimator", [DTCMVSC(4), SLRMVTC(4, basis="graph")])
def test_both_paper_methods_have_a_grid_of_their_own(blobs, estimator):
    search = LabelFreeSearch(estimator.set_params(max_iter=4, tol=0, random_state=0))
    assert metrics.score(blobs.labels, search.fit_predict(blobs))["acc"] == 1
    assert len(search.results_) >= 8
    assert search.results_["score"].notna().all()


@pytest.mark.parametrize(
    ("grid", "message"),
    [({"size": [1]}, "no setting 'size'"), ({"rank": [0, -1]}, "No setting could be fitted.*rank")],
)
def test_a_useless_grid_is_refused(blobs, grid, message):
    with pytest.raises(InputError, match=message):
        LabelFreeSearch(DTCMVSC(4), grid).fit(blobs)


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
@pytest.mark.parametrize("baseline", [JoinedKMeans, JoinedSpectral])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_wide_loud_view_does_not_drown_the_baselines(blobs, baseline, storage):
    noise = 1e3 * np.random.default_rng(0).normal(size=(200, 300))
    views = [storage(noise), blobs.views[1]]
    assert metrics.score(blobs.labels, baseline(4, 0).fit_predict(views))["acc"] > 0.98
    alone = [metrics.score(blobs.labels, each)["acc"] for each in EachView(4, 0).fit_predict(views)]
    assert alone[0] < 0.45 < 0.98 < alone[1]
