"""CSMSC: a shared and a specific self-representation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvtensor.methods.comparison.base import (
    ComparisonMethod,
    Count,
    Factors,
    Loop,
    Positive,
    Weight,
)
from mvtensor.methods.papers import ScalingChoice
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.linalg import (
    clip_rows,
    left_singular_pairs,
    map_singular_values,
    top_eigenpairs,
    unit_rows,
)

_FIRST_PENALTY, _GROWTH, _MAX_PENALTY = 1e-6, 1.1, 1e6


@dataclass(eq=False, repr=False, kw_only=True)
class CSMSC(ComparisonMethod):
    """Consistent and specific multi-view subspace clustering.

    ::

        minimise    Σ_v ‖E_v‖₂,₁ + λ_C ‖C‖⁎ + λ_D Σ_v ‖D_v‖²
        subject to  X_v = (C + D_v) X_v + E_v

    ADMM keeps a copy W_v of E_v and a copy K of C. Steps 1 to 5 update D_v, E_v, W_v, K and C,
    and step 6 the multipliers. The authors stop at an early iterate, so the slow growth of the
    penalty and the cap of 100 iterations belong to the method. The labels come from spectral
    clustering of ``|C| + mean |D_v|``, symmetrised.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    lambda_shared, lambda_specific : float
        λ_C and λ_D.
    max_iter, tol : int, float

    References
    ----------
    Luo, Zhang, Zhang and Cao, Consistent and Specific Multi-View Subspace Clustering, AAAI 2018.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("csmsc")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    scaling: ScalingChoice = "unit"
    lambda_shared: Weight = 0.1
    lambda_specific: Positive = 1.0
    max_iter: Count = 100
    tol: Weight = 1e-7

    traits = Traits(
        source="Luo et al., Consistent and Specific Multi-View Subspace Clustering (AAAI 2018)",
        cost="cubic",
    )
    _grid: ClassVar[Grid] = {"lambda_shared": [0.05, 0.5], "lambda_specific": [0.1, 1.0]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        return 4 * n_samples**2 + 14 * n_samples * sum(min(width, n_samples) for width in widths)

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        # On its singular vectors, X_v is U_v diag(s_v) and D_v is `own` times U_vᵀ. C never leaves
        # the span Q of all of them, so it is `shared` times Qᵀ, and both inverses are diagonal.
        values, bases = zip(*map(left_singular_pairs, views), strict=True)
        data = [basis * s for basis, s in zip(bases, values, strict=True)]
        strengths, span = left_singular_pairs(np.hstack(data))
        reduced = [span.T @ x for x in data]
        shared, shared_pull = np.zeros_like(span), np.zeros_like(span)
        own, noise, sparse_noise, pull, noise_pull = ([0 * x for x in data] for _ in range(5))
        unexplained, mu = data, _FIRST_PENALTY
        for _ in loop:
            targets = np.zeros_like(span)
            for v, s in enumerate(values):
                rest = unexplained[v] + pull[v] / mu
                own[v] = (rest - noise[v]) * (s / (s**2 + 2 * self.lambda_specific / mu))  # Step 1
                noise[v] = (rest - own[v] * s + sparse_noise[v] - noise_pull[v] / mu) / 2  # Step 2
                shifted = noise[v] + noise_pull[v] / mu
                sparse_noise[v] = shifted - clip_rows(shifted, 1 / mu)  # Step 3
                targets += (data[v] - own[v] * s - noise[v] + pull[v] / mu) @ reduced[v].T
            low_rank = _shrunk(shared + shared_pull / mu, self.lambda_shared / mu)  # Step 4
            shared = (low_rank - shared_pull / mu + targets) / (1 + strengths**2)  # Step 5
            unexplained, error = [x - shared @ r for x, r in zip(data, reduced, strict=True)], 0.0
            for v, s in enumerate(values):  # Step 6
                gap = unexplained[v] - own[v] * s
                error += np.sum(gap**2)
                pull[v] += mu * (gap - noise[v])
                noise_pull[v] += mu * (noise[v] - sparse_noise[v])
            shared_pull += mu * (shared - low_rank)
            mu = min(_GROWTH * mu, _MAX_PENALTY)
            earlier = loop.history[-1]["reconstruction_error"] if loop.history else np.inf
            loop.record(abs(error - earlier) < self.tol, reconstruction_error=error)

        specific = list(zip(own, bases, strict=True))
        affinity = np.abs(shared @ span.T)
        for code, basis in specific:
            affinity += np.abs(code @ basis.T) / len(views)
        embedding = _walk_vectors(affinity + affinity.T, self.n_clusters, rng)
        return Factors(embedding, {"C": (shared, span), "D": specific})


def _shrunk(matrix: np.ndarray, threshold: float) -> np.ndarray:
    # For most iterations the threshold is above every singular value.
    if np.linalg.norm(matrix) <= threshold:
        return np.zeros_like(matrix)
    return map_singular_values(matrix, lambda values: (values - threshold).clip(min=0))


def _walk_vectors(affinity: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The leading eigenvectors of the random walk, with unit columns and then unit rows."""
    degrees = affinity.sum(axis=1, keepdims=True)
    scales = 1 / np.sqrt(np.where(degrees > 0, degrees, np.inf))
    affinity *= scales
    affinity *= scales.T
    vectors = top_eigenpairs(affinity.__matmul__, len(affinity), count, rng, lower_bound=-1.01)[1]
    return unit_rows(unit_rows((scales * vectors).T).T)
