"""Polar factors and singular value thresholding from a fixed number of products.

A GPU's eigensolver makes the host wait for its status, and so does a test of convergence. These
need neither. See Chen and Chow, A stable scaling of Newton-Schulz (2014).
"""

from collections.abc import Iterator

from mvtensor.core.arrays import device_of, namespace
from mvtensor.core.types import Array

# Singular values below this share of the Frobenius norm do not reach 1.
_RESOLUTION = 1e-10
# A step that suited a lower bound would send the largest values near 0, and lose their digits.
_LOWEST_BOUND = 0.05


def _gains() -> Iterator[float]:
    """For each step, the scale that most raises a lower bound on the singular values."""
    bound = _RESOLUTION
    while bound < 1 - 1e-15:
        assumed = max(bound, _LOWEST_BOUND)
        yield (gain := (3 / (1 + assumed + assumed**2)) ** 0.5)
        bound = gain * bound * (3 - (gain * bound) ** 2) / 2


def polar_by_products(matrices: Array) -> Array:
    """``U Vᴴ`` for a stack of float64 or complex128 matrices. Null directions stay almost null."""
    xp = namespace(matrices)
    if matrices.shape[-2] > matrices.shape[-1]:
        return polar_by_products(matrices.mT).mT
    norms = xp.linalg.vector_norm(matrices, axis=(-2, -1), keepdims=True)
    factors = matrices / (norms + 1e-300)
    for gain in _gains():
        factors = 1.5 * gain * factors - (gain**3 / 2 * (factors @ adjoint(factors))) @ factors
    return factors


def shrink_by_products(matrices: Array, threshold: float) -> Array:
    """``U max(Σ − τ, 0) Vᴴ``, to within `_RESOLUTION` of each matrix's norm."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return shrink_by_products(matrices.mT, threshold).mT
    xp, factors = namespace(matrices), polar_by_products(matrices)
    identity = xp.eye(factors.shape[-2], dtype=factors.dtype, device=device_of(factors))
    # This is U (Σ − τ) Uᴴ, and the polar factor of a Hermitian matrix holds its values' signs.
    signs = polar_by_products(matrices @ adjoint(factors) - threshold * identity)
    lowered = matrices - threshold * factors
    return (lowered + signs @ lowered) / 2


def adjoint(matrices: Array) -> Array:
    xp = namespace(matrices)
    return (xp.conj(matrices) if xp.isdtype(matrices.dtype, "complex floating") else matrices).mT
