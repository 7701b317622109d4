"""Numbers and missing values as people write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

_MISSING = frozenset(
    [
        *["", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "nd", "n.d.", "missing"],
        *["-", "--", "–", "—", ".", "?", "\\n", "[not available]", "filtered", "no data"],
        *["#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"],
    ]
)
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_INFINITE = re.compile(r"[+-]?(inf(inity)?|∞)", re.IGNORECASE)
_BOUND = re.compile(r"(?:[<>]=?|[≤≥])\s*(.+)|(\d+)\+")
_BEYOND_LIMIT = re.compile(r"(?i)([<>]|below|above)\s*[lu]?(lo[dq]|dl)|b(l?[dq]l|lo?[dq])")
_NEGATIVE = re.compile(r"\(([\d.,][^()]*)\)|([\d.,][^()]*)-")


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


def is_number(text: str) -> bool:
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None


def parse_bound(text: str, decimal: str) -> float | None:
    """The 8 of ``>8`` or ``8+``, and NaN for ``<LOD``."""
    if _BEYOND_LIMIT.fullmatch(text):
        return math.nan
    return (bound := _BOUND.fullmatch(text)) and parse_number(bound[1] or bound[2], decimal)


def whole_number(text: str) -> int | None:
    """The value of ``3`` or ``3.0e+00``. A code such as ``007`` stays text."""
    value = parse_number(text, "," if "," in text else ".") if text[-1:].isdecimal() else None
    is_padded = text.startswith("0") and text[1:2].isdecimal()
    is_whole = value is not None and value.is_integer() and abs(value) < 2**53 and not is_padded
    return int(value) if value is not None and is_whole else None
