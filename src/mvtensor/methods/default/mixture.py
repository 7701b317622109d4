"""Summing up the landmarks' clusters as a few Gaussians, which label millions of rows cheaply."""

from dataclasses import replace

import numpy as np

from mvtensor.core.arrays import Array, as_float64, like, namespace, take_rows, to_host
from mvtensor.methods.default.placing import Mixture
from mvtensor.ops.partition import Parts, cuts, dependence, gaussians_of, kmeans, refine

_GAUSSIANS_A_CLUSTER = (1, 4, 16)
_FEWEST_ROWS_A_GAUSSIAN = 10
# More Gaussians must put this much more of the held-out landmarks in their own cluster.
_WORTHWHILE_GAIN = 0.003
_REFINEMENTS = 5
_MOST_DEPENDENCE = 1.05
_COVERING_STEPS = 5


def fit_mixture(
    sample: Parts, labels: np.ndarray, embedding: np.ndarray, rng: np.random.Generator
) -> Mixture:
    """Follow the `labels` and `embedding` of the sample's first rows, the landmarks.

    One Gaussian a cluster is the least noisy, while curved clusters need more. A fifth of the
    landmarks is held out to decide.
    """
    landmarks, n_taught = sample[: len(labels)], 4 * len(labels) // 5

    trials = {
        count: _covering(landmarks[:n_taught], labels[:n_taught], count, rng)
        for count in _GAUSSIANS_A_CLUSTER
    }
    held_out, expected = landmarks[n_taught:], labels[n_taught:]
    agreements = {
        c: np.mean(trial.place(held_out).labels == expected) for c, trial in trials.items()
    }
    count = next(c for c in trials if agreements[c] >= max(agreements.values()) - _WORTHWHILE_GAIN)
    mixture = _covering(landmarks, labels, count, rng)
    if count == 1:
        # This finds the best means where the model holds, and chases nuisances where it does not.
        settled = refine(mixture.gaussians, sample, _REFINEMENTS)
        if dependence(settled, sample) < _MOST_DEPENDENCE:
            mixture = replace(mixture, gaussians=settled)
    return _with_embedding(mixture, landmarks, embedding)


def _covering(parts: Parts, labels: np.ndarray, count: int, rng: np.random.Generator) -> Mixture:
    pieces, owners = np.zeros(len(labels), int), list[int]()
    for cluster in np.unique(labels):
        members = np.flatnonzero(labels == cluster)
        own = _split(take_rows(parts.rows, members), count, rng)
        pieces[members] = len(owners) + own
        owners += [cluster] * (own.max() + 1)
    no_embedding = np.zeros((parts.rows.shape[1], 0)), np.zeros((len(owners), 0))
    return Mixture(gaussians_of(parts, pieces), np.array(owners), *no_embedding)


def _split(points: Array, count: int, rng: np.random.Generator) -> np.ndarray:
    count = min(count, points.shape[0] // _FEWEST_ROWS_A_GAUSSIAN)
    if count < 2:
        return np.zeros(points.shape[0], int)
    return cuts.consecutive(kmeans(points, count, rng, 1, _COVERING_STEPS).labels)


def _with_embedding(mixture: Mixture, landmarks: Parts, embedding: np.ndarray) -> Mixture:
    probabilities = mixture.gaussians.probabilities(landmarks)
    inputs = [mixture.filled(landmarks, probabilities), probabilities.T]
    joined = as_float64(namespace(probabilities).concat(inputs, axis=1))
    gram = to_host(joined.T @ joined) + np.eye(joined.shape[1])
    solution = np.linalg.solve(gram, to_host(joined.T @ like(embedding, joined)))
    projection, corrections = np.split(solution, [landmarks.rows.shape[1]])
    return replace(mixture, projection=projection, corrections=corrections)
