"""Slice shrinkage: a rule for the singular values of a tensor's Fourier slices (the t-SVD)."""

from collections.abc import Callable

import numpy as np
import scipy.fft

# From singular values, a row a slice, to their replacements.
Rule = Callable[[np.ndarray], np.ndarray]

# Through a Gram matrix, singular values below this share of the largest are rounding.
_RESOLUTION = 1e-7


def map_singular_values(matrices: np.ndarray, rule: Rule) -> np.ndarray:
    """``U rule(Σ) Vᴴ`` for a stack of real or complex matrices. Null directions stay null."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return map_singular_values(matrices.mT, rule).mT
    squares, vectors = np.linalg.eigh(matrices @ matrices.conj().mT)
    values = np.sqrt(squares.clip(min=0))
    resolved = values > _RESOLUTION * values[..., -1:]
    ratios = np.divide(rule(values), values, out=np.zeros_like(values), where=resolved)
    return (vectors * ratios[..., None, :]) @ vectors.conj().mT @ matrices


def shrink_slices(tensor: np.ndarray, rule: Rule) -> np.ndarray:
    """Apply `rule` to each V × r slice of a V × N × r tensor, after an FFT along N.

    With a sample at each of the N places, this reads the row order.
    """
    slices = scipy.fft.rfft(tensor, axis=1).swapaxes(0, 1)
    shrunk = map_singular_values(slices, rule).swapaxes(0, 1)
    return scipy.fft.irfft(shrunk, tensor.shape[1], axis=1)


def shrink_schatten(values: np.ndarray, weight: float, power: float) -> np.ndarray:
    """The x ≥ 0 that minimises ``½(x − σ)² + weight·x^power``, by four fixed-point steps."""
    if weight == 0 or power == 1:
        return (values - weight).clip(min=0)
    smallest = (2 * weight * (1 - power)) ** (1 / (2 - power))
    threshold = smallest + weight * power * smallest ** (power - 1)
    shrunk = start = values.clip(min=threshold)
    for _ in range(4):
        shrunk = start - weight * power * shrunk ** (power - 1)
    return np.where(values > threshold, shrunk, 0)
