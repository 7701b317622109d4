"""Delimited text. Given the separator and the first line of data, pandas parses it."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io import limits
from mvtensor.io.formats.files import open_text, wrong_encoding
from mvtensor.io.formats.numbers import is_number
from mvtensor.io.options import Reading

SPACES = " "
_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_LONG_LINES = 300, 200_000, 6
# Excel leaves out the empty last cells of 16 lines at a time.
_FEWEST_TRIMMED = 8
_REMARK_MARKS = ("#", "!", "*", "```")

Record = tuple[int, list[str]]


def first_lines(path: Path, codec: str, n_above: int = 0) -> list[str]:
    """Enough of the file to show its outline, below `n_above` lines of something else."""
    lines: list[str] = []
    n_characters = n_long = 0
    with open_text(path, codec) as text:
        while len(lines) < _HEAD_LINES + n_above and (line := text.readline(limits.MAX_LINE)):
            if len(line) == limits.MAX_LINE:
                raise InputError(
                    f"{path}, line {len(lines) + 1} is too large: the limit for a line is "
                    f"{limits.MAX_LINE:,} characters. Check that it is a table."
                )
            if 3 * line.rstrip("\0").count("\0") > len(line):
                raise wrong_encoding(path, codec)
            lines.append(line.replace("\0", ""))
            n_characters += len(line)
            n_long += len(line) > 1000 and len(lines) > n_above
            if n_characters > _HEAD_CHARACTERS and n_long >= _FEWEST_LONG_LINES:
                break
    if not "".join(lines).strip():
        raise InputError(f"{path} is empty. Export or download it again.")
    return lines


def records(lines: Iterable[str], separator: str, path: Path) -> Iterator[Record]:
    """Each record's stripped cells, with the number of its last line. A blank one has none."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            yield reader.line_num, [] if cells == [""] else cells
    except csv.Error as error:
        raise _unclosed_quote(path) from error


def _unclosed_quote(path: Path) -> InputError:
    return InputError(
        f'{path} has a quotation mark (") that is never closed, or is truncated. '
        "Remove the mark, or export the table again."
    )


@dataclass
class Lines:
    """The lines after the first `n_above`. Each has `width` cells, but for the `remarks`."""

    path: Path
    reading: Reading
    separator: str
    n_above: int
    width: int
    is_width_sure: bool = False
    remarks: dict[int, Record] = field(default_factory=dict)

    def parse(self, **arguments: object) -> pd.DataFrame:
        """The cells, in columns numbered from 0. `arguments` are those of `pandas.read_csv`."""
        try:
            frame = self._read_csv(**arguments)
        except pd.errors.ParserError:
            frame = None
        if frame is None or frame.shape[1] != self.width:
            names = range(self._check_widths())
            frame = self._read_csv(**arguments, names=names).iloc[:, : self.width]
        # pandas fills a short row with missing values, and says nothing.
        elif frame.iloc[:, -1].replace("", None).isna().any() and not self._is_even(len(frame)):
            self._check_widths()
        return frame.drop(index=list(self.remarks)) if self.remarks else frame

    def texts(self) -> np.ndarray:
        cells = self.parse(dtype=object, na_filter=False).fillna("").to_numpy(dtype=object)
        return np.frompyfunc(str.strip, 1, 1)(cells)

    def cells(self, id_column: int | None, decimal: str, missing: list[str]) -> pd.DataFrame:
        """Numbers where a column holds nothing else, and the IDs as they are written."""
        # A converter keeps the IDs as text, and costs nothing for the other columns; dtype= does.
        converters = {} if id_column is None else {id_column: str}
        # "None" may be an answer, so it is a gap only among numbers.
        gaps = [text for text in ("", "NA", "NaN", "nan", *missing) if text.casefold() != "none"]
        options = {"na_values": gaps, "keep_default_na": False}
        frame = self.parse(decimal=decimal, converters=converters, **options)
        if converters and frame[id_column].hasnans:  # pandas 3 finds gaps after converting.
            frame[id_column] = self.texts()[:, id_column]
        return frame

    def locate(self, row: int) -> str:
        line, _ = next(islice(self.records(), row, None), (row + 1, None))
        return f"line {line}"

    def _read_csv(self, **arguments: object) -> pd.DataFrame:
        separator = r"\s+" if self.separator == SPACES else self.separator
        arguments |= {"header": None, "index_col": False, "skipinitialspace": True}
        try:
            with self._opened() as text:
                return pd.read_csv(text, sep=separator, **arguments)
        except pd.errors.EmptyDataError:
            raise InputError(f"{self.path} has a header but no rows of data.") from None
        except pd.errors.ParserError as error:
            raise _unclosed_quote(self.path) if "EOF inside" in str(error) else error from None

    def _opened(self) -> AbstractContextManager[IO[str]]:
        return open_text(self.path, self.reading.codec, self.n_above)

    def records(self) -> Iterator[Record]:
        with self._opened() as text:
            found = records((line.replace("\0", "") for line in text), self.separator, self.path)
            yield from ((self.n_above + line, row) for line, row in found if row)

    def _is_even(self, n_rows: int) -> bool:
        """A quick count of the cells, which spares most files a second parse."""
        n_cells = 0 if self.separator == SPACES else n_rows
        with self._opened() as text:
            while chunk := text.read(2**20) + text.readline():
                bare = "x".join(chunk.split('"')[::2])
                n_cells += (
                    len(bare.split()) if self.separator == SPACES else bare.count(self.separator)
                )
        return n_cells == n_rows * self.width

    def _check_widths(self) -> int:
        """The most cells in a line. Short lines are sound only where a tool has trimmed many."""
        self.remarks, previous, lengths = {}, self.n_above, Counter[int]()
        short: list[Record] = []
        widest, n_short, has_gaps, has_empty_ends = self.width, 0, False, False
        for index, (line, row) in enumerate(self.records()):
            widest, is_below = max(widest, len(row)), index - 1 in self.remarks
            if not any(row) and not is_below:
                continue
            is_apart = is_below or line > previous + 1 or row[0].startswith(_REMARK_MARKS)
            previous = line
            if len(row) < self.width and is_apart and not any(map(is_number, row)):
                self.remarks[index] = line, row
                continue
            # Comments may stand anywhere, and other remarks only at the end.
            for remark_line, remark in self.remarks.values() if is_below else ():
                if not remark[0].startswith("#"):
                    raise self._ragged(remark_line, remark)
            if any(row[self.width :]):
                raise self._ragged(line, row)
            lengths[len(row)] += 1
            has_gaps, has_empty_ends = has_gaps or "" in row, has_empty_ends or not row[-1]
            if len(row) < self.width:
                n_short, short = n_short + 1, [*short[:1], (line, row)]
        if not short:
            return widest
        fewest = _FEWEST_TRIMMED if has_empty_ends else 1 if has_gaps else 2
        is_plausible = self.separator != SPACES and (len(lengths) > 1 or self.is_width_sure)
        if n_short < fewest or not is_plausible:
            raise self._ragged(*short[0])
        if short[-1][0] == previous and self._is_cut(len(short[-1][1]), lengths):
            raise self._ragged(*short[-1])
        self.reading.note(
            f"{self.path}: {n_short:,} lines, such as line {short[0][0]}, end early. Their last "
            "cells were taken as empty."
        )
        return widest

    def _is_cut(self, n_cells: int, lengths: Counter[int]) -> bool:
        """Whether a short last line is the shortest of all, or is unusual and has no line end."""
        with self._opened() as text:
            is_ended = deque(text, maxlen=1)[0].endswith("\n")
        is_shortest = lengths[n_cells] == 1 and n_cells == min(lengths)
        return is_shortest or not (is_ended or lengths[n_cells] == max(lengths.values()))

    def _ragged(self, line: int, row: list[str]) -> InputError:
        if "\n" in row[-1]:
            return _unclosed_quote(self.path)
        fix = (
            "Fill in or remove the line; if it is the last, the file may be truncated."
            if len(row) < self.width
            else "Remove the extra cells, or put quotes round text that holds a separator."
        )
        return InputError(
            f"{self.path}, line {line} (starting {row[0][:30]!r}) has {len(row):,} "
            f"cell{'s' * (len(row) > 1)}, but the table has {self.width:,} columns. {fix}"
        )
