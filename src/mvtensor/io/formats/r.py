"""R's .rds and .rda files, parsed by rdata, which runs no R code."""

import warnings
from collections.abc import Iterator, Mapping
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
        saved = rdata.conversion.convert(parsed, default_encoding="utf-8")
    found = dict(_members(view_name(path), saved, str(path), is_outermost=True))
    if not found:
        raise InputError(
            f"{path} holds no matrix or data frame. From a Seurat or Bioconductor object, save "
            "the matrix of each assay with saveRDS."
        )
    return found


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
    elif isinstance(value, SimpleNamespace) and {"i", "p", "x", "Dim"} <= vars(value).keys():
        yield name, _sparse(name, value, place)
    elif hasattr(value, "coords") and hasattr(value, "dims"):  # An array with names.
        cells = np.asarray(value)
        names = [text_index(value.coords[d]) if d in value.coords else None for d in value.dims]
        if cells.ndim == 2 and cells.dtype.kind in "biuf":
            yield name, RawView(name, place, cells, names[0], names[1], is_table=True)
        else:
            yield name, pd.DataFrame({name: cells}, names[0]) if cells.ndim == 1 else cells
    elif isinstance(value, np.ma.MaskedArray):
        yield name, np.ma.filled(value.astype(np.float64), np.nan)
    elif isinstance(value, np.ndarray | pd.Categorical):
        yield name, np.asarray(value)


def _sparse(name: str, slots: SimpleNamespace, place: str) -> Member:
    """A dgCMatrix of the Matrix package."""
    if hasattr(slots, "uplo"):
        raise InputError(f'{place} has half of a matrix. Save as(x, "generalMatrix") instead.')
    shape = tuple(map(int, slots.Dim))
    limits.check_sparse(place, shape, len(slots.x))
    matrix = limits.check_indices(sparse.csc_array((slots.x, slots.i, slots.p), shape), place)
    sides = slots.Dimnames.values() if isinstance(slots.Dimnames, Mapping) else slots.Dimnames
    rows, columns = (side if side is None else text_index(side) for side in sides)
    return RawView(name, place, matrix, rows, columns)
