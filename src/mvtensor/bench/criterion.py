"""A score for a clustering that needs no true classes and no method's own embedding."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.bench.views import scaled_views
from mvtensor.core.arrays import off_device
from mvtensor.core.data import MultiViewData, absent_rows, as_data, select_rows
from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix, ViewsLike
from mvtensor.methods.fitting import in_memory
from mvtensor.ops.graph import choose_landmarks, nearest_neighbours
from mvtensor.ops.linalg import CentredSparse, cross_product, dense, top_eigenpairs, unit_rows

_MOST_SAMPLES = 5000
_N_DIRECTIONS = 50
_N_NEIGHBORS = 10


def neighbor_agreement(views: ViewsLike, labels: ArrayLike) -> float:
    """How much more often than by chance a sample shares its cluster with its neighbours.

    This is Newman's modularity on the graph that links each of up to 5,000 samples to its ten
    nearest in the joined views, each scaled by its kind and reduced to 50 directions. The graph
    does not depend on the method, so scores compare across methods and settings.

    Parameters
    ----------
    views : list or dict of tables, MuData or MultiViewData
    labels : array-like of shape (n_samples,)

    Returns
    -------
    float
        Near 0 for random labels or one cluster; at most ``1 − 1/k`` for k clusters.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(200, n_clusters=4, separation=3, random_state=0)
    >>> round(neighbor_agreement(data, data.labels), 2)
    0.75
    """
    return Neighborhoods.of(as_data(views)).agreement(labels)


@dataclass(frozen=True)
class Neighborhoods:
    """The sampled `rows` and, for each, the positions among them of its `neighbors`."""

    n_samples: int
    rows: np.ndarray
    neighbors: np.ndarray

    @classmethod
    def of(cls, data: MultiViewData) -> Self:
        if data.n_samples < 2:
            raise InputError("A sample needs another for a neighbour, and there is only one.")
        rng = np.random.default_rng(0)
        rows = choose_landmarks(data.n_samples, _MOST_SAMPLES, rng)
        sampled = [in_memory(select_rows(view, rows)) for view in data.views]
        scaled = scaled_views(dict(zip(data.view_names, sampled, strict=True)))
        parts = [
            unit_rows(_main_directions(view, rng)) * ~absent_rows(raw)[:, None]
            for view, raw in zip(scaled, sampled, strict=True)
        ]
        found = nearest_neighbours(unit_rows(np.hstack(parts)), _N_NEIGHBORS)
        return cls(data.n_samples, rows, found.indices)

    def agreement(self, labels: ArrayLike) -> float:
        labels = np.asarray(off_device(labels))
        if labels.shape != (self.n_samples,):
            raise InputError(f"labels has shape {labels.shape} for {self.n_samples:,} samples.")
        own, clusters = pd.factorize(labels[self.rows], use_na_sentinel=False)
        theirs = own[self.neighbors]
        starts, ends = (
            np.bincount(codes.ravel(), minlength=len(clusters)) / codes.size
            for codes in (own, theirs)
        )
        return float(np.mean(theirs == own[:, None]) - starts @ ends)


def _main_directions(view: Matrix | CentredSparse, rng: np.random.Generator) -> np.ndarray:
    width = view.shape[1]
    if width <= _N_DIRECTIONS:
        return dense(view)
    _, axes = top_eigenpairs(
        lambda axes: cross_product(view, view @ axes), width, _N_DIRECTIONS, rng, tolerance=1e-3
    )
    return view @ axes
