"""Telling a file's format, opening compressed files, and wording a library's failure."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mvtensor.core.errors import InputError, MvtensorError, name_some
from mvtensor.io import limits

_COMPRESSED = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMPRESSION_MARKS = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
# A file whose first 8 MiB unpack like an ordinary table's is spared a second unpacking.
_PROBED_BYTES, _ORDINARY_PACKING = 2**23, 50
_SUFFIXES = {
    "text": ".csv .tsv .txt .tab",
    "Excel": ".xlsx .xlsm .xlsb .xls .ods",
    "Parquet": ".parquet .pq",
    ".npy": ".npy",
    ".npz": ".npz",
    "Matrix Market": ".mtx .mm",
    "MATLAB": ".mat",
    "HDF5": ".h5 .hdf5 .hdf .h5ad .h5mu .loom",
    "R": ".rds .rda .rdata",
    "Stata": ".dta",
    "SPSS": ".sav .zsav .por",
    "SAS": ".sas7bdat .xpt",
    "ARFF": ".arff",
    "FCS": ".fcs .lmd",
}
_FORMAT_OF = {suffix: name for name, listed in _SUFFIXES.items() for suffix in listed.split()}
_SIGNATURES = {
    b"PAR1\x15": "Parquet",
    b"\x93NUMPY": ".npy",
    b"%%MatrixMarket": "Matrix Market",
    b"MATLAB 5.0 MAT": "MATLAB",
    b"MATLAB 7.3 MAT": "MATLAB",
    b"\x89HDF": "HDF5",
    b"<stata_dta>": "Stata",
    **dict.fromkeys((b"FCS2.0  ", b"FCS3.0  ", b"FCS3.1  ", b"FCS3.2  "), "FCS"),
    **dict.fromkeys((b"X\n\0\0\0", b"RDX2\n", b"RDX3\n"), "R"),
}
_MISTAKEN = {
    (b"version https://git-lfs",): "a Git LFS pointer, not the data. Fetch it with git lfs pull",
    (b"<!DOCTYPE", b"<!doctype", b"<html"): "a web page, not data. Download the raw file again",
    (b"%PDF", b"\x89PNG", b"\xff\xd8\xff"): "a document or picture, not a table of numbers",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a pickle, which is never loaded since it can run code. Save it as .npz or Parquet"
    ),
}
_MISNAMED = {
    b"\x1f\x8b": "compressed with gzip. Add .gz to its name",
    b"PK\x03\x04": "a zip archive or a workbook. End its name with .zip, .xlsx or .npz",
    b"$FL2@": "an SPSS file. End its name with .sav",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. End its name with .xls",
}
_MAY_BE_PACKED = ("text", "Matrix Market", "R", "ARFF", "BIOM")
_MOST_VIEW_FILES = 32
_FOREIGN_SUFFIXES = {".pkl", ".pickle", ".pt", ".json", ".tar"}


def find_format(path: Path) -> str:
    """The format by the file's name, checked against its first bytes."""
    if path.is_dir():
        return _folder_format(path)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its contents to a file first.")
    suffix = Path(plain_name(path)).suffix.lower()
    with failing_as(path, "compressed"), open_bytes(path) as file:
        start = file.read(32)
    # Under .biom go JSON, HDF5 and plain tables.
    is_json = suffix in (".biom", ".json") and start.lstrip().startswith(b"{")
    if suffix in _FOREIGN_SUFFIXES and not is_json:
        raise InputError(
            f"{path}: {suffix} files are not read. Save it as CSV, Parquet, .npz, .mat or .h5ad."
        )
    if not start:
        raise InputError(f"{path} is empty. Export or download it again.")
    named = "BIOM" if is_json else _FORMAT_OF.get(suffix)
    found = next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), None)
    for marks, fault in (_MISTAKEN | (_MISNAMED if named in (None, "text") else {})).items():
        if start.startswith(marks):
            raise InputError(f"{path} is {fault}.")
    if named and found and named != found:
        ending = _SUFFIXES[found].split()[0]
        raise InputError(f"{path} holds {found} data, not {named}. End its name with {ending}.")
    result = named or found or "text"
    if plain_name(path) != path.name and result not in _MAY_BE_PACKED:
        raise InputError(f"{path} is a compressed {result} file. Unpack it first.")
    # R stores in eight bytes the zero that takes two in text.
    check_packing(path, 4 if result == "R" else 1)
    return result


def check_packing(path: Path, bytes_a_character: int = 1) -> None:
    """Refuse a small file that unpacks to a huge one, without holding any of it."""
    n_stored = path.stat().st_size
    # The format's reader words any damage better.
    with suppress(EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile):
        for n_bytes in _unpacked_sizes(path):
            limits.check_unpacked(str(path), n_bytes, n_stored, bytes_a_character)


def _unpacked_sizes(path: Path) -> Iterator[int]:
    """The size so far, as the file is unpacked. R packs its files under any name."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            yield sum(member.file_size for member in archive.infolist())
    with path.open("rb") as file:
        if unpack := _COMPRESSION_MARKS.get(file.peek()[:2]):
            with unpack(file) as unpacked:  # type: ignore[operator]
                while unpacked.read(2**20):
                    yield unpacked.tell()
                    if file.tell() > max(_PROBED_BYTES, unpacked.tell() / _ORDINARY_PACKING):
                        return


def unpacked_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return _COMPRESSION_MARKS.get(file.peek()[:2], lambda plain: plain)(file).read()  # type: ignore[operator]


def _folder_format(folder: Path) -> str:
    names = sorted(child.name for child in folder.iterdir())
    if {"zarr.json", ".zarray", ".zgroup"} & set(names):
        return "Zarr"
    if any(".mtx" in name.lower() for name in names):
        return "10x"
    parts = [name for name in names if not name.startswith((".", "_"))]
    # A few files under other names may as well be a view each.
    are_many = len(parts) > _MOST_VIEW_FILES
    is_in_parts = parts and all(
        ".parquet" in n and (are_many or n.startswith("part")) for n in parts
    )
    if is_in_parts or folder.suffix.lower() == ".parquet":
        return "Parquet"
    raise InputError(
        f"{folder} is a folder, and not a 10x, Zarr or Parquet one. Name the files to read"
        + (f": it holds {name_some(names)}." if names else ".")
    )


def plain_name(path: Path) -> str:
    """The file's name without the suffix of its compression."""
    return path.stem if path.suffix.lower() in (*_COMPRESSED, ".zip") else path.name


def view_name(path: Path) -> str:
    return Path(plain_name(path.absolute())).stem


def open_bytes(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        return _COMPRESSED.get(suffix, open)(path, "rb")  # type: ignore[operator]
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it, and name those to read.")
        return archive.open(names[0])


@contextmanager
def open_text(path: Path, codec: str) -> Iterator[IO[str]]:
    try:
        with io.TextIOWrapper(open_bytes(path), encoding=codec) as text:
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
