"""A folder of results that changes all at once or not at all, and loses no other file."""

import errno
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from mvtensor.core.errors import InputError
from mvtensor.io.results.checksums import add_checksums, verify_checksums
from mvtensor.io.results.switch import Switch

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_LOCK, _RECORD = ".mvtensor-lock", ".mvtensor-checksums.json"


@dataclass
class Staging:
    """Where a run writes. Afterwards, the visible files that it `replaced` and `removed`."""

    path: Path
    replaced: Sequence[str] = ()
    removed: Sequence[str] = ()

    @property
    def changes(self) -> list[str]:
        """A sentence for each."""
        done = {"Replaced": self.replaced, "Removed": self.removed}
        return [f"{verb} the earlier {', '.join(names)}." for verb, names in done.items() if names]


@contextmanager
def results_folder(
    folder: str | os.PathLike[str],
    names: Sequence[str],
    *,
    record: str = _RECORD,
    inputs: Iterable[str | os.PathLike[str]] = (),
    overwrite: bool = False,
    unrecorded: Callable[[Path], Mapping[str, bool]] = lambda _: {},
) -> Iterator[Staging]:
    """Hold `folder`, and give a staging folder whose files move in if the block ends well.

    They take the place of all that the earlier run wrote, so that the folder never mixes two runs.
    Enter the block before any long work, since entering checks the destination. A block that writes
    nothing changes nothing.

    Parameters
    ----------
    folder : path
        Made if need be.
    names : list of str
        The files that the block may write.
    record : str
        The JSON file that gets the checksums. The block may write it first.
    inputs : paths
        Files that must not be replaced, whatever `overwrite` says.
    overwrite : bool
        Go on even if a file in the way was not written by a run, or was changed since.
    unrecorded : function of the folder
        Where there are no checksums: the files of an earlier run, and whether each is unchanged.
    """
    folder = Path(folder).expanduser()
    switch, inputs = Switch(folder), [Path(path).expanduser() for path in inputs]

    def earlier_files(wanted: Iterable[str]) -> list[str]:
        earlier = verify_checksums(folder / record) or unrecorded(folder)
        in_the_way = dict.fromkeys([*wanted, record, *earlier])
        present = [name for name in in_the_way if os.path.lexists(folder / name)]
        _check_replaceable([folder / name for name in present], inputs)
        if not overwrite:
            _check_ours(folder, present, earlier)
        return present

    with ExitStack() as stack:
        try:
            stack.enter_context(made_folder(folder))
            stack.enter_context(_held(folder))
            switch.settle()
            stack.callback(switch.settle)
            switch.new.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from error
        earlier_files(names)
        try:
            yield (staging := Staging(switch.new))
            if any(switch.new.iterdir()):
                add_checksums(switch.new / record)
                _publish(folder, switch, staging, earlier_files)
        except OSError as error:
            # A staged file's name would mean nothing to the user; a scratch file's does.
            place = Path(error.filename or switch.work)
            if error.errno in _NO_ROOM and place.is_relative_to(switch.work):
                error.filename = str(folder)
            raise


def _publish(
    folder: Path, switch: Switch, staging: Staging, earlier_files: Callable[[list[str]], list[str]]
) -> None:
    written = sorted(path.name for path in switch.new.iterdir())
    try:
        earlier = earlier_files(written)
    except InputError as error:
        aside = switch.new.rename(folder / f"results-{secrets.token_hex(4)}")
        raise InputError(
            f"The folder changed during the run, so the new results are in {aside}. {error}"
        ) from error
    switch.turn(list(dict.fromkeys([*written, *earlier])))
    visible = sorted({*earlier} - {_RECORD})
    staging.replaced = [name for name in visible if name in written]
    staging.removed = [name for name in visible if name not in written]


@contextmanager
def made_folder(folder: Path) -> Iterator[None]:
    """Make the folder and its parents, and remove those that the block leaves empty."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and results need a folder. Choose another name.")
    with ExitStack() as stack:
        for missing in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
            missing.mkdir(exist_ok=True)
            stack.callback(_remove_if_empty, missing)
        yield


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """The system frees the lock when a process dies, so a killed run blocks no other."""
    lock = FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another output folder."
        ) from error
    with ExitStack() as stack:
        stack.callback(lock.release)
        try:
            yield
        finally:
            # While it is still held: filelock gives no lock on a file that has lost its name.
            with suppress(OSError):
                (folder / _LOCK).unlink()


def _check_replaceable(targets: list[Path], inputs: list[Path]) -> None:
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder, and a result file needs that name.")
        if target.exists() and any(path.exists() and path.samefile(target) for path in inputs):
            raise InputError(
                f"{target} is an input, and the results would replace it. "
                "Choose another output folder."
            )


def _check_ours(folder: Path, present: list[str], earlier: Mapping[str, bool]) -> None:
    if lost := [
        f"{name} {'was changed after its run' if name in earlier else 'is no earlier result'}"
        for name in present
        if not earlier.get(name)
    ]:
        raise InputError(
            f"The run would replace or delete files in {folder.absolute()}: {', '.join(lost)}. "
            "Choose another output folder, or add --overwrite."
        )


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
