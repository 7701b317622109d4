"""3AMVC: each view finds its own anchors, which are then aligned."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvtensor.methods.comparison.base import (
    ComparisonMethod,
    Count,
    Factors,
    Loop,
    Switch,
    Weight,
)
from mvtensor.methods.papers import ScalingChoice
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.anchors import group_means
from mvtensor.ops.linalg import largest_entry, left_vectors, polar, project_simplex, unit_rows
from mvtensor.ops.splitting import split_into_groups

_ALIGNMENT_ROUNDS, _BALANCING_STEPS, _ALIGNMENT_TOLERANCE = 50, 30, 1e-6


@dataclass(eq=False, repr=False, kw_only=True)
class ThreeAMVC(ComparisonMethod):
    """Automatic and aligned anchor learning for multi-view clustering (3AMVC).

    Repeated splits choose how many anchors each view has. On z-scored features::

        minimise    Σ_v ‖X_v − Z_v A_v‖² + β ‖Z_v‖²
        subject to  A_v A_vᵀ = I, and the rows of Z_v lie on the simplex

    Step 1 is a Procrustes step for A_v, and step 2 a projection for Z_v. Where a view has more
    anchors than columns, A_v has orthonormal columns instead. Each view's anchors are then matched
    to those of the view with the tightest groups. The labels come from k-means on the unit rows of
    the left singular vectors of the mean of the matched Z_v.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    beta : float
    alignment : float
        λ: how much the matching trusts shared samples, against the likeness of the anchors' graphs.
    all_vectors : bool
        Cluster every singular vector, as the authors do, and not the leading `n_clusters`.
    max_iter, tol : int, float

    References
    ----------
    Ma and others, Automatic and Aligned Anchor Learning Strategy for Multi-View Clustering, ACM
    Multimedia 2024.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("3amvc")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    scaling: ScalingChoice = "standard"
    beta: Weight = 100.0
    alignment: Weight = 1e4
    all_vectors: Switch = False
    max_iter: Count = 51
    tol: Weight = 1e-6

    traits = Traits(
        source="Ma et al., Automatic and Aligned Anchor Learning (ACM Multimedia 2024)",
        cost="n log n",
    )
    _grid: ClassVar[Grid] = {"beta": [10.0, 100.0], "all_vectors": [False, True]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        return n_samples * (len(widths) + 6) * max(100, self.n_clusters)

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        groups = [split_into_groups(view, self.n_clusters, rng) for view in views]
        anchors = [group_means(x, g, g.max() + 1) for x, g in zip(views, groups, strict=True)]
        reference = min(
            range(len(views)),
            key=lambda v: (
                len(anchors[v]) < self.n_clusters,
                np.sum((views[v] - anchors[v][groups[v]]) ** 2),
            ),
        )
        graphs = [project_simplex(x @ a.T) for x, a in zip(views, anchors, strict=True)]
        total = sum(np.vdot(x, x) for x in views)
        for _ in loop:
            objective = total
            for v, (x, z) in enumerate(zip(views, graphs, strict=True)):
                a = polar(z.T @ x, anchors[v])  # Step 1
                product = x @ a.T
                z = project_simplex(product / (1 + self.beta))  # Step 2
                objective += np.vdot(z.T @ z, a @ a.T) + np.vdot(z, self.beta * z - 2 * product)
                anchors[v], graphs[v] = a, z
            loop.record_objective(objective, min_iter=10)
        base = graphs[reference]
        matched = (z if z is base else z @ match(base, z, self.alignment).T for z in graphs)
        fused = np.sum(list(matched), axis=0) / len(views)
        count = fused.shape[1] if self.all_vectors else self.n_clusters
        embedding = unit_rows(left_vectors(fused, count))
        return Factors(embedding, {"A": anchors, "Z": graphs, "fused": fused})


def match(base: np.ndarray, other: np.ndarray, alignment: float) -> np.ndarray:
    """A 0/1 matrix that sends each anchor (column) of `other` to one of `base`."""
    left, right, shared = base.T @ base, other.T @ other, alignment * base.T @ other
    size, block = max(shared.shape), tuple(map(slice, shared.shape))
    plan, square = np.full(shared.shape, 1 / shared.size), np.zeros((size, size))
    for _ in range(_ALIGNMENT_ROUNDS):
        square[block] = left @ plan @ right + shared
        for _ in range(_BALANCING_STEPS):  # Towards rows and columns that sum to 1.
            rows, columns = square.sum(axis=1, keepdims=True), square.sum(axis=0)
            square = np.maximum(square + (1 + columns.sum() / size - rows - columns) / size, 0)
        earlier, plan = plan, plan + square[block]
        plan /= plan.max()
        if largest_entry(plan - earlier) < _ALIGNMENT_TOLERANCE:
            break
    return np.eye(len(plan))[:, plan.argmax(axis=0)]
