"""Of several partitions, the one that agrees best with the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax

from mvtensor.methods.default.constants import TEMPERATURE
from mvtensor.ops.partition import cuts


def expected_agreements(partitions: Sequence[np.ndarray], scores: ArrayLike) -> np.ndarray:
    """Each partition's mean adjusted Rand index with all, weighted by the softmax of the scores.

    The highest marks the best guess when it is unsure which is right (Fritsch and Ickstadt, 2009).
    A plainly better partition decides alone. Among equals the most central wins, not the luckiest.
    """
    weights = softmax(np.array(scores) / TEMPERATURE)
    voters = np.flatnonzero(weights > weights.max() / 100)
    members = [cuts.indicators(labels).astype(float) for labels in partitions]
    owners = np.repeat(range(len(members)), [one.shape[1] for one in members])
    every, n_rows = sparse.hstack(members).T.tocsr(), len(partitions[0])
    within = np.bincount(owners, every.sum(axis=1) ** 2) - n_rows
    shared = [np.bincount(owners, (every @ members[v]).power(2).sum(axis=1)) for v in voters]
    by_chance = np.outer(within[voters], within) / (n_rows * (n_rows - 1))
    most = np.add.outer(within[voters], within) / 2
    indices = (np.array(shared) - n_rows - by_chance + 1e-9) / (most - by_chance + 1e-9)
    return np.average(indices, axis=0, weights=weights[voters])
