"""A graph as a table: the other views smoothed along its links, beside its spectral coordinates.

The views themselves stay as they are, so a graph that tells nothing changes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from mvtensor.methods.relations.spectrum import Spectrum, near_unit_rows

# A sample's own components, beside what its neighbours foretell of them.
_OWN_SHARE = 0.15
# The length of clear spectral coordinates, beside smoothed views of length 1.
_SPECTRAL_SHARE = 0.5
# Standard deviations by which linked samples must be more alike than shuffled ones.
_SIGNIFICANCE = 4
_N_VECTORS, _LEAST_SPREAD = 30, 0.05
_RIDGE = 1e-3


@dataclass(frozen=True)
class GraphTable:
    """How a graph became a table: the smoothed views, and then the spectral coordinates."""

    hop_weights: np.ndarray
    """For each view of features, the weights of the means over one link and over two."""
    typical: float
    """The mean squared length of the smoothed views' rows, before they were brought near 1."""
    spectral_map: np.ndarray
    """From the smoothed views and a 1 to the spectral coordinates, for samples of another graph."""
    rows: np.ndarray
    """The fitted samples' table."""
    degrees: np.ndarray
    """They tell the fitted graph from another."""
    of_distances: bool = False
    """Whether the matrix holds each sample's distances to some neighbours."""

    @property
    def smooths(self) -> bool:
        return bool(self.hop_weights.any())

    def among(self, links: sparse.csr_array, scores: Sequence[np.ndarray]) -> np.ndarray:
        """The table of samples that are linked to each other."""
        smoothed = near_unit_rows(_smoothed(links, scores, self.hop_weights), self.typical)
        spectral = smoothed @ self.spectral_map[:-1] + self.spectral_map[-1]
        return np.hstack([smoothed, spectral * smoothed.any(axis=1)[:, None]], dtype=np.float32)

    def again(
        self, links: sparse.csr_array, scores: Sequence[np.ndarray], rows: np.ndarray
    ) -> np.ndarray:
        """The table of the fitted graph itself, whose samples are now in the order of `rows`."""
        smoothed = near_unit_rows(_smoothed(links, scores, self.hop_weights), self.typical)
        return np.hstack([smoothed, self.rows[rows, smoothed.shape[1] :]], dtype=np.float32)

    def beside(self, links: sparse.csr_array) -> np.ndarray:
        """The table of samples that are linked to the fitted ones: their neighbours' directions."""
        length = np.sqrt(np.mean(np.sum(self.rows**2, axis=1)))
        means = links @ self.rows / links.sum(axis=1).clip(min=1e-30)[:, None]
        return near_unit_rows(means, length**2) * length


def spectrum_of(
    links: sparse.csr_array, scores: Sequence[np.ndarray], n_clusters: int | None
) -> Spectrum:
    count = max(_N_VECTORS * (1 if scores else 2), 2 * (n_clusters or 0))
    ties = np.nansum([np.zeros(links.shape[0]), *(part[:, 0] for part in scores)], axis=0)
    return Spectrum.of(links, count, ties)


def graph_table(
    links: sparse.csr_array,
    spectrum: Spectrum,
    scores: Sequence[np.ndarray],
    n_clusters: int | None,
    fewest: int = 0,
) -> GraphTable:
    """`scores` are the components of the views of features. The table may have no columns."""
    n_samples, hop_weights = links.shape[0], np.zeros((len(scores), 2))
    for index, part in enumerate(scores):
        if _are_related(links, spectrum, part):
            hop_weights[index] = _hop_weights(links, part)
    smoothed = _smoothed(links, scores, hop_weights)
    typical = float(np.sum(smoothed**2) / n_samples)
    smoothed = near_unit_rows(smoothed, typical)

    least_spread = min(_LEAST_SPREAD, 0.25 / (n_clusters or 1)) if scores else 0
    spectral, clearness = spectrum.coordinates(least_spread, fewest)
    if smoothed.size and spectral.size:
        spectral *= _SPECTRAL_SHARE * clearness / np.sqrt(spectral.var(axis=0).sum() + 1e-12)
    known = np.column_stack([smoothed, np.ones(n_samples)])
    ridge = _RIDGE * n_samples * np.eye(known.shape[1])
    spectral_map = np.linalg.solve(known.T @ known + ridge, known.T @ spectral)
    rows = np.hstack([smoothed, spectral], dtype=np.float32)
    return GraphTable(hop_weights, typical, spectral_map, rows, links.sum(axis=1))


def _hop_means(links: sparse.csr_array, scores: np.ndarray) -> list[np.ndarray]:
    """The means over one link and over two, without the sample itself.

    They shrink towards 0 where the links are few.
    """
    own, present = np.nan_to_num(scores), ~np.isnan(scores[:, 0])
    shares = 1 / (links @ present.astype(np.float32) + 1)[:, None]
    near = shares * (links @ own)
    returning = shares * (links.power(2) @ (shares * present[:, None]))
    return [near, shares * (links @ (near * present[:, None])) - returning * own]


def _are_related(links: sparse.csr_array, spectrum: Spectrum, scores: np.ndarray) -> bool:
    """Whether linked samples, or those of one broad community, are more alike than shuffled ones.

    Only the rows' directions count, so that a few long ones cannot pass the test.
    """
    present = ~np.isnan(scores[:, 0])
    rows = near_unit_rows(scores[present] - scores[present].mean(axis=0))
    rows -= rows.mean(axis=0)
    covariance = rows.T @ rows / len(rows)
    spread = np.sqrt(2) * np.linalg.norm(covariance)

    among = links if present.all() else links[present][:, present]
    shares = 1 / (among.sum(axis=1) + 1)
    alike = shares @ np.einsum("ij,ij->i", rows, among @ rows)
    if alike > _SIGNIFICANCE * spread * np.sqrt(shares**2 @ among.power(2).sum(axis=1)):
        return True
    communities = spectrum.vectors[present, 1:]
    caught = np.sum((communities.T @ rows) ** 2, axis=1)
    excess = np.cumsum(caught - np.trace(covariance) * np.sum(communities**2, axis=0))
    # As Laurent and Massart's bound does, allow for the long tail of a sum of few squares.
    tail = _SIGNIFICANCE**2 * np.linalg.norm(covariance, 2) / 2
    chance = _SIGNIFICANCE * spread * np.sqrt(np.arange(1, len(excess) + 1)) + tail
    return bool(np.any(excess > chance * present.mean()))


def _hop_weights(links: sparse.csr_array, scores: np.ndarray) -> np.ndarray:
    """Those that best foretell each sample from the others."""
    present = ~np.isnan(scores[:, 0])
    own = scores - scores[present].mean(axis=0)
    means = _hop_means(links, own)
    flat = np.array([mean[present].ravel() for mean in means], float)
    gram, alike = flat @ flat.T, flat @ own[present].ravel()
    return nnls(gram + _RIDGE * np.diag(np.diag(gram)), alike)[0]


def _smoothed(
    links: sparse.csr_array, scores: Sequence[np.ndarray], hop_weights: np.ndarray
) -> np.ndarray:
    parts = [np.zeros((links.shape[0], 0), np.float32)]
    for part, (first, second) in zip(scores, hop_weights.tolist(), strict=True):
        if first or second:
            near, far = _hop_means(links, part)
            parts.append(_OWN_SHARE * np.nan_to_num(part) + first * near + second * far)
    return np.hstack(parts)
