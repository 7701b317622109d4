"""Neighbour graphs of the landmarks."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import like, namespace, to_host
from mvtensor.core.types import Array
from mvtensor.methods.default.constants import CLOSE_NEIGHBOURS, NEIGHBOURS
from mvtensor.ops.graph import Neighbours, adaptive_graph, nearest_neighbours


@dataclass(frozen=True)
class Link:
    """Joins each point to its nearest ones."""

    n_neighbors: int = NEIGHBOURS
    device_of: Array | None = field(default=None, repr=False, compare=False)
    """An array on the device that searches. A fit sets it."""

    def for_clusters(self, size: float, device_of: Array) -> Self:
        """With no more neighbours than clusters of that size can supply."""
        count = int(min(max(size, CLOSE_NEIGHBOURS), self.n_neighbors))
        return replace(self, n_neighbors=count, device_of=device_of)

    def placed(self, points: np.ndarray) -> Array:
        model = points if self.device_of is None else self.device_of
        return like(points, model, namespace(model).float32)

    def neighbours(self, points: np.ndarray) -> Neighbours:
        # A trace of the row before settles ties, which rounding would settle at random.
        points = points + np.roll(points, 1, axis=0) / 200
        return Neighbours(*map(to_host, nearest_neighbours(self.placed(points), self.n_neighbors)))

    def __call__(self, points: np.ndarray, present: np.ndarray) -> sparse.csr_array:
        """A symmetric graph, in which only the points that are `present` have edges."""
        rows = np.flatnonzero(present).astype(np.int32)
        graph = adaptive_graph(self.neighbours(points[rows]))
        starts = graph.indptr[np.r_[0, np.cumsum(present)]]
        return sparse.csr_array((graph.data, rows[graph.indices], starts), (len(present),) * 2)
