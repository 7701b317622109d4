"""Sorting a table's cells into IDs, numbers and text, and refusing what is out of place."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io import vocabulary
from mvtensor.io.contents import RawView, empty_rows
from mvtensor.io.options import Reading
from mvtensor.io.tables import numbers
from mvtensor.io.tables.outline import Outline, edge_columns

# A column with fewer numbers than this among its cells is text, not numbers with a slip.
_TEXT_COLUMN_SHARE = 0.2


@dataclass(frozen=True)
class Body:
    """The rows below a header. The frame's columns are numbered as in the outline.

    `ids` is the ID column as text. `decimal` is None while no cell has settled it.
    """

    name: str
    place: str
    outline: Outline
    frame: pd.DataFrame
    ids: np.ndarray | None
    locate: Callable[[int], str]
    decimal: str | None = None

    def cell_place(self, row: int, column: int) -> str:
        name = self.outline.column_name(column) if self.outline.header else ""
        return f"{self.place}, {self.locate(row)}, column {repr(name) if name else column + 1}"


def columns_set_aside(outline: Outline, reading: Reading) -> list[int]:
    """The columns that are no features whatever they hold: those named by flags, and other IDs."""
    names = [outline.column_name(column) for column in range(outline.width)]
    reading.offer(names, "labels", "ignore")
    flagged = {reading.labels, *reading.ignore}
    aside = {column for column, name in enumerate(names) if name in flagged}
    for column in edge_columns(outline.width) if outline.header else ():
        is_row_number = column == 0 and names[0] in ("", "Unnamed: 0")
        if is_row_number or vocabulary.words(names[column]).split()[-1:] == ["id"]:
            aside.add(column)
    return sorted(aside - {outline.id_column})


def to_matrix(body: Body, reading: Reading) -> RawView:
    outline, frame = body.outline, body.frame
    aside = [column for column in columns_set_aside(outline, reading) if column in frame.columns]
    text_columns = {column: frame[column].to_numpy(dtype=object) for column in aside}
    frame = frame.drop(columns=aside) if aside else frame
    columns = frame.columns.to_numpy()
    values, words = _parse(frame, body, reading)

    is_text_row = np.zeros(len(values), dtype=bool)
    is_feature = np.ones(len(columns), dtype=bool)
    if words.columns.size:
        is_text_row, is_text_column = _sort_words(values, words, columns, body)
        is_feature[words.columns[is_text_column]] = False
        for column in columns[~is_feature]:
            text_columns[column] = frame[column].to_numpy(dtype=object)
    if outline.header is None or "" in outline.header:
        unnamed = np.array(
            [not (outline.header and outline.header[c]) for c in columns], dtype=bool
        )
        is_feature &= ~(unnamed & empty_rows(values.T))
    values = _without_missing_codes(values, reading)
    _check_finite(values, columns, body)

    matrix = RawView(
        body.name,
        body.place,
        values,
        row_names=None if body.ids is None else vocabulary.as_index(body.ids),
        column_names=outline.header and vocabulary.as_index(outline.header[c] for c in columns),
        is_table=True,
        corner="" if outline.id_column is None else outline.column_name(outline.id_column),
        text_columns={outline.column_name(c): text_columns[c] for c in sorted(text_columns)},
        text_rows={
            (body.ids is not None and body.ids[row]) or body.locate(row): frame.iloc[row].to_numpy()
            for row in np.flatnonzero(is_text_row).tolist()
        },
        locate=body.locate,
    ).keeping_columns(is_feature)
    drop = is_text_row
    if body.ids is not None and matrix.values.shape[1]:
        empty = empty_rows(matrix.values)
        empty[empty] = body.ids[empty] == ""
        drop = drop | empty
    return matrix.keeping_rows(~drop) if drop.any() else matrix


@dataclass(frozen=True)
class _Words:
    """The cells that are neither numbers nor missing, among the `columns` that have any."""

    columns: np.ndarray
    marks: np.ndarray
    cells: np.ndarray


def _parse(frame: pd.DataFrame, body: Body, reading: Reading) -> tuple[np.ndarray, _Words]:
    is_plain = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], dtype=bool)
    if is_plain.all():
        nothing = np.empty((len(frame), 0), dtype=bool)
        return frame.to_numpy(dtype=np.float64), _Words(np.arange(0), nothing, nothing)
    cells = frame.loc[:, ~is_plain].to_numpy(dtype=object)
    codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
    codes = codes.reshape(cells.shape)
    texts = {
        code: vocabulary.as_text(cell)
        for code, cell in enumerate(distinct)
        if not isinstance(cell, float | int | np.number)
    }
    decimal = body.decimal or reading.decimal or numbers.find_decimal(texts.values())
    for code, text in texts.items() if decimal is None else ():
        if numbers.reads_both_ways(text):
            row, position = np.argwhere(codes == code)[0]
            raise InputError(
                f"{body.cell_place(row, frame.columns[~is_plain][position])}: {text!r} "
                'could have a decimal mark or thousands. Pass --decimal "," or --decimal "."'
            )
    is_word = np.zeros(len(distinct), dtype=bool)
    for code, text in texts.items():
        is_missing = numbers.is_missing(text, reading.missing)
        distinct[code] = np.nan if is_missing else numbers.parse_number(text, decimal or ".")
        is_word[code] = distinct[code] is None
    marks, mended = is_word[codes], distinct.astype(np.float64)[codes]
    values = np.empty(frame.shape, order="F")
    values[:, is_plain] = frame.loc[:, is_plain].to_numpy(dtype=np.float64)
    values[:, ~is_plain] = mended
    worded = marks.any(axis=0)
    return values, _Words(np.flatnonzero(~is_plain)[worded], marks[:, worded], cells[:, worded])


def _sort_words(
    values: np.ndarray, words: _Words, columns: np.ndarray, body: Body
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows and the worded columns that are text throughout; other text is an error."""
    n_numbers = (~np.isnan(values[:, words.columns])).sum(axis=0)
    is_text_column = n_numbers < _TEXT_COLUMN_SHARE * (n_numbers + words.marks.sum(axis=0))
    for position, column in enumerate(columns[words.columns]):
        name = body.outline.column_name(column)
        first = vocabulary.as_text(words.cells[np.argmax(words.marks[:, position]), position])
        if len(name) > 1 and vocabulary.label_rank(name) > 0:
            is_text_column[position] = True
        elif numbers.is_number_with_symbol(first):
            is_text_column[position] = False

    stray = words.marks & ~is_text_column
    rows = np.flatnonzero(stray.any(axis=1))
    is_text_row = np.zeros(len(values), dtype=bool)
    is_text_row[rows] = empty_rows(values[rows]) & (stray[rows].sum(axis=1) > 1)
    # Units and annotations lie above or below the numbers. Between them, only the header recurs.
    has_numbers = ~empty_rows(values)
    is_between = np.maximum.accumulate(has_numbers) & np.maximum.accumulate(has_numbers[::-1])[::-1]
    names = [body.outline.column_name(column) for column in columns[words.columns]]
    for row in np.flatnonzero(is_text_row & is_between):
        is_text_row[row] = list(map(vocabulary.as_text, words.cells[row])) == names
    if body.ids is not None:
        for row in np.flatnonzero(is_text_row & ~is_between):
            is_text_row[row] = not _is_named_like_others(body.ids, int(row))
    for row in rows[~is_text_row[rows]][:1]:
        position = int(np.argmax(stray[row]))
        column = columns[words.columns[position]]
        text = vocabulary.as_text(words.cells[row, position])
        fix = (
            "The table's other numbers have another decimal mark: correct it, or pass --decimal."
            if numbers.is_number(text)
            else "Correct the cell, pass it to --missing if it means a missing value, or leave "
            f"the column out with --ignore {body.outline.column_name(column)!r}."
        )
        if column == 0 and body.ids is None:
            fix += " If the column holds sample IDs, pass --id-column 1."
        raise InputError(f"{body.cell_place(row, column)}: {text[:60]!r} is not a number. {fix}")
    return is_text_row, is_text_column


def _is_named_like_others(ids: np.ndarray, row: int) -> bool:
    """Whether a row's name differs from those in the middle only in its number."""
    middle = len(ids) // 2
    return any(
        other != ids[row] and re.sub(r"\d+", "0", other) == re.sub(r"\d+", "0", ids[row])
        for other in ids[middle : middle + 2]
    )


def _without_missing_codes(values: np.ndarray, reading: Reading) -> np.ndarray:
    codes = numbers.missing_codes(reading.missing)
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _check_finite(values: np.ndarray, columns: np.ndarray, body: Body) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        row, position = np.argwhere(infinite)[0]
        raise InputError(
            f"{body.cell_place(row, columns[position])}: the value is infinite. "
            "Replace it with a number, or treat it as missing with --missing=inf,-inf."
        )
