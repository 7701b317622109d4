"""Fitting any registered estimator, be it one of ours or a plain one that only sets `labels_`."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from mvtensor.core.arrays import to_host
from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData, is_stored
from mvtensor.core.errors import InputError, MvtensorError
from mvtensor.core.types import Matrix, View
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.relations import KindsSetting


def fit_on(
    estimator: BaseEstimator,
    data: MultiViewData,
    compute: Compute | None = None,
    *,
    kinds: KindsSetting = None,
    **columns: Any,
) -> None:
    """Ours get `data`. A plain one gets a list of arrays in memory, and so no true classes.

    `columns` names an annotation for each further argument of `fit`, such as `batch`.
    """
    name = type(estimator).__name__
    if isinstance(estimator, MultiViewEstimator):
        if kinds:
            estimator.set_params(kinds=kinds)
        estimator.fit(data, compute=compute, **columns)
    elif compute not in (None, Compute()):
        raise InputError(f"{name} runs in memory alone, so leave out the flags for large data.")
    else:
        values = {key: _annotation_values(data, names, key) for key, names in columns.items()}
        try:
            estimator.fit([in_memory(view) for view in data.views], **values)
        except (ValueError, TypeError) as error:
            raise MvtensorError(f"{name} refused the data or a setting: {error}") from error


def _annotation_values(data: MultiViewData, names: str | list[str], argument: str) -> np.ndarray:
    """A vector for one name, and a column for each of a list."""
    if isinstance(names, list):
        return np.column_stack([data.per_sample(name, argument) for name in names])
    return data.per_sample(names, argument).to_numpy()


def in_memory(view: View) -> Matrix:
    """A NumPy or SciPy array of floats: products of a file's small integers would overflow."""
    rows = view[0 : view.shape[0]]
    if not sparse.issparse(rows):
        rows = np.asarray(rows) if is_stored(view) else to_host(rows)
    return rows if rows.dtype in (np.float32, np.float64) else rows.astype(np.float64)
