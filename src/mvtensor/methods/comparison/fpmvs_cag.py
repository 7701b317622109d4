"""FPMVS-CAG: one anchor graph for all views, with nothing to tune."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvtensor.methods.comparison.base import ComparisonMethod, Count, Factors, Loop, Switch, Weight
from mvtensor.methods.papers import ScalingChoice
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.linalg import left_vectors, polar, project_simplex, unit_rows
from mvtensor.ops.partition import kmeans


@dataclass(eq=False, repr=False, kw_only=True)
class FPMVSCAG(ComparisonMethod):
    """Fast parameter-free multi-view subspace clustering with consensus anchor guidance.

    ::

        minimise    Σ_v a_v² ‖X_v − Z A W_v‖²
        subject to  W_v W_vᵀ = I,  A Aᵀ = I, and a and the rows of Z lie on the simplex

    Steps 1 and 2 are Procrustes steps for W_v (k × d_v) and A (k × k), step 3 is a projection for
    Z, and step 4 sets the view weights. The labels come from k-means on the unit rows of Z's left
    singular vectors. The authors' solver is not published as source. Ours follows that of their
    SMVSC, and starts Z from k-means on the joined views.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    exact_step : bool
        Weight the views in step 3, so that the objective never rises. SMVSC's code does not. With
        the weights, a narrow view has the least error and may decide alone.
    max_iter, tol : int, float

    References
    ----------
    Wang, Liu, Zhu and others, Fast Parameter-Free Multi-View Subspace Clustering with Consensus
    Anchor Guidance, IEEE Transactions on Image Processing 31, 2022.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("fpmvs-cag")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    scaling: ScalingChoice = "standard"
    exact_step: Switch = False
    max_iter: Count = 51
    tol: Weight = 1e-3

    traits = Traits(
        source="Wang et al., Fast Parameter-Free Multi-View Subspace Clustering (2022)",
        cost="linear",
    )
    _grid: ClassVar[Grid] = {"scaling": ["standard", "unit", "auto"], "exact_step": [False, True]}

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        k, totals = self.n_clusters, np.array([np.vdot(x, x) for x in views])
        graph = np.eye(k)[kmeans(np.hstack(views), k, rng, n_starts=3).labels]
        anchors, weights = np.eye(k), np.full(len(views), 1 / len(views))
        for _ in loop:
            sums, shares = [graph.T @ x for x in views], weights**2 / np.sum(weights**2)
            maps = [polar(anchors.T @ s) for s in sums]  # Step 1
            targets = [s @ w.T for s, w in zip(sums, maps, strict=True)]
            anchors = polar(np.tensordot(shares, targets, 1), anchors)  # Step 2
            bases = [anchors @ w for w in maps]
            products = np.stack([x @ basis.T for x, basis in zip(views, bases, strict=True)])
            pulls = shares if self.exact_step else np.full(len(views), 1 / np.sum(weights**2))
            graph = project_simplex(np.tensordot(pulls, products, 1))  # Step 3
            gram = graph.T @ graph
            fits = [np.vdot(gram, basis @ basis.T) for basis in bases]
            errors = totals - 2 * np.tensordot(products, graph) + fits
            # A view without variation would have the least error, and take all the weight.
            weights = np.where(totals > 0, 1, 1e-12) / errors.clip(min=1e-12)  # Step 4
            weights /= weights.sum()
            loop.record_objective(weights**2 @ errors, min_iter=10)
        variables = {"Z": graph, "A": anchors, "W": maps, "a": weights}
        return Factors(unit_rows(left_vectors(graph, k)), variables)
