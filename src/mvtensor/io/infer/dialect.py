"""The separator of a text table, and the decimal mark of any table."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mvtensor.core.errors import InputError
from mvtensor.io.formats.numbers import is_number, parse_number
from mvtensor.io.formats.text import SPACES, Record, records
from mvtensor.io.infer.outline import usual_width
from mvtensor.io.options import Reading

_SEPARATORS, _DECISIVE_LEAD = "\t;|,", 200
_DECLARED = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)


def split_head(lines: list[str], path: Path, reading: Reading) -> tuple[str, list[Record]]:
    """The separator, and the first records as it splits them."""
    separator = reading.separator
    if declared := _DECLARED.fullmatch(lines[0]):
        separator, lines = separator or declared[1], ["\n", *lines[1:]]
    if separator is None:
        filled = [line for line in lines if line.strip()]
        separator = _find_separator(filled[len(filled) // 2 :][-20:], path, reading.decimal)
        name = {"\t": "tab", SPACES: "space"}.get(separator, separator)
        reading.guess(str(path), "--separator", name, "it splits the lines into the most numbers")
    return separator, list(records(lines, separator, path))


def _find_separator(lines: list[str], path: Path, decimal: str | None) -> str:
    text = "".join(lines)
    marks = [mark for mark in _SEPARATORS if 2 * sum(mark in x for x in lines) >= len(lines)]
    if decimal == "," and '"' not in text:
        marks = [mark for mark in marks if mark != ","]
    if len(marks) == 1 and '"' not in text and not (marks == [","] and " " in text):
        return marks[0]
    n_numbers: dict[str, int] = {}
    for mark in [*marks, SPACES]:
        with suppress(InputError):
            rows = [row for _, row in records(lines, mark, path)]
            is_open = mark != SPACES or marks == [","] or (not n_numbers and _are_columns(rows))
            if usual_width(rows) > 1 and is_open:
                n_numbers[mark] = sum(is_number(cell) for row in rows for cell in row[:20])
    return max(n_numbers, key=n_numbers.__getitem__, default="\t" if "," in text else ",")


def _are_columns(rows: list[list[str]]) -> bool:
    """Spaces part numbers, or IDs from labels, but not the words of ``T cell 2``."""
    cells, values = [cell for row in rows for cell in row[:20]], {row[-1] for row in rows}
    ends_in_values = 2 * sum(map(is_number, values)) > len(rows)
    are_ids = len({row[0] for row in rows}) == len(rows)
    return ends_in_values or are_ids or 2 * sum(map(is_number, cells)) > len(cells)


def find_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells need, or None if each reads both ways, as 1,234 does."""
    lead = 0
    for cell in (cell for cell in cells if "." in cell or "," in cell):
        lead += (parse_number(cell, ".") is not None) - (parse_number(cell, ",") is not None)
        if abs(lead) > _DECISIVE_LEAD:
            break
    return None if not lead else "." if lead > 0 else ","


def reads_both_ways(text: str) -> bool:
    values = {parse_number(text, "."), parse_number(text, ",")}
    return len(values) == 2 and None not in values


def check_points(columns: Iterable[list[str]], place: str) -> None:
    """In a column such as 950, 1.200 and 870, the points hardly mark decimals."""
    for cells in columns:
        pointed = [cell for cell in cells if "." in cell and reads_both_ways(cell)]
        wholes = [cell for cell in cells if cell.isdecimal() and cell != "0"]
        if pointed and len(wholes) > 2 and max(map(len, wholes)) <= 3:
            raise InputError(
                f"{place}: {pointed[0]!r} stands among whole numbers, so its point could mark "
                'thousands. If it does, pass --decimal ",", and else --decimal ".".'
            )


def decimal_mark(cells: list[str], place: str, separator: str, reading: Reading) -> str | None:
    """The mark that the flag, the cells, the model's fit or a semicolon points to, if any."""
    if reading.decimal:
        return reading.decimal
    if found := find_decimal(cells):
        reading.guess(place, "--decimal", found, "the numbers can be read only with this mark")
        return found
    doubtful = next(filter(reads_both_ways, cells), "")
    at_fit = reading.at_fit(place, "--decimal")
    if not doubtful or not (len(at_fit) == 1 or separator == ";"):
        return None
    found = at_fit[0] if len(at_fit) == 1 else "," if "," in doubtful else "."
    reason = f"{doubtful!r} was read as {parse_number(doubtful, found):g}"
    reason += ", as in the fit" if len(at_fit) == 1 else ", since semicolons part the cells"
    undo = f'--decimal "{".,".replace(found, "")}"'
    reading.guess(place, "--decimal", found, reason, undo=undo, is_weak=len(at_fit) != 1)
    return found
