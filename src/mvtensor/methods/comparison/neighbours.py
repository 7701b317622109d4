"""The neighbours from which the two graph methods start."""

import numpy as np

from mvtensor.ops.graph import Neighbours, nearest_neighbours
from mvtensor.ops.linalg import standardise_rows

# A sample's z-score takes two of its degrees of freedom.
_FEWEST_STANDARDISED = 4


def view_neighbours(views: list[np.ndarray], count: int, standardise: bool) -> list[Neighbours]:
    """Each view's nearest neighbours. A view without variation has none, and is left out."""
    views = [
        standardise_rows(x) if standardise and x.shape[1] >= _FEWEST_STANDARDISED else x
        for x in views
    ]
    varying = [x for x in views if np.ptp(x, axis=0).any()] or views
    return [nearest_neighbours(x - x.mean(axis=0), count) for x in varying]
