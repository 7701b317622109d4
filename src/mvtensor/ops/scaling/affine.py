"""Clipping, centring and scaling in one compiled loop. Only large passes import it."""

import numpy as np

from mvtensor.core.arrays import like
from mvtensor.core.compiled import compiled
from mvtensor.ops.scaling.scalers import Scaler


def apply_affine(scaler: Scaler, view: np.ndarray) -> np.ndarray:
    """``scaler.apply(view)``, for a scaler that `is_affine` and a dense view without NaN."""
    low, high = (-np.inf, np.inf) if scaler.limits is None else scaler.limits
    steps = low, high, 0.0 if scaler.centre is None else scaler.centre
    steps += (1.0 if scaler.factors is None else scaler.factors,)
    rows = like(np.array([np.broadcast_to(step, view.shape[1]) for step in steps]), view)
    _scale(np.ascontiguousarray(view), *rows, scaled := np.empty(view.shape, view.dtype))
    return scaled


@compiled
def _scale(
    view: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    centre: np.ndarray,
    factors: np.ndarray,
    scaled: np.ndarray,
) -> None:
    for i in range(view.shape[0]):
        row, out = view[i], scaled[i]
        for j in range(len(row)):
            value = row[j] if row[j] > low[j] else low[j]
            out[j] = ((value if value < high[j] else high[j]) - centre[j]) * factors[j]
