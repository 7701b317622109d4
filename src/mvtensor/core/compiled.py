"""The one way in which loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile with numba, releasing the GIL: ``@compiled``, or ``@compiled(fastmath=...)``.

    The machine code is kept on disk. Where no folder can be written, as in a read-only container,
    each process compiles its own.
    """
    if function is None:
        return partial(compiled, **options)
    try:
        return numba.njit(function, nogil=True, cache=True, **options)
    except RuntimeError:  # numba found no folder for its cache.
        return numba.njit(function, nogil=True, **options)
