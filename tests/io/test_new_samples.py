"""A fitted model's views settle what a file of a few new samples leaves open."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from mvtensor import MultiViewClustering, load, read_views, save


@pytest.mark.parametrize("n_new", [1, 4, 7, 9])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_any_number_of_samples_either_way_round(n_new, turn, arrays):
    views = [arrays[0], arrays[2]]
    model = MultiViewClustering(2, random_state=0).fit(views)
    savemat("new.mat", {"q": turn(views[0][:n_new]), "w": turn(views[1][:n_new])})
    for found, view in zip(read_views("new.mat", model=model).views, views, strict=True):
        assert_allclose(found, view[:n_new])


@pytest.mark.parametrize("n_new", [1, 3])
def test_the_label_column_of_a_few_samples_is_no_feature(n_new, rna, protein, classes):
    model = MultiViewClustering(2, random_state=0).fit([rna, protein])
    rna.assign(label=classes)[:n_new].to_csv("rna.csv")
    assert_allclose(read_views("rna.csv", model=model).views[0], rna[:n_new])


def test_the_columns_of_an_arrow_table_go_by_name(rna, protein):
    model = MultiViewClustering(3, random_state=0).fit([rna, protein])
    tables = [pa.Table.from_pandas(f.iloc[:, ::-1], preserve_index=False) for f in (rna, protein)]
    assert_allclose(model.transform(tables), model.transform([rna, protein]))
    assert MultiViewClustering(3).fit(tables).feature_names_[1] == list(protein)[::-1]


def fitted(*files, **flags):
    data = read_views(*files, **flags)
    save(MultiViewClustering(2, random_state=0).fit(data), "model.npz")
    model = load("model.npz")
    assert model.guesses_ == data.guesses
    return model


def test_the_decimal_mark_of_the_fit_settles_a_number_that_reads_both_ways(rna):
    rna.to_csv("old.tsv", sep="\t", decimal=",")
    new = rna[:1] * 0 + 1.234
    new.to_csv("new.tsv", sep="\t", decimal=",")
    assert_allclose(read_views("new.tsv", model=fitted("old.tsv")).views[0], new)


def test_the_side_of_the_fit_settles_a_square_array(arrays):
    np.save("a.npy", arrays[0].T)
    np.save("b.npy", arrays[2])
    model = fitted("a.npy", "b.npy")
    np.save("a.npy", arrays[0][:7].T)
    assert_allclose(read_views("a.npy", model=model).views[0], arrays[0][:7])


def test_what_the_fit_left_out_stays_out_of_one_new_sample(counts):
    lengths = np.arange(60) * 90 + 2000
    counts.assign(bp=lengths).to_csv("rna.csv", index_label="gene")
    model = fitted("rna.csv")
    counts.iloc[:, :1].assign(bp=lengths).to_csv("rna.csv", index_label="gene")
    assert_allclose(read_views("rna.csv", model=model).views[0], counts.T[:1])


def test_a_long_table_of_one_new_sample(rna):
    long = rna.rename_axis(index="mouse", columns="analyte").stack().rename("level").reset_index()
    long.to_csv("long.csv", index=False)
    model = fitted("long.csv")
    long[:5].to_csv("new.csv", index=False)
    assert_allclose(read_views("new.csv", model=model).views[0], rna[:1])
