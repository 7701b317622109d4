"""What R's .rds and .rda files hold."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, import_extra
from mvtensor.io.contents import RawView
from mvtensor.io.formats.files import unpacked_bytes, view_name
from mvtensor.io.formats.r_studies import Study, as_study
from mvtensor.io.formats.r_values import VECTORS, RValue
from mvtensor.io.names import made_unique
from mvtensor.io.options import Reading

Member: TypeAlias = Study | pd.DataFrame | RawView | np.ndarray


def read_r(path: Path, reading: Reading) -> dict[str, Member]:
    """The studies, data frames, matrices and bare arrays, by name. Lists are opened."""
    import_extra("rdata", "r")
    from mvtensor.io.formats.r_parser import parse

    try:
        parsed = parse(unpacked_bytes(path))
    except (NotImplementedError, KeyError) as error:
        raise InputError(
            f"{path} is of another kind, or has a part that only R can read ({error}). Save "
            "only its matrices and its table of samples, as a list."
        ) from error
    found = list(_members(view_name(path), RValue(parsed, str(path), reading), ()))
    if not found:
        raise InputError(
            f"{path} holds no matrix, data frame, Seurat object, SummarizedExperiment or "
            "MultiAssayExperiment. Save each view as a matrix with saveRDS."
        )
    return dict(zip(made_unique(n for n, _ in found), (m for _, m in found), strict=True))


def _members(name: str, value: RValue, around: tuple[str, ...]) -> Iterator[tuple[str, Member]]:
    """`around` has the kinds of value that this one lies in. An environment can hold itself."""
    is_matrix = value["dimnames"] and len(value["dim"].cells()) == 2
    if study := as_study(name, value):
        yield name, study
    elif value.is_frame:
        yield name, value.frame()
    elif value["Dim"] or value.is_a("dist") or (is_matrix and value.kind in VECTORS[:3]):
        yield name, replace(value.matrix(name), is_table=not value["Dim"])
    elif value.kind in VECTORS:
        cells = value.array()
        ids = value["names"] or next((side for _, side in value["dimnames"].members()), None)
        # Text that differs throughout holds no classes, but may name a bare matrix's rows.
        is_named = cells.ndim == 1 < len(cells) and (
            value.kind != "STR" or len({*cells}) < len(cells)
        )
        yield name, pd.DataFrame({name: value.cells()}, ids.names()) if ids and is_named else cells
    elif value.kind != "ENV" or "ENV" not in around:
        for number, (key, member) in enumerate(value.members(), 1):
            inner = f"{name}{number}" if not key else f"{name}.{key}" if around else key
            yield from _members(inner, member, (*around, value.kind))
