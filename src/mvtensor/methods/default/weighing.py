"""How much each view counts, for all the samples and for each one."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mvtensor.core.errors import InputError, name_some
from mvtensor.methods.default.constants import FULL_NEGENTROPY, HALF_WORTH
from mvtensor.methods.default.reduction import ReducedView, blur
from mvtensor.ops.linalg import squared_row_norms, unit_rows

WeightsSetting = Mapping[str, float] | Sequence[float] | None

JUDGED_ROWS, _MOST_DIRECTIONS, _N_NEIGHBOURS = 1000, 12, 5
# The slope of the neighbours' doubts on a row's own. Simulated failures stay under half of it.
_FORESEEN = 0.2


class LinkedView(NamedTuple):
    """One view's landmarks, before the other views have had a say."""

    rotation: np.ndarray
    coordinates: np.ndarray
    graph: sparse.csr_array
    walk: sparse.csr_array
    negentropy: float


def checked_weights(setting: WeightsSetting, names: Sequence[str]) -> np.ndarray | None:
    if setting is None:
        return None
    if isinstance(setting, Mapping):
        if unknown := [name for name in setting if name not in names]:
            raise InputError(
                f"view_weights names {name_some(unknown)}, but the views are {name_some(names)}."
            )
        setting = [setting.get(name, 1) for name in names]
    if np.ndim(setting) != 1 or len(setting) != len(names):
        raise InputError(f"view_weights needs a number for each of the {len(names)} views.")
    if not all(isinstance(w, Real) and 0 <= float(w) < np.inf for w in setting) or not any(setting):
        raise InputError(f"view_weights must be numbers from 0 up, not all 0, but are {setting}.")
    return np.array(setting, float)


def learnt_weights(views: list[LinkedView]) -> np.ndarray:
    """A view is worth its own negentropy, plus the most that its graph foretells of another's.

    So a view of noise, or of facts such as age and sex, counts for little beside a clear one.
    """
    foretold = np.zeros((len(views), len(views)))
    for i, walk in enumerate(view.walk for view in views):
        has = walk.sum(axis=1) > 0
        for j, points in enumerate(other.coordinates for other in views):
            if i != j:
                total = squared_row_norms(points[has]).sum() + 1e-30
                foretold[i, j] = max(np.einsum("ij,ij->", points, walk @ points) / total, 0)
    own = np.array([view.negentropy for view in views]).clip(max=FULL_NEGENTROPY)
    worth = own + (foretold * own).max(axis=1) + 0.05
    worth = (worth / worth.max()) ** 2
    agreement = (foretold + foretold.T).sum(axis=0) / max(2 * len(views) - 2, 1)
    weights = np.sqrt(agreement + 0.1) * worth / (worth + HALF_WORTH**2)
    return weights * (weights > 0.02 * weights.max())


def row_trust(views: list[ReducedView], alone: list[LinkedView], weights: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each landmark and view.

    Where a view failed, a row has little of the view's signal, and its neighbours there are
    nothing alike in the other views. Either alone is also true of some real clusters.
    """
    n_landmarks, walks = len(alone[0].coordinates), [view.walk for view in alone]
    has = np.column_stack([view.present[:n_landmarks] for view in views])
    trust = has.astype(np.float32)
    if len(views) == 1:
        return trust
    parts = [np.float32(weights[i] ** 0.5) * view.coordinates for i, view in enumerate(alone)]
    for i, (view, walk, present) in enumerate(zip(views, walks, has.T, strict=True)):
        squares = squared_row_norms(others := np.hstack(parts[:i] + parts[i + 1 :]))
        spread = walk @ (walk @ squares - squared_row_norms(walk @ others))
        alike = 1 - spread / (squares[present].mean() + 1e-30)
        # The neighbours' mean takes up a little of their spread even by chance.
        alike -= squared_row_norms(walk)
        usual = np.quantile(alike[present], 0.75)
        if usual < 0.1 or not view.n_signal:
            continue
        signal = squared_row_norms(view.scores[:n_landmarks, : view.n_signal])
        signal = (signal + walk @ signal) / 2
        signal /= np.quantile(signal[present], 0.75)
        doubts = _shortfall(alike / usual) * _shortfall(signal) * present
        if doubts.any():
            # A failure strikes at random. Doubts that the other views foresee mark a real group.
            elsewhere = np.delete(weights, i) @ [w @ doubts for w in walks if w is not walk]
            foreseen = np.cov(doubts[present], elsewhere[present] / (1 - weights[i]))
            doubts *= _shortfall(foreseen[0, 1] / (foreseen[0, 0] + 1e-9) / _FORESEEN)
        trust[:, i] *= 1 - doubts
    # A sample needs some view.
    most = trust.max(axis=1, keepdims=True)
    return np.where(most > 0.1, trust / most.clip(min=0.1), has).astype(np.float32)


def _shortfall(ratios: np.ndarray) -> np.ndarray:
    """1 up to a quarter of the usual, and 0 from a half."""
    return np.clip(2 - 4 * ratios, 0, 1)


def negentropy(scores: np.ndarray, grain: np.ndarray, n_signal: int) -> float:
    """How much more tightly the rows pack than a Gaussian cloud of their covariance, in nats.

    Clusters raise it, and a continuous factor or noise does not. Entropies are estimated from
    the distances to neighbours (Kozachenko and Leonenko, 1987). Discrete columns are dequantised
    first, or a column such as sex would be the clearest grouping of all.
    """
    rng, scores = np.random.default_rng(0), scores[:JUDGED_ROWS]
    if len(scores) <= 2 * _N_NEIGHBOURS:
        return 0.0
    width = min(scores.shape[1], _MOST_DIRECTIONS, len(scores) // 8)
    width = max(1, min(width, n_signal) if scores.shape[1] > 5 else width)
    points = scores[:, :width] + blur(grain[:width, :width], len(scores))
    points = _white(points + 1e-3 * points.std() * rng.standard_normal(points.shape))
    # The cloud's estimate has the same bias, which grows with the width.
    cloud, squares = _white(rng.standard_normal(points.shape)), squared_row_norms(points)
    if squares.var() > squared_row_norms(cloud).var():
        # Long tails are no clusters, so the cloud gets them too.
        cloud = unit_rows(cloud) * np.sqrt(squares)[:, None]
    return max(0.0, _entropy(cloud) - _entropy(points))


def _white(points: np.ndarray) -> np.ndarray:
    return np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[0].astype(np.float32)


def _entropy(white: np.ndarray) -> float:
    """Up to a constant."""
    norms = squared_row_norms(white)
    # Along one direction, the nearest few lie closer than the floor below.
    rank = max(_N_NEIGHBOURS, len(white) // 10 * (white.shape[1] == 1))
    table = -2 * white @ white.T
    table += norms
    table.partition(rank)
    squares = table[:, rank] + norms
    return float(np.mean(np.log(squares.clip(min=1e-4 / len(white))))) * white.shape[1] / 2
