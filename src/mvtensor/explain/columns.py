"""What a column of annotations holds: amounts, categories, or nothing that can be compared."""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from mvtensor.core.errors import name_some
from mvtensor.explain.amounts import missing_codes, read_amounts

Kind = Literal["amounts", "categories", "constant", "identifiers"]

# What clinical tables write for a value that nobody recorded. TCGA's stand in square brackets.
_UNKNOWN = (
    r"|na|n[/.]a\.?|nan|<na>|null|\?+|[-–—]+|'--|\.|unk(nown)?|missing|#n/a|#value!|#div/0!|"
    r"not[ _](reported|available|recorded|known)|\[[a-z ]+\]|-9{2,}(\.0*)?"
)
_SHORT_FORMS = {word[0]: word for word in ("male", "female", "yes", "no")}
# The case of a genotype's letters is its meaning.
_GENOTYPE = re.compile(r"([A-Z])/?(?=[a-z])(?i:\1)")


@dataclass(frozen=True)
class Column:
    """`values` are floats or categories. `unread` is the text among numbers, which became NaN."""

    kind: Kind
    values: pd.Series
    notes: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def read_column(column: pd.Series) -> Column:
    """A column as its writer meant it. Numbers of only two values are categories."""
    values, notes, unread = known_values(column), [], []
    if values.dtype != float and (amounts := read_amounts(values)) is not None:
        values, unread = amounts.values, amounts.unread
        notes += [f"{text!r} was read as {number:g}." for text, number in amounts.bounds.items()]
    if values.dtype == float and column.dtype.kind not in "mM" and (codes := missing_codes(values)):
        values = values.mask(values.isin(codes))
        notes.append(f"{name_some(f'{code:g}' for code in codes)} was read as a code for unknown.")
    if (n_distinct := values.nunique()) < 2:
        return Column("constant", values, notes, unread)
    if values.dtype == float and n_distinct > 2:
        return Column("amounts", values, notes, unread)
    is_ids = n_distinct > max(2, values.count() / 2)
    return Column("identifiers" if is_ids else "categories", values.astype("category"), notes)


def typed(column: pd.Series) -> tuple[Kind, pd.Series]:
    found = read_column(column)
    return found.kind, found.values


def comparable(annotations: pd.DataFrame) -> list[str]:
    """The columns that hold amounts or categories."""
    return [
        name for name in annotations if typed(annotations[name])[0] in ("amounts", "categories")
    ]


def known_values(column: pd.Series) -> pd.Series:
    """The column with NaN for each unknown value, and as floats if all the others are numbers.

    Text that differs only in case or spacing takes its commonest spelling.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _known_categories(column)
    if pd.api.types.is_bool_dtype(column):
        return column.astype(object).where(column.notna())
    if pd.api.types.is_numeric_dtype(column):
        return (numbers := column.astype(float)).where(np.isfinite(numbers))
    if column.dtype.kind in "mM":
        return (column - column.min()) / pd.Timedelta(days=1)
    codes, distinct = pd.factorize(column.astype(str).where(column.notna(), ""))
    texts = _respelt(distinct, np.bincount(codes, minlength=len(distinct)))
    numbers = pd.to_numeric(texts, errors="coerce").astype(float).where(np.isfinite)
    values = numbers if numbers.count() == texts.count() else texts
    return values.take(codes).set_axis(column.index).rename(column.name)


def _known_categories(column: pd.Series) -> pd.Series:
    column = column.cat.remove_unused_categories()
    levels = column.cat.categories
    texts = _respelt(levels, column.value_counts(sort=False).to_numpy())
    codes, kept = pd.factorize(texts)
    kept = kept if levels.inferred_type == "string" else levels[~texts.duplicated() & texts.notna()]
    values = pd.Categorical.from_codes(
        np.append(codes, -1)[column.cat.codes], kept, ordered=column.cat.ordered
    )
    return pd.Series(values, column.index, name=column.name)


def _respelt(distinct: pd.Index, counts: np.ndarray) -> pd.Series:
    texts = pd.Series([str(value).strip() for value in distinct], dtype=object)
    texts = texts.mask(texts.str.lower().str.fullmatch(f"(?:{_UNKNOWN})").astype(bool))
    known = texts.dropna()
    keys = known.str.replace(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])", " ", regex=True)
    if not any(map(_GENOTYPE.fullmatch, known)):
        keys = keys.str.casefold()
        present = set(keys)
        keys = keys.map(lambda key: word if (word := _SHORT_FORMS.get(key)) in present else key)
    commonest_first = known.iloc[np.argsort(-counts[known.index], kind="stable")]
    spelt = commonest_first.groupby(keys).transform("first")
    return spelt.reindex(texts.index).astype(object)
