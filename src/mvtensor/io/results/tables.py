"""Tables that are quick to write at any length, and in which a user's words are never commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from mvtensor.core.errors import import_extra
from mvtensor.core.progress import report

Column = np.ndarray | Sequence[object]

_BLOCK_CELLS, _GROUP_CELLS = 250_000, 4_000_000
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-inf")
# Semicolons and tabs split cells too, in some locales.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"±": r"$\pm$", "≤": r"$\le$", "≥": r"$\ge$"},
    # After a row's end, LaTeX would read these as options of the line break.
    **{"[": "{[}", "*": "{*}"},
}


def write_csv(path: Path, columns: Mapping[str, Column] | pd.DataFrame) -> None:
    """Write equally long columns as UTF-8, a block of rows at a time.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. All other text, and
    every number, reads back unchanged. Missing values are empty, and an index is not written.
    """
    arrays = [_as_array(c) if isinstance(c, pd.Series) else c for _, c in columns.items()]
    with path.open("wb") as file:
        file.write(b",".join(map(_text_cell, columns)) + b"\n")
        for block in _blocks(path, arrays, _BLOCK_CELLS):
            file.write(b"\n".join(map(b",".join, zip(*_pieces(block), strict=True))) + b"\n")


def write_parquet(path: Path, columns: Mapping[str, Column]) -> None:
    """Write equally long columns, a group of rows at a time. Anything but numbers becomes text."""
    arrow, parquet = (import_extra(name, "parquet") for name in ("pyarrow", "pyarrow.parquet"))
    arrays = [np.asarray(column) for column in columns.values()]
    types = [a.dtype.name if a.dtype.kind in "biuf" else "string" for a in arrays]
    schema = arrow.schema(zip(columns, types, strict=True))
    with parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for block in _blocks(path, arrays, _GROUP_CELLS):
            cells = [c if c.dtype.kind in "biuf" else pd.array(c, "string") for c in block]
            writer.write_table(arrow.table(cells, schema=schema))


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in " ".join(text.split()))


def _blocks(path: Path, columns: Sequence[Column], n_cells: int) -> Iterator[list[np.ndarray]]:
    """The columns of about `n_cells` at a time, with a report of progress after each."""
    n_rows, step = len(columns[0]), max(1, n_cells // len(columns))
    for start in range(0, n_rows, step):
        yield [_as_array(column[start : start + step]) for column in columns]
        report(f"Writing {path.name}", min(start + step, n_rows), n_rows)


def _as_array(column: Column) -> np.ndarray:
    if isinstance(column, range):
        return np.arange(column.start, column.stop, column.step)
    # Whole numbers with gaps would turn into floats.
    is_plain = isinstance(getattr(column, "dtype", None), np.dtype)
    return np.asarray(column, dtype=None if is_plain else object)


def _pieces(block: list[np.ndarray]) -> Iterator[list[bytes]]:
    """For each column of text, and each run of numeric columns, its part of every line."""
    for dtype, columns in groupby(block, key=_numeric_type):
        if dtype:
            # A JSON table is CSV in brackets, and orjson is many times quicker than pandas.
            table = orjson.dumps(np.stack(list(columns), axis=1), option=orjson.OPT_SERIALIZE_NUMPY)
            yield table[2:-2].replace(b"null", b"").split(b"],[")
            continue
        for column in columns:
            cells = zip(column, pd.isna(column).tolist(), strict=True)
            yield [b"" if is_missing else _text_cell(value) for value, is_missing in cells]


def _numeric_type(column: np.ndarray) -> str | None:
    return column.dtype.name if column.dtype.kind in "iuf" and not np.isinf(column).any() else None


def _text_cell(value: object) -> bytes:
    text = str(value)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="backslashreplace")
