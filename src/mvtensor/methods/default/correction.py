"""Removing batches within clusters, after Korsunsky et al., Harmony (2019).

The scores of all views are covered by soft clusters. Each batch has its own shift in each of
them, and a row loses the mean shift of the clusters that it belongs to.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from mvtensor.methods.default.overlay import MOST_ROWS, cover_of, overlay
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import cuts, kmeans

UNKNOWN = -1


@dataclass(frozen=True)
class Correction:
    """`centres` and `shifts` are in the units of the joined scores times `scales`."""

    scales: np.ndarray
    centres: np.ndarray
    shifts: np.ndarray
    """Of shape (n_batches, n_centres, n_scores)."""
    shares: np.ndarray
    """Of each batch's rows in each soft cluster."""
    temperature: float

    def of_columns(self, kept: np.ndarray) -> "Correction":
        """For the scores that a mask picks."""
        return replace(
            self,
            scales=self.scales[kept],
            centres=self.centres[:, kept],
            shifts=self.shifts[..., kept],
        )

    def apply(self, scores: np.ndarray, present: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """`present` marks cells. A row of an `UNKNOWN` batch counts as of the one it suits best."""
        points, corrected = scores * self.scales, scores.copy()
        if len(unknown := np.flatnonzero(batches == UNKNOWN)):
            fits = [
                self._logits(points[unknown], present[unknown], b).max(axis=1)
                for b in range(len(self.shifts))
            ]
            batches = batches.copy()
            batches[unknown] = np.argmax(fits, axis=0)
        for batch in np.unique(batches):
            rows = np.flatnonzero(batches == batch)
            memberships = softmax(self._logits(points[rows], present[rows], batch), axis=1)
            corrected[rows] -= memberships @ (self.shifts[batch] / self.scales) * present[rows]
        return corrected

    def _logits(self, points: np.ndarray, present: np.ndarray, batch: int) -> np.ndarray:
        closeness = _closeness(points, present, self.centres + self.shifts[batch])
        return closeness / self.temperature + np.log(self.shares[batch] + 1e-9)


@dataclass(frozen=True)
class Correct:
    """Learns the shifts that make batches overlap wherever they hold the same kinds of sample."""

    most_centres: int = 50
    """Enough for each kind of sample to have clusters of its own."""
    rows_a_centre: int = 30
    """With fewer, a cluster's shifts are noise."""
    softness: float = 0.05
    """The temperature of the clusters, as a share of the total variance."""
    diversity: float = 2.0
    """How strongly a cluster draws in the batches that it lacks."""
    prior_rows: float = 2.0
    """A batch needs more rows than this in a cluster to depart from its overall shift there."""
    n_rounds: int = 10
    """The shifts hardly move after that."""

    def __call__(
        self,
        views: list[ReducedView],
        batches: np.ndarray,
        n_batches: int,
        rng: np.random.Generator,
    ) -> Correction:
        """`batches` numbers the batch of each of the sample's first rows."""
        scores, present = joined_scores(views, len(batches))
        scales = scales_of(views)
        points = scores * scales
        members = [np.flatnonzero(batches == batch) for batch in range(n_batches)]
        overall = self._overall_shifts([points[rows] for rows in members], rng)
        corrected = points - overall[batches] * present
        count = int(np.clip(len(points) // self.rows_a_centre, 1, self.most_centres))
        centres = kmeans(corrected, count, rng, 1, 10).centres
        temperature = self._temperature(corrected)
        shifts = np.repeat(overall[:, None], count, axis=1)
        sizes = np.bincount(batches, minlength=n_batches)
        boosts = np.zeros((n_batches, count), np.float32)
        for _ in range(self.n_rounds):
            logits = _closeness(corrected, present, centres) / temperature
            for _ in range(3):
                memberships = _soft(logits + boosts[batches])
                observed = np.array([memberships[rows].sum(axis=0) for rows in members])
                expected = np.outer(sizes / len(batches), observed.sum(axis=0))
                # Full steps would overshoot, since all rows move at once.
                wanted = self.diversity * np.log((expected + 1) / (observed + 1))
                boosts += (wanted - boosts).astype(np.float32) / (1 + self.diversity)
            centres = memberships.T @ corrected / (memberships.T @ present + 1e-6)
            for batch, rows in enumerate(members):
                shifts[batch] = self._local_shifts(
                    points[rows], present[rows], memberships[rows], centres, overall[batch]
                )
            # Shifts that all batches share would only move the cluster.
            local = shifts - overall[:, None]
            common = np.einsum("bk,bkd->kd", observed / (observed.sum(axis=0) + 1e-6), local)
            shifts -= common
            centres = centres + common
            for batch, rows in enumerate(members):
                corrected[rows] = points[rows] - memberships[rows] @ shifts[batch] * present[rows]
        shares = (observed + 1e-3) / (observed + 1e-3).sum(axis=1, keepdims=True)
        return Correction(scales, centres, shifts, shares.astype(np.float32), temperature)

    def for_new_batch(
        self, fitted: Correction, scores: np.ndarray, present: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, Correction, np.ndarray]:
        """A batch's overall shift, its correction after that, and the rows of fitted types.

        The clusters stay where they were fitted. Only those rows show how the batch is shifted.
        """
        points, centres = scores * fitted.scales, fitted.centres
        columns, overall = present.any(axis=0), np.zeros(len(fitted.scales), np.float32)
        whole = present[:, columns].all(axis=1)
        rows = np.flatnonzero(whole | (whole.mean() <= 0.2))[:MOST_ROWS]
        cover = cover_of(points[rows][:, columns], rng)
        overall[columns], matches = overlay(cover, centres[:, columns])
        rows = rows[matches[cover.labels]]
        corrected = points = (points - overall * present)[rows]
        for _ in range(self.n_rounds // 3):
            memberships = _soft(_closeness(corrected, present[rows], centres) / fitted.temperature)
            shifts = self._local_shifts(points, present[rows], memberships, centres, 0 * overall)
            corrected = points - memberships @ shifts * present[rows]
        shares = (memberships.sum(axis=0) + 0.1) / (len(rows) + 0.1 * len(centres))
        return (
            overall / fitted.scales,
            replace(fitted, shifts=shifts[None], shares=shares[None]),
            rows,
        )

    def for_one_batch(self, views: list[ReducedView], n_landmarks: int) -> Correction:
        """No shifts, but clusters that a later batch can be brought to."""
        scores, present = joined_scores(views, n_landmarks)
        points = scores * (scales := scales_of(views))
        count = int(np.clip(len(points) // 10, 1, 150))
        labels = kmeans(points, count, np.random.default_rng(0), 1, 10).labels
        members = cuts.indicators(cuts.consecutive(labels)).T
        centres = members @ points / (members @ present + 1e-6)
        no_shifts = np.zeros((0, *centres.shape), np.float32)
        return Correction(scales, centres, no_shifts, no_shifts[:, :, 0], self._temperature(points))

    def _temperature(self, points: np.ndarray) -> float:
        return self.softness * float(points.var(axis=0).sum()) + 1e-12

    def _local_shifts(
        self,
        points: np.ndarray,
        present: np.ndarray,
        memberships: np.ndarray,
        centres: np.ndarray,
        overall: np.ndarray,
    ) -> np.ndarray:
        counts = memberships.T @ present
        residuals = memberships.T @ points - counts * (centres + overall)
        return overall + residuals / (counts + self.prior_rows)

    def _overall_shifts(self, batches: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        """Each batch is laid over those before it, starting from the most varied.

        One that matches nothing waits for the others, which may bring the types that it has.
        """
        sizes = np.array([len(points) for points in batches])
        covers = {b: cover_of(batches[b], rng) for b in np.flatnonzero(sizes)}
        first, *waiting = sorted(
            covers, key=lambda b: -batches[b].var(axis=0).sum() * sizes[b] / (sizes[b] + 50)
        )
        shifts = np.zeros((len(batches), batches[0].shape[1]), np.float32)
        centres, have_waited = covers[first].centres, set()
        while waiting:
            batch = waiting.pop(0)
            shifts[batch], matches = overlay(covers[batch], centres)
            if matches.any() or batch in have_waited:
                centres = np.vstack([centres, covers[batch].centres - shifts[batch]])[:MOST_ROWS]
            else:
                waiting.append(batch)
                have_waited.add(batch)
        return shifts - (sizes @ shifts / sizes.sum()).astype(np.float32)


def joined_scores(
    views: list[ReducedView], n_rows: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The views' scores side by side, and ones in the cells of the views that a row has."""
    scores = np.hstack([view.scores[:n_rows] for view in views])
    present = np.column_stack([view.present[:n_rows] for view in views])
    widths = [view.scores.shape[1] for view in views]
    return scores, np.repeat(present, widths, axis=1).astype(np.float32)


def scales_of(views: list[ReducedView]) -> np.ndarray:
    """Views count alike, and their directions of noise count little."""
    scales = []
    for view in views:
        reliability = (1 - view.noise_edge / view.variances).clip(min=0.1)
        scales.append(
            np.sqrt(reliability / (reliability @ view.variances + 1e-30))
            * (1 if view.n_signal else 0.3)
        )
    return np.concatenate(scales).astype(np.float32)


def _closeness(points: np.ndarray, present: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Minus half the squared distances over the present cells, up to a constant for each row."""
    squares = squared_row_norms(centres) if present.all() else present @ (centres**2).T
    return points @ centres.T - squares / 2


def _soft(logits: np.ndarray) -> np.ndarray:
    # Denormal numbers would slow every later product.
    odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-30))
    return odds / odds.sum(axis=1, keepdims=True)
