"""Compiled forms of `walk.Elementwise` on flat arrays: one walk where NumPy takes a dozen."""

import numpy as np

from mvtensor.core.compiled import compiled

# The data is known to be finite, and saying so makes each clip two vector instructions.
_compiled = compiled(fastmath={"nnan", "ninf", "nsz"})


@_compiled
def target(
    data: np.ndarray, state: np.ndarray, out: np.ndarray, radius: float, gain: float
) -> None:
    for i in range(len(data)):
        out[i] = data[i] - state[i] + gain * min(max(state[i], -radius), radius)


@_compiled
def advance(
    data: np.ndarray,
    state: np.ndarray,
    fitted: np.ndarray,
    residuals: np.ndarray,
    earlier_radius: float,
    earlier_ratio: float,
    radius: float,
    gain: float,
) -> None:
    """Overwrites `state` with its next value, `fitted` with the next target, and `residuals`.

    A running maximum in place of `residuals` stops the loop from being vectorised.
    """
    for i in range(len(data)):
        carried = earlier_ratio * min(max(state[i], -earlier_radius), earlier_radius)
        gap = data[i] - fitted[i] + carried
        clipped = min(max(gap, -radius), radius)
        state[i] = gap
        fitted[i] = data[i] - gap + gain * clipped
        residuals[i] = abs(clipped - carried)
