"""From a scaled view to its coordinates in the joined space."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import like, namespace
from mvtensor.core.types import Array, Matrix, is_sparse
from mvtensor.methods.default.constants import LENGTH_FLOOR, SPHERICAL_DIRECTIONS
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.ops.linalg import squared_row_norms, stored_values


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

    def columns(self, view: Matrix) -> Array:
        """The scores, with a column a row, on the view's device. Float32 is ample once centred."""
        matrix = like(self.matrix, view)
        scores = (view @ matrix).T if is_sparse(stored_values(view)) else matrix.T @ view.T
        scores -= like(self.offset[:, None], scores)
        return namespace(scores).astype(scores, namespace(scores).float32, copy=False)

    def along(self, kept: np.ndarray) -> "ViewMap":
        """The map of the directions that a mask keeps, with no more coordinates than those."""
        if self.rotation is None or kept.all():
            return self
        axes, gains, _ = np.linalg.svd(self.rotation[kept], full_matrices=False)
        matrix, offset = self.matrix[:, kept], self.offset[kept]
        return ViewMap(matrix, offset, self.floor, self.length, axes * gains)

    def coordinates(self, scores: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Zeros where a sample lacks the view."""
        scores = scores if self.rotation is None else scores @ like(self.rotation, scores)
        lengths = np.sqrt(squared_row_norms(scores) + self.floor)
        return scores * (like(self.length * present, scores) / lengths)[:, None]


def view_map(view: ReducedView, rotation: np.ndarray, length: float = 1.0) -> ViewMap:
    """The map whose coordinates have the given root-mean-square `length` on the sample."""
    scores = view.scores if view.present.all() else view.scores[view.present]
    scores = scores @ rotation.astype(np.float32)
    squares = squared_row_norms(scores).astype(float)
    total = squares.mean() + 1e-30
    floor = floor_for(scores)
    length = float(length / np.sqrt(np.mean(squares / (squares + floor * total)) + 1e-30))
    return ViewMap(view.directions, view.offset, floor, length, rotation / np.sqrt(total))


def floor_for(points: np.ndarray) -> float:
    """Rows of length 1 suit many directions. With few, the length is much of what a row says."""
    scatter = (points.T @ points).astype(float)
    n_directions = np.trace(scatter) ** 2 / (np.sum(scatter**2) + 1e-300)
    return float(LENGTH_FLOOR + (SPHERICAL_DIRECTIONS / max(n_directions, 1)) ** 2)
