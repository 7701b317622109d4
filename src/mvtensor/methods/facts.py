"""The `batch` and `known` arguments, checked and numbered."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError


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
    if not len((classes := _categories(values)).categories):
        raise InputError(f"The known column {values.name!r} is empty: no sample has a label.")
    return classes


def _categories(values: pd.Series) -> pd.Categorical:
    codes, distinct = pd.factorize(values)
    texts = [
        str(int(v)) if isinstance(v, float | np.floating) and v.is_integer() else str(v)
        for v in distinct
    ]
    named = pd.Categorical([text if text.strip() else None for text in texts])
    return pd.Categorical.from_codes(np.append(named.codes, -1)[codes], named.categories)
