"""The share of ADMM that belongs to a constraint ``X_v = Z_v A_v + E_v`` and a norm ‖E‖₂,₁."""

from collections.abc import Sequence

import numpy as np

from mvtensor.ops.linalg import largest_entry, squared_row_norms


class RowNoise:
    """The noise E_v and the multipliers Y_v/μ. A sample's noise has one length over all `views`.

    `targets` holds ``X_v − E_v + Y_v/μ``, which the other steps fit.
    """

    def __init__(self, views: list[np.ndarray]) -> None:
        self._views, self.targets = views, [view.copy() for view in views]
        self._multipliers = [np.zeros_like(view) for view in views]

    @property
    def noise(self) -> list[np.ndarray]:
        triples = zip(self._views, self._multipliers, self.targets, strict=True)
        return [view + multiplier - target for view, multiplier, target in triples]

    def update(self, graphs: np.ndarray, anchors: Sequence[np.ndarray], threshold: float) -> float:
        """Shrink the rows of the misfit into E, and move Y. Gives the largest entry of the gap."""
        misfits = []
        for v, view in enumerate(self._views):
            fitted = np.matmul(graphs[v], anchors[v], out=self.targets[v])
            misfits.append(view - fitted)
            misfits[v] += self._multipliers[v]
        lengths = np.sqrt(sum(map(squared_row_norms, misfits)))[:, None]
        kept = np.divide(threshold, lengths, out=np.ones_like(lengths), where=lengths > threshold)
        largest = 0.0
        for v, multiplier in enumerate(misfits):
            # What shrinking takes from the misfit is the new multiplier, and the gap is its change.
            multiplier *= kept
            gap = np.subtract(multiplier, self._multipliers[v], out=self._multipliers[v])
            self.targets[v] += gap
            self.targets[v] += multiplier
            largest = max(largest, largest_entry(gap))
        self._multipliers = misfits
        return largest

    def grow_penalty(self, factor: float) -> None:
        for target, multiplier in zip(self.targets, self._multipliers, strict=True):
            target -= multiplier
            multiplier /= factor
            target += multiplier
