"""R's .rds and .rda files, parsed by rdata, which runs no R code."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.errors import InputError, import_extra
from mvtensor.io import limits
from mvtensor.io.contents import RawView
from mvtensor.io.formats.files import view_name
from mvtensor.io.names import text_index

# A data frame, a matrix with names, or a bare array.
Member: TypeAlias = pd.DataFrame | RawView | np.ndarray | sparse.csr_array


def read_r(path: Path) -> dict[str, Member]:
    """The matrices, data frames and vectors, by name. Lists are opened."""
    rdata = import_extra("rdata", "r")
    with warnings.catch_warnings(action="ignore"):
        parsed = rdata.parser.parse_data(path.read_bytes(), extension=None)
        objects, kinds = parsed.object, rdata.parser.RObjectType
        while objects.info.type == kinds.LIST:  # rdata fails on the functions of a workspace.
            member, objects = objects.value
            if member.info.type == kinds.CLO:
                member.info.type = kinds.NILVALUE
        classes = {
            **rdata.conversion.DEFAULT_CLASS_MAP,
            "Date": _times("D"),
            "POSIXct": _times("s"),
        }
        saved = rdata.conversion.convert(parsed, classes, default_encoding="utf-8")
    found = dict(_members(view_name(path), saved, str(path), is_outermost=True))
    if not found:
        raise InputError(
            f"{path} holds no matrix or data frame. From a Seurat or Bioconductor object, save "
            "the matrix of each assay with saveRDS."
        )
    return found


def _times(unit: str) -> Callable[[np.ndarray, object], np.ndarray]:
    """R keeps dates as numbers, which would pass for a feature."""
    return lambda since, _: pd.to_datetime(np.ma.filled(since * 1.0, np.nan), unit=unit).to_numpy()


def _members(
    name: str, value: object, place: str, *, is_outermost: bool = False
) -> Iterator[tuple[str, Member]]:
    if isinstance(value, list):
        value = {f"{name}{i}": member for i, member in enumerate(value, 1)}
        is_outermost = True
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _members(str(key) if is_outermost else f"{name}.{key}", member, place)
    elif isinstance(value, pd.DataFrame):
        yield name, value
    elif isinstance(value, SimpleNamespace) and {"x", "Dim"} <= vars(value).keys():
        yield name, _from_slots(name, value, place)
    elif hasattr(value, "coords") and hasattr(value, "dims"):  # An array with names.
        cells = _with_plain_nan(np.asarray(value))
        names = [text_index(value.coords[d]) if d in value.coords else None for d in value.dims]
        if cells.ndim == 2 and cells.dtype.kind in "biuf":
            yield name, RawView(name, place, cells, names[0], names[1], is_table=True)
        else:
            yield name, pd.DataFrame({name: cells}, names[0]) if cells.ndim == 1 else cells
    elif isinstance(value, np.ma.MaskedArray):
        yield name, np.ma.filled(value.astype(np.float64), np.nan)
    elif isinstance(value, np.ndarray | pd.Categorical):
        yield name, _with_plain_nan(np.asarray(value))


def _with_plain_nan(cells: np.ndarray) -> np.ndarray:
    """R's NA is a signalling NaN, at which NumPy warns in every operation."""
    return np.where(np.isnan(cells), np.nan, cells) if cells.dtype.kind == "f" else cells


def _from_slots(name: str, slots: SimpleNamespace, place: str) -> Member:
    """A matrix of the Matrix package: dense, or sparse by columns, rows or triplets."""
    if hasattr(slots, "uplo"):
        raise InputError(f'{place} has half of a matrix. Save as(x, "generalMatrix") instead.')
    shape, values = tuple(map(int, slots.Dim)), _with_plain_nan(slots.x)
    limits.check_sparse(place, shape, len(values))
    match vars(slots):
        case {"i": rows, "p": starts}:
            matrix = limits.check_indices(sparse.csc_array((values, rows, starts), shape), place)
        case {"j": columns, "p": starts}:
            matrix = limits.check_indices(sparse.csr_array((values, columns, starts), shape), place)
        case {"i": rows, "j": columns}:
            matrix = sparse.csr_array((values, (rows, columns)), shape)
        case _:
            matrix = values.reshape(shape, order="F")
    sides = slots.Dimnames.values() if isinstance(slots.Dimnames, Mapping) else slots.Dimnames
    rows, columns = (side if side is None else text_index(side) for side in sides)
    return RawView(name, place, matrix, rows, columns)
