"""Finding a table's header and ID column from its first rows."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from mvtensor.core.errors import InputError
from mvtensor.io.formats.numbers import is_missing, is_number, parse_bound, parse_number
from mvtensor.io.infer import vocabulary
from mvtensor.io.names import as_index
from mvtensor.io.options import NONE, Reading

Row = Sequence[str]
# In a wide table, whatever is not a feature sits at one end.
_EDGE_COLUMNS = 30
_WHOLE = re.compile(r"\d+(\.0*)?", re.ASCII)
_ID_REASONS = {
    7: "it held the IDs in the fit",
    **dict.fromkeys((6, 5), "its heading says so, and its cells differ"),
    **dict.fromkeys((4, 3), "it holds text that tells the rows apart"),
    **dict.fromkeys((2, 1), "its cells count the rows, or are codes and not amounts"),
}


class Outline(NamedTuple):
    """Where things are: `first_row` starts the data, and `header` has `width` names."""

    first_row: int
    width: int
    header: list[str] | None
    id_column: int | None


def edges(width: int) -> list[int]:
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
    firsts = [row[0] for row in rows if row and row[0].isdecimal()]
    if not numeric or (numeric == [0] and width > 1 and vocabulary.is_counter(firsts)):
        return None
    if reading.header_row is None:
        header_row, first_row = _find_header(rows, width, numeric, place, reading)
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
    return Outline(first_row, width, header, find_id_column(header, body, place, reading))


def _numeric_columns(rows: Sequence[Row], width: int, reading: Reading) -> list[int]:
    full = [row for row in rows if len(row) == width and any(row)]
    numeric = []
    for column in edges(width):
        cells = [row[column] for row in full if not is_missing(row[column], reading.missing)]
        late = cells[len(cells) // 2 :][-10:]
        n_values = sum(is_number(cell) or parse_bound(cell, ".") is not None for cell in late)
        if late and 2 * n_values >= len(late):
            numeric.append(column)
    return numeric


def _find_header(
    rows: Sequence[Row], width: int, numeric: list[int], place: str, reading: Reading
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

    def merit(position: int) -> tuple[bool, float, int]:
        """Numbers do not count, or a first sample with a stray word would beat the header."""
        row = rows[position]
        names = {row[column] for column in numeric if column < len(row)} - {""}
        is_whole_header = len({*row} - {""}) == width > 2 and not any(map(is_number, row))
        n_names = math.inf if row[0] == "Assay" else sum(not is_number(name) for name in names)
        return row[0][:1] != "!", n_names, is_whole_header

    if len({*rows[0]}) == len(rows[0]) > 2 and reading.fitted_features.issuperset(rows[0][1:]):
        return 0, 1
    kinds = [kind(row) for row in rows]
    start = _after_preamble(kinds)
    data = next((i for i in range(start, len(rows)) if kinds[i] == "numbers"), len(rows))
    above = [i for i in range(start, data) if kinds[i] in ("words", "mixed")]
    if above := [i for i in above if not _is_title(rows[i], width)]:
        return (header := max(above, key=merit)), header + 1
    could_have_one = data < len(rows) and reading.at_fit(place, "--header-row") != ["0"]
    if could_have_one and _numbers_are_names(rows[data], rows[data + 1 :], numeric):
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
        is_short = n_above < n_below and (n_above <= 2 or "words" not in kinds[:i])
        if kinds[i - 1 : i + 1] == ["blank", "words"] and is_short:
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
    names = [row[column] for column in numeric if column < len(row)]
    if len(row) <= numeric[-1] or len(set(names)) < len(names):
        return False
    if vocabulary.names_ids(row[0]) or (not row[0] and all(other[0] for other in following)):
        return bool(row[0]) or 0 not in numeric or _WHOLE.fullmatch(following[0][0]) is not None
    columns = [[other[column] for column in numeric] for other in following]
    if all(name.isdecimal() for name in names):
        has_fractions = all(not any(map(str.isdecimal, cells)) for cells in columns)
        counts_up = vocabulary.is_counter(names[:_EDGE_COLUMNS])
        are_codes = [any(map(vocabulary.is_code, cells)) for cells in columns]
        if has_fractions and (counts_up or (len(names) > 2 and not are_codes[0])):
            return True
        values = [abs(parse_number(cell, ".") or 0) for cells in columns for cell in cells]
        if len(names) > 2 and len(following) > 2 and min(map(int, names)) > 2 * max(values) > 0:
            return True
        if (counts_up and len(names) > 3) or any(map(vocabulary.is_code, names)):
            return not any(are_codes) and not any(map(_rises, columns))
    return len(names) >= 8 and _rises(names) and not any(map(_rises, columns))


def _rises(cells: Row) -> bool:
    values = [parse_number(cell, "," if "," in cell else ".") for cell in cells]
    return all(a is not None and b is not None and a < b for a, b in pairwise(values))


def _note_guess(
    rows: Sequence[Row], header_row: int | None, first_row: int, place: str, reading: Reading
) -> None:
    top = first_row if header_row is None else header_row
    reason, undo, is_weak = "it is the last line of names above the numbers", "", False
    if header_row is None:
        reason, undo = "no line of names stands above the numbers", f"--header-row {top + 1}"
    elif 2 * sum(map(is_number, names := rows[header_row][1:200])) > len(names):
        reason = f"the numbers in line {top + 1} were taken as the header"
        undo, is_weak = "--header-row 0", True
    for skipped in [next(filter(None, row)) for row in rows[:top] if any(row)][:1]:
        reason = f"{reason}, and " * bool(undo) + f"the text above line {top + 1} "
        reason, undo = f"{reason}({skipped[:40]!r}) was skipped", undo or "--header-row"
    line = 0 if header_row is None else header_row + 1
    reading.guess(place, "--header-row", line, reason, undo=undo, is_weak=is_weak)


def _fitted_header(
    header: list[str], body: Sequence[Row], width: int, header_row: int, place: str
) -> list[str]:
    if len(header) >= width:
        # Rows shorter than the header are refused later, each with its line.
        return header if any(header[width:]) else header[:width]
    while header and not header[-1]:
        header.pop()
    n_used = next((n for n in range(width, len(header), -1) if any(r[n - 1] for r in body)), 0)
    first = [row[0] for row in body]
    could_be_ids = not all(map(is_number, first)) or _distinct_whole(first)
    if n_used == len(header) + 1 and could_be_ids:
        header = ["", *header]  # R's write.table leaves the row names without a heading.
    if n_used <= len(header):
        return header + [""] * (width - len(header))
    raise InputError(
        f"{place}, line {header_row + 1}: the header has {len(header):,} names, but the rows "
        f"below have {width:,} cells. Name every column, or check --separator and --header-row."
    )


def _distinct_whole(cells: Row) -> bool:
    return len(set(cells)) == len(cells) and all(map(_WHOLE.fullmatch, cells))


def find_id_column(
    header: Row | None, body: Sequence[Row], place: str, reading: Reading
) -> int | None:
    width = len(header or (body[0] if body else ()))
    names = header or [str(column + 1) for column in range(width)]
    given = reading.id_column or ""
    is_number_given = given not in names and given.isdecimal() and 1 <= int(given) <= width
    reading.offer([given] if is_number_given else names, "id_column")
    if given and (is_number_given or given in (NONE, *names)):
        return None if given == NONE else int(given) - 1 if is_number_given else names.index(given)
    features, ranks = reading.fitted_features | reading.fitted_categories, {}
    is_one_wider = width - 1 in reading.fitted("n_features_")
    at_fit = reading.at_fit(place, "--id-column") if header or is_one_wider else []
    for column in edges(width):
        name = header[column] if header else None
        if name not in features and names[column] not in reading.no_features:
            cells = [row[column] for row in body if column < len(row)]
            cells = [cell for cell in cells if not is_missing(cell, reading.missing)]
            rank = 0 if name in reading.keep else _id_rank(name, cells, names, column)
            ranks[column] = 7 if names[column] in at_fit else rank
    if 0 in ranks and header and not ranks[0] and features.issuperset(header[1:]):
        ranks[0] = int(bool(features) and all(_WHOLE.fullmatch(row[0]) for row in body))
    best = max(ranks, key=ranks.__getitem__, default=None)
    if best is None or not ranks[best]:
        reading.guess(place, "--id-column", NONE, "no column tells the rows apart as IDs do")
        return None
    reading.guess(place, "--id-column", names[best] or best + 1, _ID_REASONS[ranks[best]])
    return best


def _id_rank(name: str | None, cells: Row, names: Row, column: int) -> int:
    """How surely a column holds IDs, as a key of `_ID_REASONS`; 0 if it does not."""
    if not cells or (name and vocabulary.label_rank(name) > 0):
        return 0
    is_text = 2 * sum(map(is_number, cells)) < len(cells)
    is_whole, has_codes = all(map(_WHOLE.fullmatch, cells)), any(map(vocabulary.is_code, cells))
    distinct, is_first = len(set(cells)) / len(cells), column == 0
    is_named = name not in vocabulary.UNHEADED and vocabulary.names_ids(name or "")
    if is_named and not is_text and vocabulary.names_amount(name or ""):
        # Grams of protein, or else genes by their numbers above a series of samples.
        is_series = len(names) > 5 and vocabulary.sample_likeness(as_index(names[1:])) > 0
        if is_first and is_whole and distinct == 1 and is_series:
            return 2
        is_named = False
    if is_named and (is_text or is_whole) and distinct > (0.5 if is_text or is_first else 0.9):
        return 6 if is_text or not vocabulary.is_counter(list(cells)) else 5
    if is_named and (has_codes or (is_first and (is_text or is_whole or distinct == 1))):
        return 3 if has_codes else 2
    if is_text:
        if is_first and (distinct >= 0.5 or name == ""):
            return 4
        return 3 if distinct == 1 and len(cells) > 2 and not any(" " in c for c in cells) else 0
    if not is_first:
        return int(has_codes and is_whole and distinct == 1 and len(cells) > 2)
    is_counted = len(cells) >= 5 and vocabulary.is_counter(list(cells))
    return 2 if name in vocabulary.UNHEADED or is_counted or has_codes else 0


def is_notes(sheet: list[list[object]]) -> bool:
    """Whether a sheet is a few lines of remarks, with the odd number among them."""
    are_numbers = [isinstance(row[-1], float | int) for row in sheet[1:30] if row[-1] != ""]
    return len(sheet) < 30 and len(sheet[0]) == 2 and 0 < sum(are_numbers) < 0.7 * len(are_numbers)


def end_of_table(sheet: list[list[object]], first_row: int) -> int:
    """Footnotes are lone cells of text, after an empty row."""
    end = len(sheet)
    for position in range(len(sheet) - 1, first_row, -1):
        filled = [cell for cell in sheet[position] if cell != ""]
        if len(filled) > 1 or (filled and not isinstance(filled[0], str)):
            break
        end = end if filled else position
    return end
