"""A graph as a table: the other views smoothed along its links, beside its spectral coordinates.

The views themselves stay as they are, so a graph that tells nothing changes nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.methods.relations.spectrum import Spectrum, near_unit_rows
from mvtensor.ops.graph import nearest_neighbours
from mvtensor.ops.partition import kmeans

# A sample's own components, beside what its neighbours foretell of them, and at most as a share
# of that: more would be a copy of the view.
_OWN_SHARE, _OWN_BESIDE_FORETOLD = 0.15, 0.6
# The length of clear spectral coordinates, beside smoothed views of length 1.
_SPECTRAL_SHARE = 0.5
# Standard deviations by which linked samples must be more alike than shuffled ones.
_SIGNIFICANCE = 4
_N_VECTORS, _LEAST_SPREAD = 30, 0.05
_RIDGE = 1e-3
_MOST_CENTRES, _ROWS_FOR_CENTRES = 100, 5000
# A sample's near neighbours are this many times as many as its links.
_NEAR, _ROWS_JUDGED = 2, 100

_USELESS = (
    "was left out: it shows no clear communities, and the samples that it links are no more alike "
    "in the other views than any two."
)
_MADE_FROM_A_VIEW = (
    "was left out: it mostly links the nearest neighbours in another view, which the fit finds "
    "itself. Counting them twice would make chance clumps look like clusters."
)
_UNCLEAR = (
    "shows no clear communities, and no other view confirms it. Its clusters may be arbitrary, "
    "whatever their p-value."
)


@dataclass(frozen=True)
class GraphTable:
    """How a graph became a table: the smoothed views, and then the spectral coordinates."""

    hop_weights: np.ndarray
    """For each view of features, the weights of a sample and of the means over one link and two."""
    typical: float
    """The mean squared length of the smoothed views' rows, before they were brought near 1."""
    centres: np.ndarray
    """The mean rows of groups of fitted samples."""
    rows: np.ndarray
    """The fitted samples' table."""
    degrees: np.ndarray
    """They tell the fitted graph from another."""
    of_distances: bool = False
    """Whether the matrix holds each sample's distances to some neighbours."""
    is_symmetric: bool = True

    @property
    def smooths(self) -> bool:
        return bool(self.hop_weights.any())

    def among(self, links: sparse.csr_array, scores: Sequence[np.ndarray]) -> np.ndarray:
        """The table of samples that are linked to each other, in a graph of their own.

        Its spectral coordinates would mean something else, so each sample takes the centre whose
        smoothed views are nearest to its own.
        """
        smoothed = near_unit_rows(_smoothed(links, scores, self.hop_weights), self.typical)
        nearest = nearest_neighbours(self.centres[:, : smoothed.shape[1]], 1, smoothed).indices
        return (
            self.centres[nearest[:, 0]] * (smoothed.any(axis=1) & (links.sum(axis=1) > 0))[:, None]
        )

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


def graph_tables(
    graphs: Sequence[sparse.csr_array],
    scores: Sequence[np.ndarray],
    have_structure: Sequence[bool],
    n_clusters: int | None,
) -> Iterator[tuple[GraphTable | None, str]]:
    """Each graph's table, or None if it is of no use; and what a user should know of it.

    `scores` are the components of the views of features. The neighbours in any cloud of noise make
    a graph that is far from random. So a graph without communities counts only if a view that it
    was not made from confirms it, or if nothing else has structure.
    """
    count = max(_N_VECTORS * (1 if scores else 2), 2 * (n_clusters or 0))
    ties = np.nansum([np.zeros(graphs[0].shape[0]), *(part[:, 0] for part in scores)], axis=0)
    spectra = [Spectrum.of(links, count, ties) for links in graphs]
    are_clear = [spectrum.has_communities() for spectrum in spectra]
    communities = [spectrum.coordinates()[0] for spectrum in compress(spectra, are_clear)]
    for links, spectrum, is_clear in zip(graphs, spectra, are_clear, strict=True):
        related = [_are_related(links, spectrum, part) for part in scores]
        if not is_clear and any(_is_made_from(links, part) for part in compress(scores, related)):
            yield None, _MADE_FROM_A_VIEW
            continue
        is_confirmed = any(related) or any(_are_related(links, spectrum, c) for c in communities)
        if not (is_clear or is_confirmed) and (communities or any(have_structure)):
            yield None, _USELESS
            continue
        if any(related) or any(have_structure):
            spectral = spectrum.coordinates(min(_LEAST_SPREAD, 0.25 / (n_clusters or 1)))
        else:
            spectral = spectrum.coordinates(fewest=n_clusters or 0)
        if not (spectral[0].size or scores or communities) and links.nnz:
            spectral = spectrum.leading(max(n_clusters or 2, 2)), 0.0
        if not (table := _table(links, scores, related, *spectral)).rows.size:
            yield None, _USELESS
        else:
            yield table, "" if is_clear or is_confirmed else _UNCLEAR


def _is_made_from(links: sparse.csr_array, scores: np.ndarray) -> bool:
    """Whether most links, in a sample of the rows, lead to that view's nearest neighbours."""
    present = np.flatnonzero(~np.isnan(scores[:, 0]))
    present = present[np.argsort(scores[present, 0], stable=True)]
    rows = present[:: 1 + len(present) // _ROWS_JUDGED]
    some = links[rows]
    count = min(_NEAR * some.nnz // len(rows) + 1, len(present) // _NEAR**2)
    if not count:
        return False
    nearest = present[nearest_neighbours(scores[present], count, scores[rows]).indices]
    return bool(
        2 * np.count_nonzero(some[np.arange(len(rows))[:, None], nearest].toarray()) > some.nnz
    )


def _table(
    links: sparse.csr_array,
    scores: Sequence[np.ndarray],
    related: Sequence[bool],
    spectral: np.ndarray,
    clearness: float,
) -> GraphTable:
    n_samples, hop_weights = links.shape[0], np.zeros((len(scores), 3))
    for index in np.flatnonzero(related).tolist():
        hop_weights[index] = _hop_weights(links, scores[index])
    smoothed = _smoothed(links, scores, hop_weights)
    typical = float(np.sum(smoothed**2) / n_samples)
    smoothed = near_unit_rows(smoothed, typical)
    if smoothed.size and spectral.size:
        spectral *= _SPECTRAL_SHARE * clearness / np.sqrt(spectral.var(axis=0).sum() + 1e-12)
    rows = np.hstack([smoothed, spectral], dtype=np.float32)
    centres = _centres(rows) if smoothed.size else rows[:0]
    return GraphTable(hop_weights, typical, centres, rows, links.sum(axis=1))


def _centres(rows: np.ndarray) -> np.ndarray:
    """None is of so few samples that it would give one away."""
    rows = rows[np.argsort(rows[:, 0], stable=True)][:: 1 + len(rows) // _ROWS_FOR_CENTRES]
    count = int(np.clip(len(rows) // (4 * FEWEST_MEMBERS), 1, _MOST_CENTRES))
    found = kmeans(rows, count, np.random.default_rng(0), n_starts=1, max_steps=20)
    sizes = np.bincount(found.labels, minlength=count)
    return found.centres[sizes >= min(FEWEST_MEMBERS, sizes.max())].astype(np.float32)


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
    weights = nnls(gram + _RIDGE * np.diag(np.diag(gram)), alike)[0]
    foretold = np.sqrt(weights @ gram @ weights / present.sum())
    return np.array([min(_OWN_SHARE, _OWN_BESIDE_FORETOLD * foretold), *weights])


def _smoothed(
    links: sparse.csr_array, scores: Sequence[np.ndarray], hop_weights: np.ndarray
) -> np.ndarray:
    parts = [np.zeros((links.shape[0], 0), np.float32)]
    for part, (own, first, second) in zip(scores, hop_weights.tolist(), strict=True):
        if first or second:
            near, far = _hop_means(links, part)
            parts.append(own * np.nan_to_num(part) + first * near + second * far)
    return np.hstack(parts)
