"""How far each view can be trusted for each sample."""

import numpy as np
from scipy import sparse

from mvtensor.methods.default.reduction import ReducedView
from mvtensor.ops.graph import random_walk
from mvtensor.ops.linalg import squared_row_norms

# The slope of the neighbours' doubts on a row's own. Simulated failures stay under half of it.
_FORESEEN = 0.2


def row_trust(
    views: list[ReducedView],
    coordinates: list[np.ndarray],
    graphs: list[sparse.csr_array],
    weights: np.ndarray,
) -> np.ndarray:
    """From 0 to 1 for each landmark and view.

    Where a view failed, a row has little of the view's signal, and its neighbours there are
    nothing alike in the other views. Either alone is also true of some real clusters.
    """
    n_landmarks = len(coordinates[0])
    trust = np.column_stack([view.present[:n_landmarks] for view in views]).astype(np.float32)
    if len(views) == 1:
        return trust
    walks = [random_walk(graph) for graph in graphs]
    for i, (view, walk) in enumerate(zip(views, walks, strict=True)):
        present = view.present[:n_landmarks]
        others = np.hstack([c * weights[j] ** 0.5 for j, c in enumerate(coordinates) if j != i])
        others = others.astype(np.float32)
        squares = squared_row_norms(others)
        spread = walk @ (walk @ squares - squared_row_norms(walk @ others))
        alike = 1 - spread / (squares[present].mean() + 1e-30)
        # The neighbours' mean takes up a little of their spread even by chance.
        alike -= squared_row_norms(walk)
        usual = np.quantile(alike[present], 0.75)
        if usual < 0.1 or not view.n_signal:
            continue
        signal = squared_row_norms(view.scores[:n_landmarks, : view.n_signal])
        signal = (signal + walk @ signal) / 2
        shortfalls = [
            _shortfall(alike / usual),
            _shortfall(signal / np.quantile(signal[present], 0.75)),
        ]
        doubts = shortfalls[0] * shortfalls[1] * present
        if doubts.any():
            # A failure strikes at random. Doubts that the other views foresee mark a real group.
            elsewhere = np.delete(weights, i) @ [w @ doubts for w in walks if w is not walk]
            foreseen = np.cov(doubts[present], elsewhere[present] / (1 - weights[i]))
            doubts *= _shortfall(foreseen[0, 1] / (foreseen[0, 0] + 1e-9) / _FORESEEN)
        trust[:, i] *= 1 - doubts
    # A sample needs some view.
    most = trust.max(axis=1, keepdims=True)
    present = np.column_stack([view.present[:n_landmarks] for view in views])
    return np.where(most > 0.1, trust / most.clip(min=0.1), present).astype(np.float32)


def _shortfall(ratios: np.ndarray) -> np.ndarray:
    """1 up to a quarter of the usual, and 0 from a half."""
    return np.clip(2 - 4 * ratios, 0, 1)
