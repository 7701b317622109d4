"""A mixture whose components share one covariance. Unlike k-means, it lets a cluster stay large."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtrtri

from mvtensor.core.arrays import like, namespace
from mvtensor.core.types import Array
from mvtensor.ops.linalg import squared_row_norms

RIDGE = 0.05
"""Of the mean variance, added to each. It keeps the weakest directions from deciding."""
DEGREES_OF_FREEDOM = 30
"""So many are close to a Gaussian, yet a view that is far from every component counts less."""


@dataclass(frozen=True)
class TiedMixture:
    """Student t components (Peel and McLachlan, 2000), in which the views are independent.

    `means` and `covariances` have an entry a view, and `sizes` counts each component's rows in each
    view. `present` always has a column a view, and a row holds zeros in a view that it lacks.
    """

    means: list[np.ndarray]
    covariances: list[np.ndarray]
    sizes: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(
        cls,
        views: Sequence[np.ndarray],
        memberships: Array,
        present: np.ndarray | None = None,
        least_ridge: float = RIDGE,
        scatters: Sequence[np.ndarray] = (),
    ) -> Self:
        """`memberships`, dense or sparse, has a row a point and a column a component.

        Several fits to the same views can share their `scatters_of`.
        """
        present = np.ones((len(views[0]), len(views))) if present is None else present
        sizes, means, covariances = memberships.T @ present.astype(float) + 1e-9, [], []
        for view, size, scatter in zip(views, sizes.T, scatters or scatters_of(views), strict=True):
            means.append(mean := memberships.T @ view / size[:, None])
            within, width = scatter - (mean.T * size) @ mean, view.shape[1]
            # The ridge grows as rows get few, and stays above the rounding of the means.
            ridge = (least_ridge + width / size.sum()) * np.trace(within)
            ridge += 1e-4 * np.trace(scatter)
            covariances.append((within + (ridge + 1e-9) / width * np.eye(width)) / size.sum())
        return cls(means, covariances, sizes, sizes.max(axis=1) / sizes.max(axis=1).sum())

    def with_ridge_of(self, coarser: Self) -> Self:
        """For components that split those of `coarser`, so that their likelihoods compare."""
        covariances = list(coarser.covariances)
        for sign, mixture in ((1, coarser), (-1, self)):
            for view, (means, sizes) in enumerate(zip(mixture.means, mixture.sizes.T, strict=True)):
                covariances[view] = (
                    covariances[view] + sign * (means.T * sizes) @ means / sizes.sum()
                )
        return replace(self, covariances=covariances)

    @cached_property
    def whitenings(self) -> list[np.ndarray]:
        """For each view, orthogonal columns along which the covariance is 1."""
        return [axes / np.sqrt(values) for values, axes in map(np.linalg.eigh, self.covariances)]

    def distances(self, view: int, whitened: Array) -> Array:
        """Squared Mahalanobis distances, with a row a component, for a column a point."""
        return _distances(self.means[view] @ self.whitenings[view], whitened)

    def log_densities(self, distances: Sequence[Array], present: np.ndarray) -> Array:
        """From each view's `distances`, up to a term that all components share."""
        xp, total = namespace(distances[0]), like(np.log(self.shares)[:, None], distances[0])
        for part, means, has in zip(distances, self.means, present.T, strict=True):
            logs = xp.log(part + DEGREES_OF_FREEDOM)
            logs *= like(has * (-(DEGREES_OF_FREEDOM + means.shape[1]) / 2), logs)
            logs += total
            total = logs
        return total

    def score(
        self, views: Sequence[np.ndarray], present: np.ndarray | None = None
    ) -> tuple[np.ndarray, float]:
        """Each point's memberships, and the mean log likelihood up to a constant."""
        present = np.ones((len(views[0]), len(views)), bool) if present is None else present
        # Any whitening serves here, and Cholesky's is several times quicker to find.
        roots = [dtrtri(np.linalg.cholesky(each), lower=True)[0] for each in self.covariances]
        parts = zip(self.means, roots, views, strict=True)
        distances = [_distances(means @ root.T, like(root, x) @ x.T) for means, root, x in parts]
        odds = probabilities(logs := self.log_densities(distances, present))
        volume = -present.mean(axis=0) @ [np.log(root.diagonal()).sum() for root in roots]
        return odds.T, np.mean(logs.max(axis=0) - np.log(odds.max(axis=0)), dtype=float) - volume


def scatters_of(views: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [(view.T @ view).astype(float) for view in views]


def _distances(means: np.ndarray, columns: Array) -> Array:
    distances = like(-2 * means, columns) @ columns
    distances += like(squared_row_norms(means)[:, None], columns)
    distances += like(np.ones(means.shape[1]), columns) @ columns**2
    return distances


def probabilities(log_densities: Array) -> Array:
    """Columns that sum to 1."""
    xp = namespace(log_densities)
    logs = log_densities - xp.max(log_densities, axis=0)
    # Denormal numbers would slow every later product.
    odds = xp.exp(xp.maximum(logs, like(-30.0, logs)))
    odds /= xp.sum(odds, axis=0)
    return odds
