"""How much each view counts: by the clusters that it shows, and by those that it foretells."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mvtensor.core.errors import InputError, name_some
from mvtensor.methods.default.constants import FULL_NEGENTROPY, HALF_WORTH
from mvtensor.methods.default.reduction import blur
from mvtensor.ops.graph import random_walk
from mvtensor.ops.linalg import squared_row_norms, unit_rows

WeightsSetting = Mapping[str, float] | Sequence[float] | None

_MOST_ROWS, _MOST_DIRECTIONS, _N_NEIGHBOURS = 1000, 12, 5


class LinkedView(NamedTuple):
    """One view's landmarks, before the other views have had a say."""

    rotation: np.ndarray
    coordinates: np.ndarray
    graph: sparse.csr_array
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
    for i, view in enumerate(views):
        walk = random_walk(view.graph)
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


def negentropy(scores: np.ndarray, grain: np.ndarray, n_signal: int) -> float:
    """How much more tightly the rows pack than a Gaussian cloud of their covariance, in nats.

    Clusters raise it, and a continuous factor or noise does not. Entropies are estimated from
    the distances to neighbours (Kozachenko and Leonenko, 1987). Discrete columns are dequantised
    first, or a column such as sex would be the clearest grouping of all.
    """
    rng, scores = np.random.default_rng(0), scores[:_MOST_ROWS]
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
    squares = np.partition(norms - 2 * white @ white.T, rank)[:, rank] + norms
    return float(np.mean(np.log(squares.clip(min=1e-4 / len(white))))) * white.shape[1] / 2
