"""Removing batches within clusters, after Korsunsky et al., Harmony (2019).

Soft clusters cover the scores of all views. Each batch has its own shift in each of them, and a
row loses the mean shift of the clusters that it belongs to. The effects of several columns add up.
"""

from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np

from mvtensor.methods.default.constants import (
    CORRECTION_ROUNDS,
    DIVERSITY,
    ROWS_A_SOFT_CLUSTER,
    SOFT_CLUSTERS,
    SOFTNESS,
)
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import kmeans
from mvtensor.ops.partition.tied_mixture import probabilities
from mvtensor.ops.scaling.thresholds import LARGEST_PLEX

MOST_ROWS, UNKNOWN = SOFT_CLUSTERS * ROWS_A_SOFT_CLUSTER, -1


@dataclass(frozen=True)
class Correction:
    """The fitted effects. `centres` and `shifts` are in units of the scores times `scales`."""

    scales: np.ndarray
    centres: np.ndarray
    shifts: np.ndarray
    """Of shape (n_batches, n_centres, n_scores)."""
    shares: np.ndarray
    """Of each batch's rows in each soft cluster."""
    temperature: float

    def of_columns(self, kept: np.ndarray) -> "Correction":
        """For the scores that a mask picks."""
        arrays = {name: getattr(self, name)[..., kept] for name in ("scales", "centres", "shifts")}
        return replace(self, **arrays)

    def apply(self, scores: np.ndarray, present: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """`present` marks cells. A row of an `UNKNOWN` batch counts as of the one it suits best."""
        points, corrected, batches = scores * self.scales, scores.copy(), batches.copy()

        def logits(rows: np.ndarray, batch: int) -> np.ndarray:
            near = closeness(points[rows], present[rows], self.centres + self.shifts[batch])
            return near / self.temperature + np.log(self.shares[batch] + 1e-9)

        if len(rows := np.flatnonzero(batches == UNKNOWN)):
            fits = [logits(rows, batch).max(axis=1) for batch in range(len(self.shifts))]
            batches[rows] = np.argmax(fits, axis=0)
        for batch in np.unique(batches):
            memberships = probabilities(logits(rows := np.flatnonzero(batches == batch), batch).T).T
            corrected[rows] -= memberships @ (self.shifts[batch] / self.scales) * present[rows]
        return corrected

    def applied_to(self, views: list[ReducedView], batches: np.ndarray) -> list[ReducedView]:
        parts = without_batches(self, *_scores_of(views, len(batches)), batches)
        return [replace(view, scores=part) for view, part in zip(views, parts, strict=True)]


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
        scores, present = joined(*_scores_of(views, len(batches)))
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
        distinct = distinct_rows(corrected[:MOST_ROWS])
        finest = len(distinct) // (2 * FEWEST_MEMBERS) + 1
        count = min(count, finest) if len(levels) > 1 else finest
        start = kmeans(distinct, count, np.random.default_rng(0), 1, CORRECTION_ROUNDS)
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
            logits = closeness(corrected, present, centres) / temperature + boosts[batches]
            odds = probabilities(logits.T).T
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


def map_batch(
    fitted: Correction, scores: np.ndarray, present: np.ndarray
) -> tuple[np.ndarray, Correction, np.ndarray]:
    """Map an unseen batch onto the fitted soft clusters, after Kang et al., Symphony (2021).

    Gives its overall shift, its correction after that, and marks on the rows of fitted types.
    """
    points, centres, columns = scores * fitted.scales, fitted.centres, present.any(axis=0)
    is_fitted = (n_cells := present.sum(axis=1)) >= np.median(n_cells[n_cells > 0])
    own = Registration.of(points[is_fitted][:, columns], centres[:, columns])
    own = replace(own, reach=own.reach + fitted.temperature)
    overall = np.zeros_like(fitted.scales)
    overall[columns] = own.best_shift()
    is_fitted[is_fitted] = own.matches(overall[columns])[own.labels]
    points, present, shifts = points[is_fitted], present[is_fitted], 0 * centres

    def beyond_chance(shift: np.ndarray, count: np.ndarray) -> np.ndarray:
        """Shrunk as James and Stein do. The fitted centres are means of a few rows too."""
        chance = own.reach * (1 / (count + 1) + 1 / ROWS_A_SOFT_CLUSTER)
        return shift * (1 - chance / (np.sum(shift**2, -1, keepdims=True) + 1e-30)).clip(min=0)

    odds = np.zeros((len(points), len(centres)), np.float32)
    for _ in range(CORRECTION_ROUNDS):
        corrected = points - (overall + odds @ shifts) * present
        odds = probabilities(closeness(corrected, present, centres).T / fitted.temperature).T
        counts = odds.T @ present
        sums = odds.T @ points - counts * centres
        if len(points):
            overall = beyond_chance(sums.sum(axis=0) / (counts.sum(axis=0) + 1e-6), odds.sum())
        shifts = local_shifts(sums - counts * overall, counts)
        shifts = beyond_chance(shifts, odds.sum(axis=0)[:, None]).astype(np.float32)
    shares = (odds.sum(axis=0) + 1) / (len(points) + len(centres))
    # A batch that shows no effect keeps exactly the labels that it would get without one.
    is_real = shares @ np.sum((overall + shifts) ** 2, axis=1) > own.reach / ROWS_A_SOFT_CLUSTER
    mapped = replace(fitted, shifts=shifts[None] * is_real, shares=shares[None])
    return overall * is_real / fitted.scales, mapped, is_fitted


def _scores_of(views: list[ReducedView], n_rows: int) -> tuple[list[np.ndarray], np.ndarray]:
    """The first rows' scores in each view, and a column a view that marks those that have it."""
    return [v.scores[:n_rows] for v in views], np.column_stack([v.present[:n_rows] for v in views])


def joined(scores: list[np.ndarray], present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The views' scores side by side, and ones in the cells of the views that a row has."""
    cells = np.repeat(present, [part.shape[1] for part in scores], axis=1).astype(np.float32)
    return np.hstack(scores) * cells, cells


def without_batches(
    correction: Correction | None, scores: list[np.ndarray], has: np.ndarray, batches: np.ndarray
) -> list[np.ndarray]:
    if correction is None or not len(correction.shifts):
        return scores
    ends = np.cumsum([part.shape[1] for part in scores])
    return np.split(correction.apply(*joined(scores, has), batches), ends[:-1], axis=1)


def distinct_rows(points: np.ndarray) -> np.ndarray:
    """Copies count once in k-means, or a stored centre could be a fitted sample's very row."""
    return points[np.sort(np.unique(points.sum(1, float), return_index=True)[1])]


def closeness(points: np.ndarray, present: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The log density of unit Gaussians over the present cells, up to a constant for each row."""
    squares = squared_row_norms(centres) if present.all() else present @ (centres**2).T
    return points @ centres.T - squares / 2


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


def _scales(view: ReducedView) -> np.ndarray:
    """Views count alike, and a Wiener filter damps their directions of noise."""
    signal = view.variances / (view.variances + view.noise_edge)
    return (signal / np.sqrt(view.variances.sum() + 1e-30)).astype(np.float32)


@dataclass(frozen=True)
class Registration:
    """A batch's overall shift, by iterative closest points (Besl and McKay, 1992).

    The difference of the means would be wrong for a batch of another make-up, so the batch's
    micro-clusters are laid on the centres of the `others`, and only the ones that match count.
    """

    labels: np.ndarray
    centres: np.ndarray
    shares: np.ndarray
    reach: float
    """The usual squared distance within a micro-cluster. Nearer centres match."""
    others: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, others: np.ndarray) -> "Registration":
        count, rng = int(len(points) ** 0.5), np.random.default_rng(0)
        labels, centres, inertia = kmeans(points, count, rng, 1, CORRECTION_ROUNDS)
        shares = np.bincount(labels, minlength=count) / len(points) + 1e-9
        return cls(labels, centres, shares, inertia / max(len(points) - count, 1) + 1e-12, others)

    def best_shift(self) -> np.ndarray:
        """It is none for a batch that holds other types than the rest."""
        still, count = 0 * self.centres[0], len(self.centres)
        if not len(self.others):
            return still
        # Under a large shift the nearest centres are not the matching ones, so try other pairs.
        pairs = np.concatenate(self.centres[:: int(count**0.5), None] - self.others[:count])
        means = self.shares @ self.centres - self.others.mean(axis=0)
        settled = map(self._settled, (still, means, self._cheapest(pairs)))
        trials = [still] * bool(self.matches(still).any()) + [*filter(self._is_supported, settled)]
        return self._cheapest(np.array(trials or [still]))

    def matches(self, shift: np.ndarray) -> np.ndarray:
        return squared_distances(self.centres - shift, self.others).min(axis=1) < self.reach

    def _cheapest(self, shifts: np.ndarray) -> np.ndarray:
        gaps = squared_distances(np.concatenate(self.centres - shifts[:, None]), self.others)
        costs = np.log(gaps.min(axis=1) + self.reach).reshape(len(shifts), -1) @ self.shares
        return shifts[costs.argmin()]

    def _settled(self, shift: np.ndarray) -> np.ndarray:
        """Follow the mutual nearest neighbours, and the close ones most."""
        for _ in range(CORRECTION_ROUNDS):
            squares = squared_distances(self.centres - shift, self.others).astype(float)
            nearest = squares.argmin(axis=1)
            is_mutual = squares.argmin(axis=0)[nearest] == np.arange(len(nearest))
            weights = is_mutual * self.shares / (squares.min(axis=1) + self.reach) ** 2
            shift = weights @ (self.centres - self.others[nearest]) / weights.sum()
        return shift.astype(np.float32)

    def _is_supported(self, shift: np.ndarray) -> bool:
        matched, before = self.shares * self.matches(shift), self.shares @ self.matches(0 * shift)
        if (is_small := shift @ shift < self.reach) or not matched.any():
            return bool(is_small)
        middle = np.average(self.centres - shift, axis=0, weights=matched)
        own = squared_distances(self.centres - shift, middle[None])[:, 0]
        if np.average(own, weights=matched) > self.reach:
            return bool(matched.sum() >= before)
        # One cluster can be moved onto any other, so it must be nearly all of the batch. A new
        # type then lies about halfway towards the other types, and a shifted one hardly leans to
        # any: a quarter parts the two cases. Micro-clusters are apart beyond twice their radius.
        lengths, apart = squared_distances(self.others, middle[None])[:, 0], 2**2 * self.reach
        leans = ((self.others - middle) @ shift)[lengths > apart] / lengths[lengths > apart]
        elsewhere = self.shares @ (own > max(apart, shift @ shift / 2**2))
        return not before and max([elsewhere, *leans]) < 1 / 4
