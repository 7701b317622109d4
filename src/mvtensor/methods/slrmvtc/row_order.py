"""Whether the row order carries meaning, and so whether the chosen basis suits the rows."""

import numpy as np

from mvtensor.core.arrays import as_float64, to_host
from mvtensor.core.types import Array
from mvtensor.ops.linalg import unit_rows

# Shuffled rows pass this many standard deviations about once in 30,000 fits.
_BEYOND_CHANCE = 4
_LEADING_COLUMNS = 10


def order_notices(scores: Array, basis: str) -> list[str]:
    """What to tell the user, from the views' unsmoothed `scores` with a row a sample."""
    leading = as_float64(to_host(scores[..., : min(_LEADING_COLUMNS, scores.shape[-1])]))
    are_alike = serial_correlation(leading.reshape(len(leading), -1)) > _BEYOND_CHANCE
    if are_alike and basis == "graph":
        return [
            "Neighbouring rows are more alike than by chance, which this fit did not use. If the "
            "rows follow time or position, SLR-MVTC's basis='fourier' (--set basis=fourier) can "
            "use that. If they are sorted by class or batch, keep the graph basis."
        ]
    if not are_alike and basis == "fourier":
        return [
            "Neighbouring rows are no more alike than by chance, so SLR-MVTC's Fourier basis "
            "blurs the clusters. Use basis='graph' (--set basis=graph), the default."
        ]
    return []


def serial_correlation(points: np.ndarray) -> float:
    """How alike each row is to the next, as a z-score against shuffled rows.

    Rows count by their direction from the mean, so that no few outliers decide.
    """
    directions = unit_rows(points - points.mean(axis=0))
    directions -= directions.mean(axis=0)
    covariance = directions.T @ directions / len(points)
    excess = np.vdot(directions[1:], directions[:-1]) + np.trace(covariance)
    return float(excess / (np.sqrt(len(points)) * np.linalg.norm(covariance) or 1))
