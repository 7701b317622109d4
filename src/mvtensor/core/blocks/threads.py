"""One piece of work a core. This beats threaded BLAS, which leaves element-wise steps on one."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks)
from threadpoolctl import ThreadpoolController

from mvtensor.core.arrays import namespace
from mvtensor.core.blocks.allocator import release_freed_pages
from mvtensor.core.types import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

_POOL_NAME = "mvtensor-worker"
_LONG_CALL = 3e8
_HOST_CELLS = 2**20
_DEVICE_CELLS = 2**26


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> int:
    return min((pool["num_threads"] for pool in _blas().info()), default=os.cpu_count() or 1)


class _SerialBlas:
    """Holds BLAS to one thread, while `map_ordered` still has them all.

    A fit is mostly loops of small products. BLAS's threads gain nothing there, and on a busy
    machine they wait for each other ten times longer than the work takes. The limit is the whole
    process's, so holders are counted, and fits may run side by side.
    """

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self.withheld = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self.withheld, self._limit = _blas_threads(), _blas().limit(limits=1)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()
                self.withheld = 0


serial_blas = _SerialBlas()


def n_threads() -> int:
    """As many as BLAS may use, so that OMP_NUM_THREADS and threadpoolctl limit these too."""
    if threading.current_thread().name.startswith(_POOL_NAME):
        return 1
    return serial_blas.withheld or _blas_threads()


def blas_for(operations: float) -> AbstractContextManager[object]:
    """Give BLAS its threads back, for one call that is long enough to profit."""
    return _blas().limit(limits=n_threads()) if operations > _LONG_CALL else nullcontext()


def map_ordered(
    function: Callable[[Item], Result], items: Sequence[Item], model: Array | None = None
) -> Generator[Result, None, None]:
    """Like `map`, on all cores. If `model` is not NumPy, its library does its own threading."""
    on_host = model is None or namespace(model) is np
    threads = min(n_threads(), len(items)) if on_host and len(items) > 1 else 1
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    release_freed_pages()
    with serial_blas, ThreadPoolExecutor(threads, _POOL_NAME) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
            release_freed_pages()


def row_spans(model: Array, row_cells: int, host_cells: int = _HOST_CELLS) -> list[slice]:
    """Cut `model`'s rows so that `row_cells` numbers a row fit a core's cache, or fill a GPU."""
    cells = host_cells if namespace(model) is np else _DEVICE_CELLS
    return even_spans(model.shape[0], max(1, cells // max(1, row_cells)))


def even_spans(n_rows: int, most_rows: int, multiple_of: int = 1) -> list[slice]:
    """Near-equal spans of at most `most_rows`; if several, a multiple of `multiple_of` of them."""
    count = -(-n_rows // most_rows)
    if count > 1:
        count = min(n_rows, -(-count // multiple_of) * multiple_of)
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]
