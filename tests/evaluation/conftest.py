import numpy as np
import pytest

from mvtensor.core.data import MultiViewData


@pytest.fixture(scope="session")
def sorted_set():
    """Three classes filed in order. Column 0 of the first view tells them apart; 1 is noise."""
    rng = np.random.default_rng(0)
    labels = np.repeat(["a", "b", "c"], 30)
    signal = np.repeat([-8.0, 0.0, 8.0], 30)[:, None]
    first = rng.normal(size=(90, 2)) + signal * [1, 0]
    second = rng.normal(size=(90, 6)) + 8 * np.repeat(np.eye(3, 6), 30, axis=0)
    return MultiViewData([first, second], labels=labels)
