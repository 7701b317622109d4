"""Delimited text, parsed by pandas once its first lines have shown the outline."""

import csv
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io import limits
from mvtensor.io.contents import Contents, TextGrid
from mvtensor.io.files import open_text, view_name
from mvtensor.io.options import Reading
from mvtensor.io.tables import numbers
from mvtensor.io.tables.cells import Body, to_matrix
from mvtensor.io.tables.dialect import SPACES, Head, read_head, records, unclosed_quote
from mvtensor.io.tables.outline import Outline, edge_columns, find_outline, usual_width

_REMARK_MARKS = ("#", "!", "*", "```")


def read_text(path: Path, reading: Reading) -> Contents:
    limits.check_bytes(str(path), path.stat().st_size)
    head = read_head(path, reading)
    outline = find_outline(head.rows, str(path), reading)
    if outline is None:
        return Contents(grids=[read_text_grid(path, reading)])
    lines = _Lines(path, head, outline.first_row, outline.width, reading)
    sample = [
        row[column]
        for row in head.rows[outline.first_row :][:50]
        for column in edge_columns(min(len(row), outline.width))
        if column != outline.id_column
    ]
    decimal = reading.decimal or numbers.find_decimal(sample)
    missing = {cell for cell in sample if numbers.is_missing(cell)} | set(reading.missing)
    frame = _parse(lines, outline, decimal or ".", missing)
    if decimal is None:
        decimal = _late_decimal(frame, outline, sample, lines)
        if decimal == ",":
            frame = _parse(lines, outline, decimal, missing)
    ids = None if outline.id_column is None else _pop_ids(frame, outline.id_column, lines)
    body = Body(view_name(path), str(path), outline, frame, ids, lines.locate, decimal)
    return Contents([to_matrix(body, reading)])


def read_text_grid(path: Path, reading: Reading) -> TextGrid:
    head = read_head(path, reading)
    if not (width := usual_width(head.rows)):
        raise InputError(f"{path} is empty. Export or download it again.")
    start = next(i for i, row in enumerate(head.rows) if len(row) == width and any(row))
    frame = _Lines(path, head, start, width, reading).parse(dtype=object, na_filter=False)
    cells = np.frompyfunc(str.strip, 1, 1)(frame.fillna("").to_numpy(dtype=object))
    if start and width > 1 and len(head.rows[start - 1]) == width - 1:
        cells = np.vstack([np.array(["", *head.rows[start - 1]], dtype=object), cells])
    return TextGrid(view_name(path), str(path), cells)


def _parse(lines: "_Lines", outline: Outline, decimal: str, missing: set[str]) -> pd.DataFrame:
    # A converter keeps the IDs as text, and costs nothing for the other columns; dtype= does.
    converters = {} if outline.id_column is None else {outline.id_column: str.strip}
    return lines.parse(decimal=decimal, converters=converters, na_values=sorted(missing) or None)


def _pop_ids(frame: pd.DataFrame, column: int, lines: "_Lines") -> np.ndarray:
    ids = frame.pop(column).to_numpy(dtype=object)
    # pandas 3 finds missing values after converting.
    if pd.api.types.infer_dtype(ids, skipna=False) == "string":
        return ids
    texts = lines.parse(dtype=object, na_filter=False)[column]
    return texts.fillna("").str.strip().to_numpy(dtype=object)


def _late_decimal(
    frame: pd.DataFrame, outline: Outline, sample: list[str], lines: "_Lines"
) -> str | None:
    """The decimal mark of a table whose first rows left it open."""
    is_worded = np.array([dtype.kind == "O" for dtype in frame.dtypes])
    cells = frame.loc[:, is_worded & (frame.columns != outline.id_column)].to_numpy().ravel()
    texts = [cell.strip() for cell in pd.unique(cells) if isinstance(cell, str)]
    decimal = numbers.find_decimal(texts)
    doubtful = next(filter(numbers.reads_both_ways, texts + sample), None)
    if decimal or doubtful is None or lines.separator != ";":
        return decimal
    decimal = "," if "," in doubtful else "."
    lines.reading.note(
        f"{lines.path}: {doubtful!r} was read as {numbers.parse_number(doubtful, decimal):g}. "
        f'If the mark parts thousands, pass --decimal "{".,".replace(decimal, "")}".'
    )
    return decimal


class _Lines:
    """The lines of a file from `first_row` on, each of which must have `width` cells."""

    def __init__(self, path: Path, head: Head, first_row: int, width: int, reading: Reading):
        self.path, self.separator, self.width, self.reading = path, head.separator, width, reading
        self.n_skipped = head.last_lines[first_row - 1] if first_row else 0
        self.n_footnotes = 0
        # pandas takes the width from the first row, so it must not be the ragged one.
        self.starts_evenly = all(len(row) in (0, width) for row in head.rows[first_row:-1])

    def parse(self, **arguments: object) -> pd.DataFrame:
        if not self.starts_evenly:
            self._check_widths()
        try:
            frame, n_separators = self._read_csv(arguments)
        except pd.errors.EmptyDataError:
            raise InputError(f"{self.path} has a header but no rows of data.") from None
        except pd.errors.ParserError as error:
            if "EOF inside string" in str(error):
                raise unclosed_quote(self.path) from error
            self._check_widths()
            frame, n_separators = self._read_csv({**arguments, "usecols": range(self.width)})
        # pandas fills a short row with missing values, and says nothing.
        last = frame.iloc[:, -1]
        may_be_short = last.isna().any() or (last.dtype.kind == "O" and (last == "").any())
        if may_be_short and n_separators != len(frame) * (self.width - 1):
            self._check_widths()
        return frame.iloc[: len(frame) - self.n_footnotes] if self.n_footnotes else frame

    def _read_csv(self, arguments: dict[str, object]) -> tuple[pd.DataFrame, int | None]:
        with open_text(self.path, self.reading.codec) as text, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("ignore", pd.errors.ParserWarning)
            for _ in range(self.n_skipped):
                text.readline()
            counted = _CountedText(text, self.separator, str(self.path))
            frame = pd.read_csv(
                counted,
                sep=r"\s+" if self.separator == SPACES else self.separator,
                header=None,
                names=None if self.starts_evenly else range(self.width),
                index_col=False,
                skipinitialspace=True,
                **arguments,
            )
        if frame.shape[1] != self.width:
            self._check_widths()
            frame = frame.reindex(columns=range(self.width))
        return frame, counted.n_separators if counted.is_exact else None

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        with open_text(self.path, self.reading.codec) as text:
            lines = (line.replace("\0", "") for line in islice(text, self.n_skipped, None))
            try:
                for line, row in records(lines, self.separator):
                    if row:
                        yield self.n_skipped + line, row
            except csv.Error as error:
                raise unclosed_quote(self.path) from error

    def _check_widths(self) -> None:
        """Refuse a ragged line, unless it is a remark below the table."""
        footnotes: list[tuple[int, list[str]]] = []
        previous = self.n_skipped
        for line, row in self._records():
            if not any(map(str.strip, row)) and not footnotes:
                continue
            is_set_apart = (
                bool(footnotes) or line > previous + 1 or row[0].startswith(_REMARK_MARKS)
            )
            previous = line
            if len(row) < self.width and is_set_apart and not any(map(numbers.is_number, row)):
                footnotes.append((line, row))
            elif footnotes:
                raise self._ragged(*footnotes[0])
            elif any(map(str.strip, row if len(row) < self.width else row[self.width :])):
                raise self._ragged(line, row)
        self.n_footnotes = len(footnotes)
        for _, row in footnotes[:1]:
            if "\n" in row[-1]:
                raise unclosed_quote(self.path)
            self.reading.note(
                f"{self.path}: the text below the table ({row[0][:40]!r}) was skipped."
            )

    def _ragged(self, line: int, row: list[str]) -> InputError:
        if "\n" in row[-1]:
            return unclosed_quote(self.path)
        fix = (
            "Fill in or remove the line; if it is the last, the file may be truncated."
            if len(row) < self.width
            else "Remove the extra cells, or put quotes round text that holds a separator."
        )
        return InputError(
            f"{self.path}, line {line} (starting {row[0][:30]!r}) has {len(row):,} "
            f"cell{'s' * (len(row) > 1)}, but the table has {self.width:,} columns. {fix}"
        )

    def locate(self, row: int) -> str:
        line, _ = next(islice(self._records(), row, None), (row + 1, None))
        return f"line {line}"


class _CountedText:
    """Text for pandas to read, which counts the separators and stops at the size limit."""

    def __init__(self, text: IO[str], separator: str, place: str):
        self._text, self._separator, self._place = text, separator, place
        self._n_characters = self.n_separators = self._in_quotes = 0
        self.is_exact = True

    def read(self, size: int = -1) -> str:
        chunk = self._text.read(size)
        self._n_characters += len(chunk)
        parts = chunk.split('"') if '"' in chunk else [chunk]
        bare = '"'.join(parts[self._in_quotes :: 2])
        self._in_quotes = (self._in_quotes + len(parts) - 1) % 2
        self.n_separators += _count(self._separator, bare)
        if self._separator == SPACES and any(run in bare for run in ("  ", "\t", "\n ", " \n")):
            self.is_exact = False
        limits.check_bytes(self._place, max(self._n_characters, 8 * self.n_separators))
        return chunk.replace("\0", "") if "\0" in chunk else chunk

    def __iter__(self) -> Iterator[str]:
        return iter(self._text)


def _count(character: str, text: str) -> int:
    """As ``text.count``, several times faster."""
    if not character.isascii():
        return text.count(character)
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(character)))
