"""The arrays of NumPy and SciPy: .npy, .npz and Matrix Market. Nothing in them is unpickled."""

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
        shape, dtype = read_header(file)
        n_bytes = limits.count_bytes(shape, dtype.itemsize)
        n_absent = file.tell() + n_bytes - path.stat().st_size
    if dtype.hasobject:
        raise _pickled(str(path), "")
    if n_absent > 0:
        raise InputError(
            f"{path} is truncated, or its header is too large: an array of shape {shape} needs "
            f"{n_absent:,} more bytes. Save or download it again."
        )
    if len(shape) == 2 and dtype.kind in "biuf" and reading.stays_on_disk(n_bytes):
        location = Location(".npy", str(path.absolute()))
        return DenseRows((shape[0], shape[1]), usable_dtype(dtype), location)
    limits.check_bytes(str(path), n_bytes)
    return np.load(path, allow_pickle=False)


def read_npz(path: Path, reading: Reading) -> Matrix | dict[str, np.ndarray]:
    """The arrays by name, or the one sparse matrix that SciPy saved."""
    headers = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    headers[member.removesuffix(".npy")] = read_header(file)
    if {"header", "labels", "confidence", "embedding"} <= headers.keys():
        raise InputError(
            f"{path} is a saved model, not data. It goes first after `mvtensor predict`."
        )
    reading.offer(headers, "ignore")
    plain = {name: shape for name, (shape, dtype) in headers.items() if not dtype.hasobject}
    sides = {side for shape in plain.values() if len(shape) == 2 for side in shape}
    for name in headers:
        if name not in (*plain, *reading.ignore):
            place, shape = f"{path}, variable {name!r}", headers[name][0]
            is_wanted = name in (reading.labels, reading.id_column)
            if is_wanted or len(shape) != 1 or shape[0] not in sides:
                raise _pickled(place, f", or leave it out with --ignore {name}")
            reading.note(f"{place} is pickled, and was left out. Save text with astype(str).")
    n_bytes = sum(limits.count_bytes(plain[name], headers[name][1].itemsize) for name in plain)
    limits.check_bytes(str(path), n_bytes)
    with np.load(path, allow_pickle=False) as arrays:
        if not {"format", "shape", "data"} <= set(plain):
            return {name: arrays[name] for name in plain}
        limits.check_sparse(str(path), arrays["shape"], plain["data"][0])
    return sparse.load_npz(path)


def read_matrix_market(path: Path) -> Matrix:
    from scipy.io import mminfo, mmread

    # SciPy reads fastest from a name, but unpacks only these two.
    by_name = path.suffix in (".gz", ".bz2") or plain_name(path) == path.name
    with open_bytes(path) as file:
        n_rows, n_columns, n_stored, layout, *_ = mminfo(path if by_name else file)
    limits.check_declared(str(path), 8 * n_stored, path.stat().st_size)
    if layout == "array":
        limits.check_dense(str(path), (n_rows, n_columns))
    else:
        limits.check_sparse(str(path), (n_rows, n_columns), n_stored)
    with open_bytes(path) as file:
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
