"""A folder of results that changes all at once or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mvtensor.core.errors import InputError

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


@contextmanager
def output_folder(
    folder: str | os.PathLike[str],
    names: Sequence[str],
    *,
    inputs: Iterable[str | os.PathLike[str]] = (),
) -> Iterator[Path]:
    """Give a staging folder, whose files move into `folder` when the block ends without error.

    Enter the block before any long work, since entering checks the destination.

    Parameters
    ----------
    folder : path
        Made if need be. Files in it that are not among `names` are left alone.
    names : list of str
        The files that make up a result. An earlier one that the block does not write is
        removed, so that the folder never mixes two runs.
    inputs : paths
        Files that must not be replaced.
    """
    folder = Path(folder).expanduser()
    _check_destination(folder, names, [Path(path).expanduser() for path in inputs])
    with ExitStack() as undo:
        try:
            for missing in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
                missing.mkdir(exist_ok=True)
                undo.callback(_remove_if_empty, missing)
            # Inside the destination, so that moving a file is a rename and needs no free space.
            work = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
        except OSError as error:
            raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from error
        undo.callback(shutil.rmtree, work, ignore_errors=True)
        staging, earlier = work / "new", work / "earlier"
        staging.mkdir()
        earlier.mkdir()
        try:
            yield staging
            _publish(staging, folder, earlier, names)
        except OSError as error:
            # A staged file's name would mean nothing to the user; a scratch file's does.
            if error.errno in _NO_ROOM and Path(error.filename or work).is_relative_to(work):
                error.filename = str(folder)
            raise


def _check_destination(folder: Path, names: Sequence[str], inputs: list[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and results need a folder. Choose another name.")
    # A path such as new/.. leads nowhere until its folders are made.
    folder = Path(os.path.realpath(folder)) if ".." in folder.parts else folder
    for target in (folder / name for name in names):
        if target.is_dir():
            raise InputError(f"{target} is a folder, and a result file needs that name.")
        if target.exists() and any(path.exists() and path.samefile(target) for path in inputs):
            raise InputError(
                f"{target} is an input, and the results would replace it. "
                "Choose another output folder."
            )


def _publish(staging: Path, folder: Path, earlier: Path, names: Sequence[str]) -> None:
    written = [name for name in names if (staging / name).exists()]
    for name in written:
        # Some file systems report a full disk only now.
        with (staging / name).open("r+b") as file:
            os.fsync(file.fileno())
    try:
        for name in names:
            with suppress(FileNotFoundError):
                (folder / name).replace(earlier / name)
        for name in written:
            (staging / name).replace(folder / name)
    except BaseException:
        for name in written:
            if not (staging / name).exists():
                (folder / name).unlink()
        for path in earlier.iterdir():
            path.replace(folder / path.name)
        raise


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
