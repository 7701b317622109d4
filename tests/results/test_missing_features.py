import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import mvtensor as mvt
from mvtensor.core.data import absent_rows
from mvtensor.core.data.rows import densified
from mvtensor.methods.padding import with_columns


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("kind", ["dense", "sparse", "disk", "dask", "torch"])
def test_an_absent_column_becomes_nan_wherever_the_view_lives(kind, dtype, tmp_path):
    values = np.array([[1, 2, 3], [0, 0, 0], [4, 0, 6]], dtype)
    np.save(tmp_path / "x.npy", values)
    view = {
        "dense": lambda: values,
        "sparse": lambda: sparse.csr_array(values),
        "disk": lambda: np.load(tmp_path / "x.npy", mmap_mode="r"),
        "dask": lambda: pytest.importorskip("dask.array").from_array(values),
        "torch": lambda: pytest.importorskip("torch").asarray(values),
    }[kind]()
    rows = with_columns(view, np.array([-1, 2, 0]))[0:3]
    rows = densified(rows) if kind == "sparse" else np.asarray(rows)
    assert_array_equal(rows, [[np.nan, 3, 1], [np.nan, 0, 0], [np.nan, 6, 4]])


def test_a_sample_that_lacks_a_sparse_view_still_does():
    view = sparse.csr_array([[np.nan, 0, 0], [0, 0, 0]])
    assert absent_rows(with_columns(view, np.array([1, -1, 2]))).tolist() == [True, False]


@pytest.mark.parametrize("method", ["auto", "dtcmvsc", "graph"])
def test_samples_are_placed_by_the_features_that_are_there(fit, tables, method):
    model = fit(tables, method)
    genes = tables["genes"].drop(columns="third_b").assign(novel=1e6)
    with pytest.warns(mvt.MvtensorWarning) as caught:
        assert np.mean(model.predict(tables | {"genes": genes}) == model.predict(tables)) >= 0.9
    said = " ".join(str(warning.message) for warning in caught)
    assert "'genes' lacks 1 of the 9 features" in said
    assert "left out: 'novel'" in said


def test_explanations_want_every_fitted_feature(model, tables):
    with pytest.raises(mvt.InputError, match="lacks 'gene_a'"):
        mvt.explain.markers(model, tables | {"genes": tables["genes"].iloc[:, 1:]})


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
@pytest.mark.parametrize("cohort", ["BRCA_348", "ACC"])
def test_a_cohort_keeps_its_labels_without_a_twentieth_of_the_features(shared_data, fit, cohort):
    data = mvt.read_views(*sorted((shared_data / "cohorts" / cohort).glob("*.gz")))
    model, rng = fit(data, n_clusters=4), np.random.default_rng(0)
    kept = [np.flatnonzero(rng.random(view.shape[1]) > 0.05) for view in data.views]
    fewer = mvt.MultiViewData(
        [view[:, columns] for view, columns in zip(data.views, kept, strict=True)],
        data.view_names,
        feature_names=[[n[j] for j in js] for n, js in zip(data.feature_names, kept, strict=True)],
    )
    assert np.mean(model.predict(fewer) == model.predict(data)) >= 0.9
