"""Many small quadratic programmes on a simplex, compiled. Importing this loads Numba."""

import numpy as np

from mvtensor.core.compiled import compiled

_TOLERANCE = 1e-4
_STEPS_AN_ENTRY = 50


@compiled
def minimise_on_simplex(hessian: np.ndarray, slopes: np.ndarray, start: np.ndarray) -> np.ndarray:
    """For each row g of `slopes`, the z ≥ 0 with its start's sum that minimises ``½zᵀHz − gᵀz``.

    Each step moves weight to the entry of least gradient, from the one where that pays most. So
    the value never rises, and H may be semidefinite.
    """
    solutions, size = start.copy(), len(hessian)
    for row in range(len(slopes)):
        z, gradient = solutions[row], -slopes[row]
        for used in np.flatnonzero(z):
            gradient += z[used] * hessian[used]
        enough = _TOLERANCE * max(np.abs(slopes[row]).max(), np.abs(gradient).max())
        for _ in range(_STEPS_AN_ENTRY * size):
            taker, giver, moved, best = np.argmin(gradient), -1, 0.0, 0.0
            for entry in range(size):
                slope = gradient[entry] - gradient[taker]
                if z[entry] > 0 and slope > enough:
                    bend = hessian[entry, entry] + hessian[taker, taker] - 2 * hessian[taker, entry]
                    step = z[entry] if slope >= bend * z[entry] else slope / bend
                    fall = step * (slope - bend * step / 2)
                    if fall > best:
                        giver, moved, best = entry, step, fall
            if giver < 0:
                break
            z[giver] -= moved
            z[taker] += moved
            for entry in range(size):
                gradient[entry] += moved * (hessian[taker, entry] - hessian[giver, entry])
    return solutions
