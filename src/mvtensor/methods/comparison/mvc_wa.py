"""MVC-WA: anchor graphs whose anchors have weights."""

from dataclasses import dataclass

import numpy as np

from mvtensor.methods.comparison.base import ComparisonMethod, Count, Factors, Loop, Size, Weight
from mvtensor.methods.papers import ScalingChoice
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.linalg import left_vectors, unit_rows
from mvtensor.ops.linalg.quadratic import minimise_on_simplex
from mvtensor.ops.partition import kmeans


@dataclass(eq=False, repr=False, kw_only=True)
class MVCWA(ComparisonMethod):
    """Multi-view clustering with weighted anchors.

    With A_v the m k-means centres of view v, and G_v = A_v A_vᵀ::

        minimise    Σ_v ‖X_v − Z_v diag(w_v) A_v‖² + β w_vᵀ G_v w_v
        subject to  the rows of Z_v, and w_v / m, lie on the simplex

    Step 1 solves a quadratic programme for each row of Z_v, and step 2 one for w_v. The labels come
    from k-means on the unit rows of the k leading left singular vectors of the joined Z_v.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    beta : float
    n_anchors : int, optional
        By default `n_clusters`.
    max_iter, tol : int, float

    References
    ----------
    Liu, Wang, Tang, Zhou, Wang and Liu, Multi-View Clustering with Weighted Anchors, Acta
    Automatica Sinica, 2022.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("mvc-wa")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    scaling: ScalingChoice = "standard"
    beta: Weight = 2.0
    n_anchors: Size = None
    max_iter: Count = 51
    tol: Weight = 1e-3

    traits = Traits(
        source="Liu et al., Multi-View Clustering with Weighted Anchors (2022)", cost="linear"
    )

    def search_grid(self) -> Grid:
        return {"n_anchors": [self.n_clusters, 2 * self.n_clusters], "beta": [2.0, 200.0]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        return 6 * n_samples * len(widths) * (self.n_anchors or self.n_clusters)

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        m = min(self.n_anchors or self.n_clusters, len(views[0]))
        starts = [kmeans(view, m, rng, n_starts=3) for view in views]
        anchors = [start.centres for start in starts]
        graphs, weights = [np.eye(m)[start.labels] for start in starts], np.ones((len(views), m))
        grams = [a @ a.T for a in anchors]
        products = [x @ a.T for x, a in zip(views, anchors, strict=True)]
        total = sum(np.vdot(x, x) for x in views)
        for _ in loop:
            objective = total
            for v, (gram, product, w) in enumerate(zip(grams, products, weights, strict=True)):
                z = minimise_on_simplex(gram * np.outer(w, w), product * w, graphs[v])  # Step 1
                hessian, slope = (z.T @ z + self.beta) * gram, np.sum(z * product, axis=0)
                w[:] = minimise_on_simplex(hessian, slope[None], w[None])[0]  # Step 2
                graphs[v] = z
                objective += w @ hessian @ w - 2 * slope @ w
            loop.record_objective(objective)
        embedding = unit_rows(left_vectors(np.hstack(graphs), self.n_clusters))
        return Factors(embedding, {"A": anchors, "Z": graphs, "w": weights})
