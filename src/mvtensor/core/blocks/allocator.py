"""Keeping glibc's malloc from returning a kernel's temporaries to the system after every tile.

Faulting their pages in again can take longer than the arithmetic. See M_MMAP_THRESHOLD in
mallopt(3). Where memory is scarce, they go back as work passes to other threads.
Other allocators ignore all of this.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np

_REUSED_BYTES = 30_000_000
_is_thrifty = ContextVar("is_thrifty", default=False)

# Dask starts its workers with a threshold of 64 kB, which also stops malloc from adapting.
WORKER_CONFIG = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}


@cache
def reuse_freed_pages() -> None:
    """malloc keeps up to twice the largest array that it has freed. This one is never touched."""
    np.empty(_REUSED_BYTES, np.uint8)


@contextmanager
def thrift(is_wanted: bool) -> Iterator[None]:
    """Inside, `release_freed_pages` takes effect if it `is_wanted`."""
    token = _is_thrifty.set(is_wanted)
    try:
        yield
    finally:
        _is_thrifty.reset(token)


def release_freed_pages() -> None:
    """Each thread has a heap of its own, whose freed pages no other thread can use."""
    if _is_thrifty.get() and sys.platform == "linux" and hasattr(_libc(), "malloc_trim"):
        _libc().malloc_trim(0)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
