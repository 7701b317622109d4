"""What a column of annotations holds: amounts, categories, or nothing that can be compared."""

from typing import Literal

import numpy as np
import pandas as pd

Kind = Literal["amounts", "categories", "constant", "identifiers"]

# What clinical tables write for a value that nobody recorded. TCGA's stand in square brackets.
_UNKNOWN = r"|na|n/a|nan|<na>|null|\?|-+|'--|\.|unknown|not (reported|available)|\[[a-z ]+\]"
_MOSTLY_NUMBERS = 0.9


def known_values(column: pd.Series) -> pd.Series:
    """The column with NaN for each unknown value, and as numbers if all the others are."""
    if pd.api.types.is_bool_dtype(column):
        return column.astype(object).where(column.notna())
    if pd.api.types.is_numeric_dtype(column):
        return (numbers := column.astype(float)).where(np.isfinite(numbers))
    if column.dtype.kind in "mM":
        return (column - column.min()) / pd.Timedelta(days=1)
    if isinstance(column.dtype, pd.CategoricalDtype):
        unknown = column.cat.categories[_is_unknown(column.cat.categories)]
        return column.cat.remove_categories(unknown).cat.remove_unused_categories()
    codes, distinct = pd.factorize(column.astype(str).where(column.notna(), ""))
    texts = pd.Series(distinct.str.strip()).mask(_is_unknown(distinct))
    numbers = pd.to_numeric(texts, errors="coerce").where(np.isfinite)
    values = numbers if numbers.count() == texts.count() else texts
    return pd.Series(values.to_numpy()[codes], column.index, name=column.name)


def _is_unknown(values: pd.Index) -> np.ndarray:
    return np.asarray(values.astype(str).str.strip().str.lower().str.fullmatch(f"(?:{_UNKNOWN})"))


def typed(column: pd.Series) -> tuple[Kind, pd.Series]:
    """The kind of a column, and its values as floats or as categories.

    Numbers of only two values are categories. So is text, unless nearly all its distinct values
    are numbers, as in ages with a ">89": the rest then count as unknown.
    """
    values = known_values(column)
    if values.dtype == object and values.nunique() > 10:
        numbers = pd.to_numeric(values, errors="coerce").where(np.isfinite)
        values = numbers if numbers.nunique() >= _MOSTLY_NUMBERS * values.nunique() else values
    if (n_distinct := values.nunique()) < 2:
        return "constant", values
    if values.dtype == float and n_distinct > 2:
        return "amounts", values
    is_ids = n_distinct > max(2, values.count() / 2)
    return "identifiers" if is_ids else "categories", values.astype("category")


def comparable(annotations: pd.DataFrame) -> list[str]:
    """The columns that hold amounts or categories."""
    return [
        name for name in annotations if typed(annotations[name])[0] in ("amounts", "categories")
    ]
