"""A graph's spectral coordinates, from its regularised adjacency (Qin and Rohe, 2013)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.ops.linalg import skew_signs, top_eigenpairs
from mvtensor.ops.partition import kmeans

# An eigenvalue counts from this multiple of what a random graph with the same degrees reaches.
_MARGIN = 1.03
# One that exceeds the last that was found by this share of the first counts in full.
_CLEAR_GAP = 0.1
# Communities leave less of the variance within them than cuts of a line, a disc or a ball do.
_TIGHT, _APART = 0.2, 0.03
_MOST_APART, _ROWS_JUDGED = 10, 2000
_ODD_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Spectrum:
    """The leading eigenvalues, falling, and their vectors, which are 0 for unlinked samples."""

    values: np.ndarray
    vectors: np.ndarray
    edge: float
    """What a random graph with the same degrees reaches."""

    @classmethod
    def of(cls, links: sparse.csr_array, count: int, ties: np.ndarray) -> "Spectrum":
        """`ties` orders the samples that the links do not tell apart."""
        if not links.nnz:
            return cls(np.zeros(1), np.zeros((links.shape[0], 1)), 1.0)
        order = _canonical_order(links, ties)
        degrees = links.sum(axis=1, dtype=float)[order]
        scaling = sparse.diags_array(1 / np.sqrt(degrees + degrees.mean()))
        adjacency = sparse.csr_array(scaling @ links[order][:, order] @ scaling)
        values, vectors = top_eigenpairs(
            adjacency.__matmul__,
            len(order),
            min(count + 1, len(order)),
            np.random.default_rng(0),
            lower_bound=-degrees.max() / (degrees.max() + degrees.mean()),
            tolerance=2e-2,
        )
        vectors = vectors * skew_signs(vectors) * (degrees > 0)[:, None]
        np.square(adjacency.data, out=adjacency.data)
        squares, returns = adjacency.sum(axis=1), adjacency.data @ adjacency.data
        # From how fast the walks that never turn back multiply (Krzakala et al., 2013).
        edge = 2 * np.sqrt(max(squares @ squares - returns, 0) / squares.sum())
        return cls(values, vectors[np.argsort(order)], float(edge))

    def coordinates(self, least_spread: float = 0, fewest: int = 0) -> tuple[np.ndarray, float]:
        """The vectors that chance does not explain, in rows of length near 1; and how clearly.

        One that is spread over less than `least_spread` of the samples marks a clique, and is left
        out. If any is left, the `fewest` count whatever chance would give.
        """
        values, n_samples = self.values, len(self.vectors)
        floor = max(self.edge, values[-1], 1e-6) * _MARGIN
        if fewest and np.sum(values > floor) > 1:
            floor = min(floor, values[min(fewest, len(values) - 1)] + 1e-6)
        is_spread = least_spread * n_samples * np.sum(np.square(self.vectors**2), axis=0) < 1
        kept = np.flatnonzero((values > floor) & is_spread)
        if len(kept) < 2:  # The first alone tells only the degrees.
            return np.zeros((n_samples, 0), np.float32), 0.0
        rows = self.vectors[:, kept] * (values[kept] - floor + 2 * (_MARGIN - 1) * abs(floor))
        # A lattice has no gap below its leading values, and its vectors are only waves.
        clearness = min(1.0, (values[kept[1]] - values[-1]) / (_CLEAR_GAP * values[0]))
        return near_unit_rows(rows).astype(np.float32), float(clearness)

    def leading(self, count: int) -> np.ndarray:
        """Vectors for a fit that has nothing else, even if chance explains them."""
        kept = np.flatnonzero(self.values > 1e-6)[1 : count + 1]
        return (self.vectors[:, kept] * np.sqrt(len(self.vectors) / count)).astype(np.float32)

    def has_communities(self) -> bool:
        """Whether the samples form tight groups before a clear gap, or a few with hardly a link."""
        gaps = -np.diff(self.values) * (self.values[:-1] > _MARGIN * self.edge)
        if not gaps[1:].any():
            return False
        count = int(gaps[1:].argmax()) + 2
        if gaps[count - 1] > _CLEAR_GAP * self.values[0] and self._looseness(count) < _TIGHT:
            return True
        counts = range(2, min(int(np.count_nonzero(gaps)), _MOST_APART) + 1)
        return any(self._looseness(count) < _APART for count in counts)

    def _looseness(self, count: int) -> float:
        """The share of the first vectors' variance that lies within as many groups."""
        rows = self.vectors[np.argsort(self.vectors[:, 0], stable=True), :count]
        rows = near_unit_rows(rows[rows.any(axis=1)])[:: 1 + len(rows) // _ROWS_JUDGED]
        within = kmeans(rows, count, np.random.default_rng(0), n_starts=2).inertia
        return float(within / (len(rows) * rows.var(axis=0).sum() + 1e-30))


def near_unit_rows(rows: np.ndarray, typical: float | None = None) -> np.ndarray:
    """Rows far shorter than the `typical` squared length have no sure direction, and stay short."""
    squares = np.einsum("ij,ij->i", rows, rows)
    typical = squares.mean() if typical is None else typical
    return rows / np.sqrt(squares + np.float32(0.01 * typical + 1e-30))[:, None]


def _canonical_order(links: sparse.csr_array, ties: np.ndarray) -> np.ndarray:
    """By Weisfeiler and Leman's colours, so that a random start ignores the rows' order."""
    colours = np.diff(links.indptr).astype(np.uint64)
    for _ in range(3):
        colours = (colours + np.uint64(1)) * _ODD_MIXER
        colours ^= colours >> np.uint64(29)
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(colours[links.indices])])
        colours = colours * _ODD_MIXER + np.diff(sums[links.indptr])
    return np.lexsort((ties, colours))
