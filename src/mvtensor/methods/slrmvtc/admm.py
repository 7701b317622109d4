"""The ADMM of Long, Liu, Ren and Zhu (AAAI 2025), with samples in rows.

Its objective, equation 7, where the smooth tensor nuclear norm of equation 8 sums the nuclear norms
of the L lowest frequencies along the samples::

    minimise    γ ‖U‖_STNN + λ Σ_v ‖E_v‖
    subject to  X_v = U_v P_vᵀ + E_v,  P_vᵀ P_v = I

Equation 9 splits off a copy Y of U, and the steps lower its Lagrangian, equation 10.

=====================  ==========================================
projections            P_v, d_v × c
latent                 U, n × V × c
smooth                 Y
multiplier             F
data_penalty           μ₁
smooth_penalty         μ₂
=====================  ==========================================

The noise E_v and its multiplier Q_v are as large as the data and stay with it: see `walk`.

Where a sample lacks a view, our extension drops that row of the constraint. Its row of U_v then
follows from smoothness alone, as ``Y − F/μ₂``, and has no say in P_v.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import as_float64, namespace, to_host, zeros_like
from mvtensor.core.blocks import Blocks, map_ordered
from mvtensor.core.types import Array
from mvtensor.methods.slrmvtc.bases import Basis
from mvtensor.methods.slrmvtc.walk import WalkInputs, walk
from mvtensor.ops.linalg import max_norm, polar, polar_by_products

_FIRST_DATA_PENALTY = 5e-4
_FIRST_SMOOTH_PENALTY = 1e-3
_PENALTY_GROWTH = 1.5
_MAX_PENALTY = 1e10
# U − Y cannot fall below the rounding of the transform: this many units in U's last place.
_ROUNDING_UNITS = 16
_LARGEST_DEFICIT = 1e-9
# Below this, loading the compiled loops takes longer than they save.
FUSED_FROM_CELLS = 4_000_000


@dataclass(frozen=True)
class SLRMVTCSettings:
    gamma: float
    lambda_noise: float
    noise: str
    max_iter: int
    tol: float


def iterate(
    blocks: Blocks,
    projections: list[Array],
    basis: Basis,
    settings: SLRMVTCSettings,
    absent: np.ndarray | None = None,
) -> Iterator[tuple[Array, dict[str, float], bool]]:
    """Algorithm 3, without end: the latent tensor, a record, and whether it has converged.

    `projections` are each view's top right singular vectors, in float64. With ``U_v = X_v P_v`` as
    the start, they are also what the first Procrustes step gives.
    """
    model = blocks.layout.model
    shape = (blocks.n_rows, len(projections), projections[0].shape[1])
    multiplier, pull = zeros_like(model, shape), zeros_like(model, shape)
    earlier_penalty, data_penalty = _FIRST_DATA_PENALTY, _FIRST_DATA_PENALTY
    smooth_penalty = _FIRST_SMOOTH_PENALTY
    rounding = _ROUNDING_UNITS * float(namespace(model).finfo(model.dtype).eps)
    is_large = blocks.n_rows * sum(blocks.widths) >= FUSED_FROM_CELLS
    fused = is_large and settings.noise == "l1" and namespace(model) is np
    gaps = None if absent is None else blocks.place(absent)
    while True:
        step = WalkInputs(
            [blocks.place(projection) for projection in projections],
            settings.noise,
            settings.lambda_noise,
            (earlier_penalty, data_penalty, _grown(data_penalty)),
            smooth_penalty,
            fused,
            gaps,
        )
        # Equations 13, 14 and 16 give U, E and Q. Equation 11 gives P, for the next iteration.
        (targets, largest), (latent,) = blocks.sweep(walk, step, inputs=pull, stateful=True)
        targets = [as_float64(target).T for target in targets]
        earlier, (projections, deficits) = projections, _procrustes(targets, projections)

        # These tensors are large, so each goes as soon as it can, and four at most are alive.
        del pull
        n_bands, threshold = basis.n_bands, settings.gamma / smooth_penalty
        smooth = basis.smooth(multiplier / smooth_penalty + latent, threshold)  # Equation 15
        gap = latent - smooth
        on_device = [largest.value, max_norm(gap), max_norm(latent), *deficits]
        gap *= smooth_penalty
        multiplier += gap  # Equation 17
        earlier_penalty, data_penalty = data_penalty, _grown(data_penalty)
        smooth_penalty = _grown(smooth_penalty)
        pull = smooth
        pull *= smooth_penalty
        pull -= multiplier
        del gap, smooth
        basis.widen()

        # The one place where an iteration waits for a device.
        data_residual, smooth_residual, size, *host_deficits = _read(on_device)
        for view in np.flatnonzero(np.greater(host_deficits, _LARGEST_DEFICIT)):
            projections[view] = polar(targets[view], earlier[view])
        record = {
            "data_residual": data_residual,
            "smooth_residual": smooth_residual,
            "n_bands": float(n_bands),
        }
        # The graph basis is applied by products, whose error is far larger under TF32.
        enough = max(settings.tol, rounding * size)
        is_smooth = smooth_residual <= max(enough, 4 * blocks.layout.rounding * size)
        converged = settings.tol > 0 and data_residual <= enough and is_smooth
        yield latent, record, converged
        del latent


def _procrustes(targets: list[Array], earlier: list[Array]) -> tuple[list[Array], list[Array]]:
    """Each view's polar factor and, on a device, by how much its squared norm falls short.

    It falls short only where the target lacks full rank, and then needs an SVD.
    """
    xp = namespace(targets[0])
    if xp is np:
        pairs = list(zip(targets, earlier, strict=True))
        return list(map_ordered(lambda pair: polar(*pair), pairs)), []
    factors = [polar_by_products(target) for target in targets]
    return factors, [min(factor.shape) - xp.sum(factor * factor) for factor in factors]


def _read(numbers: list[Array]) -> list[float]:
    xp = namespace(numbers[0])
    return to_host(xp.stack([as_float64(number) for number in numbers])).tolist()


def _grown(penalty: float) -> float:
    return min(_PENALTY_GROWTH * penalty, _MAX_PENALTY)
