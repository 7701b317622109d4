"""A file or a folder of results, which changes all at once or not at all and loses no other."""

import errno
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os.path import lexists
from pathlib import Path

from filelock import FileLock, Timeout

from mvtensor.core.errors import InputError
from mvtensor.io.results.checksums import add_checksums, verify_checksums
from mvtensor.io.results.staging import Staging, flush

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_LOCK, _RECORD = ".mvtensor-lock", ".mvtensor-checksums.json"


@contextmanager
def result_file(
    path: Path, kind: str, is_earlier: Callable[[Path], bool], overwrite: bool
) -> Iterator[Path]:
    """Give a file to write, which takes the place of `path` if the block ends well.

    A file at `path` must be empty or pass `is_earlier`, which accepts what `kind` names.
    """

    def check() -> None:
        _check_replaceable(path)
        if path.exists() and path.stat().st_size and not overwrite and not is_earlier(path):
            raise InputError(
                f"{path} is not {kind}, and would be lost. Choose another name, or pass "
                "overwrite=True."
            )

    check()
    unfinished = path.parent / f".unfinished-{secrets.token_hex(4)}{path.suffix}"
    try:
        unfinished.touch(exist_ok=False)
        yield unfinished
        flush(unfinished)
        check()
        unfinished.replace(path)
    except OSError as error:
        # The hidden file's name would mean nothing to the user.
        if error.errno and error.filename in (None, str(unfinished)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def results_folder(
    folder: Path,
    names: Sequence[str],
    *,
    record: str = _RECORD,
    inputs: Iterable[Path] = (),
    overwrite: bool = False,
    unrecorded: Callable[[Path], Mapping[str, bool]] = lambda _: {},
) -> Iterator[Staging]:
    """Hold `folder`, and give a staging folder whose files move in if the block ends well.

    They take the place of all that the earlier run wrote, so that the folder never mixes two runs.
    Enter the block before any long work, since entering checks the `names` that it may write. A
    block that writes nothing changes nothing.

    The checksums go into the JSON file `record`, which the block may write first. Where there are
    none, `unrecorded` tells an earlier run's files, and whether each is unchanged. Any other file
    in the way goes only with `overwrite`, and one of the `inputs` never does.
    """
    folder, inputs = folder.expanduser(), [path.expanduser() for path in inputs]

    def in_the_way(wanted: Iterable[str]) -> list[str]:
        earlier = verify_checksums(folder / record) or unrecorded(folder)
        present = [n for n in dict.fromkeys([*wanted, record, *earlier]) if lexists(folder / n)]
        for name in present:
            _check_replaceable(folder / name, inputs)
        lost = ", ".join(
            f"{name} {'was changed after its run' if name in earlier else 'is no earlier result'}"
            for name in present
            if not earlier.get(name)
        )
        if lost and not overwrite:
            raise InputError(
                f"The run would replace or delete files in {folder.absolute()}: {lost}. "
                "Choose another output folder, or add --overwrite."
            )
        return present

    with _held(folder) as staging:
        in_the_way(names)
        yield staging
        if not any(staging.path.iterdir()):
            return
        add_checksums(staging.path / record)
        written = {path.name for path in staging.path.iterdir()}
        try:
            earlier = in_the_way(sorted(written))
        except InputError as error:
            aside = staging.path.rename(folder / f"results-{secrets.token_hex(4)}")
            raise InputError(
                f"The folder changed during the run, so the new results are in {aside}. {error}"
            ) from error
        staging.turn(sorted(written.union(earlier)))
    visible = {*earlier} - {_RECORD}
    for verb, gone in (("Replaced", visible & written), ("Removed", visible - written)):
        if gone:
            staging.changes.append(f"{verb} the earlier {', '.join(sorted(gone))}.")


@contextmanager
def made_folder(folder: Path) -> Iterator[None]:
    """Make the folder and its parents, and remove those that the block leaves empty."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and results need a folder. Choose another name.")
    with ExitStack() as stack:
        for missing in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
            missing.mkdir(exist_ok=True)
            stack.callback(_if_possible, missing.rmdir)
        yield


@contextmanager
def _held(folder: Path) -> Iterator[Staging]:
    """The system frees the lock when a process dies, so a killed run blocks no other."""
    staging = Staging(folder)
    with ExitStack() as stack:
        try:
            stack.enter_context(made_folder(folder))
            stack.enter_context(FileLock(folder / _LOCK, timeout=0))
            # While it is still held: filelock gives no lock on a file that has lost its name.
            stack.callback(_if_possible, (folder / _LOCK).unlink)
            staging.settle()
            stack.callback(staging.settle)
            staging.path.mkdir(parents=True)
        except Timeout as error:
            raise InputError(
                f"Another run is writing to {folder}. Wait for it, or choose another output folder."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from error
        try:
            yield staging
        except OSError as error:
            # A staged file's name would mean nothing to the user; a scratch file's does.
            place = Path(error.filename or staging.work)
            if error.errno in _NO_ROOM and place.is_relative_to(staging.work):
                error.filename = str(folder)
            raise


def _check_replaceable(target: Path, inputs: Iterable[Path] = ()) -> None:
    if target.is_dir():
        raise InputError(f"{target} is a folder, and a result file needs that name.")
    if target.exists() and any(path.exists() and path.samefile(target) for path in inputs):
        raise InputError(
            f"{target} is an input, and the results would replace it. Choose another output folder."
        )


def _if_possible(remove: Callable[[], None]) -> None:
    with suppress(OSError):
        remove()
