"""MATLAB files of every version, read by SciPy or, for version 7.3 and objects, by mat-io."""

import io
import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.io import limits
from mvtensor.io.arrays.roles import sort_variables
from mvtensor.io.arrays.variables import MOST_VIEWS, Variable, from_array, from_frame
from mvtensor.io.contents import Contents
from mvtensor.io.options import Reading

_HEADER_BYTES = 128
_OBJECTS_OFFSET = slice(116, 124)
_PLAIN, _COMPRESSED = 14, 15


def read_matlab(path: Path, reading: Reading) -> Contents:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "Unreadable variable")
        loaded = _load(path, reading)
    variables = [
        variable
        for name, value in loaded.items()
        if not name.startswith("__")
        for variable in _flatten(name, value)
    ]
    for variable in variables:
        if sparse.issparse(variable.values):
            limits.check_sparse(f"{path}, variable {variable.name!r}", variable.shape, 0)
            limits.check_indices(variable.values, str(path))
    return sort_variables(variables, str(path), reading)


def _load(path: Path, reading: Reading) -> dict[str, object]:
    from scipy.io.matlab import loadmat, matfile_version

    version = matfile_version(str(path), appendmat=False)[0]
    names = _check_version_5(path, reading) if version == 1 else None
    if version == 2:
        _check_version_7(path)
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
        limits.check_bytes(str(path), n_unpacked)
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


def _check_version_7(path: Path) -> None:
    import h5py

    sizes: list[int] = []
    with h5py.File(path, "r") as file:
        file.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
    limits.check_bytes(str(path), sum(sizes))


def _flatten(name: str, value: object, group: str | None = None) -> list[Variable]:
    if isinstance(value, pd.DataFrame):
        for column in value.columns[value.dtypes == np.dtype(object)]:
            value[column] = value[column].map(_scalar)
        return from_frame(name, value, group)
    if isinstance(value, pd.Categorical):
        value = np.asarray(value, dtype=object)
    if sparse.issparse(value):
        return from_array(name, value, group)
    if not isinstance(value, np.ndarray):
        return []
    if value.dtype.names:
        return [
            variable
            for field in value.dtype.names
            for variable in _flatten(f"{name}.{field}", _field(value, field))
        ]
    if value.dtype != object:
        return from_array(name, np.asarray(value), group)
    members = list(value.ravel(order="F"))
    shapes = {getattr(member, "shape", ()) for member in members}
    if all(np.prod(shape) <= 1 for shape in shapes):
        return _from_scalars(name, value, group)
    if value.ndim == 2 and len(value) > MOST_VIEWS >= value.shape[1] > 1:
        # A row for each sample, and a column for each view.
        members, shapes = list(value.T), set()
    if (
        len(members) > MOST_VIEWS
        and len(shapes) == 1
        and np.prod(shape := shapes.pop()) == max(shape)
    ):
        return from_array(name, np.array([np.ravel(member) for member in members]), group)
    joint = "_" if name[-1].isdigit() else ""
    return [
        variable
        for position, member in enumerate(members, 1)
        for variable in _flatten(f"{name}{joint}{position}", member, name)
    ]


def _field(structs: np.ndarray, field: str) -> object:
    """The value in a lone struct, or a cell with that of each struct."""
    values = np.asarray(structs[field])
    return values.ravel()[0] if values.size == 1 else values


def _scalar(member: np.ndarray) -> object:
    return np.ravel(member)[0] if np.size(member) else np.nan


def _from_scalars(name: str, cell: np.ndarray, group: str | None) -> list[Variable]:
    """A cell with one number or string in each place is an array."""
    scalars = list(map(_scalar, cell.ravel()))
    is_numeric = all(isinstance(scalar, float | np.number | np.bool_) for scalar in scalars)
    if not is_numeric and not all(isinstance(scalar, str | float) for scalar in scalars):
        return []
    values = np.array(scalars, dtype=np.float64 if is_numeric else object)
    return from_array(name, values.reshape(cell.shape), group)
