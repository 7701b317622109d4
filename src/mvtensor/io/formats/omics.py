"""The text files of omics tools. Each is known by its first lines, whatever it is called."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.data.vocabulary import tallies_in
from mvtensor.core.errors import InputError
from mvtensor.io.contents import Contents, RawView, TextGrid
from mvtensor.io.formats import numbers
from mvtensor.io.formats.files import open_text, view_name
from mvtensor.io.formats.text import Lines, records
from mvtensor.io.names import as_index, as_text, text_index
from mvtensor.io.options import Reading

_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]


@dataclass
class _Table:
    """A header, and the lines below it."""

    path: Path
    header: list[str]
    lines: Lines
    reading: Reading

    def read(self, text: Iterable[int]) -> pd.DataFrame:
        """The cells, of which the `text` columns stay as they are written."""
        converters = dict.fromkeys(text, str.strip)
        frame = self.lines.parse(converters=converters, decimal=self.reading.decimal or ".")
        unnamed = frame[frame[0].isna() | (frame[0] == "")]
        blank = unnamed.index[unnamed.map(as_text).eq("").all(axis=1)]
        return frame.drop(index=blank) if len(blank) else frame

    def to_numbers(self, frame: pd.DataFrame) -> np.ndarray:
        parsed = numbers.parse_cells(frame, self.reading.decimal or ".", self.reading)
        faulty = np.isinf(parsed.values)
        faulty[:, parsed.worded] |= parsed.is_word
        for row, column in np.argwhere(faulty)[:1]:
            raise InputError(
                f"{self.path}, {self.lines.locate(frame.index[row])}, column "
                f"{self.header[frame.columns[column]]!r}: {str(frame.iat[row, column])[:60]!r} is "
                "not a finite number. Correct it, pass it to --missing, or check --decimal."
            )
        return parsed.values

    def view(
        self, format_name: str, frame: pd.DataFrame, names: pd.Series, columns: Sequence[int]
    ) -> RawView:
        """The `columns` as samples, and the rows as features with these `names`."""
        self.reading.offer([self.header[column] for column in columns], "ignore")
        columns = [column for column in columns if self.header[column] not in self.reading.ignore]
        sides = text_index(names), as_index(self.header[column] for column in columns)
        view = RawView(
            view_name(self.path), str(self.path), self.to_numbers(frame[columns]), *sides
        )
        return replace(view, samples_in="columns", format=format_name, locate=self.lines.locate)


def table_below(path: Path, line: str, n_lines: int, reading: Reading) -> _Table:
    """The table whose header is `line`, which is the last of the file's first `n_lines`."""
    separator = "\t" if "\t" in line else max(",;", key=line.count)
    separator = separator if separator in line else " "
    header = next(records([line.rstrip("\t,;\r\n")], separator, path), (0, []))[1]
    lines = Lines(path, reading, separator, n_lines, len(header), is_width_sure=True)
    return _Table(path, header, lines, reading)


def read_named(path: Path, head: list[str], reading: Reading) -> Contents | None:
    """What the file holds, if its first lines have the signature of a named format."""
    if re.fullmatch(r'"?#1\.[23][",;\s]*', head[0]) and len(head) > 2:
        return Contents([_read_gct(path, head, reading)])
    if head[0].startswith("!Series_") and (series := _read_series(path, reading)):
        return series
    comments = list(takewhile(lambda line: re.match('"?#', line), head[:-1]))
    table = table_below(path, head[len(comments)], len(comments) + 1, reading)
    if types := _attribute_types(comments, table.header):
        return _read_clinical(table, types)
    return Contents([_read_plink(table)]) if table.header[:6] == _PEDIGREE else None


def _read_gct(path: Path, head: list[str], reading: Reading) -> RawView:
    """Line 2 counts the rows and the samples, and from version 1.3 the facts about each."""
    version, sizes = head[0].lstrip('"')[1:4], re.findall(r'[^",;\s]+', head[1])
    if len(sizes) != (2 if version == "1.2" else 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(f"{path}, line 2 does not give the sizes that GCT {version} requires.")
    n_rows, n_samples, n_about_rows, n_about_samples = [*map(int, sizes), 1, 0][:4]
    table = table_below(path, head[2], 3, reading)
    with open_text(path, reading.codec) as text:
        rows = (row for line, row in records(text, table.lines.separator, path) if line > 3)
        about = [row for _, row in zip(range(n_about_samples), rows, strict=False)]
    table.lines.n_above += len(about)
    frame, first = table.read([0]), 1 + n_about_rows
    if (len(frame), len(table.header) - first) != (n_rows, n_samples):
        raise InputError(
            f"{path} declares {n_rows:,} rows and {n_samples:,} samples in line 2, but holds "
            f"{len(frame):,} and {len(table.header) - first:,}. It is truncated or was edited: "
            "download it again, or correct that line."
        )
    view = table.view(f"GCT {version}", frame, frame[0], range(first, first + n_samples))
    facts = {row[0]: ["" if cell == "-666" else cell for cell in row[first:]] for row in about}
    return _with_facts(view, table.header[first:], facts)


def _with_facts(view: RawView, samples: list[str], facts: dict[str, list[str]]) -> RawView:
    kept = np.flatnonzero(pd.Index(samples).isin(view.column_names))
    cells = {name: np.array(row + [""] * len(samples), object)[kept] for name, row in facts.items()}
    return replace(view, text_rows=cells)


def _read_series(path: Path, reading: Reading) -> Contents | None:
    """A GEO series matrix: lines about the series, lines about the samples, then the table."""
    facts: dict[str, list[str]] = {}
    with open_text(path, reading.codec) as text:
        for n_above, line in enumerate(text, 2):
            if line.startswith("!series_matrix_table_begin"):
                table = table_below(path, next(text, ""), n_above, reading)
                break
            if line.startswith("!Sample_"):
                _add_field(facts, *next(records([line], "\t", path))[1])
        else:
            return None
        is_empty = next(text, "!").startswith("!")
    samples = table.header[1:]
    if reading.is_truth:
        rows = [[name, *cells[: len(samples)]] for name, cells in facts.items()]
        return Contents(grids=[_grid(path, np.array([table.header, *rows], dtype=object).T)])
    if is_empty:
        raise InputError(
            f"{path} describes {len(samples):,} samples but holds no values, as is usual for "
            "sequencing. Read the series' supplementary table, and give this to --annotations."
        )
    frame = table.read([0])
    is_end = frame[0] == "!series_matrix_table_end"
    if not table.lines.remarks and not is_end.any():
        raise InputError(f"{path} is truncated: its table has no end marker. Download it again.")
    view = table.view("GEO series matrix", frame[~is_end], frame[0][~is_end], frame.columns[1:])
    return Contents([_with_facts(view, samples, facts)])


def _add_field(facts: dict[str, list[str]], field: str, *cells: str) -> None:
    """Characteristics are ``tag: value``, in an order that may differ between the samples."""
    field = field.removeprefix("!Sample_")
    is_tagged = field.startswith("characteristics")
    if is_tagged or field == "title" or (len(set(cells)) > 1 and field != "geo_accession"):
        for position, cell in enumerate(cells):
            tag, colon, value = cell.partition(":")
            name = tag + ":ch2" * field.endswith("ch2") if is_tagged and colon else field
            if cell:
                row = facts.setdefault(name, [""] * len(cells))
                value = value.strip() if is_tagged and colon else cell
                row[position] = f"{row[position]}; {value}" if row[position] else value


def _grid(path: Path, cells: np.ndarray) -> TextGrid:
    return TextGrid(view_name(path), str(path), cells)


def _attribute_types(comments: list[str], header: list[str]) -> list[str] | None:
    """In a cBioPortal clinical file, the third line gives each column's type."""
    types = re.findall(r"\w+", comments[2]) if len(comments) > 2 else []
    is_typed = len(types) == len(header) and {*types} <= {"STRING", "NUMBER", "BOOLEAN"}
    return types if is_typed and {"PATIENT_ID", "SAMPLE_ID"} & {*header} else None


def _read_clinical(table: _Table, types: list[str]) -> Contents:
    header, reading = table.header, table.reading
    frame = pd.DataFrame(table.lines.texts(), dtype=object)
    frame = frame.replace(r"(?i)^\s*(\[.*\]|not available)\s*$", "", regex=True).astype(object)
    ids = "SAMPLE_ID" if "SAMPLE_ID" in header else "PATIENT_ID"
    aside = (ids, "PATIENT_ID", *reading.no_features)
    numeric = [i for i, kind in enumerate(types) if kind == "NUMBER" and header[i] not in aside]
    if reading.is_truth or not numeric:
        return Contents(grids=[_grid(table.path, np.vstack([np.array(header, object), frame]))])
    view = table.view("cBioPortal clinical", frame, frame[header.index(ids)], numeric)
    text = {name: frame[i].to_numpy() for i, name in enumerate(header) if i not in numeric}
    del text[ids]
    return Contents([replace(view, samples_in="rows", corner=ids, text_columns=text)])


def _read_plink(table: _Table) -> RawView:
    frame = table.read(range(6))
    view = table.view("PLINK .raw", frame, frame[1], frame.columns[6:])
    return _with_pedigree(view, {name: frame[i] for i, name in enumerate(_PEDIGREE)})


def _with_pedigree(view: RawView, columns: Mapping[str, ArrayLike]) -> RawView:
    """An IID need only be unique within its family. A sex of 0 or a phenotype of -9 is unknown."""
    unknown = {"PAT": "0", "MAT": "0", "SEX": "0", "PHENOTYPE": "-9"}
    texts = {name: text_index(cells) for name, cells in columns.items()}
    ids = texts.pop("IID")
    ids = texts["FID"] + "_" + ids if "FID" in texts and not ids.is_unique else ids
    facts = {name: np.where(text == unknown.get(name), "", text) for name, text in texts.items()}
    view = replace(view, samples_in="rows", format="PLINK .raw")
    return replace(view, row_names=ids, corner="IID", text_columns=facts)


def without_pedigree(matrix: RawView) -> RawView:
    """PLINK's columns stay what they are after a trip through R or a spreadsheet."""
    start = [] if matrix.column_names is None else list(matrix.column_names[: len(_PEDIGREE)])
    beside = {} if matrix.row_names is None else {matrix.corner: matrix.row_names.to_numpy()}
    beside |= matrix.text_columns
    fields = {name: name.lstrip("#").upper() for name in (*start, *beside)}
    fields = {name: field for name, field in fields.items() if field in _PEDIGREE}
    if matrix.format or "IID" not in fields.values() or not {"FID", "PAT"} & {*fields.values()}:
        return matrix
    numeric = [column for column, name in enumerate(start) if name in fields]
    beside |= {start[column]: matrix.column(column) for column in numeric}
    rest = matrix.keeping_columns(~np.isin(range(matrix.values.shape[1]), numeric))
    return _with_pedigree(rest, {fields.get(name, name): c for name, c in beside.items() if name})


def without_counters(matrix: RawView) -> RawView:
    """A table with HTSeq's tallies of unassigned reads has its genes on that side."""
    for turned in (
        (matrix, matrix.transposed()) if matrix.is_table or matrix.format == "STAR" else ()
    ):
        names = turned.column_names
        if names is not None and (is_tally := tallies_in(names)).any():
            rest = replace(
                turned.features_aside(is_tally), samples_in="rows", format=turned.format or "HTSeq"
            )
            if turned is not matrix:
                rest = replace(rest.transposed(), samples_in="columns", locate=matrix.locate)
            return rest
    return matrix
