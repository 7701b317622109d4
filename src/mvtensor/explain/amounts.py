"""Numbers as clinical tables write them: "$1,200", ">89", "63 years", or -999 for unknown."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

_CURRENCIES = "$€£¥₹"
_AMOUNT = re.compile(
    r"(?P<side>[<>]=?|[≤≥]|over|under|above|below|older than|less than|more than)?\s*"
    rf"(?P<sign>[-−+]?)\s*(?P<currency>[{_CURRENCIES}]?)\s*"
    r"(?P<digits>-?([1-9]\d{0,2}(,\d{3})+(\.\d+)?|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?))"
    rf"(?P<unit>\s*[%{_CURRENCIES}]|\s+(?!or |and )[^\W\d][\w/.]*|y|yrs?|kg|[cm]m|mg|ml)?"
    r"\s*(?P<tail>\+|(or|and) (older|over|more|above|younger|under|less|below))?"
)
_ABOVE = ">", "over", "above", "older than", "more than"
# With no more distinct numbers than this, text among them is one more category, such as grade X.
_FEW_LEVELS, _MOSTLY = 10, 0.75
_CODE = re.compile(r"-[1789]|-?(9+|9+[78]|8{2,}|7{3,}|6{3,})(\.9+)?")
_FEWEST_NINES = 3


@dataclass(frozen=True)
class Amounts:
    """`bounds` gives the number that stands for each text such as ">89"."""

    values: pd.Series
    bounds: dict[str, float]
    unread: list[str]


def read_amounts(column: pd.Series) -> Amounts | None:
    """A column of text as numbers in one unit; None if it holds categories."""
    counts = column.value_counts(sort=False)
    found = {
        text: match for text in counts.index if (match := _AMOUNT.fullmatch(str(text).lower()))
    }
    if not found or (isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered):
        return None
    units = pd.Series({text: _unit(match) for text, match in found.items()})
    usual = counts[units.index].groupby(units.to_numpy()).sum().idxmax()
    found = {text: match for text, match in found.items() if units[text] == usual}
    numbers = pd.Series({text: _number(match) for text, match in found.items()})
    bounds = [text for text, match in found.items() if match["side"] or match["tail"]]
    unread = [str(text) for text in counts.index if text not in found]
    n_exact = len(found) - len(bounds)
    is_mostly = n_exact > _FEW_LEVELS and counts[numbers.index].sum() >= _MOSTLY * counts.sum()
    if n_exact <= len(bounds) or (unread and not is_mostly):
        return None
    # Categories that are all plain numbers, such as another tool's clusters, were made on purpose.
    is_plain = pd.to_numeric(counts.index.astype(str), errors="coerce").notna().all()
    if isinstance(column.dtype, pd.CategoricalDtype) and is_plain:
        return None
    if not (numbers % 1).any():
        numbers[[text for text in bounds if found[text]["side"] in _ABOVE]] += 1
    values = column.astype(object).map(numbers).astype(float)
    return Amounts(values, numbers[bounds].to_dict(), unread)


def _unit(match: re.Match[str]) -> str:
    """A table may put a currency's sign on some cells only, but no other unit."""
    return (match["unit"] or "").strip().strip(_CURRENCIES).rstrip("s.")


def _number(match: re.Match[str]) -> float:
    return float(match["digits"].replace(",", "")) * (-1 if match["sign"] in ("-", "−") else 1)


def missing_codes(numbers: pd.Series) -> list[float]:
    """The values that look like a code for unknown, and lie where no measurement does."""
    counts = numbers.value_counts().sort_index()
    values, codes = counts.index.to_list(), []
    n_low, n_high = (_run_of_codes(each) for each in (values, values[::-1]))
    for n_codes in range(min(n_high, len(values) - 2), 0, -1):
        first, rest = values[-n_codes], values[n_low:-n_codes] or values[:-n_codes]
        is_far = len(rest) > 1 and first - rest[-1] > rest[-1] - rest[0]
        if is_far and (first > 9 or counts[first] >= _FEWEST_NINES):
            codes, values = values[-n_codes:], values[:-n_codes]
            break
    for n_codes in range(min(n_low, len(values) - 1), 0, -1):
        last, rest = values[n_codes - 1], values[n_codes:]
        is_far = last <= -7 and rest[0] - last > np.ptp(rest)
        is_lone_negative = last < 0 <= rest[0] and (last <= -7 or len(rest) > _FEW_LEVELS)
        if is_far or is_lone_negative:
            return values[:n_codes] + codes
    return codes


def _run_of_codes(values: list[float]) -> int:
    """How many of the first values look like codes."""
    return next((i for i, v in enumerate(values) if not _CODE.fullmatch(f"{v:.12g}")), len(values))
