"""The `batch` and `known` arguments, checked and numbered."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype

from mvtensor.core.data import MultiViewData
from mvtensor.core.data.annotations import id_column
from mvtensor.core.errors import InputError, MvtensorWarning, name_some

# What scvi-tools, Seurat and their users write. scikit-learn has -1.
_UNLABELLED = "unknown", "unlabeled", "unlabelled", "unassigned"
_FEW_CLASSES = 10
# A longer list of text holds the batches themselves, even if it has the wrong length.
_MOST_COLUMNS = 10
# Numbers that so many samples share name donors or runs, however they are spaced.
_WELL_FILLED = 50
# Joins the levels of several batch columns. A refit that is given such names sees the columns.
_CROSSED = " × "

Batch: TypeAlias = str | Sequence[str] | pd.DataFrame | ArrayLike


def batches_of(data: MultiViewData, batch: Batch) -> pd.Categorical:
    """Each sample's batch, named as text, so that 1 in a file and in an array are the same.

    With several columns, a batch is a combination of their levels, such as "Oslo × plate 3".
    """
    first, *others = map(_levels, columns_of(data, batch, "batch"))
    for levels in others:
        pairs = first.codes.astype(np.int64) * len(levels.categories) + levels.codes
        present, codes = np.unique(pairs, return_inverse=True)
        left, right = np.divmod(present, len(levels.categories))
        names = first.categories[left] + _CROSSED + levels.categories[right]
        first = pd.Categorical.from_codes(codes, names)
    return first


def fitted_batches(data: MultiViewData, batch: Batch) -> pd.Categorical:
    """As `batches_of`, but a column of IDs or of amounts is refused."""
    for values in columns_of(data, batch, "batch"):
        count = factors_of(_levels(values).categories).max() + 1
        has = f"The batch column {values.name!r} has {count:,} different values"
        remedy = (
            " A batch is a group of samples, such as a run or site. To remove an amount, such as "
            "age or purity, use --regress-out (in Python, regress_out=)."
        )
        if count > max(1, data.n_samples / 2):
            raise InputError(
                f"{has} for {data.n_samples:,} samples, so nearly every sample has its own.{remedy}"
            )
        if _is_continuous(values):
            raise InputError(
                f"{has}, from {values.min():g} to {values.max():g}, so it looks continuous.{remedy}"
                " If these numbers do name batches, write them as text, such as 'run 12'."
            )
    return batches_of(data, batch)


def factors_of(batch_names: Sequence[str]) -> np.ndarray:
    """A row for each batch, with the number of its level in each of the columns that made it."""
    parts = [name.split(_CROSSED) for name in batch_names]
    if len({len(levels) for levels in parts}) > 1:
        return np.arange(len(parts))[:, None]
    return np.column_stack([np.unique(c, return_inverse=True)[1] for c in np.transpose(parts)])


def columns_of(data: MultiViewData, given: Batch, name: str) -> list[pd.Series]:
    """The columns that the argument `name` holds or names, with a value for each sample."""
    columns: list[Any] = [given]
    if isinstance(given, pd.DataFrame):
        # One that `pandas.read_csv` left without an index has its IDs in a column.
        ids = None if data.sample_ids is None else pd.Index(data.sample_ids).map(str)
        if ids is not None and (key := id_column(given, ids)) is not None:
            is_key = given[key].is_unique
            given = given.set_index(key) if is_key else given
        columns = [column for _, column in given.items()]
    elif isinstance(given, list | tuple) and len(given) != data.n_samples:
        are_names = len(given) <= _MOST_COLUMNS and all(isinstance(item, str) for item in given)
        columns = list(dict.fromkeys(given)) if are_names else columns
    if not columns:
        raise InputError(f"{name} is empty. Name one or more annotations, or leave it out.")
    return [data.per_sample(column, name) for column in columns]


def _levels(values: pd.Series) -> pd.Categorical:
    levels = _categories(values)
    if n_gaps := int(np.sum(levels.codes < 0)):
        raise InputError(
            f"The batch column {values.name!r} has no value for {n_gaps:,} of the "
            f"{len(values):,} samples. Give each a batch, or leave those samples out."
        )
    return levels


def _is_continuous(values: pd.Series) -> bool:
    """Many fractions, or many thinly filled whole numbers that do not count up from 0 or 1."""
    if not is_numeric_dtype(numbers := values.infer_objects()):
        return False
    distinct = np.unique(numbers.to_numpy(float))
    if np.any(distinct % 1):
        return len(distinct) > _FEW_CLASSES
    is_numbering = distinct[0] in (0, 1) and np.all(np.diff(distinct) == 1)
    is_thin = len(values) < _WELL_FILLED * len(distinct)
    return bool(len(distinct) > 2 * _FEW_CLASSES and is_thin and not is_numbering)


def known_classes(data: MultiViewData, known: str | ArrayLike) -> pd.Categorical:
    """Each sample's class, which is missing for the unlabelled."""
    values = data.per_sample(known, "known")
    classes = _categories(values)
    # Beside 1 alone, -1 is a class.
    blanks = [*_UNLABELLED, *["-1"] * (set(classes.categories) != {"-1", "1"})]
    if unlabelled := [name for name in classes.categories if name.casefold() in blanks]:
        classes = classes.remove_categories(unlabelled)
        message = (
            f"In the known column {values.name!r}, {name_some(unlabelled)} was taken to mean "
            "unlabelled. If it is a class, rename it."
        )
        warnings.warn(message, MvtensorWarning, stacklevel=3)
    if not (n_classes := len(classes.categories)):
        raise InputError(f"The known column {values.name!r} is empty: no sample has a label.")
    if n_classes > max(data.n_samples / 2, _FEW_CLASSES):
        raise InputError(
            f"The known column {values.name!r} has {n_classes:,} different values for "
            f"{data.n_samples:,} samples, so it holds IDs or amounts, and no classes."
        )
    return classes


def _categories(values: pd.Series) -> pd.Categorical:
    codes, distinct = pd.factorize(values)
    texts = [
        str(int(v)) if isinstance(v, float | np.floating) and v.is_integer() else str(v)
        for v in distinct
    ]
    named = pd.Categorical([text if text.strip() else None for text in texts])
    return pd.Categorical.from_codes(np.append(named.codes, -1)[codes], named.categories)
