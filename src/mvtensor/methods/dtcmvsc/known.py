"""Known classes, our extension: they add columns to the consensus, and spread along its graph.

With Y the one-hot classes of the labelled samples, and R those samples' reduced views::

    B minimises  ‖Y − Ȳ − R B‖² + ν ‖B‖²
    F minimises  α tr(Fᵀ L F) + (1 − α) ‖F − seeds‖²

L is the Laplacian of equation 9's graph on the rows of ``[W*, R B]``.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from mvtensor.methods.dtcmvsc.directions import Directions
from mvtensor.ops.graph import choose_landmarks
from mvtensor.ops.linalg import ridge_inverse

UNLABELLED = -1
# ν, for rows of mean squared length 1.
_RIDGE = 0.3
# The size of the class scores beside the consensus. More would trust a few labels too far.
_SCORE_SHARE = 0.7
_ALPHA, _SPREADING_STEPS = 0.9, 100


def with_labelled(landmarks: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The landmarks, and some labelled samples of each class, which a draw might have missed."""
    each = max(1, len(landmarks) // (4 * (known.max() + 1)))
    members = (np.flatnonzero(known == code) for code in range(known.max() + 1))
    picked = [rows[choose_landmarks(len(rows), each, rng)] for rows in members]
    return np.union1d(landmarks, np.concatenate(picked))


def class_scores(
    directions: Directions, known: np.ndarray, consensus: np.ndarray
) -> list[np.ndarray]:
    """Each view's loadings of R B. `known` and `consensus` have a row for each landmark."""
    reducers, reduced = directions
    rows = reduced[known != UNLABELLED]
    classes = np.eye(known.max() + 1)[known[known != UNLABELLED]]
    weights = ridge_inverse(rows.T @ rows, _RIDGE) @ rows.T @ (classes - classes.mean(axis=0))
    weights *= _SCORE_SHARE * np.linalg.norm(consensus) / (np.linalg.norm(reduced @ weights) or 1)
    parts = np.split(weights, np.cumsum(directions.widths)[:-1])
    return [reducer @ part for reducer, part in zip(reducers, parts, strict=True)]


def seeds_of(known: np.ndarray, clusters: np.ndarray, n_clusters: int) -> np.ndarray:
    """A column a class, then one for each cluster that matches no class.

    Beside its labelled samples, a class gets one label's weight from the unsupervised cluster that
    matches it best. So one label claims a whole cluster, and many outvote it.
    """
    labelled = np.eye(n_clusters)[known] * (known != UNLABELLED)[:, None]
    members = np.eye(n_clusters)[clusters]
    members = members[:, linear_sum_assignment(labelled.T @ members, maximize=True)[1]]
    seeds, counts = labelled + members / members.sum(axis=0).clip(min=1), labelled.sum(axis=0)
    # A class's pull grows with the root of its labels. One without any counts as typical.
    pulls = np.sqrt(1 + np.where(counts > 0, counts, np.median(counts[counts > 0])))
    return seeds * pulls / (1 + counts)


def spread(graph: sparse.csr_array, seeds: np.ndarray) -> np.ndarray:
    """F, by the iteration of Zhou and others, Learning with local and global consistency (2004)."""
    scaling = sparse.diags_array(1 / np.sqrt(graph.sum(axis=1)))
    adjacency, scores = _ALPHA * scaling @ graph @ scaling, seeds
    for _ in range(_SPREADING_STEPS):
        scores = adjacency @ scores + (1 - _ALPHA) * seeds
    return scores
