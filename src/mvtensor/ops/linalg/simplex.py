"""The probability simplex: non-negative rows that sum to 1."""

import numpy as np


def project_simplex(rows: np.ndarray) -> np.ndarray:
    """The nearest point of the simplex to each row. An entry of −inf gets 0.

    >>> project_simplex(np.array([[0.5, 1.0, -3.0]]))
    array([[0.25, 0.75, 0.  ]])
    """
    rows = rows - rows.max(axis=1, keepdims=True)
    falling = np.sort(rows, axis=1)[:, ::-1]
    shifts = (falling.cumsum(axis=1) - 1) / np.arange(1, rows.shape[1] + 1)
    return (rows - shifts.max(axis=1, keepdims=True)).clip(min=0)
