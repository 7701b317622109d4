"""Fits on worker processes that the tests start on loopback."""

import logging
import os
import socket
import subprocess
import sys
import time

import dask.array as da
import distributed
import h5py
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from mvtensor import DTCMVSC, SLRMVTC, Compute, InputError, MvtensorError
from mvtensor.core import progress
from mvtensor.core.blocks import Partial, open_blocks

UNEVEN = (13, 290, 1, 200, 96)


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def chunked(views, rows=UNEVEN):
    return [da.from_array(view, chunks=(rows, 5)) for view in views]


def test_dask_arrays_run_on_the_current_client(client, views):
    def process_ids(block):
        return Partial(rows=[np.full(block.n_rows, os.getpid())])

    with open_blocks(chunked(views)) as blocks:
        (used,) = blocks.sweep(process_ids).rows
    assert set(used) <= set(client.run(os.getpid).values())


def test_uneven_blocks_cluster_as_in_memory(client, estimator, views, assert_as_in_memory):
    assert_as_in_memory(estimator.fit(chunked(views)))


def test_views_may_differ_in_chunks_and_kind(
    client, estimator, views, tmp_path, assert_as_in_memory
):
    np.save(tmp_path / "view.npy", views[2])
    mixed = [
        da.from_array(views[0], chunks=(350, -1)),
        sparse.csr_array(views[1]),
        np.load(tmp_path / "view.npy", mmap_mode="r"),
    ]
    assert_as_in_memory(estimator.fit(mixed))


def test_a_scheduler_address_takes_arrays_in_memory(client, views):
    model = DTCMVSC(4, max_iter=5, tol=0, random_state=0)
    expected = model.fit(views).labels_
    compute = Compute(scheduler=client.scheduler.address, block_rows=170)
    assert (model.fit(views, compute=compute).labels_ == expected).all()
    assert (model.predict(views, compute=compute) == expected).all()


def test_workers_read_an_open_hdf5_file_for_themselves(client, views, tmp_path):
    with h5py.File(tmp_path / "views.h5", "w") as file:
        file.update({str(index): view for index, view in enumerate(views)})
    model = DTCMVSC(4, max_iter=5, tol=0, random_state=0)
    expected = model.fit(views).labels_
    with h5py.File(tmp_path / "views.h5") as file:
        model.fit(list(file.values()), compute=Compute(scheduler=client.scheduler.address))
    assert (model.labels_ == expected).all()


def test_an_error_on_a_worker_reaches_the_user_as_it_is(client, views):
    views[1][400, 2] = np.inf
    with pytest.raises(InputError, match="'view2' has an infinite value in row 401"):
        DTCMVSC(4).fit(chunked(views))


def test_unknown_chunk_sizes_are_named(views):
    view = chunked(views)[0]
    with pytest.raises(InputError, match="compute_chunk_sizes"):
        DTCMVSC(4).fit([view[view[:, 0] > 0]])


def test_an_interrupted_fit_leaves_nothing_on_the_workers(client, views):
    def interrupt(iteration, embedding):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as _keeps_the_frames_alive:
        SLRMVTC(4).fit(chunked(views), callback=interrupt)
    deadline = time.monotonic() + 30
    while any(client.has_what().values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_losing_a_worker_in_mid_fit_changes_nothing(client, views):
    model = SLRMVTC(4, max_iter=6, tol=0, random_state=0)
    expected = model.fit(views).embedding_
    process_ids, killed = client.run(os.getpid), []

    def kill_the_fullest_worker(stage, done, total):
        if stage == "Iterating" and done == 3:
            held = client.has_what()
            killed.append(psutil.Process(process_ids[max(held, key=lambda w: len(held[w]))]))
            killed[0].kill()

    with progress.listening(kill_the_fullest_worker):
        model.fit(chunked(views))
    assert not killed[0].is_running()
    assert_allclose(model.embedding_, expected, atol=1e-9)


def test_a_local_cluster_is_started_and_stopped(views):
    def workers():
        children = psutil.Process().children(recursive=True)
        return {child for child in children if "popen_loky" in " ".join(child.cmdline())}

    model, during = DTCMVSC(4, max_iter=1, tol=0, random_state=0), set()
    expected = model.fit(views).labels_
    before = workers()
    model.fit(views, compute=Compute(workers=1), callback=lambda *_: during.update(workers()))
    assert during - before
    assert not workers() & (during - before)
    assert (model.labels_ == expected).all()


UNGUARDED = """
import os
from mvtensor.core.blocks.cluster import Compute, connect

print("once")
with connect([], Compute(workers=1)) as own:
    print(*own.run(os.getenv, "MALLOC_TRIM_THRESHOLD_").values())
"""


def test_own_workers_need_no_main_guard_and_keep_their_freed_pages(monkeypatch, tmp_path):
    # Earlier clusters leave Dask's setting in this process's environment.
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("once\nNone\n", "")


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_scheduler_is_named(views, listens):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        with pytest.raises(MvtensorError, match=f"Cannot reach a Dask scheduler at {address}"):
            DTCMVSC(4).fit(views, compute=Compute(scheduler=address))


def test_dask_arrays_work_without_a_client(estimator, views, assert_as_in_memory, monkeypatch):
    def no_client():
        raise ValueError("No global client found")

    monkeypatch.setattr(distributed, "get_client", no_client)
    assert_as_in_memory(estimator.fit(chunked(views, 250)))
