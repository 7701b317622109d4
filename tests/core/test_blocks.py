"""The sweep, and the threads under it."""

import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from mvtensor import DTCMVSC, Compute
from mvtensor.core.blocks import (
    Largest,
    Partial,
    allocator,
    map_ordered,
    open_blocks,
    parse_memory,
    threads,
)
from mvtensor.core.blocks.threads import n_threads, serial_blas
from mvtensor.ops.linalg import product
from mvtensor.ops.partition import prototypes_of


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("block_rows", [1, 7, 120, 500])
def test_a_sweep_adds_sums_and_joins_rows(views, block_rows):
    def kernel(block, factor):
        block.state["total"] = block.state.get("total", 0 * block.inputs) + block.inputs
        sums = (factor * block.views[0].sum(axis=0), Largest(block.start + block.n_rows))
        return Partial(sums, [block.state["total"]])

    inputs = np.arange(120.0)
    with open_blocks(views, Compute(block_rows=block_rows)) as blocks:
        for _ in range(3):
            (total, end), (rows,) = blocks.sweep(kernel, 2, inputs=inputs, stateful=True)
        assert_array_equal(blocks.take(np.array([0, 7, 119]))[1], views[1][[0, 7, 119]])
    assert_allclose(total, 2 * views[0].sum(axis=0))
    assert end.value == 120
    assert_array_equal(rows, 3 * inputs)


@pytest.mark.parametrize(
    ("text", "n_bytes"),
    [("2GB", 2e9), ("1.5 GiB", 1.5 * 2**30), ("500m", 5e8), (3_000_000, 3e6), (2e9, 2e9)],
)
def test_sizes_of_memory(text, n_bytes):
    assert parse_memory(text) == n_bytes


def test_a_limit_on_blas_limits_the_sweeps_too():
    with threadpool_limits(1):
        assert n_threads() == 1
    with threadpool_limits(2), serial_blas:
        assert (n_threads(), blas_threads()) == (2, {1})


def test_an_interrupted_map_stops_early_and_restores_blas():
    started = []

    def work(item):
        started.append(item)
        if item == 3:
            raise KeyboardInterrupt

    with threadpool_limits(2):
        with pytest.raises(KeyboardInterrupt):
            list(map_ordered(work, range(1000)))
        assert blas_threads() == {2}
    assert len(started) < 10


@pytest.mark.skipif(sys.platform != "linux", reason="glibc's heaps")
def test_threads_return_freed_pages_only_for_views_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(allocator, "_libc", Mock(return_value=(libc := Mock())))
    monkeypatch.setattr(threads, "n_threads", lambda: 2)
    np.save(tmp_path / "view.npy", view := np.ones((4, 2)))
    for stored in (view, np.load(tmp_path / "view.npy", mmap_mode="r")):
        with open_blocks([stored]):
            list(map_ordered(abs, [1, 2]))
        assert libc.malloc_trim.called == (stored is not view)


def test_fits_may_run_side_by_side(views):
    def fit(_):
        model = DTCMVSC(4, max_iter=3, tol=0, random_state=0)
        return model.fit_predict(views, compute=Compute(block_rows=9))

    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        labels = np.array(list(pool.map(fit, range(8))))
        assert blas_threads() == {2}
    assert (labels == labels[0]).all()


def test_prototypes_are_means_for_blobs_and_follow_rings():
    rng = np.random.default_rng(0)
    labels, angles = np.arange(1000) % 2, rng.uniform(0, 2 * np.pi, 1000)
    blobs = rng.normal(size=(1000, 2)) + 4 * labels[:, None]
    rings = (1 + labels[:, None]) * np.column_stack([np.cos(angles), np.sin(angles)])
    assert_allclose(prototypes_of(blobs, labels, rng).points[1], blobs[labels == 1].mean(axis=0))
    assert_array_equal(prototypes_of(rings, labels, rng).assign(rings)[0], labels)


def test_a_shared_product_is_the_product():
    rng = np.random.default_rng(0)
    left, right = rng.random((500, 701)).T, rng.random((500, 200), np.float32)
    with threadpool_limits(2):
        assert_allclose(product(left, right), left @ right)
