"""Views left on disk read the same rows as those that are loaded."""

import pickle
from pathlib import Path

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_array_equal
from scipy import sparse

from mvtensor import InputError, MultiViewClustering, read_views
from mvtensor.core.data import is_stored
from mvtensor.core.data.rows import to_dense
from mvtensor.io import options

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:mudata", "ignore:::anndata")


@pytest.fixture
def values():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(90, 8)) + 9 * np.eye(8)[np.arange(90) % 3]
    return np.where(rng.random(values.shape) < 0.05, 0, values).astype(np.float32)


def save_hdf5(path, values):
    with h5py.File(path, "w") as file:
        file.create_dataset("group/x", data=values, chunks=(7, 8), compression="gzip")


def save_parquet_parts(path, values):
    Path(path).mkdir()
    for part, rows in enumerate(np.array_split(values, 11)):
        pd.DataFrame(rows).add_prefix("f").to_parquet(f"{path}/part.{part}.parquet")


SAVERS = {
    "a.npy": np.save,
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "a.h5": save_hdf5,
    "a.zarr": lambda path, x: zarr.create_array(path, data=x, chunks=(16, 8)),
    "group.zarr": lambda path, x: zarr.save_group(path, x=x),
    "a.parquet": lambda path, x: (
        pd.DataFrame(x).add_prefix("f").to_parquet(path, row_group_size=40)
    ),
    "lists.parquet": lambda path, x: pd.DataFrame({"x": list(x)}).to_parquet(path),
    "parts.parquet": save_parquet_parts,
    "dense.h5ad": lambda path, x: anndata.AnnData(x).write_h5ad(path),
    "csr.h5ad": lambda path, x: anndata.AnnData(sparse.csr_matrix(x)).write_h5ad(path),
    "csc.h5ad": lambda path, x: anndata.AnnData(sparse.csc_matrix(x)).write_h5ad(path),
    "cells.zarr": lambda path, x: anndata.AnnData(sparse.csr_matrix(x)).write_zarr(path),
    "a.h5mu": lambda path, x: mudata.MuData({"a": anndata.AnnData(sparse.csr_matrix(x))}).write(
        path
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_stored_view_pickles_and_reads_any_rows(name, values, monkeypatch):
    SAVERS[name](name, values)
    assert_array_equal(to_dense(read_views(name).views[0]), values)
    (view,) = read_views(name, lazy=True).views
    assert is_stored(view)
    saved = pickle.dumps(view)
    assert len(saved) < values.nbytes
    monkeypatch.chdir("..")
    view = pickle.loads(saved)
    assert (view.shape, view.dtype) == (values.shape, np.float32)
    for start, stop in [(0, 90), (35, 47), (47, 81), (3, 4), (5, 5), (80, 200)]:
        assert_array_equal(to_dense(view[start:stop]), values[start:stop])


@pytest.mark.parametrize("name", ["csc.h5ad", "a.parquet", "lists.parquet"])
def test_rows_may_span_the_stretches_in_which_a_file_is_decoded(name, values, monkeypatch):
    monkeypatch.setattr("mvtensor.io.stored.STRETCH_CELLS", 100)
    monkeypatch.setattr("mvtensor.io.formats.parquet.STRETCH_CELLS", 100)
    values[:, [0, 4, 7]] = 0
    SAVERS[name](name, values)
    (view,) = read_views(name, lazy=True).views
    for start, stop in [(0, 3), (3, 10), (20, 21), (5, 45), (44, 50), (7, 7), (60, 90)]:
        assert_array_equal(to_dense(view[start:stop]), values[start:stop])


@pytest.mark.parametrize("name", ["a.npy", "a.h5"])
def test_samples_in_columns_stay_on_disk(name, values):
    SAVERS[name](name, values.T.copy())
    (view,) = read_views(name, lazy=True, samples_in="columns").views
    assert is_stored(view)
    assert_array_equal(view[10:30], values[10:30])


def test_a_fit_from_disk_gives_the_labels_of_one_in_memory(values):
    np.save("a.npy", values)
    SAVERS["csr.h5ad"]("b.h5ad", values * 2)
    SAVERS["a.parquet"]("c.parquet", values * 3)
    fits = [
        MultiViewClustering(3, random_state=0).fit(
            read_views("a.npy", "b.h5ad", "c.parquet", lazy=lazy)
        )
        for lazy in (False, True)
    ]
    assert_array_equal(fits[0].labels_, fits[1].labels_)


def test_matching_and_label_columns_leave_views_on_disk(rna, protein, classes):
    rna.assign(label=classes).to_parquet("rna.parquet")
    protein[:4:-1].to_parquet("protein.parquet")
    data = read_views("rna.parquet", "protein.parquet", lazy=True)
    assert all(map(is_stored, data.views))
    assert data.labels.tolist() == classes.tolist()
    assert_array_equal(data.views[0][:], rna)
    assert_array_equal(data.views[1][5:30], protein[5:])


def test_several_views_and_labels_in_one_hdf5_file(arrays, classes):
    with h5py.File("set.h5", "w") as file:
        file["a"], file["b"], file["c"] = arrays[0], arrays[1].T, np.eye(3)[classes - 1]
    data = read_views("set.h5", lazy=True)
    assert [view.shape for view in data.views] == [(30, 7), (30, 40)]
    assert all(map(is_stored, data.views))
    assert data.labels.tolist() == (classes - 1).tolist()


def test_auto_leaves_only_large_views_on_disk(values, monkeypatch):
    np.save("small.npy", values[:, :2])
    np.save("large.npy", values)
    monkeypatch.setattr(options, "LARGE_BYTES", values.nbytes)
    views = read_views("small.npy", "large.npy", lazy="auto").views
    assert list(map(is_stored, views)) == [False, True]


def test_a_file_that_changes_or_goes_is_named(values):
    np.save("a.npy", values)
    (view,) = read_views("a.npy", lazy=True).views
    np.save("a.npy", values[1:])
    with pytest.raises(InputError, match="has changed"):
        view[:5]
    Path("a.npy").unlink()
    with pytest.raises(InputError, match="cannot be found"):
        view[:5]
