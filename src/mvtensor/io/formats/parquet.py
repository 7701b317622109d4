"""Parquet files and folders of parts: columns of numbers, or a list of numbers in each cell."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, import_extra
from mvtensor.core.types import View
from mvtensor.io import limits
from mvtensor.io.formats.numbers import is_number
from mvtensor.io.names import as_texts, natural_order
from mvtensor.io.options import Reading
from mvtensor.io.stored.parquet import ParquetRows, to_array

if TYPE_CHECKING:
    import pyarrow as pa

_HEAD_ROWS = 100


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
        limits.check_declared(str(path), self.n_rows * len(self.names), n_stored)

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
        saved = (self._schema.metadata or {}).get(b"pandas", b"")
        # The index comes first in pandas' metadata, which has megabytes more for a wide table.
        start = saved[: saved.find(b"]") + 1].decode()
        for column, name in enumerate(self.names):
            if f'["{name}"' in start:
                is_numbering = name.startswith("__index_level") and self.kinds[column] in "if"
                return None if is_numbering else column
        return None

    def head(self, columns: list[int]) -> dict[int, list[object]]:
        with self._parquet.ParquetFile(next(iter(self._parts))) as file:
            batch = next(file.iter_batches(_HEAD_ROWS, columns=[self.names[c] for c in columns]))
        return {c: cells.to_pylist() for c, cells in zip(columns, batch.columns, strict=True)}

    def cells(self, columns: list[int], as_text: int | None = None) -> pd.DataFrame:
        """Columns as objects or categories. Arrow is quicker to make text of a column of IDs."""
        compute, cells = import_extra("pyarrow.compute", "parquet"), {}
        for column, values in zip(columns, self._read(columns) if columns else (), strict=True):
            if column == as_text:
                values = compute.utf8_trim_whitespace(values.cast("string").fill_null(""))
            cells[column] = pd.Series(values.to_numpy(), dtype=object)
            if self._arrow.types.is_dictionary(values.type):
                factor = values.to_pandas()
                are_numbers = all(map(is_number, as_texts(factor.cat.categories)))
                cells[column] = factor if factor.cat.ordered or not are_numbers else cells[column]
        return pd.DataFrame(cells, index=pd.RangeIndex(self.n_rows))

    def numbers(self, columns: list[int], aside: list[int], reading: Reading) -> View:
        """Columns of numbers, or one of vectors. Those `aside` have no say in the precision."""
        width = len(columns)
        if self.kinds[columns[0]] == "v":
            vectors = self.head(columns)[columns[0]]
            width = next((len(each) for each in vectors if isinstance(each, list) and each), 0)
        types = {self._types[c] for c in set(columns) - set(aside) or columns}
        singles = {self._arrow.float32(), self._arrow.float16()}
        is_single = {getattr(kind, "value_type", kind) for kind in types} <= singles
        dtype, shape = np.dtype(np.float32 if is_single else np.float64), (self.n_rows, width)
        if not reading.stays_on_disk(limits.count_bytes(shape, dtype.itemsize)):
            limits.check_dense(str(self.path), shape, dtype.itemsize)
            return to_array(self._read(columns), width, dtype, str(self.path))
        groups = tuple(
            (str(part.absolute()), group, about.row_group(group).num_rows)
            for part, about in self._parts.items()
            for group in range(about.num_row_groups)
        )
        return ParquetRows(shape, dtype, groups, tuple(self.names[column] for column in columns))

    def _read(self, columns: list[int]) -> "pa.Table":
        limits.check_dense(str(self.path), (self.n_rows, len(columns)), 4)
        is_whole = len(columns) == len(self.names) and len(self._parts) == 1
        names, tables = None if is_whole else [self.names[column] for column in columns], []
        for part, about in self._parts.items():
            with self._parquet.ParquetFile(part, metadata=about) as file:
                tables.append(file.read(names))
        return self._arrow.concat_tables(tables, promote_options="permissive")
