"""Whether clusters account for all that stands above the noise."""

from collections.abc import Callable

import numpy as np

from mvtensor.ops.partition import cuts


def signal_match(plain: np.ndarray) -> Callable[[np.ndarray], float]:
    """Gives labels 1 if their k clusters account for all directions above the noise, and those
    are k − 1. That is how round clusters in noise show, however faint they are."""
    scatter = (plain := plain.astype(float)).T @ plain
    n_signal = int(np.sum(np.linalg.eigvalsh(scatter) > len(plain)))

    def match(labels: np.ndarray) -> float:
        means, n_splits = cuts.means(plain, labels), int(labels.max())
        within = np.linalg.eigvalsh(scatter - means.T * np.bincount(labels) @ means)
        n_explained = max(n_signal - int(np.sum(within > len(plain) - n_splits)), 0)
        return float(min(n_explained / max(n_splits, 1), 1) * (n_explained / max(n_signal, 1)) ** 2)

    return match
