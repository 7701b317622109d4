"""S²MVTC: kernel embeddings that are smooth along the rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.fft

from mvtensor.methods.comparison.base import (
    Count,
    Factors,
    Loop,
    Positive,
    Size,
    Weight,
)
from mvtensor.methods.comparison.ordering import PUBLISHED, UNORDERED, OrderedMethod
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.anchors import kernel_features, random_rows
from mvtensor.ops.hashing import principal_scores
from mvtensor.ops.linalg import ridge_inverse, standardise_rows

_MOST_ANCHORS = 1000
_SMOOTHING_GROWTH = 1.1


@dataclass(eq=False, repr=False, kw_only=True)
class S2MVTC(OrderedMethod):
    """Simple yet efficient scalable multi-view tensor clustering.

    With Φ_v the kernel features of m random anchors::

        minimise    Σ_v ‖B_v − Φ_v U_v‖² + λ ‖U_v‖² + β ‖B_v − B̄‖² + α ‖B_v − Y_v‖²
        subject to  the rows of B_v and B̄ are z-scored, and Y_v has only the L lowest frequencies

    Steps 1 to 4 minimise over U_v, B_v, Y_v and B̄ in turn, and α then grows by a tenth from 1.
    The labels come from k-means on B̄. Step 3 smooths each embedding over neighbouring rows.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    row_order : {"similarity", "given"}
        Sort the samples by a Ward tree first, or run the published method on the rows as given.
    consensus, ridge : float
        β and λ.
    n_bands : int
        L.
    n_components : int
        The width of B_v, cut to the number of anchors.
    n_anchors : int, optional
        By default half of the samples, up to 1,000.
    max_iter : int

    References
    ----------
    Long, Wang, Ren, Liu and Zhu, S²MVTC: a Simple yet Efficient Scalable Multi-View Tensor
    Clustering, CVPR 2024.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("s2mvtc")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    consensus: Weight = 0.1
    ridge: Positive = 1e-5
    n_bands: Count = 18
    n_components: Count = 64
    n_anchors: Size = None
    max_iter: Count = 7

    traits = Traits(
        source="Long et al., Simple yet Efficient Scalable Multi-View Tensor Clustering (2024)",
        cost="n log n",
        reads_row_order=PUBLISHED,
        unordered=UNORDERED,
    )
    _grid: ClassVar[Grid] = {"consensus": [0.1, 1.0], "n_bands": [9, 18]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        m = min(self.n_anchors or _MOST_ANCHORS, n_samples)
        return len(widths) * (n_samples * (m + 8 * self.n_components) + 3 * m**2)

    def _solve_in_order(
        self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator
    ) -> Factors:
        n_samples = len(views[0])
        count = self.n_anchors or min(n_samples // 2, _MOST_ANCHORS)
        features = [kernel_features(view, random_rows(n_samples, count, rng)) for view in views]
        inverses = [ridge_inverse(phi.T @ phi, self.ridge) for phi in features]
        own = np.stack([principal_scores(phi, self.n_components, rng) for phi in features])
        smooth, shared, alpha = own, own.mean(axis=0), 1.0
        for _ in loop:
            triples = zip(inverses, own, features, strict=True)
            maps = np.stack([inverse @ (b.T @ phi).T for inverse, b, phi in triples])  # Step 1
            fitted = np.stack([phi @ u for phi, u in zip(features, maps, strict=True)])
            own = standardise_rows(self.consensus * shared + fitted + alpha * smooth)  # Step 2
            spectrum = scipy.fft.rfft(own, axis=1)[:, : self.n_bands]
            smooth = scipy.fft.irfft(spectrum, n_samples, axis=1)  # Step 3
            shared = standardise_rows(own.sum(axis=0))  # Step 4
            gaps = [np.sum((own - other) ** 2) for other in (fitted, shared, smooth)]
            ridge = self.ridge * np.vdot(maps, maps)
            loop.record(objective=ridge + np.dot([1, self.consensus, alpha], gaps), alpha=alpha)
            alpha *= _SMOOTHING_GROWTH
        return Factors(shared, {"B": own, "mean": shared, "Y": smooth, "U": maps})
