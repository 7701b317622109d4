"""Numbers and names as a reader should see them."""

from collections.abc import Iterable

import pandas as pd


def p_text(p: float) -> str:
    """Two significant digits. A float holds nothing much smaller than 1e-300."""
    if pd.isna(p):
        return "–"
    return "< 1e-300" if p < 1e-300 else format(p, "#.2g" if p >= 1e-3 else ".1e")


def amount_text(value: float) -> str:
    """Three significant digits, but whole counts in full."""
    if pd.isna(value):
        return "–"
    return format(value, ",.0f" if 100 <= abs(value) < 1e7 else "#.3g").rstrip(".")


def class_name(label: object) -> str:
    """MATLAB files, and tables with gaps, hold the class 3 as 3.0."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def listed(items: Iterable[object]) -> str:
    """As in "a, b and c"."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last
