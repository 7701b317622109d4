"""Views in memory, as the methods under test, the baselines and the criterion take them."""

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import to_host
from mvtensor.core.data import as_data, is_stored
from mvtensor.core.types import Matrix, View, ViewsLike
from mvtensor.explain.sampling import scalers_by_kind
from mvtensor.ops.linalg import CentredSparse


def in_memory(view: View) -> Matrix:
    """A NumPy or SciPy array of floats: products of a file's small integers would overflow."""
    rows = view[0 : view.shape[0]]
    if not sparse.issparse(rows):
        rows = np.asarray(rows) if is_stored(view) else to_host(rows)
    return rows if rows.dtype in (np.float32, np.float64) else rows.astype(np.float64)


def scaled_views(views: ViewsLike) -> list[Matrix | CentredSparse]:
    """Dense arrays, or `CentredSparse` ones. An absent sample gets the view's mean row."""
    data = as_data(views)
    return [
        scaler.apply(in_memory(view).astype(float, copy=False))
        for scaler, view in zip(scalers_by_kind(data), data.views, strict=True)
    ]
