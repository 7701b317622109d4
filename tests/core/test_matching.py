"""Samples are matched by ID, and new data's views and columns by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from mvtensor import InputError, MultiViewClustering
from mvtensor.core.data import Table, absent_rows, as_data, join_tables


@pytest.fixture
def frames(views):
    ids = [f"{number:03}" for number in range(120, 0, -1)]
    return {
        name: pd.DataFrame(view, ids).add_prefix(name)
        for name, view in zip(["rna", "protein"], views, strict=True)
    }


def test_frames_are_matched_by_index_in_the_first_ones_order(estimator, views, frames):
    expected = estimator.fit_predict(views)
    frames["protein"] = frames["protein"].sample(frac=1, random_state=0)
    assert_array_equal(estimator.fit_predict(frames), expected)
    assert list(estimator.sample_ids_) == list(frames["rna"].index)
    assert estimator.view_names_ == ["rna", "protein"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_absent_id_is_a_missing_view(form):
    data = join_tables(
        [
            Table("a", form(np.array([[1, 0], [0, 0]])), ["x", "y"]),
            Table("b", form(np.array([[3, 4], [5, 6]])), ["z", "x"]),
        ]
    )
    assert list(data.sample_ids) == ["x", "y", "z"]
    assert [absent_rows(view).tolist() for view in data.views] == [[0, 0, 1], [0, 1, 0]]
    assert data.views[1][0, 1] == 6


def test_the_views_of_a_container_keep_its_names(frames):
    model = MultiViewClustering(4).fit(as_data(frames).views)
    assert list(model.sample_ids_) == list(frames["rna"].index)
    assert model.feature_names_[1] == list(frames["protein"].columns)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.rename({"005": "007"}), "'protein' repeats the sample IDs '007'"),
        (lambda f: f.rename({"120": None}), "'protein' has no sample ID in row 1"),
        (lambda f: f.rename(int), r"'protein' shares no sample ID with 'rna'.*\[120, 119"),
        (lambda f: f.reindex([*f.index, "ghost"]), "samples 'ghost' have no value in any view"),
        (lambda f: f.to_numpy()[:-1], "'protein' has 119 rows"),
    ],
    ids=["repeated", "blank", "disjoint", "viewless", "positions"],
)
def test_faults_in_the_ids_are_named(estimator, frames, spoil, message):
    with pytest.raises(InputError, match=message):
        estimator.fit({**frames, "protein": spoil(frames["protein"])})


def test_new_views_columns_and_rows_may_come_in_any_order(placing, frames):
    expected = pd.Series(placing.fit_predict(frames), placing.sample_ids_)
    new = {name: frames[name].iloc[::-1, ::-1] for name in reversed(frames)}
    assignment = placing.assign(new)
    assert_array_equal(assignment.labels, expected[assignment.sample_ids])


def test_repeated_column_names_match_in_order(placing, frames):
    frames["rna"].columns = list("abacdefgh")
    expected = placing.fit(frames).transform(frames)
    new = {**frames, "rna": frames["rna"].iloc[:, [8, 0, 1, 2, 3, 4, 5, 6, 7]]}
    assert_array_equal(placing.transform(new), expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: {**f, "rna": f["rna"].add_prefix("x")}, "lacks 'rna0'.*too few.*has 'xrna0'"),
        (lambda f: [f["rna"].to_numpy()[:, 1:], f["protein"]], "8 columns.*fitted on 9"),
        (lambda f: [f["rna"]], "2 views, 'rna', 'protein', but 1 were given"),
        (lambda f: {"rna": f["rna"], "atac": f["protein"]}, "no view 'atac'"),
    ],
    ids=["names", "width", "count", "view"],
)
def test_other_columns_or_views_are_named(placing, frames, spoil, message):
    with pytest.raises(InputError, match=message):
        placing.fit(frames).predict(spoil(frames))
