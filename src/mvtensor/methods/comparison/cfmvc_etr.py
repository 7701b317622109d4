"""CFMVC-ETR: common and specific anchor graphs under an enhanced tensor rank."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from mvtensor.core.errors import InputError
from mvtensor.methods.comparison.base import (
    Count,
    Factors,
    Loop,
    Positive,
    Weight,
)
from mvtensor.methods.comparison.ordering import PUBLISHED, UNORDERED, OrderedMethod
from mvtensor.methods.papers import ScalingChoice
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.linalg import largest_entry, left_vectors, polar, shrink_slices, squared_row_norms
from mvtensor.ops.row_noise import RowNoise

_FIRST_PENALTY, _GROWTH, _MAX_DATA_PENALTY, _MAX_RANK_PENALTY = 1e-4, 2, 1e11, 1e13
_RANK_ROUNDS, _RANK_TOLERANCE = 100, 1e-4
_LARGEST_DELTA = 10


@dataclass(eq=False, repr=False, kw_only=True)
class CFMVCETR(OrderedMethod):
    """Complementarity-induced fast multi-view clustering with enhanced tensor rank.

    ETR sums ``e^(δ²) σ / (δ + σ)`` over the singular values of the Fourier slices of Z::

        minimise    ETR(Z) + α ‖E‖₂,₁ + γ Σ_(v<w) ⟨B_v, B_w⟩
        subject to  X_v = (Z_v + B_v) A_v + E_v,  A_v A_vᵀ = I,  Z_vᵀ Z_v = I

    ADMM updates B (step 1), Z (2), E (3), their multiplier Y (4), the copy J of Z (5), and its
    multiplier W and then A (6). Step 2 adds μB_v as the authors do, where the objective subtracts
    it. The labels come from k-means on the leading left singular vectors of all Z_v and B_v.
    Step 5 takes an FFT along the samples.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    row_order : {"similarity", "given"}
        Sort the samples by a Ward tree first, or run the published method on the rows as given.
    alpha, gamma, delta : float
    max_iter, tol : int, float

    References
    ----------
    Ji and Feng, High-Order Complementarity Induced Fast Multi-View Clustering with Enhanced Tensor
    Rank Minimization, ACM Multimedia 2023.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("cfmvc-etr")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    scaling: ScalingChoice = "unit"
    alpha: Weight = 1e-4
    gamma: Weight = 0.1
    delta: Positive = 0.1
    max_iter: Count = 52
    tol: Weight = 1e-7

    traits = Traits(
        source="Ji and Feng, High-Order Complementarity Induced Fast Multi-View Clustering (2023)",
        cost="n log n",
        reads_row_order=PUBLISHED,
        unordered=UNORDERED,
    )
    _grid: ClassVar[Grid] = {"alpha": [1e-4, 1e-2], "gamma": [0.1, 100.0]}

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.delta > _LARGEST_DELTA:
            raise InputError(f"delta must be at most {_LARGEST_DELTA}, not {self.delta!r}.")

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        return n_samples * (4 * sum(widths) + 14 * len(widths) * self.n_clusters)

    def _solve_in_order(
        self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator
    ) -> Factors:
        n_views, k, split = len(views), self.n_clusters, RowNoise(views)
        common, low_rank, rank_pull = np.zeros((3, n_views, len(views[0]), k))
        anchors = [np.zeros((k, x.shape[1])) for x in views]
        mu = rho = _FIRST_PENALTY
        for _ in loop:
            scores = mu * np.stack([r @ a.T for r, a in zip(split.targets, anchors, strict=True)])
            mixing = np.linalg.pinv((mu - self.gamma) * np.eye(n_views) + self.gamma)
            specific = np.tensordot(mixing, scores - mu * common, 1)  # Step 1
            aims = scores + rho * low_rank - rank_pull + mu * specific
            common = np.stack([polar(aim) for aim in aims])  # Step 2
            graphs, grown = common + specific, min(_GROWTH * mu, _MAX_DATA_PENALTY)
            residual = split.update(graphs, anchors, self.alpha / mu)  # Steps 3 and 4
            rule = partial(shrink_rank, weight=1 / rho, delta=self.delta)
            low_rank = shrink_slices(common + rank_pull / rho, rule)  # Step 5
            rank_pull += rho * (common - low_rank)  # Step 6
            anchors = [polar(g.T @ r) for g, r in zip(graphs, split.targets, strict=True)]
            split.grow_penalty(grown / mu)
            mu, rho = grown, min(_GROWTH * rho, _MAX_RANK_PENALTY)
            loop.record_residuals(
                data_residual=residual, rank_residual=largest_entry(common - low_rank)
            )
        variables = {"Z": common, "B": specific, "A": anchors, "E": split.noise, "J": low_rank}
        return Factors(left_vectors(np.hstack([*common, *specific]), k), variables)


def shrink_rank(values: np.ndarray, weight: float, delta: float) -> np.ndarray:
    """A fixed point of ``x = max(σ − weight·ETR′(x), 0)``, reached from x = σ in each slice."""
    shrunk, moving = values.copy(), np.arange(len(values))
    for _ in range(_RANK_ROUNDS):
        earlier = shrunk[moving]
        slopes = delta * np.exp(delta**2) / (earlier + delta) ** 2
        shrunk[moving] = (values[moving] - weight * slopes).clip(min=0)
        moving = moving[squared_row_norms(shrunk[moving] - earlier) >= _RANK_TOLERANCE]
        if not len(moving):
            break
    return shrunk
