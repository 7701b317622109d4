"""TPCH: hash codes and projections under an enhanced tensor nuclear norm."""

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
from mvtensor.ops.anchors import kernel_features, variance_anchors
from mvtensor.ops.hashing import binary_kmeans, principal_scores, signs
from mvtensor.ops.linalg import shrink_singular_values, shrink_slices, unit_rows
from mvtensor.ops.partition import kmeans

_FIRST_PENALTY, _GROWTH, _MAX_PENALTY = 1e-3, 2, 1e11
_MOST_ANCHORS = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class TPCH(OrderedMethod):
    """Tensor-interacted projection and cooperative hashing.

    With Φ_v the kernel features of m anchors, and ‖·‖ₑ the enhanced tensor nuclear norm::

        minimise    α Σ_v ‖Φ_v Q_v − B_v‖² + ‖Q‖ₑ + ‖B‖ₑ
        subject to  B_v ∈ {−1, 1}^(n × l)

    1. Q_v is a ridge regression of B_v on Φ_v, pulled towards its copy A_v.
    2. B_v = sgn(Φ_v Q_v + E_v − J_v/μ), without the objective's weights, as the authors have it.
    3. The copies A and E are the enhanced shrinkage of Q and B.
    4. The multipliers Y and J follow, and μ doubles.

    The labels come from binary k-means on the mean of the B_v. Step 3 takes an FFT along the
    samples, and along anchors that are sorted by row.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    row_order : {"similarity", "given"}
        Sort the samples by a Ward tree first, or run the published method on the rows as given.
    alpha : float
    n_bits : int
        The code length l, cut to the number of anchors.
    n_anchors : int, optional
        By default a fifth of the samples, from `n_bits` (or half of them) to 1,000.
    max_iter, tol : int, float

    References
    ----------
    Wang, Li, Sun and others, Tensor-Interacted Projection and Cooperative Hashing for Multi-View
    Clustering, AAAI 2025.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("tpch")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    alpha: Positive = 0.1
    n_bits: Count = 64
    n_anchors: Size = None
    max_iter: Count = 51
    tol: Weight = 1e-5

    traits = Traits(
        source="Wang et al., Tensor-Interacted Projection and Cooperative Hashing (AAAI 2025)",
        cost="n log n",
        reads_row_order=PUBLISHED,
        unordered=UNORDERED,
    )
    _grid: ClassVar[Grid] = {"alpha": [0.01, 0.1], "n_bits": [8, 64]}

    def _anchor_count(self, n_samples: int) -> int:
        usual = min(max(n_samples // 5, min(self.n_bits, n_samples // 2)), _MOST_ANCHORS)
        return min(self.n_anchors or usual, n_samples)

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        m = self._anchor_count(n_samples)
        return len(widths) * (n_samples * (m + 10 * self.n_bits) + 3 * m**2)

    def _solve_in_order(
        self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator
    ) -> Factors:
        views = [unit_rows(view.T).T for view in views]
        anchors = variance_anchors(views, self._anchor_count(len(views[0])))
        features = [kernel_features(view, anchors) for view in views]
        spectra = [np.linalg.eigh(2 * self.alpha * (phi.T @ phi)) for phi in features]
        codes = signs(np.stack([principal_scores(phi, self.n_bits, rng) for phi in features]))
        low_codes, code_pull, fitted = (np.zeros_like(codes) for _ in range(3))
        maps, low_maps, map_pull = np.zeros((3, len(views), len(anchors), codes.shape[2]))
        mu = _FIRST_PENALTY
        for _ in loop:
            for v, (phi, (values, axes)) in enumerate(zip(features, spectra, strict=True)):
                target = 2 * self.alpha * (codes[v].T @ phi).T + mu * low_maps[v] - map_pull[v]
                maps[v] = axes @ (axes.T @ target / (values.clip(min=0) + mu)[:, None])  # Step 1
                fitted[v] = phi @ maps[v]
            codes = signs(fitted + low_codes - code_pull / mu)  # Step 2
            low_maps = shrink_enhanced(maps + map_pull / mu, 1 / mu)  # Step 3
            low_codes = shrink_enhanced(codes + code_pull / mu, 1 / mu)
            map_pull += mu * (maps - low_maps)  # Step 4
            code_pull += mu * (codes - low_codes)
            mu = min(_GROWTH * mu, _MAX_PENALTY)
            loop.record_objective(np.sum((fitted - codes) ** 2))
        mean = codes.mean(axis=0)
        start = kmeans(mean, self.n_clusters, rng).labels
        labels = binary_kmeans(mean, start, self.n_clusters)[0]
        return Factors(mean, {"Q": maps, "B": codes, "A": low_maps, "E": low_codes}, labels)


def shrink_enhanced(tensor: np.ndarray, threshold: float) -> np.ndarray:
    """Shrink the matrix of all the slices' singular values, and then each slice."""
    length = tensor.shape[1]

    def rule(values: np.ndarray) -> np.ndarray:
        core = scipy.fft.irfft(values, length, axis=0)
        core = shrink_singular_values(core, max(core.shape) ** -0.5)
        values = scipy.fft.rfft(core, axis=0).real
        return values - values.clip(-threshold, threshold)

    return shrink_slices(tensor, rule)
