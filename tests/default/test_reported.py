"""The shared cases in the shape of problems that users of other tools have reported."""

import re

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import mvtensor as mvt

pytestmark = pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")

CLUSTERED = [
    "antibodies_failed_in_two_runs",
    "hashtags_among_antibodies",
    "loading_log_proteomics",
    "microbiome_depth",
    "proteins_on_or_off",
    "survey_with_two_numbers",
    "two_groups_of_counts",
]


@pytest.fixture(scope="module")
def cases(shared_data):
    table = pd.read_csv(shared_data / "reported" / "expected.csv", index_col="case")
    table["folder"] = [shared_data / "reported" / case for case in table.index]
    return table


def read(case):
    return mvt.read_views(*(case.folder / name for name in case.files.split()))


@pytest.mark.parametrize("name", CLUSTERED)
def test_the_classes_are_found_with_no_number_given(name, cases):
    data = read(cases.loc[name])
    truth = pd.read_csv(cases.folder[name] / "truth.csv", index_col=0).loc[data.sample_ids]
    batch = truth["batch"].to_numpy() if "batch given" in cases.expected[name] else None
    model = mvt.MultiViewClustering(random_state=0).fit(data, batch=batch)
    assert adjusted_rand_score(truth["class"], model.labels_) >= 0.9


def test_a_few_shallow_samples_get_no_cluster_of_their_own(cases):
    data = read(cases.loc["microbiome_depth"])
    assert mvt.MultiViewClustering(random_state=0).fit(data).n_clusters_ == 3


def test_every_other_case_is_one_view_of_its_shape(cases):
    for name, case in cases.drop(CLUSTERED).iterrows():
        *heights, width = map(int, re.findall(r"\d+", case.expected))
        (view,) = read(case).views
        assert heights[0] <= view.shape[0] <= heights[-1], name
        assert view.shape[1] == width, name
