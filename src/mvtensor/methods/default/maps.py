"""From a scaled view to its coordinates in the joined space."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import like, namespace
from mvtensor.core.types import Array, Matrix
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.ops.linalg import CentredSparse, squared_row_norms


@dataclass(frozen=True)
class ViewMap:
    """``soft_unit_rows((view @ matrix − offset) @ rotation) · length``.

    `matrix` has no columns for a view that the fit leaves out. Format 1 has no `rotation`.
    """

    matrix: np.ndarray
    offset: np.ndarray
    floor: float
    length: float
    rotation: np.ndarray | None = None

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def scores(self, view: Matrix) -> Array:
        """In float32, which is ample for a centred view, and on the view's device."""
        model = view.offset if isinstance(view, CentredSparse) else view
        scores = view @ like(self.matrix, model)
        scores -= like(self.offset, scores)
        return namespace(scores).astype(scores, namespace(scores).float32, copy=False)

    def coordinates(self, scores: Array, present: np.ndarray) -> Array:
        """Zeros where a sample lacks the view."""
        if self.rotation is not None:
            scores = scores @ like(self.rotation, scores)
        lengths = namespace(scores).sqrt(squared_row_norms(scores) + self.floor)
        return scores * (like(self.length * present, scores) / lengths)[:, None]


def view_map(view: ReducedView, rotation: np.ndarray, length: float = 1.0) -> ViewMap:
    """The map whose coordinates have the given root-mean-square `length` on the sample."""
    scores = view.scores[view.present] @ rotation.astype(np.float32)
    squares = squared_row_norms(scores).astype(float)
    total = squares.mean() + 1e-30
    floor = floor_for(scores)
    length = float(length / np.sqrt(np.mean(squares / (squares + floor * total)) + 1e-30))
    return ViewMap(view.directions, view.offset, floor, length, rotation / np.sqrt(total))


def floor_for(points: np.ndarray) -> float:
    """Rows of length 1 suit many directions. With few, the length is much of what a row says."""
    scatter = (points.T @ points).astype(float)
    n_directions = np.trace(scatter) ** 2 / (np.sum(scatter**2) + 1e-300)
    return float(0.1 + 16 / max(n_directions, 1) ** 2)
