"""MvSCGE: self-representation with a grouping effect."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvtensor.core.errors import MvtensorWarning
from mvtensor.methods.comparison.base import ComparisonMethod, Count, Factors, Loop, Weight
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.linalg import left_singular_pairs, left_vectors, squared_row_norms, unit_rows

# Rows of length 1 bear any β of the grid.
_SHORTEST_SQUARED_ROW = 0.01


@dataclass(eq=False, repr=False, kw_only=True)
class MvSCGE(ComparisonMethod):
    """Multiview subspace clustering with grouping effect.

    ::

        minimise    Σ_v ‖X_v − Z_v X_v‖² + λ tr(Z_vᵀ L_v Z_v) + β tr(Fᵀ N_v F)
        subject to  FᵀF = I

    L_v is the Laplacian of K_v = X_v X_vᵀ, and N_v the normalised one of Z_v Z_vᵀ.

    1. F takes the k lowest eigenvectors of Σ_v N_v, and then unit rows.
    2. P holds the squared distances between the rows of F.
    3. Z_v solves the Sylvester equation (λ L_v + β P) Z_v + Z_v K_v = K_v.

    As in the authors' code, step 3 is exact for the Laplacian that is not normalised, so the
    objective need not fall. The labels come from k-means on F.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    grouping, consensus : float
        λ and β. The useful range of β depends on the scale of the data.
    max_iter, tol : int, float

    References
    ----------
    Chen, Huang, Wang, Huang and Yu, Multiview Subspace Clustering with Grouping Effect, IEEE
    Transactions on Cybernetics, 2022.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("mvscge")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    grouping: Weight = 0.4
    consensus: Weight = 7e-4
    max_iter: Count = 100
    tol: Weight = 1e-6

    traits = Traits(
        source="Chen et al., Multiview Subspace Clustering with Grouping Effect (2022)",
        cost="cubic",
    )
    _grid: ClassVar[Grid] = {"consensus": [7e-4, 0.07, 7.0], "scaling": [None, "unit"]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        ranks = sum(min(width, n_samples) for width in widths)
        return (len(widths) + 4) * n_samples**2 + 5 * n_samples * ranks

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        # Negative inner products would make L_v indefinite, and the objective unbounded.
        views = [x - x.min(axis=0).clip(max=0) for x in views]
        tiny = min(self.consensus, _SHORTEST_SQUARED_ROW)
        if count := sum(0 < squared_row_norms(x).mean() < tiny for x in views):
            warnings.warn(
                f"The values in {count} of the {len(views)} views are so small that MvSCGE's "
                'consensus term drowns them. Try scaling="unit" (--scaling unit).',
                MvtensorWarning,
                stacklevel=3,
            )
        equations = [_Sylvester(x, self.grouping) for x in views]
        codes = [equation.solve(np.zeros((len(views[0]), 0)), 0) for equation in equations]
        for _ in loop:
            linked = np.hstack([_degree_normalised(code) for code in codes])
            vectors = left_vectors(linked, self.n_clusters)  # Step 1
            cut = len(views) * self.n_clusters - np.sum((vectors.T @ linked) ** 2)
            costs = sum(e.cost(code) for e, code in zip(equations, codes, strict=True))
            loop.record_objective(costs + self.consensus * cut)
            embedding = unit_rows(vectors)
            codes = [e.solve(embedding, self.consensus) for e in equations]  # Steps 2 and 3
        bases = [equation.basis for equation in equations]
        return Factors(embedding, {"F": embedding, "Z": list(zip(codes, bases, strict=True))})


class _Sylvester:
    """One view's step 3. With K = U diag(a) Uᵀ, Z is ``code Uᵀ``, and each column is one system.

    P has rank k + 1, so one eigendecomposition of L serves all iterations, by Woodbury's identity.
    """

    def __init__(self, view: np.ndarray, grouping: float) -> None:
        values, self.basis = left_singular_pairs(view)
        self._strengths, kernel = values**2, view @ view.T
        roughness, self._modes = np.linalg.eigh(np.diag(kernel.sum(axis=1)) - kernel)
        self._roughness = grouping * roughness.clip(min=0)
        self._inverses = 1 / np.add.outer(self._roughness, self._strengths)
        self._plain = self._inverses * (self._modes.T @ self.basis) * self._strengths

    def solve(self, embedding: np.ndarray, weight: float) -> np.ndarray:
        """For unit rows, βP is ``factor diag(slopes) factorᵀ``."""
        factor = self._modes.T @ np.hstack([np.ones((len(embedding), 1)), embedding])
        slopes = 2 * weight * np.array([1] + [-1] * embedding.shape[1])
        self._solution, identity = self._plain.copy(), np.eye(len(slopes))
        for column, inverse in zip(self._solution.T, self._inverses.T, strict=True):
            damped = inverse[:, None] * factor
            system = identity + slopes[:, None] * (factor.T @ damped)
            column -= damped @ np.linalg.solve(system, slopes * (column @ factor))
        return self._modes @ self._solution

    def cost(self, code: np.ndarray) -> float:
        """The first two terms of the objective, for the last `code` that was solved for."""
        error = np.sum((self.basis - code) ** 2, axis=0) @ self._strengths
        return float(error + self._roughness @ squared_row_norms(self._solution))


def _degree_normalised(code: np.ndarray) -> np.ndarray:
    """Its products are I − N. A degree is at least the sample's link to itself."""
    degrees = np.maximum(code @ code.sum(axis=0), squared_row_norms(code))
    return code / np.sqrt(np.where(degrees > 0, degrees, np.inf))[:, None]
