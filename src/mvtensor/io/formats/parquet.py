"""Parquet files and folders of parts: columns of numbers, or a list of numbers in each cell."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mvtensor.core.data.rows import STRETCH_CELLS, ColumnSelection
from mvtensor.core.errors import InputError, import_extra
from mvtensor.core.types import View
from mvtensor.io import limits
from mvtensor.io.formats.numbers import is_number
from mvtensor.io.names import as_texts, natural_order
from mvtensor.io.options import Reading
from mvtensor.io.stored import DiskView, changed_on_disk, reopening

if TYPE_CHECKING:
    import pyarrow as pa

# A file, the columns, and when the file last changed.
_Source = tuple[str, tuple[str, ...], int]
_HEAD_ROWS, _BUFFER_BYTES, _MOST_PAUSED = 100, 2**16, 8


class ParquetTable:
    """One table, in one file or several. At most one of them is open at a time.

    `kinds` has a letter for each column: whole numbers (i), other numbers (f), vectors of
    numbers (v), anything else that is nested (n), and text or the like (O).
    """

    def __init__(self, path: Path):
        self._parquet = import_extra("pyarrow.parquet", "parquet")
        self._arrow = import_extra("pyarrow", "parquet")
        self.path = path
        paths = sorted(path.rglob("*.parquet"), key=natural_order) if path.is_dir() else [path]
        parts = {part: self._parquet.read_metadata(part) for part in paths}
        self._parts = {part: about for part, about in parts.items() if about.num_rows}
        if not self._parts:
            raise InputError(f"{path} has no rows of data.")
        self.n_rows = sum(about.num_rows for about in self._parts.values())
        self._schema = next(iter(self._parts.values())).schema.to_arrow_schema()
        self.names: list[str] = self._schema.names
        self._types = self._schema.types
        kinds = {kind: self._kind(kind) for kind in set(self._types)}
        self.kinds = [kinds[kind] for kind in self._types]
        n_stored = sum(part.stat().st_size for part in paths)
        limits.DECLARED.check(str(path), self.n_rows * len(self.names), n_stored)

    def _kind(self, kind: "pa.DataType") -> str:
        types = self._arrow.types
        if types.is_nested(kind):
            is_vector = hasattr(kind, "value_field") and self._kind(kind.value_type) in "if"
            return "v" if is_vector else "n"
        if types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind):
            return "i"
        return "f" if types.is_floating(kind) else "O"

    def saved_index(self) -> int | None:
        """The column that was a DataFrame's index, unless that only numbered the rows."""
        for name in (self._schema.pandas_metadata or {}).get("index_columns", [])[:1]:
            if name in self.names and self.kinds[column := self.names.index(name)] not in "vn":
                is_numbering = name.startswith("__index_level") and self.kinds[column] in "if"
                return None if is_numbering else column
        return None

    def head(self, columns: list[int]) -> list[dict[str, Any]]:
        with self._parquet.ParquetFile(next(iter(self._parts))) as file:
            batches = file.iter_batches(_HEAD_ROWS, columns=[self.names[c] for c in columns])
            return next(batches).to_pylist()

    def cells(self, columns: list[int], as_text: int | None = None) -> pd.DataFrame:
        """Arrow is quicker to make text of a column of IDs. Numbers as categories stay numbers."""
        cells = {}
        for column, values in zip(columns, self._read(columns) if columns else (), strict=True):
            values = values.cast("string").fill_null("") if column == as_text else values
            own = values.to_pandas(deduplicate_objects=False)
            is_factor = own.dtype.name == "category" and not own.cat.ordered
            is_numbers = is_factor and all(map(is_number, as_texts(own.cat.categories)))
            cells[column] = own.astype(object) if is_numbers else own
        return pd.DataFrame(cells, index=pd.RangeIndex(self.n_rows))

    def numbers(self, columns: list[int], aside: list[int], reading: Reading) -> View:
        """Columns of numbers, or one of vectors. Those `aside` have no say in the precision."""
        width = len(columns)
        if self.kinds[columns[0]] == "v":
            width = next((len(v) for row in self.head(columns) for v in row.values() if v), 0)
        types = {self._types[c] for c in set(columns) - set(aside) or columns}
        singles = {self._arrow.float32(), self._arrow.float16()}
        is_single = {getattr(kind, "value_type", kind) for kind in types} <= singles
        dtype, shape = np.dtype(np.float32 if is_single else np.float64), (self.n_rows, width)
        if not reading.stays_on_disk(self.n_rows * width * dtype.itemsize):
            limits.check_memory(str(self.path), *shape, dtype.itemsize)
            return _to_array(self._read(columns), width, dtype, str(self.path))
        groups = tuple(
            (str(part.absolute()), group, about.row_group(group).num_rows)
            for part, about in self._parts.items()
            for group in range(about.num_row_groups)
        )
        return ParquetRows(shape, dtype, groups, tuple(self.names[column] for column in columns))

    def _read(self, columns: list[int]) -> "pa.Table":
        limits.check_memory(str(self.path), self.n_rows, len(columns), 4)
        is_whole = len(columns) == len(self.names) and len(self._parts) == 1
        names, tables = None if is_whole else [self.names[column] for column in columns], []
        for part, about in self._parts.items():
            with self._parquet.ParquetFile(part, metadata=about) as file:
                tables.append(file.read(names))
        return self._arrow.concat_tables(tables, promote_options="permissive")


def _to_array(table: "pa.Table", width: int, dtype: np.dtype, place: str) -> np.ndarray:
    """Columns of numbers, or one column of lists, with NaN for every null."""
    if table.num_columns == 1 and hasattr(table.column(0).type, "value_field"):
        return _from_lists(table.column(0), width, dtype, place)
    values = np.empty((table.num_rows, width), dtype=dtype, order="F")
    for position, column in enumerate(table.columns):
        start = 0
        for chunk in getattr(column, "chunks", [column]):
            values[start : start + len(chunk), position] = chunk.to_numpy(zero_copy_only=False)
            start += len(chunk)
    return values


def _from_lists(column: "pa.ChunkedArray", width: int, dtype: np.dtype, place: str) -> np.ndarray:
    compute = import_extra("pyarrow.compute", "parquet")
    lengths = compute.list_value_length(column).fill_null(0).to_numpy()
    if (wrong := lengths[(lengths != width) & (lengths != 0)]).size:
        raise InputError(
            f"{place} has lists of {width} and of {wrong[0]} numbers in one column. "
            "Give every sample the same number of features."
        )
    cells = compute.list_flatten(column).to_numpy(zero_copy_only=False)
    values = np.full((len(lengths), width), np.nan, dtype=dtype)
    values[lengths != 0] = cells.reshape(-1, width) if width else 0
    return values


@dataclass(frozen=True, eq=False, repr=False)
class ParquetRows(DiskView):
    """Rows that are decoded a batch at a time, however large their groups are.

    `row_groups` holds each group's file, its number there, and its length.
    """

    row_groups: tuple[tuple[str, int, int], ...]
    columns: tuple[str, ...]

    def select_columns(self, columns: np.ndarray) -> View:
        if len(self.columns) != self.shape[1]:
            return ColumnSelection(self, columns)
        names = tuple(self.columns[column] for column in columns)
        return replace(self, shape=(self.shape[0], len(names)), columns=names)

    def read_rows(self, start: int, stop: int) -> np.ndarray:
        out = np.empty((stop - start, self.shape[1]), dtype=self.dtype)
        offset = 0
        for path, group, n_rows in self.row_groups:
            first, last = max(start, offset), min(stop, offset + n_rows)
            if first < last:
                with reopening(path, "Parquet"):
                    source = path, self.columns, Path(path).stat().st_mtime_ns
                    cursor = _resume(source, group, first - offset)
                    cursor = cursor or _Cursor(source, group, n_rows, self.shape[1])
                    cursor.read_into(out[first - start : last - start], first - offset)
                if last < offset + n_rows:
                    _pause(cursor)
            offset += n_rows
        return out


class _Cursor:
    """A place in a row group. Parquet cannot seek to a row, so reading on is worth much."""

    def __init__(self, source: _Source, group: int, n_rows: int, width: int):
        self.source, self.group, self.position = source, group, 0
        self._path, columns, _ = source
        parquet = import_extra("pyarrow.parquet", "parquet")
        file = parquet.ParquetFile(self._path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        if group >= file.num_row_groups or file.metadata.row_group(group).num_rows != n_rows:
            raise changed_on_disk(self._path)
        batch_rows = max(1, STRETCH_CELLS // 4 // width)
        self._batches = file.iter_batches(batch_rows, [group], columns, use_threads=False)
        self._batch: pa.RecordBatch = ()

    def read_into(self, out: np.ndarray, start: int) -> None:
        """Fill `out` from row `start` of the group, which is not before `position`."""
        while len(out):
            while start >= (end := self.position + len(self._batch)):
                self.position, self._batch = end, next(self._batches)
            rows = self._batch.slice(start - self.position, len(out))
            out[: len(rows)] = _to_array(rows, out.shape[1], out.dtype, self._path)
            out, start = out[len(rows) :], end


# Shared by the process, since a Dask worker unpickles a new view for each task.
_paused: list[_Cursor] = []
_paused_lock = threading.Lock()


def _resume(source: _Source, group: int, start: int) -> _Cursor | None:
    with _paused_lock:
        same = (c for c in _paused if c.source == source and c.group == group)
        behind = (cursor for cursor in same if cursor.position <= start)
        if nearest := max(behind, key=lambda cursor: cursor.position, default=None):
            _paused.remove(nearest)
        return nearest


def _pause(cursor: _Cursor) -> None:
    with _paused_lock:
        # A cursor left in another group of the same view will not be read on.
        useful = [c for c in _paused if c.source != cursor.source or c.group == cursor.group]
        _paused[:] = [*useful, cursor][-_MOST_PAUSED:]
