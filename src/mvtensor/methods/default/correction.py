"""The fitted batch effects: each batch's shift in each soft cluster of the joined scores."""

from dataclasses import dataclass, replace

import numpy as np

from mvtensor.ops.linalg import squared_row_norms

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
            memberships = softmax(logits(rows := np.flatnonzero(batches == batch), batch))
            corrected[rows] -= memberships @ (self.shifts[batch] / self.scales) * present[rows]
        return corrected


def closeness(points: np.ndarray, present: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The log density of unit Gaussians over the present cells, up to a constant for each row."""
    squares = squared_row_norms(centres) if present.all() else present @ (centres**2).T
    return points @ centres.T - squares / 2


def softmax(logits: np.ndarray) -> np.ndarray:
    # Denormal numbers would slow every later product.
    odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-30))
    return odds / odds.sum(axis=1, keepdims=True)
