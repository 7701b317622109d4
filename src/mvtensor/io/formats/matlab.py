"""MATLAB files of every version, read by SciPy or, for version 7.3 and objects, by mat-io."""

import io
import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.errors import InputError
from mvtensor.core.types import is_sparse
from mvtensor.io import limits
from mvtensor.io.formats.hierarchies import check_size
from mvtensor.io.options import Reading

_HEADER_BYTES = 128
_OBJECTS_OFFSET = slice(116, 124)
_PLAIN, _COMPRESSED = 14, 15


def read_matlab(path: Path, reading: Reading) -> dict[str, object]:
    """The variables. A struct is a dict, a table a DataFrame, and a cell an array of objects."""
    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", "Unreadable variable")
        loaded = _load(path, reading)
    return {name: _plain(value, str(path)) for name, value in loaded.items() if name[:2] != "__"}


def _load(path: Path, reading: Reading) -> dict[str, object]:
    from scipy.io.matlab import loadmat, matfile_version

    version = matfile_version(str(path), appendmat=False)[0]
    names = _check_version_5(path, reading) if version == 1 else None
    if version == 2:
        import h5py

        with h5py.File(path, "r") as file:
            limits.check_memory(str(path), check_size(file, path))
    elif version == 0 or not _has_objects(path):
        return dict(loadmat(str(path), appendmat=False, variable_names=names, spmatrix=False))
    # Importing mat-io switches this on for the whole process, and AnnData then fails to save.
    with pd.option_context("future.infer_string", pd.get_option("future.infer_string")):
        import matio
    return dict(matio.load_from_mat(str(path), variable_names=names, spmatrix=False))


def _has_objects(path: Path) -> bool:
    """Whether the header points at tables, strings or categoricals, which SciPy cannot read."""
    with path.open("rb") as file:
        return bool(file.read(_HEADER_BYTES)[_OBJECTS_OFFSET].strip(b"\0 "))


def _check_version_5(path: Path, reading: Reading) -> list[str] | None:
    """Walk the variables' sizes. If other bytes follow them, give the names of those to read."""
    size, n_unpacked = path.stat().st_size, 0
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_HEADER_BYTES).endswith(b"IM") else ">II")
        end = _HEADER_BYTES
        while end < size:
            start = file.read(1024)
            kind, length = tag.unpack(start[:8].ljust(8, b"\0"))
            if kind not in (_PLAIN, _COMPRESSED):
                break
            end += 8 + length
            if end > size:
                raise InputError(
                    f"{path} is truncated: it ends {end - size:,} bytes short of its last "
                    "variable. Download or save it again."
                )
            if kind == _COMPRESSED:
                length = tag.unpack(zlib.decompressobj().decompress(start[8:], 8))[1]
            n_unpacked += length
            file.seek(end)
        limits.check_memory(str(path), n_unpacked)
        if end == size:
            return None
        from scipy.io import whosmat

        file.seek(0)
        names = [name for name, *_ in whosmat(io.BytesIO(file.read(end)))]
    if not names:
        raise InputError(f"{path} is damaged before its first variable. Download it again.")
    reading.note(
        f"{path} is damaged after {', '.join(names)}: those were read, and the last "
        f"{size - end:,} bytes were skipped."
    )
    return names


def _plain(value: object, place: str) -> object:
    if isinstance(value, pd.DataFrame):
        for column in value.columns[value.dtypes == np.dtype(object)]:
            value[column] = value[column].map(scalar)
    elif isinstance(value, pd.Categorical):
        return np.asarray(value, dtype=object)
    elif is_sparse(value):
        limits.check_sparse(place, value.shape, value.nnz)
        limits.check_indices(value, place)
    elif isinstance(value, np.ndarray) and value.dtype.names:
        # Each field of an array of structs is a cell.
        fields = {field: np.asarray(value[field]) for field in value.dtype.names}
        return {k: _plain(v.flat[0] if v.size == 1 else v, place) for k, v in fields.items()}
    elif isinstance(value, np.ndarray) and value.dtype == object:
        for position in np.ndindex(value.shape):
            value[position] = _plain(value[position], place)
    return value


def scalar(member: ArrayLike) -> object:
    """The one number or string in a member of a cell."""
    return np.ravel(member)[0] if np.size(member) else np.nan
