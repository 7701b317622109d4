"""Parquet files and folders of parts: columns of numbers, or a list of numbers in each cell."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, import_extra
from mvtensor.core.types import View
from mvtensor.io import limits, vocabulary
from mvtensor.io.contents import Contents, RawView, TextGrid
from mvtensor.io.files import view_name
from mvtensor.io.options import NONE, Reading
from mvtensor.io.stored.parquet import ParquetRows, to_array
from mvtensor.io.tables.cells import Body, columns_set_aside, to_matrix
from mvtensor.io.tables.outline import Outline, edge_columns, find_id_column

if TYPE_CHECKING:
    import pyarrow as pa

_HEAD_ROWS = 100


class _Parts:
    """One table, in one file or several."""

    def __init__(self, path: Path):
        self.parquet = import_extra("pyarrow.parquet", "parquet")
        self.arrow = import_extra("pyarrow", "parquet")
        self.path = path
        self.paths = [path]
        if path.is_dir():
            self.paths = sorted(path.rglob("*.parquet"), key=vocabulary.natural_order)
        self.files = [self.parquet.ParquetFile(part) for part in self.paths]
        self.n_rows = sum(file.metadata.num_rows for file in self.files)
        if not self.n_rows:
            raise InputError(f"{path} has no rows of data.")
        self.schema = self.files[0].schema_arrow
        self.names: list[str] = self.schema.names
        self.types = self.schema.types

    def read(self, columns: list[int]) -> "pa.Table":
        limits.check_dense(str(self.path), (self.n_rows, len(columns)), 4)
        names = None if len(columns) == len(self.names) else [self.names[c] for c in columns]
        return self.arrow.concat_tables([file.read(names) for file in self.files])

    def head(self, columns: list[int]) -> "pa.Table":
        file = next(file for file in self.files if file.metadata.num_rows)
        return next(file.iter_batches(_HEAD_ROWS, columns=[self.names[c] for c in columns]))

    def is_number(self, kind: "pa.DataType") -> bool:
        types = self.arrow.types
        checks = (types.is_floating, types.is_integer, types.is_boolean, types.is_decimal)
        return any(check(kind) for check in checks)

    def is_vector(self, kind: "pa.DataType") -> bool:
        return hasattr(kind, "value_field") and self.is_number(kind.value_type)

    def row_groups(self) -> tuple[tuple[str, int, int], ...]:
        return tuple(
            (str(part.absolute()), group, file.metadata.row_group(group).num_rows)
            for part, file in zip(self.paths, self.files, strict=True)
            for group in range(file.num_row_groups)
        )


def read_parquet(path: Path, reading: Reading) -> Contents:
    parts = _Parts(path)
    outline = Outline(0, len(parts.names), parts.names, _find_ids(parts, reading))
    aside = {outline.id_column, *columns_set_aside(outline, reading)}
    kinds = {kind: (parts.is_number(kind), parts.is_vector(kind)) for kind in set(parts.types)}
    free = [column for column in range(outline.width) if column not in aside]
    numeric = [column for column in free if kinds[parts.types[column]][0]]
    vectors = [column for column in free if kinds[parts.types[column]][1]]
    others = sorted(set(range(outline.width)) - {*numeric, *vectors})
    matrix = _read_beside(parts, outline, others, reading)

    if numeric:
        values = _read_numbers(parts, numeric, len(numeric), reading)
        names = vocabulary.as_index(parts.names[column] for column in numeric)
        if matrix.values.shape[1]:  # Numbers that were saved as text.
            values = np.hstack([values[:], matrix.values])
            names = names.append(matrix.column_names)
        matrix = replace(matrix, values=values, column_names=names)
    matrices = [matrix]
    for column in vectors:
        width = next(filter(None, parts.head([column]).column(0).value_lengths().to_pylist()), 0)
        name = parts.names[column] if numeric or len(vectors) > 1 else matrix.name
        values = _read_numbers(parts, [column], width, reading)
        matrices.append(RawView(name, str(path), values, matrix.row_names, is_settled=True))
    if not numeric and not vectors and not matrix.values.shape[1]:
        return Contents(grids=[read_parquet_grid(path, reading)])
    if not matrix.values.shape[1]:
        return Contents([replace(matrices[1], text_columns=matrix.text_columns), *matrices[2:]])
    return Contents(matrices)


def read_parquet_grid(path: Path, reading: Reading) -> TextGrid:
    parts = _Parts(path)
    table = parts.read(list(range(len(parts.names))))
    columns = [
        [name, *map(vocabulary.as_text, column.to_pylist())]
        for name, column in zip(parts.names, table.columns, strict=True)
    ]
    return TextGrid(view_name(path), str(path), np.array(columns, dtype=object).T)


def _find_ids(parts: _Parts, reading: Reading) -> int | None:
    saved = (parts.schema.metadata or {}).get(b"pandas", b"")
    # The index comes first in pandas' metadata, which has megabytes more for a wide table.
    start = saved[: saved.find(b"]") + 1].decode()
    index = [c for c in edge_columns(len(parts.names)) if f'["{parts.names[c]}"' in start]
    if index and reading.id_column not in (NONE, *parts.names):
        is_unnamed = parts.names[index[0]].startswith("__index_level")
        if not (is_unnamed and parts.is_number(parts.types[index[0]])):
            return index[0]
    types = parts.arrow.types
    columns = [
        column
        for column in edge_columns(len(parts.names))
        if not types.is_nested(parts.types[column])
        and (
            not types.is_floating(parts.types[column]) or vocabulary.names_ids(parts.names[column])
        )
    ]
    head = parts.head(columns) if columns else None
    rows = [[""] * len(parts.names) for _ in range(len(head) if head else 0)]
    for column, cells in zip(columns, head.columns if head else (), strict=True):
        for row, cell in zip(rows, cells.to_pylist(), strict=True):
            row[column] = vocabulary.as_text(cell)
    return find_id_column(parts.names, rows, len(parts.names), reading)


def _read_beside(parts: _Parts, outline: Outline, columns: list[int], reading: Reading) -> RawView:
    """The IDs and the columns that are not typed as numbers."""
    cells = {}
    table = parts.read(columns) if columns else None
    for column, values in zip(columns, table.columns if table else (), strict=True):
        if parts.arrow.types.is_nested(values.type):
            reading.note(f"{parts.path}: the nested column {parts.names[column]!r} was left out.")
        elif column == outline.id_column:
            compute = import_extra("pyarrow.compute", "parquet")
            text = compute.utf8_trim_whitespace(values.cast("string").fill_null(""))
            cells[column] = text.to_numpy()
        else:
            cells[column] = values.to_pandas().astype(object)
    ids = None if outline.id_column is None else cells.pop(outline.id_column, None)
    frame = pd.DataFrame(cells, index=pd.RangeIndex(parts.n_rows))
    body = Body(view_name(parts.path), str(parts.path), outline, frame, ids, RawView.locate)
    return to_matrix(body, reading)


def _read_numbers(parts: _Parts, columns: list[int], width: int, reading: Reading) -> View:
    # A label column leaves the view later, and must not widen it meanwhile.
    labels = [c for c in (columns[0], columns[-1]) if vocabulary.label_rank(parts.names[c]) == 2]
    measured = [
        c for c in columns if c not in labels or not parts.arrow.types.is_integer(parts.types[c])
    ]
    kinds = {
        getattr(kind, "value_type", kind) for kind in {parts.types[c] for c in measured or columns}
    }
    is_single = kinds <= {parts.arrow.float32(), parts.arrow.float16()}
    dtype = np.dtype(np.float32 if is_single else np.float64)
    shape = (parts.n_rows, width)
    if reading.stays_on_disk(shape[0] * width * dtype.itemsize):
        names = tuple(parts.names[column] for column in columns)
        return ParquetRows(shape, dtype, parts.row_groups(), names)
    limits.check_dense(str(parts.path), shape, dtype.itemsize)
    return to_array(parts.read(columns), width, dtype, str(parts.path))
