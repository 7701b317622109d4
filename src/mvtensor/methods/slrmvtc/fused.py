"""Compiled forms of `walk.Elementwise`: one walk where NumPy takes a dozen."""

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
    """Overwrites `state` with its next value and `fitted` with the next target.

    `residuals` keeps each column's largest: a single running maximum would not be vectorised.
    """
    for row in range(len(data)):
        values, gaps, targets = data[row], state[row], fitted[row]
        for i in range(len(values)):
            carried = earlier_ratio * min(max(gaps[i], -earlier_radius), earlier_radius)
            gap = values[i] - targets[i] + carried
            clipped = min(max(gap, -radius), radius)
            gaps[i] = gap
            targets[i] = values[i] - gap + gain * clipped
            residuals[i] = max(residuals[i], abs(clipped - carried))
