"""BMVC: one binary code for each sample, shared by the views."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvtensor.core.errors import InputError
from mvtensor.methods.comparison.base import (
    ComparisonMethod,
    Count,
    Factors,
    Loop,
    Positive,
    Size,
    Weight,
)
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.anchors import kernel_features, random_rows
from mvtensor.ops.hashing import binary_kmeans, principal_scores, signs
from mvtensor.ops.linalg import ridge_inverse
from mvtensor.ops.partition import kmeans

_MOST_ANCHORS = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class BMVC(ComparisonMethod):
    """Binary multi-view clustering.

    With Φ_v the kernel features of m random anchors::

        minimise    Σ_v a_v^r (‖B − Φ_v U_v‖² + β ‖U_v‖² − γ ‖Φ_v U_v‖²) + λ ‖B − G C‖²
        subject to  B and C hold ±1, G is one-hot, and a lies on the simplex

    Step 1 is a ridge regression for U_v, step 2 takes signs for B, step 3 is binary k-means for C
    and G, and step 4 sets the view weights. The labels are G.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    n_bits : int
        The code length, cut to the number of anchors.
    n_anchors : int, optional
        By default half of the samples, up to 1,000.
    ridge, gamma, lambda_clusters, exponent : float
        β, γ (below 1), λ and r (above 1). The authors' β, 0.003, lets each view fit any code on
        all but large data, so that the codes never leave their start.
    max_iter : int

    References
    ----------
    Zhang, Liu, Shen, Shen and Shao, Binary Multi-View Clustering, IEEE TPAMI 41(7), 2019.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("bmvc")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    n_bits: Count = 128
    n_anchors: Size = None
    ridge: Positive = 3.0
    gamma: Weight = 0.01
    lambda_clusters: Weight = 1e-5
    exponent: Weight = 5.0
    max_iter: Count = 7

    traits = Traits(source="Zhang et al., Binary Multi-View Clustering (2019)", cost="linear")
    _grid: ClassVar[Grid] = {"n_bits": [16, 128], "ridge": [0.003, 3.0]}

    def _check_settings(self) -> None:
        super()._check_settings()
        if not self.gamma < 1 < self.exponent:
            raise InputError("gamma must be below 1, and exponent above 1.")

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        m = min(self.n_anchors or _MOST_ANCHORS, n_samples)
        return len(widths) * (n_samples * (m + 4 * self.n_bits) + 3 * m**2)

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        n_samples = len(views[0])
        anchors = random_rows(n_samples, self.n_anchors or min(n_samples // 2, _MOST_ANCHORS), rng)
        features = [kernel_features(view, anchors) for view in views]
        inverses = [ridge_inverse((1 - self.gamma) * (phi.T @ phi), self.ridge) for phi in features]
        scores = np.hstack([principal_scores(phi, self.n_bits, rng) for phi in features])
        codes = signs(principal_scores(scores, min(self.n_bits, len(anchors)), rng))
        labels = kmeans(scores, self.n_clusters, rng).labels
        labels, centres = binary_kmeans(codes, labels, self.n_clusters)
        weights = np.full(len(views), 1 / len(views))
        for _ in loop:
            maps = [
                i @ (codes.T @ phi).T for i, phi in zip(inverses, features, strict=True)
            ]  # Step 1
            fitted = np.stack([phi @ u for phi, u in zip(features, maps, strict=True)])
            mixed = np.tensordot(weights**self.exponent, fitted, 1)
            codes = signs(mixed + self.lambda_clusters * centres[labels])  # Step 2
            labels, centres = binary_kmeans(codes, labels, self.n_clusters)  # Step 3
            costs = np.array(
                [
                    np.sum((codes - f) ** 2)
                    + self.ridge * np.vdot(u, u)
                    - self.gamma * np.vdot(f, f)
                    for f, u in zip(fitted, maps, strict=True)
                ]
            )
            # A regression that is almost exact has a negative cost, and step 4 needs a positive.
            floored = costs.clip(min=1e-6 * codes.size)
            weights = (floored / floored.min()) ** (1 / (1 - self.exponent))  # Step 4
            weights /= weights.sum()
            spread = self.lambda_clusters * np.sum((codes - centres[labels]) ** 2)
            loop.record(objective=weights**self.exponent @ costs + spread)
        return Factors(codes, {"B": codes, "C": centres, "U": maps, "a": weights}, labels)
