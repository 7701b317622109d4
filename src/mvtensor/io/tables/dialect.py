"""A text table's first lines, and the separator that they show."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mvtensor.core.errors import InputError
from mvtensor.io import limits
from mvtensor.io.files import open_text, wrong_encoding
from mvtensor.io.options import Reading
from mvtensor.io.tables.numbers import is_number
from mvtensor.io.tables.outline import usual_width

SPACES = " "
_SEPARATORS = "\t;|,"
_HEAD_LINES = 300
_HEAD_CHARACTERS = 200_000
_FEWEST_LONG_LINES = 6
_DECLARED = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)


@dataclass(frozen=True)
class Head:
    """The first records of a file as stripped cells, with the line on which each ends."""

    separator: str
    rows: list[list[str]]
    last_lines: list[int]


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with its last line's number. A line of only spaces has no cells."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, [] if len(row) == 1 and not row[0].strip() else row


def read_head(path: Path, reading: Reading) -> Head:
    lines = _first_lines(path, reading)
    separator = reading.separator
    if lines and (declared := _DECLARED.fullmatch(lines[0])):
        separator, lines[0] = separator or declared[1], "\n"
    if not "".join(lines).strip():
        raise InputError(f"{path} is empty. Export or download it again.")
    separator = separator or _find_separator(lines, reading.decimal)
    try:
        found = list(records(lines, separator))
    except csv.Error as error:
        raise unclosed_quote(path) from error
    rows = [list(map(str.strip, row)) for _, row in found]
    return Head(separator, rows, [line for line, _ in found])


def unclosed_quote(path: Path) -> InputError:
    return InputError(
        f'{path} has a quotation mark (") that is never closed, or is truncated. '
        "Remove the mark, or export the table again."
    )


def _first_lines(path: Path, reading: Reading) -> list[str]:
    lines: list[str] = []
    n_characters = n_long = 0
    most = _HEAD_LINES + (reading.header_row or 0)
    with open_text(path, reading.codec) as text:
        while len(lines) < most and (line := text.readline(limits.MAX_LINE_CHARACTERS)):
            if len(line) == limits.MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{path}, line {len(lines) + 1} is too large: the limit for a line is "
                    f"{limits.MAX_LINE_CHARACTERS:,} characters. Check that it is a table."
                )
            if 3 * line.count("\0") > len(line):
                raise wrong_encoding(path, reading.codec)
            lines.append(line.replace("\0", ""))
            n_characters += len(line)
            n_long += len(line) > 1000 and len(lines) > (reading.header_row or 0)
            if n_characters > _HEAD_CHARACTERS and n_long >= _FEWEST_LONG_LINES:
                break
    return lines


def _find_separator(lines: list[str], decimal: str | None) -> str:
    """The character that splits the later lines evenly, and into the most numbers."""
    filled = [line for line in lines if line.strip()]
    late = filled[len(filled) // 2 :][-20:]
    text = "".join(late)
    candidates = [mark for mark in _SEPARATORS if 2 * sum(mark in x for x in late) >= len(late)]
    if decimal == "," and '"' not in text:
        candidates = [mark for mark in candidates if mark != ","]
    if candidates == [","] and " " in text:
        candidates.append(SPACES)  # The commas may be decimal marks.
    if len(candidates) == 1 and '"' not in text:
        return candidates[0]
    shares = {mark: _share_of_numbers(late, mark) for mark in candidates}
    if splitting := {mark: share for mark, share in shares.items() if share is not None}:
        return max(splitting, key=splitting.__getitem__)
    return SPACES if _splits_at_spaces(late) else "\t" if "," in text else ","


def _share_of_numbers(lines: list[str], separator: str) -> float | None:
    try:
        rows = [row for _, row in records(lines, separator)]
    except csv.Error:
        return None
    if usual_width(rows) < 2:
        return None
    cells = [cell.strip() for row in rows for cell in row[:20]]
    return sum(map(is_number, cells)) / len(cells)


def _splits_at_spaces(lines: list[str]) -> bool:
    """Spaces part columns of numbers, or IDs from labels, but not the words of ``T cell``."""
    share = _share_of_numbers(lines, SPACES)
    if share is None:
        return False
    starts = {line.split()[0] for line in lines}
    return share > 0.5 or len(starts) == len(lines)
