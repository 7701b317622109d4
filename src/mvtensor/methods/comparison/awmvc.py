"""AWMVC: embeddings of three sizes, weighted into one consensus."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvtensor.methods.comparison.base import ComparisonMethod, Count, Factors, Loop, Weight
from mvtensor.methods.papers import ScalingChoice
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.linalg import mix, polar, unit_rows

_N_SIZES = 3


@dataclass(eq=False, repr=False, kw_only=True)
class AWMVC(ComparisonMethod):
    """Auto-weighted multi-view clustering for large-scale data.

    For the embedding sizes k, 2k and 3k, indexed by p::

        minimise    Σ_p ½ a_p² V⁻² Σ_v ‖X_v − Z_p H_pv‖² − b_p tr(Mᵀ Z_p W_p)
        subject to  Z_p, W_p and M have orthonormal columns, a lies on the simplex, ‖b‖ = 1

    Steps 1 to 4 minimise over H, M, W and Z in turn. Step 5 sets b, and sets a_p in proportion to
    1/√error as the authors do; the minimiser is 1/error. The labels come from k-means on the unit
    rows of M. The first 3k rows seed the embeddings, and the order has no other effect.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    max_iter, tol : int, float

    References
    ----------
    Wan, Liu, Liu and others, Auto-Weighted Multi-View Clustering for Large-Scale Data, AAAI 2023.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("awmvc")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    scaling: ScalingChoice = "standard"
    max_iter: Count = 101
    tol: Weight = 1e-5

    traits = Traits(
        source="Wan et al., Auto-Weighted Multi-View Clustering for Large-Scale Data (AAAI 2023)",
        cost="linear",
    )
    _grid: ClassVar[Grid] = {"scaling": ["standard", "unit", "auto"]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        return 24 * n_samples * self.n_clusters

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        joined, k = np.hstack(views) / len(views), self.n_clusters
        sizes = [min(p * k, len(joined)) for p in range(1, _N_SIZES + 1)]
        embeddings = [np.eye(len(joined), size) for size in sizes]
        maps = [np.eye(size, k) for size in sizes]
        a, b = np.full(_N_SIZES, 1 / _N_SIZES), np.full(_N_SIZES, _N_SIZES**-0.5)
        total, (errors, agreements) = np.vdot(joined, joined), np.zeros((2, _N_SIZES))
        for _ in loop:
            consensus = polar(mix(b, list(map(np.matmul, embeddings, maps))))  # Step 2
            for p, z in enumerate(embeddings):
                bases = z.T @ joined  # Step 1
                maps[p] = polar(z.T @ consensus)  # Step 3
                pulled, aim = joined @ bases.T, consensus @ maps[p].T
                z = embeddings[p] = polar(a[p] ** 2 * pulled + b[p] * aim, z)  # Step 4
                errors[p] = total - 2 * np.vdot(z, pulled) + np.vdot(bases, bases)
                agreements[p] = np.vdot(z, aim)
            a = errors.clip(min=1e-12 * total or 1) ** -0.5  # Step 5
            a, b = a / a.sum(), agreements / np.linalg.norm(agreements)
            loop.record_objective(a**2 @ errors / 2 - b @ agreements, min_iter=3)
        variables = {"M": consensus, "Z": embeddings, "W": maps, "a": a, "b": b}
        return Factors(unit_rows(consensus), variables)
