"""Summing up the landmarks' clusters as a few Gaussians, which label millions of rows cheaply."""

from dataclasses import dataclass, replace

import numpy as np

from mvtensor.core.arrays import as_float64, like, namespace, take_rows, to_host
from mvtensor.core.types import Array
from mvtensor.methods.default.references import Mixture, filled
from mvtensor.ops.partition import Parts, cuts, dependence, gaussians_of, kmeans, refine


@dataclass(frozen=True)
class Place:
    """Sums up the landmarks' clusters, so that any row can be placed in them."""

    gaussians_a_cluster: tuple[int, ...] = (1, 4, 16)
    """The numbers to try."""
    fewest_rows_a_gaussian: int = 10
    """With fewer, its mean is mostly noise."""
    worthwhile_gain: float = 0.003
    """More Gaussians must put this much more of the held-out landmarks in their own cluster."""
    n_steps: int = 5
    """Of k-means and of refinement, which both start close to their end."""
    most_dependence: float = 1.05
    """Beyond this the views share a nuisance, which refinement would chase."""

    def __call__(
        self, sample: Parts, labels: np.ndarray, embedding: np.ndarray, rng: np.random.Generator
    ) -> Mixture:
        """Follow the `labels` and `embedding` of the sample's first rows, the landmarks.

        One Gaussian a cluster is the least noisy, while curved clusters need more. A fifth of the
        landmarks is held out to decide.
        """
        landmarks, n_taught = sample[: len(labels)], 4 * len(labels) // 5

        trials = {
            count: self._covering(landmarks[:n_taught], labels[:n_taught], count, rng)
            for count in self.gaussians_a_cluster
        }
        held_out, expected = landmarks[n_taught:], labels[n_taught:]
        agreements = {
            c: np.mean(trial.place(held_out).labels == expected) for c, trial in trials.items()
        }
        count = next(
            c for c in trials if agreements[c] >= max(agreements.values()) - self.worthwhile_gain
        )
        mixture = self._covering(landmarks, labels, count, rng)
        if count == 1:
            # This finds the best means where the model holds, and else chases nuisances.
            settled = refine(mixture.gaussians, sample, self.n_steps)
            if dependence(settled, sample) < self.most_dependence:
                mixture = replace(mixture, gaussians=settled)
        return _with_embedding(mixture, landmarks, embedding)

    def _covering(
        self, parts: Parts, labels: np.ndarray, count: int, rng: np.random.Generator
    ) -> Mixture:
        pieces, owners = np.zeros(len(labels), int), list[int]()
        for cluster in np.unique(labels):
            members = np.flatnonzero(labels == cluster)
            own = self._split(take_rows(parts.rows, members), count, rng)
            pieces[members] = len(owners) + own
            owners += [cluster] * (own.max() + 1)
        no_embedding = np.zeros((parts.rows.shape[1], 0)), np.zeros((len(owners), 0))
        return Mixture(gaussians_of(parts, pieces), np.array(owners), *no_embedding)

    def _split(self, points: Array, count: int, rng: np.random.Generator) -> np.ndarray:
        count = min(count, points.shape[0] // self.fewest_rows_a_gaussian)
        if count < 2:
            return np.zeros(points.shape[0], int)
        return cuts.consecutive(kmeans(points, count, rng, 1, self.n_steps).labels)


def _with_embedding(mixture: Mixture, landmarks: Parts, embedding: np.ndarray) -> Mixture:
    probabilities = mixture.gaussians.probabilities(landmarks)
    expected = probabilities.T @ like(mixture.gaussians.means, probabilities)
    inputs = [filled(landmarks, expected), probabilities.T]
    joined = as_float64(namespace(probabilities).concat(inputs, axis=1))
    gram = to_host(joined.T @ joined) + np.eye(joined.shape[1])
    solution = np.linalg.solve(gram, to_host(joined.T @ like(embedding, joined)))
    projection, corrections = np.split(solution, [landmarks.rows.shape[1]])
    return replace(mixture, projection=projection, corrections=corrections)
