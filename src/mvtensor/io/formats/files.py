"""Opening files, which may be compressed, and wording a library's failure."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from mvtensor.core.errors import InputError, MvtensorError
from mvtensor.io import limits

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}
_UNPACKERS |= dict.fromkeys([b"\xfd7z", b"]\0\0"], lzma.open)
# A file whose first 8 MiB unpack like an ordinary table's is spared a second unpacking.
_PROBED_BYTES, _ORDINARY_PACKING = 2**23, 50


def check_packing(path: Path, allowance: limits.Allowance) -> None:
    """Refuse a small file that unpacks to a huge one, without holding any of it."""
    # The format's reader words any damage better.
    with suppress(EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile):
        for n_bytes in _unpacked_sizes(path):
            allowance.check(str(path), n_bytes, path.stat().st_size)
            limits.check_memory(str(path), n_bytes)


def _unpacked_sizes(path: Path) -> Iterator[int]:
    """The size so far as the file is unpacked, and then an estimate of the whole."""
    # An .npz file states its sizes, and its zeros may pack as far as they like.
    if path.suffix.lower() != ".npz" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield sum(member.file_size for member in archive.infolist())
    with path.open("rb") as file:
        if unpack := _UNPACKERS.get(file.peek()[:3]):
            with unpack(file) as unpacked:
                while file.tell() <= max(_PROBED_BYTES, unpacked.tell() / _ORDINARY_PACKING):
                    if not unpacked.read(2**20):
                        return
                    yield unpacked.tell()
                yield unpacked.tell() * path.stat().st_size // file.tell()


def plain_name(path: Path) -> str:
    """The file's name without the suffix of its compression."""
    return path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip") else path.name


def one_of_each(folder: Path) -> dict[str, Path]:
    """The files by name, since a folder may hold each both packed and unpacked."""
    return {plain_name(path): path for path in sorted(folder.iterdir())}


def view_name(path: Path) -> str:
    return Path(plain_name(path.absolute())).stem


def open_bytes(path: Path) -> IO[bytes]:
    """The contents, unpacked. R packs its files under any name."""
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            return _UNPACKERS.get(file.read(3), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it, and name those to read.")
        return archive.open(names[0])


class _Text(io.TextIOWrapper):
    def read(self, size: int | None = -1) -> str:
        return super().read(size).replace("\0", "")  # Some instruments pad their files.


@contextmanager
def open_text(path: Path, codec: str, n_skipped: int = 0) -> Iterator[IO[str]]:
    try:
        with _Text(open_bytes(path), encoding=codec) as text:
            for _ in range(n_skipped):
                text.readline()
            yield text
    except UnicodeError as error:
        raise wrong_encoding(path, codec) from error


def wrong_encoding(path: Path, codec: str) -> InputError:
    return InputError(
        f"{path} is not {codec.removesuffix('-sig').upper()} text. If it is a table, name its "
        "encoding with --encoding: Windows programs often save cp1252 or utf-16."
    )


@contextmanager
def failing_as(path: Path, format_name: str) -> Iterator[None]:
    """Name the file when a library gives up on it: each has its own exceptions for damage."""
    try:
        yield
    except (MvtensorError, PermissionError):
        raise
    except MemoryError as error:
        raise InputError(f"{path} is too large for the free memory, or is damaged.") from error
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(
            f"{path} is not a readable {format_name} file: it is truncated, damaged or of "
            f"another kind ({cause}). Export or download it again."
        ) from error
