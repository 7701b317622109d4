"""Finding a table's header and ID column from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from mvtensor.core.errors import InputError
from mvtensor.io import vocabulary
from mvtensor.io.options import NONE, Reading
from mvtensor.io.tables.numbers import is_code, is_missing, is_number, parse_number

Row = Sequence[str]
# In a wide table, whatever is not a feature sits at one end.
_EDGE_COLUMNS = 30
_WHOLE = re.compile(r"\d+(\.0*)?", re.ASCII)


@dataclass(frozen=True)
class Outline:
    """Where things are: `first_row` starts the data, and `header` has `width` names."""

    first_row: int
    width: int
    header: list[str] | None
    id_column: int | None

    def column_name(self, column: int) -> str:
        """A column without a header goes by its number."""
        return self.header[column] if self.header else str(column + 1)


def edge_columns(width: int) -> list[int]:
    if width <= 2 * _EDGE_COLUMNS:
        return list(range(width))
    return [*range(_EDGE_COLUMNS), *range(width - _EDGE_COLUMNS, width)]


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest length among the later rows, which are past any title."""
    lengths = [len(row) for row in rows if any(row)]
    counts = Counter(lengths[(len(lengths) - 1) // 2 :])
    return max(counts, key=lambda n: (counts[n], lengths.count(n), n), default=0)


def find_outline(rows: Sequence[Row], place: str, reading: Reading) -> Outline | None:
    """The outline of a table that starts with these rows, or None if no column has numbers."""
    width = usual_width(rows)
    numeric = _numeric_columns(rows, width, reading)
    only_counts = numeric == [0] and width > 1 and _is_row_numbers(rows)
    if not numeric or only_counts:
        return None
    if reading.header_row is None:
        header_row, first_row = _find_header(rows, width, numeric, reading)
        _note_guess(rows, header_row, first_row, place, reading)
    elif reading.header_row >= len(rows):
        raise InputError(f"{place} has no rows of data below --header-row {reading.header_row}.")
    else:
        first_row = reading.header_row
        header_row = first_row - 1 if first_row else None
    body = [row for row in rows[first_row:] if len(row) == width and any(row)]
    header = None
    if header_row is not None:
        header = _fitted_header(list(rows[header_row]), body, width, header_row, place)
        width = len(header)
    return Outline(first_row, width, header, find_id_column(header, body, width, reading))


def _is_row_numbers(rows: Sequence[Row]) -> bool:
    return vocabulary.is_counter([row[0] for row in rows if row and row[0].isdecimal()])


def _numeric_columns(rows: Sequence[Row], width: int, reading: Reading) -> list[int]:
    full = [row for row in rows if len(row) == width and any(row)]
    numeric = []
    for column in edge_columns(width):
        cells = [row[column] for row in full if not is_missing(row[column], reading.missing)]
        late = cells[len(cells) // 2 :][-10:]
        if late and 2 * sum(map(is_number, late)) >= len(late):
            numeric.append(column)
    return numeric


def _find_header(
    rows: Sequence[Row], width: int, numeric: list[int], reading: Reading
) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row after it or after the title."""

    def kind(row: Row) -> str:
        if not any(row):
            return "blank"
        cells = [row[column] if column < len(row) else "" for column in numeric]
        n_numbers = sum(map(is_number, cells))
        n_words = sum(not is_missing(cell, reading.missing) for cell in cells) - n_numbers
        if 2 * n_words >= len(numeric):
            return "words"
        if n_words and n_words + n_numbers == len(numeric) and _could_be_names(row, cells):
            return "mixed"
        return "numbers" if 2 * n_numbers > len(numeric) else "other"

    def merit(position: int) -> tuple[bool, int]:
        """Numbers do not count, or a first sample with a stray word would beat the header."""
        row = rows[position]
        names = {row[column] for column in numeric if column < len(row)} - {""}
        return row[0][:1] != "!", len(names) - sum(map(is_number, names))

    kinds = [kind(row) for row in rows]
    start = _after_preamble(kinds)
    data = next((i for i in range(start, len(rows)) if kinds[i] == "numbers"), len(rows))
    above = [i for i in range(start, data) if kinds[i] in ("words", "mixed")]
    if above := [i for i in above if not _is_title(rows[i], width)]:
        header = max(above, key=merit)
        return header, header + 1
    if data + 1 < len(rows) and _numbers_are_names(rows[data], rows[data + 1 :], numeric):
        return data, data + 1
    return None, next((i for i in range(start, data) if not _is_title(rows[i], width)), data)


def _could_be_names(row: Row, cells: Row) -> bool:
    """Whether the numbers among a few words are a header's, and not a sample's with a slip."""
    numbers = list(filter(is_number, cells))
    return vocabulary.names_ids(row[0]) or _distinct_whole(numbers) or _rises(numbers)


def _after_preamble(kinds: list[str]) -> int:
    """Details above a table can hold numbers; an empty row and a header then follow them."""
    for i in range(1, len(kinds)):
        n_above, n_below = kinds[:i].count("numbers"), kinds[i:].count("numbers")
        if kinds[i - 1 : i + 1] == ["blank", "words"] and n_above < n_below:
            n_words = kinds[:i].count("words")
            if n_above <= 2 or not n_words:
                return i
    return 0


def _is_title(row: Row, width: int) -> bool:
    filled = [cell for cell in row if cell]
    if not filled or all(map(is_number, filled)) or all(map(is_missing, filled)):
        return not row or (not filled and len(row) != width)
    is_comment = filled[0].startswith(("#", "!", "%")) and len(row) != width
    return is_comment or (len(filled) <= 2 and 2 * len(filled) < width)


def _numbers_are_names(row: Row, below: Sequence[Row], numeric: list[int]) -> bool:
    """Whether a row of numbers is a header: of numeric IDs, years or wavelengths, say."""
    following = [other for other in below if any(other) and len(other) > numeric[-1]][:5]
    if not following:
        return False
    if len(row) == len(following[0]) - 1 and not is_number(following[0][0]):
        return True
    if len(row) <= numeric[-1] or len(set(row)) < len(row):
        return False
    if vocabulary.names_ids(row[0]) or (not row[0] and all(other[0] for other in following)):
        return bool(row[0]) or 0 not in numeric or _WHOLE.fullmatch(following[0][0]) is not None
    names = [row[column] for column in numeric]
    columns = [[other[column] for column in numeric] for other in following]
    if all(name.isdecimal() for name in names):
        has_fractions = all(not any(map(str.isdecimal, cells)) for cells in columns)
        counts_up = vocabulary.is_counter(names[:_EDGE_COLUMNS])
        if has_fractions and (counts_up or (len(names) > 2 and not any(map(_padded, columns[0])))):
            return True
        values = [abs(parse_number(cell, ".") or 0) for cells in columns for cell in cells]
        if len(names) > 2 and len(following) > 2 and min(map(int, names)) > 2 * max(values) > 0:
            return True
        if (counts_up and len(names) > 3) or any(map(_padded, names)):
            return not any(_rises(cells) or any(map(_padded, cells)) for cells in columns)
    return len(names) >= 8 and _rises(names) and not any(map(_rises, columns))


def _rises(cells: Row) -> bool:
    values = [parse_number(cell, "," if "," in cell else ".") for cell in cells]
    return all(a is not None and b is not None and a < b for a, b in pairwise(values))


def _padded(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == "0" and cell.isdecimal()


def _note_guess(
    rows: Sequence[Row], header_row: int | None, first_row: int, place: str, reading: Reading
) -> None:
    top = first_row if header_row is None else header_row
    if skipped := [next(filter(None, row)) for row in rows[:top] if any(row)]:
        reading.note(
            f"{place}: the table starts at line {top + 1}, and the text above it "
            f"({skipped[0][:40]!r}) was skipped. --header-row overrides this."
        )
    if header_row is None:
        reading.note(f"{place} seems to have no header. If it has, pass --header-row {top + 1}.")
    elif 2 * sum(map(is_number, names := rows[header_row][1:200])) > len(names):
        reading.note(
            f"{place}: the numbers in line {top + 1} were taken as the header. "
            "If they are data, pass --header-row 0."
        )


def _fitted_header(
    header: list[str], body: Sequence[Row], width: int, header_row: int, place: str
) -> list[str]:
    if len(header) >= width:
        # Rows shorter than the header are refused later, each with its line.
        return header if any(header[width:]) else header[:width]
    if not any(any(row[len(header) :]) for row in body):
        return header + [""] * (width - len(header))
    first = [row[0] for row in body]
    could_be_ids = not all(map(is_number, first)) or _distinct_whole(first)
    if len(header) == width - 1 and could_be_ids:
        return ["", *header]  # R's write.table leaves the row names without a heading.
    raise InputError(
        f"{place}, line {header_row + 1}: the header has {len(header):,} names, but the rows "
        f"below have {width:,} cells. Name every column, or check --separator and --header-row."
    )


def _distinct_whole(cells: Row) -> bool:
    return len(set(cells)) == len(cells) and all(map(_WHOLE.fullmatch, cells))


def find_id_column(
    header: Row | None, body: Sequence[Row], width: int, reading: Reading
) -> int | None:
    names = header or [str(column + 1) for column in range(width)]
    number = reading.id_column or ""
    if number not in names and number.isdecimal() and 1 <= int(number) <= width:
        reading.offer([number], "id_column")
        return int(number) - 1
    reading.offer(names, "id_column")
    if reading.id_column == NONE:
        return None
    if reading.id_column in names:
        return names.index(reading.id_column)
    features = {name for view in reading.model for name in view.feature_names or ()}
    ranks = {}
    for column in edge_columns(width):
        name = header[column] if header else None
        if name not in features and names[column] not in (reading.labels, *reading.ignore):
            cells = [row[column] for row in body if column < len(row)]
            cells = [cell for cell in cells if not is_missing(cell, reading.missing)]
            ranks[column] = _id_rank(name, cells, is_first=column == 0)
    if 0 in ranks and header and not ranks[0] and features.issuperset(header[1:]):
        ranks[0] = int(bool(features) and all(_WHOLE.fullmatch(row[0]) for row in body))
    best = max(ranks, key=ranks.__getitem__, default=None)
    return best if best is not None and ranks[best] else None


def _id_rank(name: str | None, cells: Row, *, is_first: bool) -> int:
    """How surely a column holds IDs; 0 if it does not."""
    if not cells:
        return 0
    is_text = 2 * sum(map(is_number, cells)) < len(cells)
    is_whole = all(map(_WHOLE.fullmatch, cells))
    distinct = len(set(cells)) / len(cells)
    if name and vocabulary.label_rank(name) > 0:
        return 0
    if name and vocabulary.names_ids(name) and name != "Unnamed: 0":
        if (is_text or is_whole) and distinct > 0.5:
            return 6 if is_text or not vocabulary.is_counter(list(cells)) else 5
        if is_first and (is_text or is_whole or distinct == 1):
            return 2
    if is_text:
        if is_first and (distinct >= 0.5 or name == ""):
            return 4
        return 3 if distinct == 1 and len(cells) > 2 and not any(" " in c for c in cells) else 0
    has_codes = any(map(is_code, cells))
    if not is_first:
        return int(has_codes and is_whole and distinct == 1 and len(cells) > 2)
    is_counted = len(cells) >= 5 and vocabulary.is_counter(list(cells))
    return 2 if name in ("", "Unnamed: 0") or is_counted or has_codes else 0
