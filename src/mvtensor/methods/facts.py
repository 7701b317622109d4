"""The `batch` and `known` arguments, checked and numbered."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, MvtensorWarning, name_some

# What scvi-tools, Seurat and their users write. scikit-learn has -1.
_UNLABELLED = "unknown", "unlabeled", "unlabelled", "unassigned"
_FEW_CLASSES = 10


def batches_of(data: MultiViewData, batch: str | ArrayLike) -> pd.Categorical:
    """Each sample's batch, named as text, so that 1 in a file and in an array are the same."""
    values = data.per_sample(batch, "batch")
    batches = _categories(values)
    if n_gaps := int(np.sum(batches.codes < 0)):
        raise InputError(
            f"The batch column {values.name!r} has no value for {n_gaps:,} of the "
            f"{len(values):,} samples. Give each a batch, or leave those samples out."
        )
    return batches


def fitted_batches(data: MultiViewData, batch: str | ArrayLike) -> pd.Categorical:
    batches = batches_of(data, batch)
    if len(batches.categories) > max(1, data.n_samples / 2):
        raise InputError(
            f"The batch column {data.per_sample(batch, 'batch').name!r} has "
            f"{len(batches.categories):,} different values for {data.n_samples:,} samples, so "
            "nearly every sample has its own. A batch is a group of samples, such as a run or site."
        )
    return batches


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
