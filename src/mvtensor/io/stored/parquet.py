"""Rows of a Parquet table, decoded a batch at a time however large its row groups are."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mvtensor.core.data.rows import STRETCH_CELLS, ColumnSelection
from mvtensor.core.errors import InputError, import_extra
from mvtensor.core.types import View
from mvtensor.io.formats.files import failing_as
from mvtensor.io.stored.base import DiskView, changed_on_disk, unreachable

if TYPE_CHECKING:
    import pyarrow as pa

# A file, a row group, the columns, and when the file last changed.
_Key = tuple[str, int, tuple[str, ...], int]
_BUFFER_BYTES = 2**16
_MOST_PAUSED = 8


def to_array(table: "pa.Table", width: int, dtype: np.dtype, place: str) -> np.ndarray:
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


class _Cursor:
    """A place in a row group. Parquet cannot seek to a row, so reading on is worth much."""

    def __init__(self, key: _Key, view: "ParquetRows", n_rows: int):
        self.key, self.position = key, 0
        self._path, group = key[:2]
        parquet = import_extra("pyarrow.parquet", "parquet")
        file = parquet.ParquetFile(self._path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        if group >= file.num_row_groups or file.metadata.row_group(group).num_rows != n_rows:
            raise changed_on_disk(self._path)
        batch_rows = max(1, STRETCH_CELLS // 4 // view.shape[1])
        self._batches = file.iter_batches(batch_rows, [group], view.columns, use_threads=False)
        self._batch: pa.RecordBatch = ()

    def read_into(self, out: np.ndarray, start: int) -> None:
        """Fill `out` from row `start` of the group, which is not before `position`."""
        stop = start + len(out)
        while True:
            end = self.position + len(self._batch)
            first, last = max(start, self.position), min(stop, end)
            if first < last:
                wanted = self._batch.slice(first - self.position, last - first)
                rows = to_array(wanted, out.shape[1], out.dtype, self._path)
                out[first - start : last - start] = rows
            if stop <= end:
                return
            self.position, self._batch = end, next(self._batches)


# Shared by the process, since a Dask worker unpickles a new view for each task.
_paused: list[_Cursor] = []
_paused_lock = threading.Lock()


def _resume(key: _Key, start: int) -> _Cursor | None:
    with _paused_lock:
        behind = [cursor for cursor in _paused if cursor.key == key and cursor.position <= start]
        nearest = max(behind, key=lambda cursor: cursor.position, default=None)
        if nearest is not None:
            _paused.remove(nearest)
        return nearest


def _pause(cursor: _Cursor) -> None:
    with _paused_lock:
        # A cursor left in another group of the same view will not be read on.
        path, _, *view = cursor.key
        _paused[:] = [
            other
            for other in _paused
            if other.key == cursor.key or (other.key[0], *other.key[2:]) != (path, *view)
        ]
        _paused.append(cursor)
        del _paused[:-_MOST_PAUSED]


@dataclass(frozen=True, eq=False, repr=False)
class ParquetRows(DiskView):
    """`row_groups` holds each group's file, its number there, and its length."""

    row_groups: tuple[tuple[str, int, int], ...]
    columns: tuple[str, ...]

    def take_columns(self, columns: np.ndarray) -> View:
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
                if not Path(path).exists():
                    raise unreachable(path)
                key = (path, group, self.columns, Path(path).stat().st_mtime_ns)
                with failing_as(Path(path), "Parquet"):
                    cursor = _resume(key, first - offset) or _Cursor(key, self, n_rows)
                    cursor.read_into(out[first - start : last - start], first - offset)
                if last < offset + n_rows:
                    _pause(cursor)
            offset += n_rows
        return out
