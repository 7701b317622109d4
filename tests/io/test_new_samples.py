"""A fitted model's views settle what a file of a few new samples leaves open."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from mvtensor import MultiViewClustering, read_views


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
