"""The overall shift of a batch, by iterative closest points (Besl and McKay, 1992).

The difference of the means would be wrong for a batch of another make-up, so the batch's
micro-clusters are laid on those of the others, and only the ones that match count.
"""

from dataclasses import dataclass

import numpy as np

from mvtensor.methods.default.constants import CORRECTION_ROUNDS
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import squared_row_norms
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
        shares = np.bincount(labels, minlength=count) / len(points)
        return cls(labels, centres, shares, inertia / max(len(points) - count, 1) + 1e-12, others)

    def best_shift(self) -> np.ndarray:
        """It is none for a batch that holds other types than the rest."""
        still = 0 * self.centres[0]
        if not len(self.others):
            return still
        # Under a large shift the nearest centres are not the matching ones, so try other pairs.
        pairs = (
            self.centres[:: int(len(self.centres) ** 0.5), None] - self.others[: len(self.centres)]
        )
        means = self.shares @ self.centres - self.others.mean(axis=0)
        starts = still, means, min(np.concatenate(pairs), key=self._cost)
        trials = [shift for shift in map(self._settled, starts) if self._is_supported(shift)]
        return min(
            [still] * bool(self.matches(still).any()) + trials, key=self._cost, default=still
        )

    def matches(self, shift: np.ndarray) -> np.ndarray:
        return self._squares(shift).min(axis=1) < self.reach

    def _squares(self, shift: np.ndarray) -> np.ndarray:
        return squared_distances(self.centres - shift, self.others).astype(float)

    def _cost(self, shift: np.ndarray) -> float:
        return float(self.shares @ np.log(self._squares(shift).min(axis=1) + self.reach))

    def _settled(self, shift: np.ndarray) -> np.ndarray:
        """Follow the mutual nearest neighbours, and the close ones most."""
        for _ in range(CORRECTION_ROUNDS):
            nearest = (squares := self._squares(shift)).argmin(axis=1)
            is_mutual = squares.argmin(axis=0)[nearest] == np.arange(len(nearest))
            weights = is_mutual * (self.shares + 1e-9) / (squares.min(axis=1) + self.reach) ** 2
            shift = np.average(self.centres - self.others[nearest], axis=0, weights=weights)
        return shift.astype(np.float32)

    def _is_supported(self, shift: np.ndarray) -> bool:
        matched, before = self.shares * self.matches(shift), self.shares @ self.matches(0 * shift)
        if (is_small := shift @ shift < self.reach) or not matched.any():
            return bool(is_small)
        middle = np.average(moved := self.centres - shift, axis=0, weights=matched)
        if np.average(squared_row_norms(moved - middle), weights=matched) > self.reach:
            return bool(matched.sum() >= before)
        # One cluster can be moved onto any other. But a new type lies about halfway towards the
        # other types, and a shifted one hardly leans to any: a quarter parts the two cases.
        lengths = squared_row_norms(towards := self.others - middle)
        is_apart = np.sqrt(lengths) > 2 * np.sqrt(self.reach)
        return not before and bool(np.all((towards @ shift < lengths / 4)[is_apart]))
