"""A neighbour graph of any number of points, in the form that scanpy and UMAP expect."""

import math

import numpy as np
from scipy import sparse

from mvtensor.ops.graph.affinity import directed_graph
from mvtensor.ops.graph.neighbours import Neighbours, nearest_neighbours

_N_NEIGHBOURS = 15
# Beyond this many points, each is compared only with those of the cells around its own.
_EXACT_POINTS, _CELLS_SEARCHED = 20_000, 12


def connectivities(points: np.ndarray) -> sparse.csr_array:
    """Symmetric weights from 0 to 1, which fall with the distance beyond a point's nearest."""
    is_few = len(points) <= _EXACT_POINTS
    indices, squares = nearest_neighbours(points, _N_NEIGHBOURS) if is_few else _by_cells(points)
    excess = np.sqrt(squares) - np.sqrt(squares[:, :1])
    weights = np.exp(-2 * excess / (excess.mean(axis=1, keepdims=True) + 1e-12)).clip(min=1e-3)
    graph = directed_graph(indices, weights.astype(np.float32))
    return sparse.csr_array(graph + graph.T - graph.multiply(graph.T))


def _by_cells(points: np.ndarray) -> Neighbours:
    centres = points[np.random.default_rng(0).choice(len(points), math.isqrt(len(points)), False)]
    for _ in range(3):
        cells = np.unique(nearest_neighbours(centres, 1, points).indices, return_inverse=True)[1]
        members = np.split(np.argsort(cells.ravel()), np.cumsum(np.bincount(cells.ravel()))[:-1])
        centres = np.array([points[rows].mean(axis=0) for rows in members])
    found = Neighbours(
        *(np.zeros((len(points), _N_NEIGHBOURS), kind) for kind in (int, np.float32))
    )
    for own, around in enumerate(nearest_neighbours(centres, 100, centres).indices):
        rows = members[own]
        pool = np.concatenate([rows, *(members[cell] for cell in around if cell != own)])
        pool = pool[: len(rows) + _CELLS_SEARCHED * math.isqrt(len(points))]
        indices, squares = nearest_neighbours(points[pool], _N_NEIGHBOURS + 1, points[rows])
        # A point is its own nearest, unless its repeats crowd it out.
        others = np.argsort(pool[indices] == rows[:, None], axis=1, stable=True)[:, :-1]
        found.indices[rows] = np.take_along_axis(pool[indices], others, axis=1)
        found.squared_distances[rows] = np.take_along_axis(squares, others, axis=1)
    return found
