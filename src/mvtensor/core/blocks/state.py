"""Where the blocks' state waits between sweeps: where it was made, on the host, or on disk."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mvtensor.core.arrays import like, to_host
from mvtensor.core.blocks.kernel import States
from mvtensor.core.blocks.layout import Layout
from mvtensor.core.errors import MvtensorError
from mvtensor.core.types import Array

# An array, or the file, type and shape of one that was spilled.
_Kept = Array | tuple[Path, np.dtype, tuple[int, ...]]


class StateStore:
    """Keeps each part's state. `keep` takes a name and an array, and may move it elsewhere."""

    def __init__(self, keep: Callable[[str, Array], _Kept]) -> None:
        self._keep = keep
        self._kept: dict[int, dict[int, dict[str, _Kept]]] = {}

    def load(self, part: int, model: Array) -> States:
        return {
            start: {name: like(_fetch(kept), model) for name, kept in state.items()}
            for start, state in self._kept.get(part, {}).items()
        }

    def save(self, part: int, states: States) -> None:
        self._kept[part] = {
            start: {name: self._keep(f"{start}-{name}", array) for name, array in state.items()}
            for start, state in states.items()
        }


def _spill(path: Path, array: Array) -> _Kept:
    array = np.ascontiguousarray(to_host(array))
    try:
        # Writing over the old bytes reuses their cached pages; truncating would drop them.
        with path.open("r+b" if path.exists() else "wb") as file:
            file.write(array.data)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise MvtensorError(
            f"The scratch folder {path.parents[1]} filled up. {_OTHER_ROOM}"
        ) from error
    return path, array.dtype, array.shape


def _fetch(kept: _Kept) -> Array:
    return np.fromfile(kept[0], kept[1]).reshape(kept[2]) if isinstance(kept, tuple) else kept


_OTHER_ROOM = "Name a larger one as scratch (--scratch), or allow more memory (--memory)."


@contextmanager
def state_store(layout: Layout, scratch: str | os.PathLike[str] | None) -> Iterator[StateStore]:
    if layout.state_bytes <= layout.budget:
        yield StateStore(lambda _, array: array)
    elif layout.state_bytes <= layout.host_budget:
        yield StateStore(lambda _, array: to_host(array))
    else:
        parent = Path(scratch or tempfile.gettempdir())
        try:
            parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MvtensorError(f"Cannot use {parent} as the scratch folder: {error}") from error
        if (free := shutil.disk_usage(parent).free) < layout.state_bytes:
            raise MvtensorError(
                f"This fit keeps {layout.state_bytes / 1e6:,.0f} MB of state, and the scratch "
                f"folder {parent} has {free / 1e6:,.0f} MB free. {_OTHER_ROOM}"
            )
        with tempfile.TemporaryDirectory(prefix="mvtensor-", dir=parent) as folder:
            yield StateStore(lambda name, array: _spill(Path(folder, name), array))
