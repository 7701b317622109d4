"""Views in memory, as the methods under test, the baselines and the criterion take them."""

from mvtensor.core.data import as_data
from mvtensor.core.types import Matrix, ViewsLike
from mvtensor.explain.sampling import scalers_by_kind
from mvtensor.methods.fitting import in_memory
from mvtensor.ops.linalg import CentredSparse


def scaled_views(views: ViewsLike) -> list[Matrix | CentredSparse]:
    """Dense arrays, or `CentredSparse` ones. An absent sample gets the view's mean row."""
    data = as_data(views)
    return [
        scaler.apply(in_memory(view).astype(float, copy=False))
        for scaler, view in zip(scalers_by_kind(data), data.views, strict=True)
    ]
