"""Orientation, and lining tables up by their IDs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mvtensor import InputError, read_views


def test_a_sample_that_a_table_lacks_is_a_row_of_nan(rna, protein):
    rna.to_csv("rna.csv")
    protein.iloc[:9:-1].to_csv("protein.csv")
    second = read_views("rna.csv", "protein.csv").views[1]
    assert np.isnan(second[:10]).all()
    assert_allclose(second[10:], protein[10:])


@pytest.mark.parametrize("n_shared", [0, 2])
@pytest.mark.parametrize("columns", [["CD3", "CD4", "CD8"], ["TP53", "MYC", "EGFR"]])
def test_ids_that_barely_overlap_are_refused(n_shared, columns, rna, protein, ids):
    rna.to_csv("rna.csv")
    protein.index = pd.Index(ids[:n_shared] + [f"q{i}" for i in range(n_shared, 30)], name="sample")
    protein.set_axis(columns, axis=1).to_csv("protein.csv")
    with pytest.raises(InputError, match=r"protein\.csv shares .* with rna\.csv"):
        read_views("rna.csv", "protein.csv")
    assert read_views("rna.csv", "protein.csv", min_overlap=0).n_samples == 60 - n_shared


def test_ids_that_differ_in_case_are_explained(rna, protein):
    rna.to_csv("rna.csv")
    protein.rename(index=str.lower).to_csv("protein.csv")
    with pytest.raises(InputError, match="differ only in case, punctuation"):
        read_views("rna.csv", "protein.csv")


def test_ids_that_look_the_same_match(rna, protein):
    rna.rename(index={"P-00": "Zo\u00eb A"}).to_csv("rna.csv")
    protein.rename(index={"P-00": "Zoe\u0308\u00a0A"}).to_csv("protein.csv")
    assert read_views("rna.csv", "protein.csv").n_samples == 30


@pytest.mark.parametrize("header", [True, False])
def test_whole_numbers_that_tables_share_are_ids(header, rna, protein):
    numbers = pd.Index(np.arange(30) * 7 + 100, name="mouse")
    rna.set_axis(numbers).to_csv("rna.csv", header=header)
    protein.set_axis(numbers)[::-1].to_csv("protein.csv", header=header)
    data = read_views("rna.csv", "protein.csv")
    assert data.sample_ids[1] == "107"
    assert_allclose(data.views[1], protein)
    assert any("--id-column" in notice for notice in read_views("rna.csv").notices)


def test_row_numbers_from_r_and_pandas_do_not_shift_the_rows(rna, protein):
    rna.set_axis(range(30)).to_csv("rna.csv")
    protein.set_axis(range(1, 31)).to_csv("protein.csv")
    data = read_views("rna.csv", "protein.csv")
    assert data.n_samples == 30
    assert_allclose(data.views[1], protein)


@pytest.mark.parametrize("header", [True, False])
def test_tables_without_ids_must_be_equally_long(header, rna):
    rna.to_csv("a.csv", index=False, header=header)
    (rna[1:] * 2).to_csv("b.csv", index=False, header=header)
    with pytest.raises(InputError, match=r"a\.csv has 30 rows.*b\.csv has 29.*--samples-in"):
        read_views("a.csv", "b.csv")


@pytest.mark.parametrize("names", [None, [f"f{i}" for i in range(5)], list("01234")])
@pytest.mark.parametrize("corner", [None, "sample", "id"])
def test_shared_ids_turn_both_tables(names, corner, rna, protein):
    if names:
        rna.columns, protein.columns = names, names[:3]
    rna.T.to_csv("rna.csv", index_label=corner)
    protein[::-1].T.to_csv("protein.csv", index_label=corner)
    data = read_views("rna.csv", "protein.csv")
    assert_allclose(data.views[0], rna)
    assert_allclose(data.views[1], protein)


def test_shared_feature_names_do_not_turn_tables(rna):
    rna.rename_axis(None).to_csv("day1.csv")
    (rna[5:] * 2).rename_axis(None).to_csv("day2.csv")
    data = read_views("day1.csv", "day2.csv")
    assert_allclose(data.views[0], rna)
    assert any("--samples-in" in notice for notice in data.notices)


def test_the_label_file_settles_a_lone_table(rna, classes):
    rna.T.to_csv("rna.csv")
    pd.Series(classes, rna.index, name="subtype").to_csv("truth.csv")
    assert_allclose(read_views("rna.csv", truth="truth.csv").views[0], rna)


def test_where_nothing_decides_the_flag_is_named(rna):
    rna.T.to_csv("rna.csv")
    data = read_views("rna.csv")
    assert data.n_samples == 5
    assert any("--samples-in columns" in notice for notice in data.notices)
    assert_allclose(read_views("rna.csv", samples_in="columns").views[0], rna)


def test_the_flag_takes_a_value_for_each_view(arrays):
    square = arrays[1][:, :30]
    np.save("a.npy", square)
    np.save("b.npy", square)
    data = read_views("a.npy", "b.npy", samples_in=["rows", "columns"])
    assert_allclose(data.views[1], square.T)
    with pytest.raises(InputError, match="3 values for 2 views"):
        read_views("a.npy", "b.npy", samples_in=["rows"] * 3)


def test_a_shared_length_turns_bare_arrays(arrays):
    for position, array in enumerate(arrays):
        np.savetxt(f"{position}.txt", array.T if position else array)
    data = read_views("0.txt", "1.txt", "2.txt")
    for view, array in zip(data.views, arrays, strict=True):
        assert_allclose(view, array)


def test_files_of_one_name_are_told_apart(rna):
    for folder in ("day1", "day2"):
        Path(folder).mkdir()
        rna.to_csv(f"{folder}/rna.csv")
    names = read_views("day1/rna.csv", "day2/rna.csv").view_names
    assert [Path(name).parts for name in names] == [("day1", "rna"), ("day2", "rna")]
    with pytest.raises(InputError, match="given twice"):
        read_views("day1/rna.csv", "day1/rna.csv")


@pytest.mark.parametrize("n_samples", [8, 30])
@pytest.mark.parametrize("position", [0, 1, 3])
@pytest.mark.parametrize("form", ["{}", "00{}", "9007199254740993{}"])
def test_numeric_ids_are_found_in_any_column(form, position, n_samples, rna, protein):
    ids = [form.format(100 + 7 * i) for i in range(n_samples)]
    for name, table, step in [("rna", rna, 1), ("protein", protein, -1)]:
        table = table[:n_samples].copy()
        table.insert(position, "tube", ids)
        table[::step].to_csv(f"{name}.csv", index=False)
    data = read_views("rna.csv", "protein.csv")
    assert list(data.sample_ids) == ids
    assert_allclose(data.views[0], rna[:n_samples])
    assert_allclose(data.views[1], protein[:n_samples])


def test_numeric_ids_that_barely_overlap_are_not_matched_by_position(rna, protein):
    rna.set_axis(range(101, 131)).to_csv("rna.csv", index_label="mouse")
    protein.set_axis(range(129, 159)).to_csv("protein.csv", index_label="mouse")
    with pytest.raises(InputError, match="shares only 2 of its 30"):
        read_views("rna.csv", "protein.csv")


def test_counts_of_the_same_features_are_no_ids(protein):
    table = protein + 100 * np.arange(30)[:, None]
    table.to_csv("a.csv", index=False)
    (table + 5000).to_csv("b.csv", index=False)
    assert_allclose(read_views("a.csv", "b.csv").views[0], table)


def test_ids_that_repeat_often_are_not_taken_for_classes(rna, protein, ids):
    rna.set_axis(np.repeat(ids[:10], 3)).to_csv("rna.csv", index_label="tube")
    protein.to_csv("protein.csv")
    with pytest.raises(InputError, match="'P-00' is repeated, in line 2 and line 3"):
        read_views("rna.csv", "protein.csv")


def test_ids_that_lost_their_zeros_in_one_table_are_pointed_out(rna, protein):
    rna.set_axis(pd.Index([f"{i:02}" for i in range(30)], name="id")).to_csv("rna.csv")
    protein.set_axis(pd.Index(range(30), name="id")).to_csv("protein.csv")
    data = read_views("rna.csv", "protein.csv")
    assert data.n_samples == 40
    assert sum("'0' in protein.csv and '00' in rna.csv" in text for text in data.notices) == 1


def test_tables_side_by_side_must_list_the_same_samples(rna, protein):
    pd.concat([rna.reset_index(), protein.reset_index()], axis=1).to_csv("t.csv", index=False)
    assert_allclose(read_views("t.csv").views[0], rna.join(protein))
    pd.concat([rna.reset_index(), protein[::-1].reset_index()], axis=1).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match="two columns 'sample' that differ"):
        read_views("t.csv")
