"""The overall shift of a batch, by iterative closest points (Besl and McKay, 1992).

The difference of the means would be wrong for a batch of another make-up, so the batch's
micro-clusters are laid on those of the others, and only the ones that match count.
"""

from dataclasses import dataclass

import numpy as np

from mvtensor.methods.default.constants import CORRECTION_ROUNDS
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import kmeans


@dataclass(frozen=True)
class Registration:
    """A batch's micro-clusters, beside the centres of the `others`."""

    labels: np.ndarray
    centres: np.ndarray
    shares: np.ndarray
    reach: float
    """The usual squared distance within a micro-cluster. Nearer centres match."""
    others: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, others: np.ndarray) -> "Registration":
        count, rng = int(len(points) ** 0.5), np.random.default_rng(0)
        labels, centres, inertia = kmeans(points, count, rng, 1, CORRECTION_ROUNDS)
        shares = np.bincount(labels, minlength=count) / len(points) + 1e-9
        return cls(labels, centres, shares, inertia / max(len(points) - count, 1) + 1e-12, others)

    def best_shift(self) -> np.ndarray:
        """It is none for a batch that holds other types than the rest."""
        still, count = 0 * self.centres[0], len(self.centres)
        if not len(self.others):
            return still
        # Under a large shift the nearest centres are not the matching ones, so try other pairs.
        pairs = np.concatenate(self.centres[:: int(count**0.5), None] - self.others[:count])
        means = self.shares @ self.centres - self.others.mean(axis=0)
        settled = map(self._settled, (still, means, self._cheapest(pairs)))
        trials = [still] * bool(self.matches(still).any()) + [*filter(self._is_supported, settled)]
        return self._cheapest(np.array(trials or [still]))

    def matches(self, shift: np.ndarray) -> np.ndarray:
        return squared_distances(self.centres - shift, self.others).min(axis=1) < self.reach

    def _cheapest(self, shifts: np.ndarray) -> np.ndarray:
        gaps = squared_distances(np.concatenate(self.centres - shifts[:, None]), self.others)
        costs = np.log(gaps.min(axis=1) + self.reach).reshape(len(shifts), -1) @ self.shares
        return shifts[costs.argmin()]

    def _settled(self, shift: np.ndarray) -> np.ndarray:
        """Follow the mutual nearest neighbours, and the close ones most."""
        for _ in range(CORRECTION_ROUNDS):
            squares = squared_distances(self.centres - shift, self.others).astype(float)
            nearest = squares.argmin(axis=1)
            is_mutual = squares.argmin(axis=0)[nearest] == np.arange(len(nearest))
            weights = is_mutual * self.shares / (squares.min(axis=1) + self.reach) ** 2
            shift = weights @ (self.centres - self.others[nearest]) / weights.sum()
        return shift.astype(np.float32)

    def _is_supported(self, shift: np.ndarray) -> bool:
        matched, before = self.shares * self.matches(shift), self.shares @ self.matches(0 * shift)
        if (is_small := shift @ shift < self.reach) or not matched.any():
            return bool(is_small)
        middle = np.average(self.centres - shift, axis=0, weights=matched)
        own = squared_distances(self.centres - shift, middle[None])[:, 0]
        if np.average(own, weights=matched) > self.reach:
            return bool(matched.sum() >= before)
        # One cluster can be moved onto any other, so it must be nearly all of the batch. A new
        # type then lies about halfway towards the other types, and a shifted one hardly leans to
        # any: a quarter parts the two cases. Micro-clusters are apart beyond twice their radius.
        lengths, apart = squared_distances(self.others, middle[None])[:, 0], 2**2 * self.reach
        leans = ((self.others - middle) @ shift)[lengths > apart] / lengths[lengths > apart]
        elsewhere = self.shares @ (own > max(apart, shift @ shift / 2**2))
        return not before and max([elsewhere, *leans]) < 1 / 4
