"""One iteration's work on one block: everything that is as large as the data, in a single walk.

With ``G = X − U Pᵀ + Q/μ`` and K the part of G that thresholding takes away, the new noise is
``E = G − K`` and the new multiplier is ``Q = μK``. So G alone holds both, and is the only state.
The U and P steps need ``X − E + Q/μ``, called the target here. Each tile goes through all three
products while it is in cache, and the last is already the next iteration's Procrustes matrix.
"""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import namespace, zeros_like
from mvtensor.core.blocks import Block, Largest, Partial, row_spans
from mvtensor.core.types import Array
from mvtensor.ops.linalg import clip_entries, clip_rows, dense, max_norm

_TILE_CELLS = 2**18
_CLIPS = {"l1": clip_entries, "l21": clip_rows}
NOISE_NORMS = tuple(_CLIPS)


@dataclass(frozen=True)
class WalkInputs:
    projections: list[Array]
    noise: str
    lambda_noise: float
    data_penalties: tuple[float, float, float]
    """μ₁ in the last iteration, in this one and in the next."""
    smooth_penalty: float
    fused: bool
    absent: Array | None
    """n × V marks of the samples that lack a view, if any do. Their rows of X and G are zero."""


class Elementwise:
    """The steps between the products, for any array library and either noise norm."""

    def __init__(self, step: WalkInputs) -> None:
        earlier, current, following = step.data_penalties
        self._clip = _CLIPS[step.noise]
        self.earlier_radius, self.radius = step.lambda_noise / earlier, step.lambda_noise / current
        self.earlier_ratio, self.ratio = earlier / current, current / following

    def target(self, data: Array, state: Array) -> Array:
        """This iteration's target."""
        return data - state + (1 + self.earlier_ratio) * self._clip(state, self.earlier_radius)

    def fitted(self, scores: Array, projection: Array, spent: Array) -> Array:
        """``U Pᵀ``. The target that was `spent` on the scores may be overwritten."""
        return scores @ projection.T

    def advance(self, data: Array, state: Array, fitted: Array) -> tuple[Array, Array]:
        """Update `state`. Gives the next target and the largest entry of ``X − U Pᵀ − E``."""
        carried = self.earlier_ratio * self._clip(state, self.earlier_radius)
        state[...] = data - fitted + carried
        clipped = self._clip(state, self.radius)
        return data - state + (1 + self.ratio) * clipped, max_norm(clipped - carried)


class FusedElementwise(Elementwise):
    """The same steps for NumPy and the ℓ1 norm, each as one compiled loop."""

    def __init__(self, step: WalkInputs) -> None:
        from mvtensor.methods.slrmvtc import fused

        super().__init__(step)
        self._fused = fused

    def target(self, data: Array, state: Array) -> Array:
        target, number = np.empty_like(state), state.dtype.type
        constants = map(number, (self.earlier_radius, 1 + self.earlier_ratio))
        self._fused.target(data.ravel(), state.ravel(), target.ravel(), *constants)
        return target

    def fitted(self, scores: Array, projection: Array, spent: Array) -> Array:
        return np.matmul(scores, projection.T, out=spent)

    def advance(self, data: Array, state: Array, fitted: Array) -> tuple[Array, Array]:
        constants = (self.earlier_radius, self.earlier_ratio, self.radius, 1 + self.ratio)
        residuals = np.zeros(state.shape[1], state.dtype)
        arrays = (np.ascontiguousarray(data), state, fitted, residuals)
        self._fused.advance(*arrays, *map(state.dtype.type, constants))
        return fitted, residuals.max()


def walk(block: Block, step: WalkInputs) -> Partial:
    """The block's rows of U. Its `inputs` are ``μ₂Y − F``.

    The sums are each view's next Procrustes matrix, transposed, and the largest residual.
    """
    pull, xp = block.inputs, namespace(block.inputs)
    elementwise = (FusedElementwise if step.fused else Elementwise)(step)
    data_penalty = step.data_penalties[1]
    latent = pull / (data_penalty + step.smooth_penalty)
    data_share = data_penalty / (data_penalty + step.smooth_penalty)
    procrustes, residual = [], zeros_like(pull, ())
    for index, (view, projection) in enumerate(zip(block.views, step.projections, strict=True)):
        if (key := f"view{index}") not in block.state:
            block.state[key] = zeros_like(pull, view.shape)
        total = zeros_like(pull, projection.shape[::-1])
        for rows in row_spans(pull, view.shape[1], _TILE_CELLS):
            data, state = dense(view[rows, :]), block.state[key][rows, :]
            target = elementwise.target(data, state)
            scores = data_share * (target @ projection)
            scores += latent[rows, index, :]  # Equation 13
            kept = scores
            if step.absent is not None:
                gaps = step.absent[block.start :, index, None][rows, :]
                kept = xp.where(gaps, pull[rows, index, :] / step.smooth_penalty, scores)
                scores = xp.where(gaps, xp.zeros_like(scores), scores)
            latent[rows, index, :] = kept
            # Equations 14 and 16, then the matrix of equation 11.
            target = elementwise.fitted(scores, projection, target)
            target, largest = elementwise.advance(data, state, target)
            total += scores.T @ target
            del target  # The next tile then gets the same memory, which is still in cache.
            residual = xp.maximum(residual, largest)
        procrustes.append(total)
    return Partial((procrustes, Largest(residual)), [latent])
