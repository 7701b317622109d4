"""Whether there are clusters, which views support them, and weights that are set by hand."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from mvtensor import InputError, MultiViewClustering, MvtensorWarning, read_views
from mvtensor.methods import default

pytestmark = pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")


@pytest.fixture
def null_sets(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("null_sets")


@pytest.fixture
def crossed():
    """Two views with a grouping each, which have nothing to do with each other."""
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=(2, 240))
    views = [rng.normal(size=(2, 30))[one] + rng.normal(size=(240, 30)) for one in groups]
    return dict(zip("ab", views, strict=True)), groups


def test_winding_paths_seldom_have_clusters(null_sets):
    verdicts = []
    for rng in map(np.random.default_rng, range(10)):
        places = null_sets.winding_path(rng, 300)
        view = places @ rng.normal(size=(places.shape[1], 40)) + rng.normal(0, 0.3, (300, 40))
        verdicts.append(MultiViewClustering(4).fit([view]).has_clusters_)
    assert sum(verdicts) <= 1


def test_a_cohort_has_clusters_and_a_gaussian_of_its_covariance_has_none(null_sets, shared_data):
    views = read_views(*sorted((shared_data / "cohorts" / "KIPAN").glob("*.gz"))).views
    assert MultiViewClustering(3).fit(views).p_value_ < 1e-4
    with pytest.warns(MvtensorWarning, match="partition of a continuum"):
        model = MultiViewClustering().fit(null_sets.gaussian_like(views, np.random.default_rng(1)))
    assert model.p_value_ > 0.05
    assert model.has_clusters_ is False


def test_each_split_names_the_view_that_makes_it(crossed):
    model = MultiViewClustering(4).fit(crossed[0])
    assert list(model.split_support_) == [2, 3, 4]
    first, *later = (support > 0.5 for support in model.split_support_.values())
    assert first.sum() == 1
    assert all((one == ~first).all() for one in later)


@pytest.mark.parametrize(("weights", "heavy"), [({"a": 9}, 0), ([1, 9], 1), ({"a": 0}, 1)])
def test_weights_by_hand_choose_the_grouping(crossed, weights, heavy):
    views, groups = crossed
    model = MultiViewClustering(2, view_weights=weights).fit(views)
    assert adjusted_rand_score(groups[heavy], model.labels_) == 1
    assert model.view_weights_[heavy] == pytest.approx(0.9 if weights != {"a": 0} else 1)


@pytest.mark.parametrize("weights", [{"c": 1}, [1], [0, 0], [1, -1], [1, np.nan], [1, "2"], 2])
def test_senseless_weights_are_refused(crossed, weights):
    with pytest.raises(InputError, match="view_weights"):
        MultiViewClustering(2, view_weights=weights).fit(crossed[0])


def test_every_swapped_stage_is_called(crossed):
    called = set()

    def watched(name):
        class Watched(getattr(default, name.title())):
            def __call__(self, *arguments):
                called.add(name)
                return super().__call__(*arguments)

        return Watched()

    names = set(default.Stages.__dataclass_fields__)
    stages = default.Stages(**{name: watched(name) for name in names})
    known = np.where(np.arange(240) < 20, crossed[1][0], None)
    MultiViewClustering(stages=stages).fit(crossed[0], known=known)
    assert called == names


@pytest.mark.parametrize("change", ["views", "columns", "float32", "unit"])
def test_tied_rows_get_the_same_clusters_in_any_form(shared_data, change):
    files = sorted((shared_data / "cohorts" / "AML").glob("*.gz"))
    views = [view[:700].astype(float) for view in read_views(*files).views]
    changed = {
        "views": views[::-1],
        "columns": [view[:, ::-1] for view in views],
        "float32": [view.astype(np.float32) for view in views],
        "unit": [view * 1000 for view in views],
    }[change]
    labels = [MultiViewClustering().fit(one).labels_ for one in (views, changed)]
    assert adjusted_rand_score(*labels) >= 0.95
