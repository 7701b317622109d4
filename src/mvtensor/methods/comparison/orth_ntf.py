"""Orth-NTF: an orthogonal non-negative factorisation of the anchor graphs' tensor."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import scipy.fft

from mvtensor.core.errors import InputError
from mvtensor.methods.comparison.base import (
    Count,
    Factors,
    Loop,
    Positive,
    Size,
    Weight,
)
from mvtensor.methods.comparison.ordering import PUBLISHED, UNORDERED, OrderedMethod
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.anchors import adaptive_weights, variance_anchors
from mvtensor.ops.graph import directed_graph, nearest_neighbours
from mvtensor.ops.linalg import (
    largest_entry,
    map_singular_values,
    mix,
    shrink_schatten,
    shrink_slices,
)

_FIRST_PENALTY, _GROWTH, _MAX_PENALTY = 1e-4, 1.3, 1e13
_ANCHOR_RATE, _MOST_ANCHORS = 0.7, 1000


@dataclass(eq=False, repr=False, kw_only=True)
class OrthNTF(OrderedMethod):
    """Orthogonal non-negative tensor factorisation.

    S stacks the views' graphs from samples to anchors, and ∗ multiplies after an FFT across the
    views. The Schatten norm sums σ^p over the Fourier slices along the samples::

        minimise    ‖S − H ∗ Gᵀ‖² + λ ‖H‖ₛₚᵖ
        subject to  H ≥ 0,  Hᵀ ∗ H = I

    ADMM updates G (step 1), H (2), its non-negative copy Q (3), its low-rank copy J (4) and the
    multipliers (5). A sample's label is its largest column in the mean of the Q_v. The authors'
    solver is not published as source, so the penalties and the stopping rule are ours. Step 4
    takes an FFT along the samples.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    row_order : {"similarity", "given"}
        Sort the samples by a Ward tree first, or run the published method on the rows as given.
    lambda_rank, power : float
        λ, and p, which is at most 1.
    n_anchors : int, optional
        By default 70% of the samples, up to 1,000.
    n_neighbors : int
    max_iter, tol : int, float

    References
    ----------
    Li, Gao, Wang, Yang and Xia, Orthogonal Non-Negative Tensor Factorization Based Multi-View
    Clustering, NeurIPS 2023.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("orth-ntf")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    lambda_rank: Weight = 100.0
    power: Positive = 0.5
    n_anchors: Size = None
    n_neighbors: Count = 10
    max_iter: Count = 120
    tol: Weight = 1e-4

    traits = Traits(
        source="Li et al., Orthogonal Non-Negative Tensor Factorization (NeurIPS 2023)",
        cost="n log n",
        reads_row_order=PUBLISHED,
        unordered=UNORDERED,
    )
    _grid: ClassVar[Grid] = {"lambda_rank": [1.0, 100.0, 1000.0]}

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.power > 1:
            raise InputError(f"power must be at most 1, not {self.power!r}.")

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        return n_samples * len(widths) * (16 * self.n_clusters + 3 * len(widths) * self.n_neighbors)

    def _solve_in_order(
        self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator
    ) -> Factors:
        n_views, n_samples = len(views), len(views[0])
        count = self.n_anchors or min(round(_ANCHOR_RATE * n_samples), _MOST_ANCHORS)
        rows, graphs = variance_anchors(views, count), []
        for view in views:
            indices, distances = nearest_neighbours(view[rows], self.n_neighbors + 1, view)
            graphs.append(directed_graph(indices, adaptive_weights(distances), len(rows)))
        waves = scipy.fft.rfft(np.eye(n_views), axis=0)
        spectra = [mix(wave, graphs) for wave in waves]
        adjoints = [s.conj().T.tocsr() for s in spectra]
        transformed = np.stack([np.eye(n_samples, self.n_clusters, dtype=complex)] * len(waves))
        positive, low_rank, sign_pull, rank_pull = np.zeros((4, n_views, *transformed.shape[1:]))
        mu = _FIRST_PENALTY
        for _ in loop:
            triples = zip(spectra, adjoints, transformed, strict=True)
            fits = np.stack([s @ (adjoint @ h) for s, adjoint, h in triples])  # Step 1
            pulls = np.tensordot(waves, mu * (positive + low_rank) - sign_pull - rank_pull, 1)
            transformed = _polars(2 * fits + pulls, transformed)  # Step 2
            factor = scipy.fft.irfft(transformed, n_views, axis=0)
            positive = (factor + sign_pull / mu).clip(min=0)  # Step 3
            rule = partial(shrink_schatten, weight=self.lambda_rank / mu, power=self.power)
            low_rank = shrink_slices(factor + rank_pull / mu, rule)  # Step 4
            sign_gap, rank_gap = factor - positive, factor - low_rank
            sign_pull += mu * sign_gap  # Step 5
            rank_pull += mu * rank_gap
            mu = min(_GROWTH * mu, _MAX_PENALTY)
            loop.record_residuals(
                sign_residual=largest_entry(sign_gap), rank_residual=largest_entry(rank_gap)
            )
        mean = positive.mean(axis=0)
        variables = {"H": factor, "Q": positive, "J": low_rank, "S": graphs}
        return Factors(mean, variables, mean.argmax(axis=1))


def _polars(targets: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """Complex polar factors. A trace of the last ones settles what a low rank leaves open."""
    anchored = targets + 1e-6 * (np.linalg.norm(targets) or 1) * previous
    return map_singular_values(anchored, np.ones_like)
