"""k-means on any array library. All starts advance together, as one batch of products."""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import as_float64, device_of, like, namespace, take_rows, to_host
from mvtensor.core.blocks import map_ordered, row_spans
from mvtensor.core.types import Array
from mvtensor.ops.graph import nearest_neighbours
from mvtensor.ops.linalg import squared_row_norms

# A start has settled when its centres move by less than this share of the mean column variance.
_TOLERANCE = 1e-4
_SAMPLE_ROWS_A_CLUSTER = 100
_MOST_TABULATED_ROWS = 2000


class KMeansFit(NamedTuple):
    """Labels and centres on the host, and the sum of squared distances to the centres."""

    labels: np.ndarray
    centres: np.ndarray
    inertia: float


def kmeans(
    points: Array,
    n_clusters: int,
    rng: np.random.Generator,
    n_starts: int = 10,
    max_steps: int = 100,
    competing_rows: int = 20_000,
) -> KMeansFit:
    """The best of several greedy k-means++ starts. Random numbers are drawn on the host.

    With more than `competing_rows`, the starts compete on a sample, and the winner runs on all.
    """
    xp = namespace(points)
    mean = xp.mean(points, axis=0)
    points = points - mean
    n_sampled = max(competing_rows, _SAMPLE_ROWS_A_CLUSTER * n_clusters)
    sample = points
    if points.shape[0] > n_sampled:
        sample = take_rows(points, np.sort(rng.choice(points.shape[0], n_sampled, replace=False)))
    tolerance = _TOLERANCE * float(xp.mean(squared_row_norms(sample))) / points.shape[1]

    if xp is np and n_starts == 1:
        seeds = _single_start(sample, n_clusters, rng)[None]
    else:
        seeds = _seeds(sample, n_clusters, n_starts, rng)
    centres, inertias = _settle(sample, seeds, tolerance, max_steps)
    # Starts that reach one optimum differ by rounding, which must not choose between them.
    best = int(np.argmax(inertias <= inertias.min() + 1e-5 * abs(inertias.min())))
    centres = centres[best : best + 1, ...]
    if sample is not points:
        centres, _ = _settle(points, centres, tolerance, max_steps)
    nearest = nearest_neighbours(centres[0, ...], 1, points)
    inertia = float(xp.sum(as_float64(nearest.squared_distances)))
    return KMeansFit(to_host(nearest.indices[:, 0]), to_host(centres[0, ...] + mean), inertia)


def _seeds(points: Array, n_clusters: int, n_starts: int, rng: np.random.Generator) -> Array:
    """Draw each centre far from those so far, keeping the best of a few draws."""
    xp, device, n_points = namespace(points), device_of(points), points.shape[0]
    n_trials = 2 + int(np.log(n_clusters))
    norms, doubled = squared_row_norms(points), -2 * points.T
    starts = xp.arange(n_starts, device=device)
    offsets = as_float64(starts)[:, None]
    draws = like(rng.random((n_clusters, n_starts, n_trials)), offsets) + offsets

    def distances_from(rows: Array) -> Array:
        distances = xp.take(points, rows, axis=0) @ doubled
        distances += norms
        distances += xp.take(norms, rows)[:, None]
        return distances

    chosen = [like(rng.integers(n_points, size=n_starts), points)]
    nearest = distances_from(chosen[0])
    for index in range(1, n_clusters):
        # One sorted list holds every start's distribution: start s covers s to s + 1.
        odds = xp.cumulative_sum(as_float64(xp.clip(nearest, min=1e-30)), axis=1)
        odds = xp.reshape(odds / odds[:, -1:] + offsets, (-1,))
        trials = xp.searchsorted(odds, xp.reshape(draws[index, ...], (-1,))) % n_points
        outcomes = xp.reshape(distances_from(trials), (n_starts, n_trials, n_points))
        outcomes = xp.minimum(outcomes, nearest[:, None, :])
        best = xp.argmin(xp.sum(outcomes, axis=2), axis=1) + n_trials * starts
        chosen.append(xp.take(trials, best))
        nearest = xp.take(xp.reshape(outcomes, (-1, n_points)), best, axis=0)
    seeds = xp.take(points, xp.reshape(xp.stack(chosen, axis=1), (-1,)), axis=0)
    return xp.reshape(seeds, (n_starts, n_clusters, -1))


def _single_start(points: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """What `_seeds` draws for one start on the host, where its many calls outweigh their work."""
    n_points, norms, doubled = len(points), squared_row_norms(points), -2 * points.T
    draws = rng.random((n_clusters, 2 + int(np.log(n_clusters))))
    # One large product is several times quicker than as many rows of it in turn.
    is_tabulated = n_points <= min(3 * draws.size, _MOST_TABULATED_ROWS)
    table = points @ doubled if is_tabulated else None

    def distances_from(rows: np.ndarray) -> np.ndarray:
        distances = points[rows] @ doubled if table is None else table[rows]
        distances += norms
        distances += norms[rows, None]
        return distances

    chosen = list(first := rng.integers(n_points, size=1))
    nearest = distances_from(first)[0]
    for shares in draws[1:]:
        odds = np.maximum(nearest, 1e-30).cumsum(dtype=float)
        trials = odds.searchsorted(shares * odds[-1])
        outcomes = np.minimum(distances_from(trials), nearest)
        best = outcomes.sum(axis=1).argmin()
        chosen.append(trials[best])
        nearest = outcomes[best]
    return points[chosen]


def _settle(
    points: Array, centres: Array, tolerance: float, max_steps: int
) -> tuple[Array, np.ndarray]:
    """Lloyd's iteration on centres of shape (starts, clusters, columns), and their inertias."""
    xp = namespace(points)
    # A column of ones adds each centre's norm to its scores, and counts each cluster's points.
    extended = xp.concat([points, xp.ones_like(points[:, :1])], axis=1)
    settled = [centres[start, ...] for start in range(centres.shape[0])]
    inertias = np.full(len(settled), float(xp.sum(as_float64(squared_row_norms(points)))))
    gains, moving = np.zeros(len(settled)), np.arange(len(settled))
    for _ in range(max_steps):
        moved, gains[moving] = _lloyd_step(extended, centres)
        shifts = to_host(xp.sum(squared_row_norms(moved - centres), axis=1))
        for position, start in enumerate(moving):
            settled[start] = moved[position, ...]
        unsettled = np.flatnonzero(shifts > tolerance)
        if not len(unsettled):
            break
        moving, centres = moving[unsettled], take_rows(moved, unsettled)
    return xp.stack(settled), inertias - gains


def _lloyd_step(extended: Array, centres: Array) -> tuple[Array, np.ndarray]:
    """The centres that follow, and by how much each start's inertia is below that about 0."""
    xp = namespace(extended)
    n_starts, n_clusters, width = centres.shape
    flat = xp.reshape(centres, (-1, width))
    factors = xp.concat([2 * flat, -squared_row_norms(flat)[:, None]], axis=1)

    def assign(rows: slice) -> tuple[Array, Array]:
        # With points on the last axis, every step below runs along contiguous memory.
        block = extended[rows, :]
        scores = xp.reshape(factors @ block.T, (n_starts, n_clusters, -1))
        best = xp.max(scores, axis=1, keepdims=True)
        members = xp.reshape(xp.astype(scores == best, block.dtype), (flat.shape[0], -1))
        return members @ block, xp.sum(as_float64(best[:, 0, :]), axis=1)

    spans = row_spans(extended, n_starts * n_clusters)
    sums, gains = (
        reduce(add, parts) for parts in zip(*map_ordered(assign, spans, extended), strict=True)
    )
    sizes = sums[:, -1:]
    moved = xp.where(sizes > 0, sums[:, :-1] / xp.maximum(sizes, xp.ones_like(sizes)), flat)
    return xp.reshape(moved, centres.shape), to_host(gains)
