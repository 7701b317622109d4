"""Points as directions from their mean, with no few strong axes deciding every distance."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import as_float64, like, to_host
from mvtensor.core.types import Array
from mvtensor.ops.linalg import SingularPairs, leading_eigenpairs, unit_rows


@dataclass(frozen=True)
class HalfWhitening:
    """`axes` are the principal axes, each divided by the root of its singular value."""

    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, points: Array, n_axes: int) -> "HalfWhitening":
        host = as_float64(to_host(points))
        centred = host - (centre := host.mean(axis=0))
        squares, vectors = leading_eigenpairs(centred.T @ centred, min(n_axes, len(centre)))
        return cls(centre, SingularPairs(np.sqrt(squares.clip(0)), vectors).half_whitening())

    def __call__(self, points: Array) -> Array:
        return unit_rows((points - like(self.centre, points)) @ like(self.axes, points))
