"""Keeping glibc's malloc from returning a kernel's temporaries to the system after every tile.

Faulting their pages in again can take longer than the arithmetic. See M_MMAP_THRESHOLD in
mallopt(3). Other allocators ignore all of this.
"""

from functools import cache

import numpy as np

_REUSED_BYTES = 30_000_000

# Dask starts its workers with a threshold of 64 kB, which also stops malloc from adapting.
WORKER_CONFIG = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}


@cache
def reuse_freed_pages() -> None:
    """malloc keeps up to twice the largest array that it has freed. This one is never touched."""
    np.empty(_REUSED_BYTES, np.uint8)
