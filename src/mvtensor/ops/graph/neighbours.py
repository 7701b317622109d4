"""Exact nearest neighbours, a block of queries at a time, on the device that holds the points."""

import math
from typing import NamedTuple

import array_api_compat
import numpy as np

from mvtensor.core.arrays import as_float64, device_of, like, namespace, product_rounding
from mvtensor.core.blocks import map_ordered, row_spans
from mvtensor.core.types import Array
from mvtensor.ops.linalg import squared_row_norms

_SMALLEST_DEPTH = 4


class Neighbours(NamedTuple):
    """For each query, row numbers and squared distances, nearest first."""

    indices: Array
    squared_distances: Array


def nearest_neighbours(points: Array, count: int, queries: Array | None = None) -> Neighbours:
    """The `count` nearest `points` to each query, or all of them if there are fewer.

    Without `queries`, the nearest other points to each point.
    """
    xp, dtype = namespace(points), points.dtype
    if product_rounding(points) > xp.finfo(dtype).eps:
        # TF32 products err by more than near neighbours are apart.
        points, queries = as_float64(points), None if queries is None else as_float64(queries)
    among_themselves = queries is None
    queries = points if queries is None else queries
    count = min(count, points.shape[0] - among_themselves)
    n_wanted = count + among_themselves
    depth = max(1, math.isqrt(points.shape[0] // max(n_wanted, 1)))
    targets = _targets(points, depth)

    def search(rows: slice) -> Neighbours:
        block = queries[rows, :]
        scores = xp.concat([block, xp.ones_like(block[:, :1])], axis=1) @ targets
        indices = _smallest_by_groups(scores, n_wanted, depth)
        indices = _picked(indices, xp.argsort(_picked(scores, indices), axis=1))
        if among_themselves:
            indices = _without_self(indices, rows)
        distances = _picked(scores, indices) + squared_row_norms(block)[:, None]
        return Neighbours(indices, xp.astype(xp.clip(distances, min=0.0), dtype, copy=False))

    found = list(map_ordered(search, row_spans(queries, points.shape[0]), points))
    return Neighbours(*(xp.concat(pieces, axis=0) for pieces in zip(*found, strict=True)))


def _targets(points: Array, depth: int) -> Array:
    """Columns that give ``|p|² − 2 q·p`` for a row ``(q, 1)``, padded to a multiple of `depth`."""
    xp = namespace(points)
    padding = np.zeros((-points.shape[0] % depth, points.shape[1] + 1))
    padding[:, -1] = xp.finfo(points.dtype).max
    targets = xp.concat([-2 * points, squared_row_norms(points)[:, None]], axis=1)
    return xp.concat([targets, like(padding, points)]).T


def _smallest_by_groups(scores: Array, count: int, depth: int) -> Array:
    """The smallest scores lie in the groups with the smallest minima, which are quick to find."""
    if count == 1 or depth < _SMALLEST_DEPTH:
        return _smallest(scores, count)
    xp, n_rows, n_groups = namespace(scores), scores.shape[0], scores.shape[1] // depth
    groups = _smallest(xp.min(xp.reshape(scores, (n_rows, depth, n_groups)), axis=1), count)
    steps = n_groups * xp.arange(depth, device=device_of(scores))
    columns = xp.reshape(groups[:, None, :] + steps[:, None], (n_rows, -1))
    return _picked(columns, _smallest(_picked(scores, columns), count))


def _smallest(scores: Array, count: int) -> Array:
    """The columns of each row's smallest scores, in any order. The array API has no top-k."""
    xp = namespace(scores)
    if count == 1:
        return xp.argmin(scores, axis=1)[:, None]
    if array_api_compat.is_torch_array(scores):
        return scores.topk(count, dim=1, largest=False, sorted=False).indices
    if not hasattr(xp, "argpartition"):
        return xp.argsort(scores, axis=1)[:, :count]
    if xp is np:
        # NumPy selects values three times faster than positions. Only ties need the latter.
        cells = np.flatnonzero(scores <= np.partition(scores, count - 1)[:, count - 1 : count])
        if len(cells) == count * len(scores):
            return cells.reshape(-1, count) % scores.shape[1]
    return xp.argpartition(scores, count - 1, axis=1)[:, :count]


def _picked(table: Array, columns: Array) -> Array:
    """``take_along_axis`` on the rows; a flat index is several times faster in NumPy."""
    xp = namespace(table)
    starts = table.shape[1] * xp.arange(table.shape[0], device=device_of(table))[:, None]
    values = xp.take(xp.reshape(table, (-1,)), xp.reshape(columns + starts, (-1,)))
    return xp.reshape(values, columns.shape)


def _without_self(indices: Array, rows: slice) -> Array:
    """Drop each point from its own list, or the last entry where its repeats crowded it out."""
    xp = namespace(indices)
    own = xp.arange(rows.start, rows.stop, device=device_of(indices))[:, None]
    passed = xp.cumulative_sum(xp.astype(indices[:, :-1] == own, xp.int32), axis=1) > 0
    return xp.where(passed, indices[:, 1:], indices[:, :-1])


def choose_landmarks(n_samples: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The sorted rows on which a graph is built: all of them, or a random `count`."""
    if n_samples <= count:
        return np.arange(n_samples)
    return np.sort(rng.choice(n_samples, count, replace=False))
