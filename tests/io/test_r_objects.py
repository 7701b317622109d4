"""Files that R wrote, with the script r/make.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mvtensor import InputError, read_views
from mvtensor.core.data.rows import to_dense

FOLDER = Path(__file__).parent / "r"
CELLS = [f"c{number}" for number in range(1, 9)]
GENES = ["TP53", "MYC", "EGFR", "KIT", "ALK"]
RNA, ADT = np.arange(1, 41).reshape(8, 5) % 7, np.arange(1, 25).reshape(8, 3)
DOSE = pd.Categorical(["low", "high", "mid", "low"] * 2, ["low", "mid", "high"])


def read(name, **options):
    return read_views(FOLDER / f"{name}.rds", **options)


def assert_views(data, *expected):
    assert list(data.sample_ids) == CELLS
    for view, values in zip(data.views, expected, strict=True):
        assert_array_equal(to_dense(view), values)


@pytest.mark.parametrize("name", ["seurat4", "seurat5", "single_cell", "multi_assay"])
def test_a_study_gives_its_measured_assays_and_its_table_of_samples(name):
    data = read(name)
    assert_views(data, RNA, ADT)
    assert data.feature_names == [GENES, ["CD3", "CD4", "CD8"]]
    assert data.annotations["dose"].array.equals(DOSE)
    assert list(read(name, id_column="age").sample_ids) == [str(age) for age in range(41, 49)]
    assert read(name, views="ADT").view_names == ["ADT"]


@pytest.mark.parametrize("name", ["seurat4", "seurat5", "single_cell"])
def test_other_layers_and_embeddings_can_be_asked_for(name):
    assert_views(read(name, layer="data"), RNA / 4, ADT)
    assert_views(read(name, views="pca"), np.arange(1, 17).reshape(2, 8).T / 4)
    with pytest.raises(InputError, match="Did you mean 'counts'"):
        read(name, layer="count")


def test_an_experiment_whose_names_are_in_its_ranges():
    data = read("ranged")
    assert_views(data, RNA)
    assert data.feature_names == [GENES]
    assert read_views(FOLDER / "list.rds", truth=FOLDER / "ranged.rds").labels.tolist() == [*DOSE]


def test_an_experiment_among_the_odds_and_ends_of_a_workspace():
    assert_views(read_views(FOLDER / "workspace.RData"), RNA)


def test_replicates_of_a_patient_are_never_merged():
    data = read("replicates")
    assert list(data.sample_ids) == [*CELLS, "run1", "run2"]
    assert_array_equal(data.views[1][6:], [[np.nan] * 3] * 2 + [ADT[7], ADT[6]])
    assert data.annotations["age"][["c7", "run1", "run2"]].tolist() == [47] * 3


def test_a_data_frame_loses_nothing():
    data = read("frame")
    assert list(data.sample_ids) == [str(2**53 + number) for number in range(1, 9)]
    assert data.feature_names == [["a", "a", "reads", "adt.CD3", "adt.CD4", "adt.CD8"]]
    steps = np.arange(1, 9)
    expected = [steps / 2, steps[::-1], [np.nan, *steps[1:]], ADT]
    assert_array_equal(data.views[0], np.column_stack(expected))
    facts = data.annotations
    assert facts["dose"].array.equals(DOSE)
    assert facts.iloc[2, 1:].tolist() == ["x", "v", 30, 0, "2020-02-02 00:00:00"]
    assert list(facts)[1:] == ["site", "site.1", "y.time", "y.status", "seen"]
    assert any("'notes' was left out" in notice for notice in data.notices)


def test_a_list_of_sparse_matrices_with_some_names():
    data = read("list")
    assert (data.view_names, list(data.pairwise)) == (["flags", "list2", "kernel"], ["kernel"])
    flags = (RNA > 2).astype(float)
    flags[0, 0] = np.nan
    assert_views(data, flags, RNA > 2, RNA @ RNA.T)
    assert data.labels.tolist() == list(DOSE)


@pytest.mark.parametrize("is_parquet", [False, True])
def test_the_order_of_levels_is_kept(is_parquet):
    path = FOLDER / "answers.rds"
    if is_parquet:
        levels = ["dull", "sharp", "burning"]
        pain = pd.Categorical([*levels, "dull"] * 2, levels, ordered=True)
        pd.DataFrame({"pain": pain, "dose": DOSE}, CELLS).to_parquet(path := "answers.parquet")
    data = read_views(path)
    assert data.feature_names[0][0] == "pain: dull < sharp < burning"
    assert data.views[0][:4, 0].tolist() == [0, 0.5, 1, 0]
    facts = read("list", annotations=path).annotations
    assert facts["dose"].array.equals(DOSE)
    assert facts["pain"].max() == "burning"


@pytest.mark.parametrize("name", ["edger", "phyloseq"])
def test_the_table_of_samples_beside_a_matrix_is_no_view(name):
    data = read(name)
    assert_views(data, RNA)
    assert data.annotations["dose"].array.equals(DOSE)


def test_what_cannot_be_read_is_named():
    assert any("'genotypes' (matrix of bytes)" in notice for notice in read("bytes").notices)
