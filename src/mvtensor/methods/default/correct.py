"""Removing batches within clusters, after Korsunsky et al., Harmony (2019).

Soft clusters cover the scores of all views. Each batch has its own shift in each of them, and a
row loses the mean shift of the clusters that it belongs to. The effects of several columns add up.
"""

from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from mvtensor.methods.default.constants import (
    CORRECTION_ROUNDS,
    DIVERSITY,
    ROWS_A_SOFT_CLUSTER,
    SOFT_CLUSTERS,
    SOFTNESS,
)
from mvtensor.methods.default.correction import Correction, closeness, softmax
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.methods.default.registration import Registration
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.ops.partition import kmeans
from mvtensor.ops.scaling.thresholds import LARGEST_PLEX

MOST_ROWS = SOFT_CLUSTERS * ROWS_A_SOFT_CLUSTER


@dataclass(frozen=True)
class Correct:
    """Learns the shifts that make batches overlap wherever they hold the same kinds of sample."""

    def __call__(
        self, views: list[ReducedView], batches: np.ndarray, levels: np.ndarray
    ) -> Correction:
        """`batches` numbers the batch of each of the first rows, whose order is random.

        `levels` has a row for each batch, with its level in each batch column. With one batch
        there are no shifts, but soft clusters to which a later batch can be brought.
        """
        scores, present = joined_scores(views, len(batches))
        points = scores * (scales := np.concatenate([_scales(view) for view in views]))
        overall = np.zeros((len(levels), len(scales)), np.float32)
        # With several columns, each is estimated again once the others have been removed.
        for column in [*levels.T, *levels.T[:-1]]:
            overall += _overall_shifts(
                points - overall[batches] * present, present, column, batches
            )
        corrected = points - overall[batches] * present
        count = np.clip(len(points) // ROWS_A_SOFT_CLUSTER, 1, SOFT_CLUSTERS)
        # With no shifts to estimate, finer clusters cost nothing, and serve a later batch better.
        # Copies count once, or a centre could be a fitted sample's very row.
        firsts = np.sort(np.unique(corrected[:MOST_ROWS].sum(1, float), return_index=True)[1])
        finest = len(firsts) // (2 * FEWEST_MEMBERS) + 1
        count = min(count, finest) if len(levels) > 1 else finest
        start = kmeans(corrected[firsts], count, np.random.default_rng(0), 1, CORRECTION_ROUNDS)
        sizes = np.bincount(start.labels, minlength=count)
        centres = start.centres[sizes >= min(FEWEST_MEMBERS, sizes.max())]
        temperature = SOFTNESS * float(corrected.var(axis=0).sum()) + 1e-12
        if len(levels) == 1:
            no_shifts = np.zeros((0, *centres.shape), np.float32)
            return Correction(scales, centres, no_shifts, no_shifts[:, :, 0], temperature)

        order = np.argsort(batches, stable=True)
        points, corrected, present, batches = (
            rows[order] for rows in (points, corrected, present, batches)
        )
        members = list(starmap(slice, pairwise(np.searchsorted(batches, range(len(levels) + 1)))))
        # Which batches share a level, in each column.
        pools = (levels.T[:, :, None] == levels.T[:, None]).astype(np.float32)
        effects = np.zeros((*pools.shape[:2], *centres.shape), np.float32)
        boosts = np.zeros((len(levels), len(centres)), np.float32)
        for _ in range(CORRECTION_ROUNDS):
            odds = softmax(closeness(corrected, present, centres) / temperature + boosts[batches])
            observed = np.array([odds[rows].sum(axis=0) for rows in members])
            expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(points)
            wanted = DIVERSITY * np.log((pools @ expected + 1) / (pools @ observed + 1)).sum(axis=0)
            # Full steps would overshoot, since all rows move at once.
            boosts += (wanted - boosts) / (1 + DIVERSITY * len(pools))
            counts = np.array([odds[rows].T @ present[rows] for rows in members])
            centres = odds.T @ corrected / (counts.sum(axis=0) + 1e-6)
            sums = np.array([odds[rows].T @ points[rows] for rows in members])
            sums -= counts * (centres + overall[:, None])
            for effect, pool, column in zip(effects, pools, levels.T, strict=True):
                left = sums - counts * (effects.sum(axis=0) - effect)
                estimate = shared_shifts if _are_small(column[batches]) else local_shifts
                effect[:] = estimate(np.tensordot(pool, left, 1), np.tensordot(pool, counts, 1))
            # Shifts that all batches share would only move the cluster.
            common = np.einsum("bk,fbkd->kd", observed / observed.sum(axis=0), effects)
            shifts, centres = overall[:, None] + effects.sum(axis=0) - common, centres + common
            for rows, own in zip(members, shifts, strict=True):
                corrected[rows] = points[rows] - odds[rows] @ own * present[rows]
        shares = observed / (observed.sum(axis=1, keepdims=True) + 1e-6)
        return Correction(scales, centres, shifts, shares, temperature)


def local_shifts(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mean residuals under Harmony's ridge of 1. A few rows would give noise, and be given away."""
    return (counts >= FEWEST_MEMBERS) * sums / (counts + 1)


def shared_shifts(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each batch's mean residual over all soft clusters, which allows for its make-up."""
    return local_shifts(sums.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True))


def _are_small(codes: np.ndarray) -> bool:
    """Whether most rows are in batches such as plexes, too small to show groups to match."""
    return bool(np.median(np.bincount(codes)[codes]) <= LARGEST_PLEX)


def _overall_shifts(
    points: np.ndarray, present: np.ndarray, column: np.ndarray, batches: np.ndarray
) -> np.ndarray:
    """Each level of the column is laid over those before it, starting from the most varied.

    One that matches nothing waits for the others, which may bring the types that it has.
    """
    if not column.any():
        return np.zeros((len(column), 1), np.float32)
    sizes = np.bincount(codes := column[batches], minlength=column.max() + 1)
    if _are_small(codes):
        members = np.eye(len(sizes), dtype=np.float32)[codes].T
        return (members @ points / (members @ present).clip(min=1))[column]
    parts = {level: points[codes == level][:MOST_ROWS] for level in np.flatnonzero(sizes)}
    trust = sizes / (sizes + ROWS_A_SOFT_CLUSTER)
    queue = sorted(parts, key=lambda level: -parts[level].var(axis=0).sum() * trust[level])
    shifts, others = np.zeros((len(sizes), points.shape[1]), np.float32), points[:0]
    for turn, level in enumerate(queue):
        # Only the views that a level has can match.
        if not (has := present[codes == level].any(axis=0)).any():
            continue
        own = Registration.of(parts[level][:, has], others[:, has])
        shifts[level, has] = own.best_shift()
        if 0 < turn < len(parts) and not own.matches(shifts[level, has]).any():
            queue.append(level)
        elif has.all() or not turn:
            centres = own.centres @ np.eye(len(has), dtype=np.float32)[has] - shifts[level]
            others = np.vstack([others, centres])[:MOST_ROWS]
    return (shifts - sizes @ shifts / sizes.sum())[column]


def joined_scores(
    views: list[ReducedView], n_rows: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The views' scores side by side, and ones in the cells of the views that a row has."""
    cells = [np.broadcast_to(v.present[:, None], v.scores.shape)[:n_rows] for v in views]
    return np.hstack([v.scores[:n_rows] for v in views]), np.hstack(cells, dtype=np.float32)


def _scales(view: ReducedView) -> np.ndarray:
    """Views count alike, and a Wiener filter damps their directions of noise."""
    signal = view.variances / (view.variances + view.noise_edge)
    return (signal / np.sqrt(view.variances.sum() + 1e-30)).astype(np.float32)
