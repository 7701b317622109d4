"""The iteration of the paper's section 3.3, with the pre-training of its section 4.5.

Its objective, equation 8, where ‖·‖⁎ is the tensor nuclear norm of the views' stacked matrices::

    minimise    Σ_v β_v (‖X_v − W_v S_v H_v‖² + λ₃/2 ‖W_v − W*‖²) + λ₁ ‖W‖⁎ + λ₂ ‖S‖⁎
    subject to  W_vᵀ W_v = I,  S_vᵀ S_v = I

Steps 1 to 9 lower its Lagrangian, equation 10. The paper's symbols, with views on the first axis:

=====================  ==========================================
latent                 W, V × n × m
projection             S, V × m × k
consensus              W*
view_weights           β
Split.low_rank         J for W, and K for S
Split.multiplier       Y_W, Y_S
Split.penalty          ρ₁, ρ₂
pulled                 X_v H_vᵀ, which is X_v X_vᵀ W_v S_v
=====================  ==========================================

The data enters only through `pulled`, so H_v is never formed, and "n" may be any coordinates in
which the products ``X_v X_vᵀ`` can be applied: see `spaces`. Where samples lack views, `coverage`
restricts each step to the rows that exist.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from mvtensor.methods.dtcmvsc.coverage import Coverage, polars
from mvtensor.methods.dtcmvsc.spaces import Products
from mvtensor.ops.linalg import polar, shrink_tensor, tensor_norm

_PRETRAINING_SWEEPS = 3
_PRETRAINING_ANCHOR = 1e-3
_ADAPT_EVERY = 10
_ADAPT_PENALTIES_FROM = 20
_RESIDUAL_IMBALANCE = 10
_PENALTY_GROWTH = 1.1
_MAX_PENALTY = 1e6
_WEIGHT_FLOOR = 1e-6


@dataclass(frozen=True)
class DTCMVSCSettings:
    n_components: int
    rank: int
    lambda_latent: float
    lambda_projection: float
    lambda_consensus: float
    eta: float
    balance: bool
    n_neighbors: int | None
    kernel: str
    read_out: str
    max_iter: int
    tol: float


class Split:
    """One tensor nuclear norm's share of ADMM: steps 5 to 8."""

    def __init__(self, tensor: np.ndarray, weight: float) -> None:
        self.weight, self.penalty = weight, 1.0
        self.low_rank, self.multiplier = tensor, np.zeros_like(tensor)
        self.primal = self.dual = 0.0

    def pull(self) -> np.ndarray:
        return (self.penalty * self.low_rank - self.multiplier) / 2

    def update(
        self, tensor: np.ndarray, constrained: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> None:
        earlier = self.low_rank
        shifted = tensor + self.multiplier / self.penalty
        self.low_rank = shrink_tensor(shifted, self.weight / self.penalty)
        gap = constrained(tensor - self.low_rank)
        self.multiplier += self.penalty * gap
        self.primal = float(np.linalg.norm(gap))
        self.dual = self.penalty * float(np.linalg.norm(self.low_rank - earlier))

    def adapt_penalty(self) -> None:
        if self.primal > _RESIDUAL_IMBALANCE * self.dual:
            grown = min(_PENALTY_GROWTH * self.penalty, _MAX_PENALTY)
            self.multiplier *= grown / self.penalty
            self.penalty = grown


def pretrain(
    views: Products, rows: Coverage, start: np.ndarray, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    """Latent and projection matrices after a few sweeps on equation 6, the fit alone."""
    n_views = len(views.squared_norms)
    latent = np.stack([start] * n_views)
    latent = latent if rows.is_whole else rows.nearest(latent, rows.kept(latent))
    projection = np.stack([np.eye(start.shape[1], rank)] * n_views)
    for _ in range(_PRETRAINING_SWEEPS):
        pulled = views.multiply(latent @ projection)
        latent = rows.nearest(_anchored(pulled @ projection.mT, latent), latent)
        projection = polars(_anchored(latent.mT @ pulled, projection), projection)
    return latent, projection


def iterate(
    views: Products, rows: Coverage, start: np.ndarray, settings: DTCMVSCSettings
) -> Iterator[tuple[np.ndarray, np.ndarray, dict[str, float]]]:
    """The consensus, the view weights and a record of each iteration, without end."""
    latent, projection = pretrain(views, rows, start, settings.rank)
    pulled, view_weights = views.multiply(latent @ projection) / rows.shares, np.ones(len(latent))
    consensus = rows.mean(latent, view_weights)
    latent_split = Split(rows.filled(latent, consensus), settings.lambda_latent)
    projection_split = Split(projection, settings.lambda_projection)
    for iteration in count(1):
        weights, earlier = view_weights[:, None, None], consensus
        fit = pulled @ projection.mT + settings.lambda_consensus / 2 * consensus
        latent = rows.nearest(weights * fit + latent_split.pull(), latent)  # Step 1
        consensus = rows.mean(latent, view_weights)  # Step 2
        fit = latent.mT @ pulled
        projection = polars(weights * fit + projection_split.pull(), projection)  # Step 3
        subspaces = latent @ projection
        pulled = views.multiply(subspaces) / rows.shares  # Step 4, as H_v = S_vᵀ W_vᵀ X_v
        # An absent row takes its last copy, which nothing but the norm moves.
        completed = rows.filled(latent, latent_split.low_rank)
        latent_split.update(completed, rows.kept)  # Steps 5 and 7
        projection_split.update(projection)  # Steps 6 and 7

        explained = np.einsum("vij,vij->v", subspaces, pulled)
        errors = _resolved(views.squared_norms - explained, views.squared_norms)
        gaps = np.sum(rows.kept(latent - consensus) ** 2, axis=(1, 2))
        record = {
            "objective": float(view_weights @ (errors + settings.lambda_consensus / 2 * gaps))
            + settings.lambda_latent * tensor_norm(completed)
            + settings.lambda_projection * tensor_norm(projection),
            "reconstruction_error": float(view_weights @ errors),
            "consensus_change": _subspace_change(earlier, consensus),
            "latent_residual": latent_split.primal,
            "projection_residual": projection_split.primal,
            "latent_penalty": latent_split.penalty,
            "projection_penalty": projection_split.penalty,
        }
        if iteration % _ADAPT_EVERY == 0:
            if iteration >= _ADAPT_PENALTIES_FROM:  # Step 8
                latent_split.adapt_penalty()
                projection_split.adapt_penalty()
            view_weights = adaptive_weights(errors, settings.eta)  # Step 9
        yield consensus, view_weights, record


def adaptive_weights(errors: np.ndarray, eta: float) -> np.ndarray:
    """Step 9: weights that sum to the number of views, and fall with a view's error."""
    weights = np.exp(-eta * errors / (errors.max() or 1)) + _WEIGHT_FLOOR
    return len(weights) * weights / weights.sum()


def _resolved(errors: np.ndarray, squared_norms: np.ndarray) -> np.ndarray:
    """A view that is rebuilt exactly leaves rounding, which must not set the weights."""
    return np.where(errors > 1e-12 * squared_norms, errors, 0)


def _subspace_change(earlier: np.ndarray, later: np.ndarray) -> float:
    """The relative change of W*, less any rotation: labels depend on its rows' distances alone."""
    aligned = earlier @ polar(earlier.T @ later)
    return float(np.linalg.norm(later - aligned) / (np.linalg.norm(later) or 1))


def _anchored(targets: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """The targets have rank k < m; a little of the previous iterate decides the other columns."""
    spectral_norms = np.sqrt(np.linalg.eigvalsh(targets.mT @ targets)[:, -1].clip(0))
    return targets + _PRETRAINING_ANCHOR * spectral_norms[:, None, None] * previous
