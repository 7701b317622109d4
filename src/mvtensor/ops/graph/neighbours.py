"""Exact nearest neighbours, a block of queries at a time, on the device that holds the points."""

from typing import NamedTuple

import array_api_compat
import numpy as np

from mvtensor.core.arrays import as_float64, device_of, like, namespace, product_rounding
from mvtensor.core.blocks import map_ordered, row_spans
from mvtensor.core.types import Array
from mvtensor.ops.linalg import squared_row_norms

# With fewer groups, their minima take longer to find. The scores are read thrice, from cache.
_FEWEST_GROUPS, _CACHED_CELLS = 384, 2**18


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
    depth = max(1, points.shape[0] // max(_FEWEST_GROUPS, 8 * n_wanted))
    targets = _targets(points, depth)

    def search(rows: slice) -> tuple[Array, Array]:
        block = queries[rows, :]
        scores = xp.concat([block, xp.ones_like(block[:, :1])], axis=1) @ targets
        columns, values = _candidates(scores, n_wanted, depth)
        order = xp.argsort(values, axis=1)[:, :n_wanted]
        return _picked(columns, order), _picked(values, order) + squared_row_norms(block)[:, None]

    # Each product reads all the points, so wide ones need more queries than the cache holds.
    cells = max(_CACHED_CELLS, points.shape[0] * min(points.shape[1] // 2, 128))
    found = map_ordered(search, row_spans(queries, points.shape[0], cells), points)
    indices, distances = (xp.concat(pieces, axis=0) for pieces in zip(*found, strict=True))
    if among_themselves:
        # Each point leaves its own list, or the last entry does where its repeats crowded it out.
        own = xp.arange(points.shape[0], device=device_of(indices))[:, None]
        passed = xp.cumulative_sum(xp.astype(indices[:, :-1] == own, xp.int32), axis=1) > 0
        indices, distances = (xp.where(passed, x[:, 1:], x[:, :-1]) for x in (indices, distances))
    return Neighbours(indices, xp.astype(xp.clip(distances, min=0.0), dtype, copy=False))


def _targets(points: Array, depth: int) -> Array:
    """Columns that give ``|p|² − 2 q·p`` for a row ``(q, 1)``, padded to a multiple of `depth`."""
    xp = namespace(points)
    padding = np.zeros((-points.shape[0] % depth, points.shape[1] + 1))
    padding[:, -1] = xp.finfo(points.dtype).max
    targets = xp.concat([-2 * points, squared_row_norms(points)[:, None]], axis=1)
    return xp.concat([targets, like(padding, points)]).T


def _candidates(scores: Array, count: int, depth: int) -> tuple[Array, Array]:
    """A few columns of each row, with its `count` smallest scores among them; and their scores."""
    xp, (n_rows, width) = namespace(scores), scores.shape
    if count == 1:
        columns = xp.argmin(scores, axis=1)[:, None]
    elif xp is np:
        # Of the minima of groups of columns, the `count`th bounds the wanted scores, and closely.
        minima = scores.reshape(n_rows, depth, -1).min(axis=1)
        cells = np.flatnonzero(scores <= np.partition(minima, count - 1)[:, count - 1 : count])
        starts = np.searchsorted(cells, (firsts := width * np.arange(n_rows + 1)))
        places = starts[:-1, None] + np.arange(np.diff(starts).max())
        cells, is_own = cells.take(places, mode="clip"), places < starts[1:, None]
        return cells - firsts[:-1, None], np.where(is_own, scores.take(cells), np.inf)
    elif array_api_compat.is_torch_array(scores):  # The array API has no top-k.
        columns = scores.topk(count, dim=1, largest=False, sorted=False).indices
    elif hasattr(xp, "argpartition"):
        columns = xp.argpartition(scores, count - 1, axis=1)[:, :count]
    else:
        columns = xp.argsort(scores, axis=1)[:, :count]
    return columns, _picked(scores, columns)


def _picked(table: Array, columns: Array) -> Array:
    """``take_along_axis`` on the rows; a flat index is several times faster in NumPy."""
    xp = namespace(table)
    starts = table.shape[1] * xp.arange(table.shape[0], device=device_of(table))[:, None]
    values = xp.take(xp.reshape(table, (-1,)), xp.reshape(columns + starts, (-1,)))
    return xp.reshape(values, columns.shape)


def choose_landmarks(n_samples: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The sorted rows on which a graph is built: all of them, or a random `count`."""
    if n_samples <= count:
        return np.arange(n_samples)
    return np.sort(rng.choice(n_samples, count, replace=False))
