"""Gaussians that share one covariance. Unlike k-means, they let a large cluster stay large."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag, eigvalsh

from mvtensor.core.arrays import as_float64, device_of, like, namespace, to_host
from mvtensor.core.types import Array

_RIDGE = 0.05


@dataclass(frozen=True)
class Parts:
    """Rows whose columns fall into runs of the given `widths`, which are taken as independent.

    `present` has a column for each run. A row holds zeros in a run that it lacks.
    """

    rows: Array
    present: np.ndarray
    widths: list[int]

    @classmethod
    def whole(cls, rows: Array) -> "Parts":
        return cls(rows, np.ones((rows.shape[0], 1), bool), [rows.shape[1]])

    def __getitem__(self, rows: slice) -> "Parts":
        return Parts(self.rows[rows, :], self.present[rows], self.widths)

    @property
    def runs(self) -> list[slice]:
        return [slice(*pair) for pair in pairwise(np.cumsum([0, *self.widths]).tolist())]

    def cells_present(self) -> Array:
        """Ones and zeros, in the shape of `rows`."""
        return like(np.repeat(self.present, self.widths, axis=1).astype(np.float32), self.rows)


@dataclass(frozen=True)
class Gaussians:
    """Arrays with a row a Gaussian. `slopes` is `means` times the inverse covariance."""

    means: np.ndarray
    slopes: np.ndarray
    shares: np.ndarray

    def probabilities(self, parts: Parts) -> Array:
        """Of each Gaussian, given the runs that a row has; of shape (n_gaussians, n_rows)."""
        rows, xp = parts.rows, namespace(parts.rows)
        squares = self.means * self.slopes
        halves = np.column_stack([squares[:, run].sum(axis=1) / 2 for run in parts.runs])
        scores = like(self.slopes, rows) @ rows.T
        scores += like(np.log(self.shares) - halves.sum(axis=1), rows)[:, None]
        if not parts.present.all():
            scores += like(halves, rows) @ like((~parts.present).astype(np.float32), rows).T
        scores -= xp.max(scores, axis=0)
        # Denormal numbers would slow every later product.
        odds = xp.exp(xp.maximum(scores, like(-30.0, rows)))
        odds /= xp.sum(odds, axis=0)
        return odds


def gaussians_of(parts: Parts, labels: np.ndarray) -> Gaussians:
    """A Gaussian for each label from 0 to the largest."""
    xp, rows = namespace(parts.rows), parts.rows
    members = xp.arange(int(labels.max()) + 1, device=device_of(rows))[:, None] == like(
        labels, rows
    )
    return _estimate(parts, xp.astype(members, rows.dtype), _scatters(parts))


def refine(gaussians: Gaussians, parts: Parts, n_steps: int) -> Gaussians:
    """Steps of expectation-maximisation."""
    scatters = _scatters(parts)
    for _ in range(n_steps):
        gaussians = _estimate(parts, gaussians.probabilities(parts), scatters)
    return gaussians


def dependence(gaussians: Gaussians, parts: Parts) -> float:
    """How far the runs vary together about the means: near 1 if they are independent, else more.

    It is the largest variance once each run is white, over the largest that chance gives.
    """
    xp = namespace(parts.rows)
    nearest = xp.argmax(gaussians.probabilities(parts), axis=0)
    residuals = parts.rows - xp.take(like(gaussians.means, parts.rows), nearest, axis=0)
    if not parts.present.all():
        residuals *= parts.cells_present()
    scatter = as_float64(to_host(residuals.T @ residuals))
    own = block_diag(*(scatter[run, run] for run in parts.runs))
    own += (1e-5 * np.trace(own) + 1e-30) * np.eye(len(own))
    by_chance = (1 + np.sqrt(len(own) / len(parts.present))) ** 2
    return float(eigvalsh(scatter, own)[-1] / by_chance)


def _scatters(parts: Parts) -> list[np.ndarray]:
    runs = (as_float64(parts.rows[:, run]) for run in parts.runs)
    return [to_host(run.T @ run) for run in runs]


def _estimate(parts: Parts, probabilities: Array, scatters: list[np.ndarray]) -> Gaussians:
    present = like(parts.present.astype(np.float32), probabilities)
    sizes = as_float64(to_host(probabilities @ present)) + 1e-9
    means = to_host(probabilities @ parts.rows) / np.repeat(sizes, parts.widths, axis=1)
    slopes = []
    for run, size, scatter in zip(parts.runs, sizes.T, scatters, strict=True):
        within, width = scatter - (means[:, run].T * size) @ means[:, run], len(scatter)
        # The ridge grows as rows get few, and stays above the rounding of the means.
        ridge = (_RIDGE + width / size.sum()) * np.trace(within) + 1e-4 * np.trace(scatter) + 1e-9
        covariance = (within + ridge / width * np.eye(width)) / size.sum()
        slopes.append(np.linalg.solve(covariance, means[:, run].T).T)
    return Gaussians(means, np.hstack(slopes), sizes.max(axis=1) / sizes.max(axis=1).sum())
