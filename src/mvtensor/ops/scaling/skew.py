"""The weights w for which log(1 + w x) evens out long upper tails.

A tiny w leaves a column as it is and a large one takes its logarithm, so there is no cliff between
logged and unlogged views. `quantiles` has the 5%, 50% and 95% points of the non-zero values.
"""

import numpy as np

from mvtensor.ops.scaling.thresholds import SKEW_IN_ONE_UNIT, SKEW_OF_A_COLUMN, SKEW_OF_A_TABLE

# Of w times the column's median. At the first, the logarithm is a straight line.
_STRENGTHS = np.array([1e-4, *2 ** np.arange(-4, 8.5, 0.5)])


def view_strength(quantiles: np.ndarray, tolerance: float = SKEW_IN_ONE_UNIT) -> float:
    """The logarithm that makes the median column symmetric."""
    skews = _skews(quantiles)[:, (np.diff(quantiles, axis=0) > 0).all(axis=0)]
    return float(_evening(np.median(skews, axis=1), tolerance) if skews.size else _STRENGTHS[0])


def column_strengths(quantiles: np.ndarray) -> np.ndarray:
    """A column's own groups can skew it, so alone it needs a longer tail than the view does."""
    own = _evening(_skews(quantiles), SKEW_OF_A_COLUMN)
    strengths = np.maximum(own, view_strength(quantiles, SKEW_OF_A_TABLE))
    # Starting at the 5% point keeps zeros and the background from being stretched.
    lows = _upright(quantiles)[0]
    return np.minimum(strengths, _levels(quantiles) / np.where(lows > 0, lows, 1e-200))


def is_straight(strengths: np.ndarray | float) -> bool:
    return bool(np.all(strengths == _STRENGTHS[0]))


def log_weights(quantiles: np.ndarray, strengths: np.ndarray | float) -> np.ndarray:
    low = _upright(quantiles)[0]
    # A logarithm would split the values at zero, so it starts beyond those on the other side.
    shifts = np.maximum(_levels(quantiles) / strengths, -2 * low)
    return 1 / shifts


def common_unit(quantiles: np.ndarray, strength: float) -> np.ndarray:
    """Factors that give the logged columns one unit: the view's own, or a log ratio."""
    weights, levels = log_weights(quantiles, strength), _levels(quantiles)
    return (1 + 1 / (weights * levels)) * (levels / np.median(levels)) ** (1 / (1 + strength))


def spans_after_logs(quantiles: np.ndarray, strength: float) -> np.ndarray:
    """From the 5% to the 95% points. Those of logarithms have no unit."""
    if strength >= 1:
        quantiles = _logged(quantiles * log_weights(quantiles, strength))
    return quantiles[2] - quantiles[0]


def _levels(quantiles: np.ndarray) -> np.ndarray:
    """Each column's typical size, which is positive."""
    low, middle, _ = _upright(quantiles)
    levels = np.maximum(middle, -low)
    return np.where(levels > 0, levels, levels.max() or 1)


def _upright(quantiles: np.ndarray) -> np.ndarray:
    """With the negative columns mirrored."""
    return np.where(quantiles[1] < 0, -quantiles[::-1], quantiles)


def _logged(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.log1p(abs(values)), values)


def _skews(quantiles: np.ndarray) -> np.ndarray:
    """For each strength and column; 0 where values tie."""
    weights = log_weights(quantiles, _STRENGTHS[:, None])
    lower, upper = np.diff(_logged(_upright(quantiles)[:, None] * weights), axis=0)
    return np.log(np.divide(upper, lower, out=np.ones_like(upper), where=lower * upper > 0))


def _evening(skews: np.ndarray, tolerance: float) -> np.ndarray:
    """The weakest strength that comes near the least skew, if that at least halves a real one."""
    least = skews.min(axis=0).clip(min=0)
    is_worthwhile = skews[0] > np.maximum(tolerance, 2 * least)
    return _STRENGTHS[is_worthwhile * np.argmax(skews < least + SKEW_IN_ONE_UNIT / 3, axis=0)]
