"""Each sample's neighbourhood in a tissue, and that neighbourhood's profile.

As in BANKSY (Singhal et al., 2024), domains come from the mean profile of a sample's neighbours.
As in MULTISPATI (Dray, Saïd and Débias, 2008), the directions that count are those along which
neighbours are alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from mvtensor.core.blocks.threads import n_threads
from mvtensor.core.errors import InputError
from mvtensor.core.types import View
from mvtensor.methods.host_rows import dense_rows

# Two rings of a hexagonal grid, and BANKSY's number for domains.
_N_NEIGHBOURS = 18
# Averaging is repeated until noise is at most this share of the variance between neighbourhoods.
_NOISE_SHARE, _MOST_STEPS = 0.04, 8
# Each further step averages over about this many more samples.
_SAMPLES_A_STEP = 16
# A direction's autocorrelation must be this many times the largest that chance gives.
_MARGIN = 1.25
_MOST_AXES, _N_LEADING = 3, 3


@dataclass(frozen=True)
class Neighbourhoods:
    """`weights` has a row a sample, with 1 for itself and less for its neighbours, by distance."""

    weights: sparse.csr_array
    sections: np.ndarray
    repeated_share: float

    @classmethod
    def of(cls, name: str, view: View, sections: np.ndarray | None) -> "Neighbourhoods":
        points = _positions(name, view)
        sections = np.zeros(len(points), int) if sections is None else sections
        shape = len(points), _N_NEIGHBOURS + 1
        indices, weights, n_repeated = np.zeros(shape, np.int32), np.zeros(shape, np.float32), 0
        for rows in _members(sections):
            tree = KDTree(points[rows], balanced_tree=False)
            # In the tree's own order, one query finds the cache as the last one left it.
            rows, asked = rows[tree.indices], points[rows][tree.indices]
            count = min(_N_NEIGHBOURS + 2, len(rows))
            distances, found = tree.query(asked, range(1, count + 1), workers=n_threads())
            # The weights end at the first sample left out, so a tie with it decides nothing.
            near = 1 - (distances / distances[:, -1:].clip(min=1e-300)) ** 2
            width = min(count, shape[1])
            weights[rows, :width] = near[:, :width]
            indices[rows, :width] = rows[np.argsort(tree.indices)][found[:, :width]]
            n_repeated += int(np.count_nonzero(distances[:, 1:2] == 0))
        starts = np.arange(len(points) + 1) * shape[1]
        matrix = sparse.csr_array((weights.ravel(), indices.ravel(), starts), (len(points),) * 2)
        return cls(matrix, sections, n_repeated / len(points))

    def mean(self, values: np.ndarray, n_steps: int) -> np.ndarray:
        """A row of NaN takes its neighbours' mean, and stays NaN if they all are."""
        known = np.column_stack([np.nan_to_num(values), ~np.isnan(values[:, 0])])
        for _ in range(n_steps):
            known = self.weights @ known
            known /= known[:, -1:].clip(min=1e-30)
        return np.where(known[:, -1:] > 0.5, known[:, :-1], np.nan)


@dataclass(frozen=True)
class TissueProfile:
    """From a view's components to the profiles of the neighbourhoods."""

    directions: np.ndarray
    n_steps: int
    autocorrelation: float

    def of(self, scores: np.ndarray, neighbourhoods: Neighbourhoods) -> np.ndarray:
        return neighbourhoods.mean(scores @ self.directions.astype(np.float32), self.n_steps)

    def is_scattered(self, scores: np.ndarray, neighbourhoods: Neighbourhoods) -> bool:
        """Whether neighbours are less than half as alike as they were in the fit."""
        values = np.nan_to_num(scores @ self.directions[:, :_N_LEADING].astype(np.float32))
        weights = neighbourhoods.weights
        means = (weights @ values - values) / (weights.sum(axis=1)[:, None] - 1).clip(min=1e-3)
        return bool(2 * np.sum(values * means) < self.autocorrelation * np.sum(values**2))


def tissue_profile(scores: np.ndarray, neighbourhoods: Neighbourhoods) -> TissueProfile | None:
    """None if neighbours are no more alike than any two samples of a section."""
    present = ~np.isnan(scores[:, 0])
    centred = np.zeros_like(scores)
    for rows in _members(neighbourhoods.sections):
        if len(rows := rows[present[rows]]):
            centred[rows] = (own := scores[rows]) - own.mean(axis=0, dtype=float).astype(own.dtype)
    weights, n_present = neighbourhoods.weights, present.sum()
    totals = weights @ present.astype(np.float32) - present
    shares = (present / np.where(totals > 1e-3, totals, np.inf)).astype(np.float32)
    lagged = (centred * shares[:, None]).T @ (weights @ centred - centred) / n_present
    shared, axes = np.linalg.eigh((lagged + lagged.T).astype(float) / 2)
    variances = np.sum(axes * (centred.T @ centred / n_present @ axes), axis=0)

    # The edge of Wigner's semicircle, for Moran's I of unrelated samples.
    squares = shares**2 @ (weights.power(2) @ present.astype(np.float32) - present)
    chance = 2 * np.sqrt((scores.shape[1] + 3) * max(squares, 0)) / n_present
    kept = np.flatnonzero((shared > _MARGIN * chance * variances) & (shared > 0))[::-1]
    if not len(kept):
        return None
    shared, noise = shared[kept], (variances - shared)[kept].clip(min=0)
    needed = shared @ noise / (shared @ shared) / _NOISE_SHARE
    n_steps = int(np.clip(np.ceil(needed / _SAMPLES_A_STEP), 1, _MOST_STEPS))
    reliability = shared / (shared + noise / (_SAMPLES_A_STEP * n_steps))
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    directions = (axes * signs)[:, kept] * np.sqrt(reliability / shared.sum())
    leading = reliability[:_N_LEADING]
    autocorrelation = leading @ shared[:_N_LEADING] / (leading @ (shared + noise)[:_N_LEADING])
    return TissueProfile(directions, n_steps, float(autocorrelation))


def _members(sections: np.ndarray) -> Iterator[np.ndarray]:
    order = np.argsort(sections, stable=True)
    yield from np.split(order, np.flatnonzero(np.diff(sections[order])) + 1)


def _positions(name: str, view: View) -> np.ndarray:
    if view.shape[1] > _MOST_AXES:
        raise InputError(
            f"View {name!r} is declared as coordinates, but has {view.shape[1]:,} columns. Give "
            "only the positions, such as x and y."
        )
    points = dense_rows(view, np.arange(view.shape[0]))
    if n_lacking := np.count_nonzero(~np.isfinite(points).all(axis=1)):
        raise InputError(
            f"The coordinates {name!r} are missing for {n_lacking:,} of the {len(points):,} "
            "samples. A sample is placed by its neighbours in the tissue, so each needs a "
            "position. Give them one, or leave those samples out."
        )
    if len(points) <= _N_NEIGHBOURS or not np.ptp(points, axis=0).any():
        raise InputError(
            f"The coordinates {name!r} have too few positions. A sample is placed by its "
            f"{_N_NEIGHBOURS} nearest neighbours in the tissue, so give a whole section."
        )
    return points
