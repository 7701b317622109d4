"""The arrays of NumPy and SciPy: .npy, .npz and Matrix Market. Nothing in them is unpickled."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix, View
from mvtensor.io import limits
from mvtensor.io.formats.files import open_bytes, plain_name
from mvtensor.io.options import Reading
from mvtensor.io.stored import DenseRows, Location, usable_dtype


def read_npy(path: Path, reading: Reading) -> View:
    with path.open("rb") as file:
        if read_header(file)[1].hasobject:
            raise _pickled(str(path), "")
    array, location = np.load(path, mmap_mode="r"), Location(".npy", str(path.absolute()))
    if array.ndim == 2 and array.dtype.kind in "biuf" and reading.stays_on_disk(array.nbytes):
        return DenseRows(array.shape, usable_dtype(array.dtype), location)
    limits.check_memory(str(path), array.nbytes)
    return np.load(path, allow_pickle=False)


def read_npz(path: Path, reading: Reading) -> Matrix | dict[str, np.ndarray]:
    """The arrays by name, or the one sparse matrix that SciPy saved."""
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        headers = {member.filename[:-4]: read_header(archive.open(member)) for member in members}
    if {"header", "labels", "confidence", "embedding"} <= headers.keys():
        raise InputError(f"{path} is a saved model, not data. Give it first to `mvtensor predict`.")
    reading.offer(headers, "ignore")
    plain = {name: shape for name, (shape, dtype) in headers.items() if not dtype.hasobject}
    vectors = [(side,) for shape in plain.values() if len(shape) == 2 for side in shape]
    for name in (name for name in headers if name not in (*plain, *reading.ignore)):
        place = f"{path}, variable {name!r}"
        if name in (reading.labels, reading.id_column) or headers[name][0] not in vectors:
            raise _pickled(place, f", or leave it out with --ignore {name}")
        reading.note(f"{place} is pickled, and was left out. Save text with astype(str).")
    limits.check_memory(str(path), sum(math.prod(plain[n]) * headers[n][1].itemsize for n in plain))
    with np.load(path, allow_pickle=False) as arrays:
        if not {"format", "shape", "data"} <= set(plain):
            return {name: arrays[name] for name in plain}
        limits.check_sparse(str(path), arrays["shape"], plain["data"][0])
    return limits.check_indices(sparse.load_npz(path), str(path))


def read_matrix_market(path: Path) -> Matrix:
    from scipy.io import mminfo, mmread

    # SciPy reads fastest from a name, but unpacks only these two.
    by_name = path.suffix in (".gz", ".bz2") or plain_name(path) == path.name
    with open_bytes(path) as start, open_bytes(path) as file:
        n_rows, n_columns, n_stored, *_ = mminfo(path if by_name else start)
        limits.DECLARED.check(str(path), 8 * n_stored, path.stat().st_size)
        limits.check_sparse(str(path), (n_rows, n_columns), n_stored)
        return mmread(path if by_name else file, spmatrix=False)


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    is_first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    return shape, dtype


def _pickled(place: str, also: str) -> InputError:
    return InputError(
        f"{place} holds pickled Python objects, which are never loaded since they can run code. "
        f"Save each view as a plain array of numbers, and text with astype(str){also}."
    )


def join_compressed(arrays: Mapping[str, object], place: str) -> dict[str, object]:
    """Make one sparse matrix of ``adj_data``, ``adj_indices``, ``adj_indptr`` and ``adj_shape``."""
    joined = dict(arrays)
    for stem in [name.removesuffix("indptr") for name in arrays if name.endswith("indptr")]:
        parts = [stem + part for part in ("data", "indices", "indptr", "shape")]
        if all(part in arrays for part in parts):
            data, indices, starts, sides = (np.ravel(np.asarray(arrays[part])) for part in parts)
            shape = tuple(map(int, sides))
            limits.check_sparse(place, shape, len(data))
            layout = sparse.csr_array if len(starts) == shape[0] + 1 else sparse.csc_array
            matrix = limits.check_indices(layout((data, indices, starts), shape=shape), place)
            whole = stem.rstrip("_./") or "X", matrix
            kept = [(name, joined[name]) for name in joined if name not in parts[1:]]
            joined = dict(whole if name == parts[0] else (name, array) for name, array in kept)
    return joined
