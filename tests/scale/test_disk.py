"""Views that stay on disk, and state that spills to it."""

import errno
import shutil
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from mvtensor import DTCMVSC, SLRMVTC, Compute, MultiViewClustering, MvtensorError, metrics
from mvtensor.core.blocks.sources import reopenable
from mvtensor.datasets import make_views


def as_memmap(view, path):
    np.save(path.with_suffix(".npy"), view)
    return np.load(path.with_suffix(".npy"), mmap_mode="r")


def as_hdf5(view, path):
    return h5py.File(path, "w").create_dataset("x", data=view, chunks=(130, 5))


def as_zarr(view, path):
    return zarr.create_array(path, data=view, chunks=(170, 5))


class Counted:
    """A stored view that counts the rows read from it."""

    def __init__(self, values):
        self.values, self.shape, self.dtype, self.n_read = values, values.shape, values.dtype, 0

    def __getitem__(self, rows):
        self.n_read += self.values[rows].shape[0]
        return self.values[rows].copy()


@pytest.mark.parametrize("store", [as_memmap, as_hdf5, as_zarr])
def test_stored_views_cluster_as_in_memory(estimator, views, store, tmp_path, assert_as_in_memory):
    stored = [store(view, tmp_path / f"view{i}") for i, view in enumerate(views)]
    assert_as_in_memory(estimator.fit(stored, compute=Compute(memory="1MB", scratch=tmp_path)))


@pytest.mark.parametrize("block_rows", [7, 599])
def test_the_block_size_does_not_matter(estimator, views, block_rows, assert_as_in_memory):
    assert_as_in_memory(estimator.fit(views, compute=Compute(block_rows=block_rows)))


def test_repeated_rows_do_not_make_the_block_size_matter(estimator, views):
    views[1] = views[1][np.arange(600) // 40]
    # Like words that each occur in a few texts: most of the singular values are equal.
    views[2] = np.hstack([views[2] > 1, np.eye(60)[np.arange(600) % 60]])
    expected = estimator.fit_predict(views)
    labels = estimator.fit_predict(views, compute=Compute(block_rows=77))
    assert metrics.score(expected, labels)["acc"] >= 0.99


@pytest.mark.parametrize("method", [DTCMVSC, SLRMVTC])
def test_a_very_sparse_block_is_never_dense_at_once(method, monkeypatch):
    view = sparse.random_array((30_000, 200), density=0.005, format="csr", rng=0)
    sizes, toarray = [], sparse.csr_array.toarray
    monkeypatch.setattr(
        sparse.csr_array, "toarray", lambda m: sizes.append(np.prod(m.shape)) or toarray(m)
    )
    method(2, max_iter=0).fit([view])
    assert 0 < max(sizes) <= 2**21


def test_stored_sparse_views(estimator, views, assert_as_in_memory):
    stored = [Counted(sparse.csr_array(view)) for view in views]
    assert_as_in_memory(estimator.fit(stored, compute=Compute(block_rows=250)))


@pytest.mark.parametrize("scaling", ["auto", "tfidf"])
@pytest.mark.parametrize(
    ("model", "n_passes"),
    [(MultiViewClustering(n_landmarks=300), 2.5), (DTCMVSC(4, max_iter=30, tol=0), 4)],
    ids=["default", "dtcmvsc"],
)
def test_few_passes_are_enough(model, n_passes, scaling):
    stored = [Counted(view) for view in make_views(12_000, (8, 6), 4, random_state=0).views]
    model.set_params(scaling=scaling).fit(stored, compute=Compute(memory="1MB"))
    # A few rows are also read to see whether the view is sparse, and to summarise the clusters.
    assert max(view.n_read for view in stored) <= n_passes * 12_000 + 64


@pytest.mark.parametrize(
    "pick", [np.s_[100:], np.s_[::-3, 2:9], np.s_[:, ::2]], ids=["tail", "reversed", "columns"]
)
@pytest.mark.parametrize("order", "CF")
def test_a_slice_of_a_memory_map_reopens_as_itself(views, pick, order, tmp_path):
    mapped = as_memmap(np.asarray(views[0], order=order), tmp_path / "view")
    assert_array_equal(reopenable(mapped[pick])[5:50], views[0][pick][5:50])


@pytest.fixture
def spilling(tmp_path):
    views = make_views(1500, (300, 200), 3, random_state=0).views
    model = SLRMVTC(3, basis="fourier", max_iter=4, tol=0, random_state=0)
    return model, views, Compute(memory="1MB", scratch=tmp_path)


def test_spilled_state_gives_the_same_result_in_little_memory(spilling, tmp_path):
    model, views, compute = spilling
    expected, held = model.fit(views).embedding_, []

    def note(iteration, embedding):
        on_disk = sum(path.stat().st_size for path in tmp_path.glob("*/*"))
        held.append((on_disk, tracemalloc.get_traced_memory()[0]))

    tracemalloc.start()
    try:
        model.fit(views, compute=compute, callback=note)
    finally:
        tracemalloc.stop()
    assert_allclose(model.embedding_, expected, atol=1e-9)
    on_disk, in_memory = held[-1]
    assert on_disk == 1500 * 500 * 8
    assert in_memory < on_disk / 3
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_the_scratch_folder_is_emptied_after_a_failure(spilling, failure, tmp_path):
    model, views, compute = spilling

    def fail(iteration, embedding):
        assert list(tmp_path.glob("*/*"))
        raise failure

    with pytest.raises(failure):
        model.fit(views, compute=compute, callback=fail)
    assert not list(tmp_path.iterdir())


def test_free_space_is_checked_before_any_reading(spilling, monkeypatch):
    model, views, compute = spilling
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2_000_000))
    stored = [Counted(view) for view in views]
    with pytest.raises(MvtensorError, match=r"keeps 6 MB of state.*has 2 MB free.*--scratch"):
        model.fit(stored, compute=compute)
    assert stored[0].n_read <= 64


def test_a_file_as_the_scratch_folder_is_named(spilling, tmp_path):
    model, views, _ = spilling
    (tmp_path / "file").touch()
    with pytest.raises(MvtensorError, match="as the scratch folder"):
        model.fit(views, compute=Compute(memory="1MB", scratch=tmp_path / "file"))


def test_a_disk_that_fills_up_is_named(spilling, monkeypatch, tmp_path):
    model, views, compute = spilling

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(MvtensorError, match="filled up"):  # noqa: PT012
        patch.setattr(Path, "open", full)
        model.fit(views, compute=compute)
    assert not list(tmp_path.iterdir())
