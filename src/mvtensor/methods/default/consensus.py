"""Of several partitions, the one that agrees best with the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from mvtensor.methods.default.constants import TEMPERATURE


def expected_agreements(partitions: Sequence[np.ndarray], scores: ArrayLike) -> np.ndarray:
    """Each partition's mean adjusted Rand index with all, weighted by the softmax of the scores.

    The highest marks the best guess when it is unsure which is right (Fritsch and Ickstadt, 2009).
    A plainly better partition decides alone. Among equals the most central wins, not the luckiest.
    """
    weights = softmax(np.array(scores) / TEMPERATURE)
    voters = np.flatnonzero(weights > weights.max() / 100)
    table, n_rows = np.array(partitions, np.int64), len(partitions[0])
    within = _pairs_together(table).astype(float)
    shared = [_pairs_together(table * (table[v].max() + 1) + table[v]) for v in voters]
    by_chance = np.outer(within[voters], within) / (n_rows * (n_rows - 1))
    most = np.add.outer(within[voters], within) / 2
    indices = (np.array(shared) - by_chance + 1e-9) / (most - by_chance + 1e-9)
    return np.average(indices, axis=0, weights=weights[voters])


def _pairs_together(partitions: np.ndarray) -> np.ndarray:
    """For each row of labels, the ordered pairs of points that share a cluster."""
    return np.array([sizes @ sizes for sizes in map(np.bincount, partitions)]) - partitions.shape[1]
