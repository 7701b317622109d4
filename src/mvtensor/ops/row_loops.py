"""Compiled loops over dense rows without NaN. Only large passes import them, to start quickly."""

import numpy as np

from mvtensor.core.compiled import compiled
from mvtensor.core.types import Array
from mvtensor.ops.scaling import Scaler


def apply_affine(scaler: Scaler, view: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``scaler.apply(view)`` and its rows' squared lengths, for a scaler that `is_affine`."""
    steps = np.empty((4, view.shape[1]), view.dtype)
    steps[:2] = [[-np.inf], [np.inf]] if scaler.limits is None else scaler.limits
    steps[2] = 0 if scaler.centre is None else scaler.centre
    steps[3] = 1 if scaler.factors is None else scaler.factors
    scaled, lengths = np.empty(view.shape, view.dtype), np.zeros(len(view), view.dtype)
    _scale(np.ascontiguousarray(view), steps, scaled, lengths)
    return scaled, lengths


@compiled(fastmath={"reassoc"})
def _scale(view: Array, steps: Array, scaled: Array, lengths: Array) -> None:
    low, high, centre, factors = steps[0], steps[1], steps[2], steps[3]
    for i in range(view.shape[0]):
        row, out, total = view[i], scaled[i], lengths[i]
        for j in range(len(row)):
            value = row[j] if row[j] > low[j] else low[j]
            out[j] = value = ((value if value < high[j] else high[j]) - centre[j]) * factors[j]
            total += value * value
        lengths[i] = total


@compiled
def checksums_of(bits: Array, multipliers: Array) -> Array:
    """For float32 rows read as int32, in which the smallest number is −0."""
    sums = np.empty(len(bits), np.int64)
    for i in range(len(bits)):
        row, total = bits[i], 0
        for j in range(len(row)):
            total += (row[j] if row[j] != -(2**31) else 0) * multipliers[j]
        sums[i] = total
    return sums
