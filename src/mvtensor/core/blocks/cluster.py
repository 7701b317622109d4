"""Sweeps on a Dask cluster.

Every input of a task is in the task graph and no task changes its inputs, so the scheduler can
recompute whatever a lost worker held.
"""

import asyncio
import copy
import logging
import pickle
import sys
import warnings
import weakref
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any

import array_api_compat
import numpy as np

from mvtensor.core.arrays import namespace
from mvtensor.core.blocks.allocator import WORKER_CONFIG
from mvtensor.core.blocks.base import Blocks
from mvtensor.core.blocks.compute import Compute
from mvtensor.core.blocks.kernel import Cutter, Job, Partial, Piece, States
from mvtensor.core.blocks.layout import Layout, for_cluster
from mvtensor.core.blocks.sources import portable, read_rows
from mvtensor.core.data import is_stored
from mvtensor.core.data.rows import RowSelection
from mvtensor.core.errors import InputError, MvtensorError, import_extra
from mvtensor.core.types import Array, Matrix, View

if TYPE_CHECKING:
    from distributed import Client, Future, LocalCluster

_CONNECT_SECONDS = 4
_FIRST_WORKER_SECONDS = 60


@contextmanager
def connect(views: Sequence[View], compute: Compute) -> Iterator["Client | None"]:
    """The Dask client to use, or None to work in this process."""
    if compute.scheduler is None and compute.workers is None:
        yield _current_client() if any(map(array_api_compat.is_dask_array, views)) else None
        return
    distributed = import_extra("distributed", "dask")
    with ExitStack() as stack:
        address = compute.scheduler
        if address is None:
            address = stack.enter_context(_local_cluster(distributed, compute)).scheduler_address
        try:
            # In a thread, because a notebook's own event loop is already running in this one.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, _greet(distributed, address)).result()
            client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MvtensorError(
                f"Cannot reach a Dask scheduler at {address}. Check the address, which looks like "
                "tcp://HOST:8786, and that `dask scheduler` is running there."
            ) from error
        yield stack.enter_context(client)


async def _greet(distributed: ModuleType, address: str) -> None:
    """A client's own time limit misses a port that accepts a connection and then says nothing."""
    options = distributed.Security().get_connection_args("client")
    async with asyncio.timeout(_CONNECT_SECONDS):
        (await distributed.comm.connect(address, **options)).abort()


def _current_client() -> "Client | None":
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


@contextmanager
def _local_cluster(distributed: ModuleType, compute: Compute) -> Iterator["LocalCluster"]:
    # Unlike multiprocessing's own ways to start a process, loky's does not run the caller's
    # script again. The import registers it.
    import loky  # noqa: F401

    start = {"distributed.worker.multiprocessing-method": "loky"}
    with (
        import_extra("dask", "dask").config.set(WORKER_CONFIG | start),
        distributed.LocalCluster(
            n_workers=compute.workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=compute.scratch,
            silence_logs=logging.CRITICAL,
            # Ctrl-C reaches the whole process group. The workers wait for us to stop them.
            preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
        ) as cluster,
    ):
        yield cluster


class ClusterBlocks(Blocks):
    def __init__(self, views: list[View], layout: Layout, client: "Client") -> None:
        if namespace(layout.model) is not np:
            raise InputError(
                "A Dask cluster computes on CPUs: use a cluster or a device, not both."
            )
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise MvtensorError(
                "The Dask scheduler has no workers. Start some with `dask worker ADDRESS`."
            ) from error
        super().__init__(views, for_cluster(layout, views, sum(client.nthreads().values())))
        self._client = client
        self._delayed = import_extra("dask", "dask").delayed
        self._states: dict[int, Future] = {}
        self._futures: weakref.WeakSet[Future] = weakref.WeakSet()
        self._sources = list(zip(*map(self._parts_of, views), strict=True))

    def close(self) -> None:
        """Free the workers' memory, even while a traceback keeps these blocks alive."""
        for future in list(self._futures):
            future.release()

    def _submit(self, tasks: list[object]) -> list["Future"]:
        # Dask advises scattering large inputs, but scattered data dies with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self._client.compute(tasks)
        self._futures.update(futures)
        return futures

    def _parts_of(self, view: Any) -> list[object]:
        parts = self.layout.parts
        if array_api_compat.is_dask_array(view):
            chunks = tuple(part.stop - part.start for part in parts)
            return list(view.rechunk((chunks, -1)).to_delayed().ravel())
        if not is_stored(view):
            return self._submit([self._delayed(read_rows(view, part)) for part in parts])
        view = portable(view)
        try:
            pickle.dumps(getattr(view, "source", view))
        except TypeError as error:
            raise InputError(
                f"Workers cannot reopen a view of type {type(view).__name__}. Open its file with "
                "mvtensor.read_views(path, lazy=True), or pass a Dask array."
            ) from error
        return [_StoredRows(view, part) for part in parts]

    def _has_room_for_cache(self) -> bool:
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        room = sum(worker["memory_limit"] or self.layout.host_budget for worker in workers)
        # Old and new state overlap, and Dask spills from 60% of a worker's limit.
        return bool(self.layout.input_bytes + 2 * self.layout.state_bytes <= 0.5 * room)

    def _run(
        self, job: Job, inputs: Array | None, stateful: bool
    ) -> Generator[Partial, None, None]:
        delayed, parts = self._delayed, self.layout.parts
        shared_job, cut = delayed(job), delayed(self._cut)
        sources = [list(source) for source in self._sources]
        if self._cache is not None:
            if not self._cache:
                loads = [
                    delayed(_load)(cut, p.start, s) for p, s in zip(parts, sources, strict=True)
                ]
                self._cache.update(enumerate(self._submit(loads)))
            cut, sources = None, list(self._cache.values())
        tasks = [
            delayed(_run_part, nout=2)(
                shared_job,
                cut,
                source,
                (part.start, part.stop),
                None if inputs is None else inputs[part],
                self._states.get(index) if stateful else None,
            )
            for index, (part, source) in enumerate(zip(parts, sources, strict=True))
        ]
        wanted = [task[0] for task in tasks] + [task[1] for task in tasks if stateful]
        futures = self._submit(wanted)
        self._states.update(enumerate(futures[len(parts) :]))
        pending = futures[: len(parts)][::-1]
        del futures
        while pending:
            yield pending.pop().result()


class _StoredRows:
    """Rows that a worker reads for itself."""

    def __init__(self, view: View, rows: slice) -> None:
        if isinstance(view, RowSelection):
            view = RowSelection(view.source, view.rows[rows])
            rows = slice(0, view.shape[0])
        self.view, self.rows = view, rows


def _read(sources: list["Matrix | _StoredRows"]) -> list[Matrix]:
    return [read_rows(s.view, s.rows) if isinstance(s, _StoredRows) else s for s in sources]


def _load(cut: Cutter, start: int, sources: list["Matrix | _StoredRows"]) -> list[Piece]:
    return list(cut(start, _read(sources)))


def _run_part(
    job: Job,
    cut: Cutter | None,
    source: list[Any],
    span: tuple[int, int],
    inputs: Array | None,
    earlier: States | None,
) -> tuple[Partial, States]:
    pieces = source if cut is None else cut(span[0], _read(source))
    states = copy.deepcopy(earlier or {})
    return job.run(pieces, slice(*span), inputs, states), states
