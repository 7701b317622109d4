"""Numbers and missing values as people write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

_MISSING = frozenset(
    [
        *["", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "nd", "n.d.", "missing"],
        *["-", "--", "–", "—", ".", "?", "\\n", "[not available]"],
        *["#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"],
    ]
)
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_INFINITE = re.compile(r"[+-]?(inf(inity)?|∞)", re.IGNORECASE)
_NEGATIVE = re.compile(r"\(([\d.,][^()]*)\)|([\d.,][^()]*)-")
_WITH_SYMBOL = re.compile(r"[<>≤≥~$€£]\s*-?[\d.,]+|-?[\d.,]+\s*[%€]")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?", re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


def is_missing(text: str, also: Iterable[str] = ()) -> bool:
    return text.casefold() in _MISSING or text in also


def parse_number(text: str, decimal: str) -> float | None:
    """The value of a stripped cell, or None if it is no number with this decimal mark."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if _NUMBER[decimal].fullmatch(text):
        return float(text.translate(_TO_PLAIN[decimal]))
    if negative := _NEGATIVE.fullmatch(text):
        value = parse_number(negative[1] or negative[2], decimal)
        return None if value is None else -value
    if _INFINITE.fullmatch(text):
        return -math.inf if text.startswith("-") else math.inf
    return _TRUTH_VALUES.get(text.casefold())


def missing_codes(spellings: Iterable[str]) -> list[float]:
    """The spellings of a missing value that are numbers, such as -999."""
    return [code for text in spellings if (code := parse_number(text, ".")) is not None]


def is_number(text: str) -> bool:
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None


def is_code(text: str) -> bool:
    """No measurement is written with leading zeros, or with more digits than a float holds."""
    return text.isdecimal() and (len(text) > 15 or (len(text) > 1 and text[0] == "0"))


def is_number_with_symbol(text: str) -> bool:
    """Such as ``<0.5`` or ``12%``: meant as a measurement, but with no one value."""
    return bool(_WITH_SYMBOL.fullmatch(text))


def find_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells need, or None if each reads both ways, as 1,234 does."""
    for_point = 0
    for cell in cells:
        if "." in cell or "," in cell:
            for_point += parse_number(cell, ".") is not None
            for_point -= parse_number(cell, ",") is not None
    return None if for_point == 0 else "." if for_point > 0 else ","


def reads_both_ways(text: str) -> bool:
    values = {parse_number(text, "."), parse_number(text, ",")}
    return len(values) == 2 and None not in values
