"""Where the blocks' state waits between sweeps: where it was made, on the host, or on disk."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mvtensor.core.arrays import Array, like, to_host
from mvtensor.core.blocks.kernel import States
from mvtensor.core.blocks.layout import Layout
from mvtensor.core.errors import MvtensorError


class StateStore:
    """Keeps each part's state as the kernel left it."""

    def __init__(self) -> None:
        self._kept: dict[int, States] = {}

    def load(self, part: int, model: Array) -> States:
        return {
            start: {name: like(self._fetch(kept), model) for name, kept in state.items()}
            for start, state in self._kept.get(part, {}).items()
        }

    def save(self, part: int, states: States) -> None:
        self._kept[part] = {
            start: {name: self._keep(f"{start}-{name}", array) for name, array in state.items()}
            for start, state in states.items()
        }

    def _keep(self, key: str, array: Array) -> Array:
        return array

    def _fetch(self, kept: Array) -> Array:
        return kept


class HostStateStore(StateStore):
    """For state that is too large for the GPU."""

    def _keep(self, key: str, array: Array) -> Array:
        return to_host(array)


class SpilledStateStore(StateStore):
    """For state that is too large for memory: a file an array."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def _keep(self, key: str, array: Array) -> Array:
        path, array = self._folder / key, np.ascontiguousarray(to_host(array))
        try:
            # Writing over the old bytes reuses their cached pages; truncating would drop them.
            with path.open("r+b" if path.exists() else "wb") as file:
                file.write(array.data)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise MvtensorError(
                f"The scratch folder {self._folder.parent} filled up. {_OTHER_ROOM}"
            ) from error
        return path, array.dtype, array.shape

    def _fetch(self, kept: Array) -> Array:
        path, dtype, shape = kept
        return np.fromfile(path, dtype).reshape(shape)


_OTHER_ROOM = "Name a larger one as scratch (--scratch), or allow more memory (--memory)."


@contextmanager
def state_store(layout: Layout, scratch: str | os.PathLike[str] | None) -> Iterator[StateStore]:
    if layout.state_bytes <= layout.budget:
        yield StateStore()
    elif layout.state_bytes <= layout.host_budget:
        yield HostStateStore()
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
            yield SpilledStateStore(Path(folder))
