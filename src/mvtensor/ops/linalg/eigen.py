"""Leading eigenvectors by Chebyshev-filtered subspace iteration.

A block method finds every copy of a repeated eigenvalue, which Lanczos does not; a graph has one
for each connected component. See Zhou and Saad, SIAM J. Matrix Anal. Appl. 29 (2007).
"""

import math
from collections.abc import Callable

import numpy as np

from mvtensor.core.arrays import like, namespace, to_host
from mvtensor.core.types import Array

DENSE_SIZE = 400
_MAX_DEGREE = 30
_MAX_ROUNDS = 100
# A residual that keeps this share of its lowest earlier value has stopped falling.
_STALLED = 0.8
# How much more the filter may grow the first vector than the last, before rounding erases that.
_MAX_GROWTH = 1e7


def top_eigenpairs(
    multiply: Callable[[Array], Array],
    size: int,
    count: int,
    rng: np.random.Generator,
    *,
    lower_bound: float = 0.0,
    tolerance: float = 1e-6,
    rounding: float = 0.0,
    model: Array | None = None,
) -> tuple[np.ndarray, Array]:
    """The `count` largest eigenvalues of a symmetric operator, falling, and their vectors.

    `multiply` applies the operator to the columns of a float64 array on the device of `model`.
    No eigenvalue may lie below `lower_bound`. Residuals end within `tolerance` of the spectrum's
    width, unless that takes more than 100 rounds. If `multiply` has a larger relative error than
    that, give it as `rounding`: residuals below it are then lowered only while they still fall.
    """
    model = np.empty(0) if model is None else model
    xp = namespace(model)
    n_vectors = count + max(8, count // 4)
    if size <= max(DENSE_SIZE, 4 * n_vectors):
        values, vectors = xp.linalg.eigh(multiply(like(np.eye(size), model, xp.float64)))
        return to_host(values)[::-1][:count], xp.flip(vectors, axis=1)[:, :count]

    basis = like(rng.standard_normal((size, n_vectors)), model, xp.float64)
    lowest = np.full(count, np.inf)
    for _ in range(_MAX_ROUNDS):
        basis = xp.linalg.qr(basis)[0]
        image = multiply(basis)
        values, rotation = xp.linalg.eigh(basis.T @ image)
        values, rotation = xp.flip(values), xp.flip(rotation, axis=1)
        basis, image = basis @ rotation, image @ rotation
        vectors, ritz = basis[:, :count], to_host(values)
        errors = image[:, :count] - vectors * values[:count]
        residuals, width = to_host(xp.linalg.vector_norm(errors, axis=0)), ritz[0] - lower_bound
        has_stalled = (residuals <= rounding * width) & (residuals > _STALLED * lowest)
        if np.all((residuals <= tolerance * width) | has_stalled):
            break
        lowest = np.minimum(lowest, residuals)
        # The cut stays a little below the last wanted value, which may be repeated many times.
        cut = min(ritz[-1] - lower_bound, 0.998 * (ritz[count - 1] - lower_bound))
        radius = float(max(cut, width / _MAX_GROWTH)) / 2
        degree = math.log(_MAX_GROWTH) / math.acosh(width / radius - 1)
        basis = _filtered(multiply, basis, image, lower_bound + radius, radius, int(degree))
    return ritz[:count], vectors


def _filtered(
    multiply: Callable[[Array], Array],
    basis: Array,
    image: Array,
    centre: float,
    radius: float,
    degree: int,
) -> Array:
    """Apply the Chebyshev polynomial that stays within ±1 on centre ± radius."""
    earlier, current = basis, (image - centre * basis) / radius
    for _ in range(min(degree, _MAX_DEGREE) - 1):
        following = multiply(current) - centre * current
        following *= 2 / radius
        following -= earlier
        earlier, current = current, following
    return current
