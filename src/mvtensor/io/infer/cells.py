"""Sorting a table's cells into IDs, numbers and text, and refusing what is out of place."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mvtensor.core.data.rows import absent_rows
from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix
from mvtensor.io.contents import RawView, TextGrid
from mvtensor.io.formats.numbers import is_missing, is_number, parse_bound, parse_number
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.dialect import decimal_mark, find_decimal, reads_both_ways
from mvtensor.io.infer.outline import edges
from mvtensor.io.names import as_index, as_text, as_texts, made_unique, tidied
from mvtensor.io.options import Reading

# A column with fewer numbers than this among its cells is text, not numbers with a slip.
_TEXT_COLUMN_SHARE = 0.2
_MOST_LEVELS, _MOST_BOUNDS = 10, 1000
# Such as $5 or 12%: meant as a measurement, but with no one value.
_WITH_SYMBOL = re.compile(r"[~$€£]\s*-?[\d.,]+|-?[\d.,]+\s*[%€]")


@dataclass(frozen=True)
class Body:
    """The cells below a header, in columns numbered from 0. `locate` finds a row by its index."""

    name: str
    place: str
    header: list[str] | None
    frame: pd.DataFrame
    locate: Callable[[int], str] = RawView.locate
    decimal: str | None = None

    def heading(self, column: int) -> str:
        return self.header[column] if self.header else str(column + 1)

    def as_grid(self) -> TextGrid:
        header, dtypes = list(map(self.heading, self.frame.columns)), self.frame.dtypes
        cells = np.vstack([as_texts(header), self.frame.astype(object).map(as_text)])
        factors = {n: d for n, d in zip(header, dtypes, strict=True) if d.name == "category"}
        return TextGrid(self.name, self.place, cells, factors=factors)

    def fault(self, row: int, column: int, message: str) -> InputError:
        heading = repr(self.header[column]) if self.header and self.header[column] else column + 1
        line = self.locate(self.frame.index[row])
        return InputError(f"{self.place}, {line}, column {heading}: {message}")


def columns_set_aside(names: list[str], reading: Reading) -> set[int]:
    """The columns that are no features whatever they hold: those named by flags, and other IDs."""
    reading.offer(names, "labels", "ignore", "keep")
    flagged = {*reading.no_features, *reading.fitted_categories}
    keys = [column for column in edges(len(names)) if vocabulary.names_key(names[column])]
    aside = {column for column in keys if names[column] not in reading.keep}
    aside |= {column for column, name in enumerate(names) if name in flagged}
    return aside | {0} if names[0] in vocabulary.UNHEADED else aside


def unparsed_texts(frame: pd.DataFrame, but: int | None = None) -> list[str]:
    cells = frame.loc[:, _unparsed(frame) & (frame.columns != but)].to_numpy(dtype=object).ravel()
    return [cell.strip() for cell in pd.unique(cells) if isinstance(cell, str)]


def to_matrix(body: Body, id_column: int | None, reading: Reading, tool: str = "") -> RawView:
    """The IDs are taken out of the body's frame. A `tool`'s table has features in all its rows."""
    frame, lines, locate = body.frame, body.frame.index, body.locate
    ids = None if id_column is None else as_texts(frame.pop(id_column).tolist())
    aside = columns_set_aside(body.header or [*map(body.heading, frame.columns)], reading)
    aside = {c for c, dtype in frame.dtypes.items() if c in aside or dtype.name == "category"}
    frame = frame.drop(columns=aside) if aside else frame
    names = as_index(map(body.heading, columns := frame.columns.to_numpy()))
    values, is_word = _parse(frame, body.decimal or _decimal(frame, body, reading), reading)
    if limits := [] if ids is None or tool else _limit_rows(ids, reading):
        values = np.array(values)
        values[limits], is_word[limits] = np.nan, False
    is_text_row, is_text_column = _sort_words(values, is_word, frame, body, ids)
    is_text_row[limits] = True
    is_feature = ~is_text_column
    if len(values) and (is_unnamed := (names == "") | (body.header is None)).any():
        is_feature &= ~(is_unnamed & absent_rows(values.T))
    for row, position in np.argwhere(np.isinf(values))[:1] if np.isinf(values).any() else ():
        fix = "Replace it with a number, or treat it as missing with --missing=inf,-inf."
        raise body.fault(row, columns[position], f"the value is infinite. {fix}")

    text = sorted([*aside, *columns[is_text_column]])
    cells = (body.frame[c] for c in text)
    cells = (c.array if c.dtype.name == "category" else c.to_numpy(object) for c in cells)
    matrix = RawView(
        body.name,
        body.place,
        values,
        row_names=None if ids is None else as_index(ids),
        column_names=body.header and names,
        samples_in="columns" if tool else "rows",
        is_table=not tool,
        format=tool,
        corner="" if id_column is None or tool else body.heading(id_column),
        text_columns=dict(zip(made_unique(map(body.heading, text)), cells, strict=True)),
        text_rows={
            (ids is not None and ids[row]) or locate(lines[row]): frame.iloc[row].to_numpy()
            for row in np.flatnonzero(is_text_row).tolist()
        },
        locate=lambda row: locate(lines[row]),
    ).keeping_columns(is_feature)
    if ids is not None and matrix.values.shape[1]:
        empty = absent_rows(matrix.values)
        is_text_row[empty] |= np.isin(ids[empty].astype("U1"), ["", "#"])
    return matrix.keeping_rows(~is_text_row)


def _unparsed(frame: pd.DataFrame) -> np.ndarray:
    return np.array([dtype.kind not in "biuf" for dtype in frame.dtypes], dtype=bool)


def _parse(frame: pd.DataFrame, decimal: str, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and a mark on each cell that is none. Each distinct text is read once."""
    is_unparsed, missing = _unparsed(frame), reading.missing
    cells = frame.loc[:, is_unparsed].to_numpy(dtype=object)
    codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
    for code, cell in enumerate(distinct):
        if not isinstance(cell, float | int | np.number):
            text = as_text(cell)
            distinct[code] = np.nan if is_missing(text, missing) else parse_number(text, decimal)
    codes = codes.reshape(cells.shape)
    is_word = np.array([value is None for value in distinct], dtype=bool)[codes]
    parsed = distinct.astype(np.float64)[codes]
    for column in np.flatnonzero(is_word.any(axis=0)):
        rows = is_word[:, column]
        words, texts = pd.factorize(cells[rows, column])
        bounds = [parse_bound(as_text(text), decimal) for text in texts[:_MOST_BOUNDS]]
        # Such as <50 and >=50, which are groups.
        are_groups = len(bounds) > 1 == len(set(bounds)) and np.isnan(parsed[:, column]).all()
        if len(bounds) == len(texts) and None not in bounds and not are_groups:
            parsed[rows, column] = np.array(bounds)[words]
            is_word[:, column] = False
            reading.note("Values such as >8 were read as their bounds, and <LOD as missing.")
    if is_unparsed.any():
        values = np.empty(frame.shape, order="F")
        values[:, ~is_unparsed] = frame.loc[:, ~is_unparsed].to_numpy(np.float64, na_value=np.nan)
        values[:, is_unparsed] = parsed
    else:
        values = frame.to_numpy(np.float64, na_value=np.nan)
    marks = np.zeros(frame.shape, dtype=bool, order="F")
    marks[:, is_unparsed] = is_word
    return without_missing_codes(values, reading), marks


def without_missing_codes(values: Matrix, reading: Reading) -> Matrix:
    """Such as -999. A view on disk is loaded for that."""
    codes = [code for text in reading.missing if (code := parse_number(text, ".")) is not None]
    return np.where(np.isin(cells := values[:], codes), np.nan, cells) if codes else values


def _limit_rows(ids: np.ndarray, reading: Reading) -> list[int]:
    """An instrument's lines about each feature, such as its limit of detection."""
    found = {row: ids[row] for row in edges(len(ids)) if vocabulary.names_limit(ids[row])}
    reading.offer(found.values(), "keep")
    return [row for row, name in found.items() if name not in reading.keep]


def _decimal(frame: pd.DataFrame, body: Body, reading: Reading) -> str:
    texts = unparsed_texts(frame)
    decimal = decimal_mark(texts, body.place, "", reading)
    for text in filter(reads_both_ways, () if decimal else texts):
        row, position = np.argwhere(frame.map(as_text).to_numpy() == text)[0]
        doubt = 'could have a decimal mark or thousands. Pass --decimal "," or --decimal "."'
        raise body.fault(row, frame.columns[position], f"{text!r} {doubt}")
    return decimal or "."


def _sort_words(
    values: np.ndarray, is_word: np.ndarray, frame: pd.DataFrame, body: Body, ids: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows and the columns that are text throughout. Any other text is an error."""
    worded = np.flatnonzero(is_word.any(axis=0))
    is_word = is_word[:, worded]
    is_text_row, is_text_column = (np.zeros(length, dtype=bool) for length in values.shape)
    if not worded.size:
        return is_text_row, is_text_column
    names = [body.heading(column) for column in frame.columns[worded]]
    cells, header = frame.iloc[:, worded].to_numpy(dtype=object), body.header or ()
    n_numbers = (~np.isnan(values[:, worded])).sum(axis=0)
    is_text = n_numbers < _TEXT_COLUMN_SHARE * (n_numbers + is_word.sum(axis=0))
    if 2 * is_text.sum() >= max(4, values.shape[1]):  # Among categories, 2, 4 and "more" are one.
        is_text |= [len(pd.unique(column)) <= _MOST_LEVELS for column in cells.T]
    has_numbers = ~absent_rows(values)
    for position, name in enumerate(names):
        # Classes may be numbers and words. A row of units says nothing of that.
        is_mixed = len(name) > 1 and (is_word[:, position] & has_numbers).any()
        if is_mixed and vocabulary.label_rank(name) > 0:
            is_text[position] |= not vocabulary.is_like_others(name, header)
        elif _WITH_SYMBOL.fullmatch(as_text(cells[np.argmax(is_word[:, position]), position])):
            is_text[position] = False

    # Units and annotations lie above or below the numbers. Between them, only the header recurs.
    stray = is_word & ~is_text
    is_between = np.maximum.accumulate(has_numbers) & np.maximum.accumulate(has_numbers[::-1])[::-1]
    for row in np.flatnonzero(stray.any(axis=1)).tolist():
        if not has_numbers[row] and stray[row].sum() > 1:
            is_header = list(map(as_text, cells[row])) == names
            is_text_row[row] = is_header if is_between[row] else not _is_sample(ids, row)
        if not is_text_row[row]:
            position = int(np.argmax(stray[row]))
            column, text = frame.columns[worded[position]], as_text(cells[row, position])
            fix = (
                "The other numbers have another decimal mark: correct it, or pass --decimal."
                if is_number(text)
                else "Correct the cell, pass it to --missing if it means a missing value, or leave "
                f"the column out with --ignore {names[position]!r}."
            )
            if column == 0 and ids is None:
                fix += " If the column holds sample IDs, pass --id-column 1."
            raise body.fault(row, column, f"{text[:60]!r} is not a number. {fix}")
    is_text_column[worded] = is_text
    return is_text_row, is_text_column


def _is_sample(ids: np.ndarray | None, row: int) -> bool:
    """Whether a row's name differs from those in the middle only in its number."""
    return ids is not None and any(
        other != ids[row] and re.sub(r"\d+", "0", other) == re.sub(r"\d+", "0", ids[row])
        for other in ids[len(ids) // 2 :][:2]
    )


def typed_frame(
    columns: dict[str, np.ndarray], ids: pd.Index | None, reading: Reading
) -> pd.DataFrame:
    """Numbers where a whole column holds them, and else text. Codes such as 007 stay text."""
    starts = [as_text(cell) for cells in columns.values() for cell in cells[:100]]
    decimal = reading.decimal or find_decimal(starts) or "."
    return pd.DataFrame({name: _typed(c, decimal, reading) for name, c in columns.items()}, ids)


def _typed(cells: np.ndarray, decimal: str, reading: Reading) -> np.ndarray:
    if isinstance(cells, pd.Categorical):
        gaps = [level for level in cells.categories if reading.is_unknown(str(level))]
        return cells.remove_categories(gaps).reorder_categories(cells.categories.drop(gaps))
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts, values = tidied(distinct), np.full(len(distinct), np.nan)
    has_numbers = any(map(is_number, texts))
    for position, text in enumerate(texts):
        is_answer = text.casefold() == "none" and not has_numbers
        if is_answer or not is_missing(text, reading.missing):
            if (value := parse_number(text, decimal)) is None or vocabulary.is_code(text):
                return np.where(list(map(reading.is_unknown, texts)), np.nan, texts)[codes]
            values[position] = value
    is_whole = np.isfinite(values).all() and not (values % 1).any()
    return values.astype(np.int64 if is_whole else np.float64)[codes]
