"""Proximal operators, and the projections that complement them.

By Moreau's identity, the proximal operator of τ‖·‖ is ``x − project(x)``, where `project` maps
onto the ball of radius τ in the dual norm.
"""

import numpy as np

from mvtensor.core.arrays import namespace
from mvtensor.core.types import Array
from mvtensor.ops.linalg.newton_schulz import adjoint, shrink_by_products
from mvtensor.ops.linalg.norms import squared_row_norms

# A Gram matrix resolves singular values down to about this share of the largest.
_GRAM_RESOLUTION = 1e-5


def clip_entries(matrix: Array, radius: float) -> Array:
    """What the ℓ1 norm's proximal operator, soft thresholding, takes away from `matrix`."""
    return namespace(matrix).clip(matrix, -radius, radius)


def clip_rows(matrix: Array, radius: float) -> Array:
    """What the ℓ2,1 norm's proximal operator takes away: each row, cut to length `radius`."""
    xp = namespace(matrix)
    if radius == 0:
        return xp.zeros_like(matrix)
    lengths = xp.sqrt(squared_row_norms(matrix))
    return matrix * (radius / xp.clip(lengths, min=radius))[:, None]


def shrink_singular_values(matrices: Array, threshold: float) -> Array:
    """The nuclear norm's proximal operator, ``U max(Σ − τ, 0) Vᴴ``, on a stack of matrices.

    They may be real or complex. The work is in float64: on the host through their small Gram
    matrices, and on a device by products, for which nothing waits.
    """
    if threshold == 0:
        return matrices
    xp = namespace(matrices)
    is_complex = xp.isdtype(matrices.dtype, "complex floating")
    exact = xp.astype(matrices, xp.complex128 if is_complex else xp.float64, copy=False)
    if xp is not np:
        return xp.astype(shrink_by_products(exact, threshold), matrices.dtype, copy=False)
    is_tall = exact.shape[-2] >= exact.shape[-1]
    gram = adjoint(exact) @ exact if is_tall else exact @ adjoint(exact)
    values, vectors = xp.linalg.eigh(gram)
    singular = xp.sqrt(xp.clip(values, min=threshold**2))
    if bool(xp.any(singular[..., 0] < _GRAM_RESOLUTION * singular[..., -1])):
        left, singular, right = xp.linalg.svd(exact, full_matrices=False)
        kept = xp.astype(xp.clip(singular - threshold, min=0.0), exact.dtype)
        shrunk = (left * kept[..., None, :]) @ right
    else:
        kept = xp.astype(1 - threshold / singular, exact.dtype)
        mixing = (vectors * kept[..., None, :]) @ adjoint(vectors)
        shrunk = exact @ mixing if is_tall else mixing @ exact
    return xp.astype(shrunk, matrices.dtype, copy=False)


def tensor_norm(tensor: np.ndarray) -> float:
    """The mean nuclear norm of tall matrices, stacked on the first axis, after an FFT along it."""
    spectrum = np.fft.rfft(tensor, axis=0)
    norms = np.sqrt(np.linalg.eigvalsh(spectrum.conj().mT @ spectrum).clip(0)).sum(axis=1)
    mirrored = norms[1 : (len(tensor) + 1) // 2]
    return float(norms.sum() + mirrored.sum()) / len(tensor)


def shrink_tensor(tensor: np.ndarray, threshold: float) -> np.ndarray:
    """The proximal operator of `tensor_norm`."""
    if threshold == 0:
        return tensor
    spectrum = shrink_singular_values(np.fft.rfft(tensor, axis=0), threshold)
    return np.fft.irfft(spectrum, len(tensor), axis=0)
