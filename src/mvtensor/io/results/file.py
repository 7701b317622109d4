"""One file that is replaced all at once, and only if it is an earlier result."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mvtensor.core.errors import InputError


@dataclass(frozen=True)
class ResultFile:
    """A file at `path` must be empty or pass `is_earlier`, which accepts what `kind` names."""

    path: Path
    kind: str
    is_earlier: Callable[[Path], bool]
    overwrite: bool = False

    def check(self) -> None:
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder, and a result file needs that name.")
        has_contents = self.path.exists() and self.path.stat().st_size
        if has_contents and not self.overwrite and not self.is_earlier(self.path):
            raise InputError(
                f"{self.path} is not {self.kind}, and would be lost. Choose another name, or pass "
                "overwrite=True."
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Give a file to write, which takes the place of `path` if the block ends well."""
        unfinished = self.path.parent / f".unfinished-{secrets.token_hex(4)}{self.path.suffix}"
        try:
            unfinished.touch(exist_ok=False)
            yield unfinished
            with unfinished.open("r+b") as file:
                os.fsync(file.fileno())
            self.check()
            unfinished.replace(self.path)
        except OSError as error:
            # The hidden file's name would mean nothing to the user.
            if error.errno and error.filename in (None, str(unfinished)):
                raise OSError(error.errno, error.strerror, str(self.path)) from error
            raise
        finally:
            unfinished.unlink(missing_ok=True)
