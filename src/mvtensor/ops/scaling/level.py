"""A sample's overall level, such as its loading, dilution or depth, where that is a nuisance."""

import numpy as np

from mvtensor.core.arrays import as_float64, like, to_host
from mvtensor.core.types import Matrix
from mvtensor.ops.linalg import CentredSparse
from mvtensor.ops.scaling.probe import has_shared_direction, z_scores
from mvtensor.ops.scaling.scalers import Scaler
from mvtensor.ops.scaling.thresholds import (
    COLUMNS_A_TERM,
    DIP_SCORE,
    DIP_SCORE_GROWTH,
    FEWEST_IN_A_PANEL,
    LEVEL_EXCESS,
    MOST_TERMS,
)


def level_direction(
    centred: Matrix, response: np.ndarray, abundances: np.ndarray | None
) -> np.ndarray:
    """The unit direction of most variance, of those in which a level can move the rows.

    It moves each column by its `response` times a smooth function of its abundance. Clusters
    differ from column to column, so they lose next to nothing.
    """
    basis = response[:, None]
    if abundances is not None:
        ordered = np.sort(abundances[response != 0])
        ranks = np.searchsorted(ordered, abundances) / len(ordered)
        n_terms = min(1 + len(ordered) // COLUMNS_A_TERM, MOST_TERMS)
        basis = basis * np.vander(2 * ranks - 1, n_terms)
    axes, lengths, _ = np.linalg.svd(basis, full_matrices=False)
    axes = axes[:, lengths > 1e-6 * lengths[0]]
    model = centred.offset if isinstance(centred, CentredSparse) else centred
    along = as_float64(to_host(centred @ like(axes, model)))
    return axes @ np.linalg.eigh(along.T @ along)[1][:, -1]


def depth_direction(scaler: Scaler, scaled: Matrix) -> np.ndarray | None:
    """The direction in which depth still moves scaled counts or peaks."""
    if scaler.centre is None or not scaler.centre.any():
        return None
    if scaler.name == "peaks":
        # The deeper a cell, the nearer its row of length 1 lies to the mean row.
        return scaler.centre / np.linalg.norm(scaler.centre)
    if scaler.kind != "counts" or scaler.factors is None or scaled.shape[1] < FEWEST_IN_A_PANEL:
        return None
    # Under log(1 + x), a column follows the depth as far as its values exceed the pseudocount.
    response = scaler.factors * -np.expm1(-abs(scaler.centre))
    return level_direction(scaled, response, scaler.centre) if response.any() else None


def is_nuisance(centred: np.ndarray, direction: np.ndarray) -> bool:
    """A level stays if it is weak, if it falls into groups, or if the view shows nothing else."""
    levels = centred @ direction
    by_chance = min(DIP_SCORE, DIP_SCORE_GROWTH * np.log(len(levels)))
    if np.mean(levels**2) <= LEVEL_EXCESS * np.mean(centred**2) or dip_score(levels) > by_chance:
        return False
    return has_shared_direction(z_scores(centred - np.outer(levels, direction)))


def dip_score(values: np.ndarray) -> float:
    """How surely the density has a valley, in standard deviations.

    The span of m neighbouring values is gamma-distributed, so two spans give a likelihood ratio.
    The widest is compared with the narrowest on each side of it, for several m.
    """
    ordered, best = np.sort(values), 0.0
    count = max(5, len(values) // 100)
    while 3 * count < len(values):
        spans = ordered[count:] - ordered[:-count] + 1e-9 * np.ptp(ordered) + 1e-300
        left = np.minimum.accumulate(spans)[: -2 * count]
        right = np.minimum.accumulate(spans[::-1])[::-1][2 * count :]
        ratio = max(1, np.max(spans[count:-count] / np.maximum(left, right)))
        best = max(best, np.sqrt(2 * count * np.log((1 + ratio) ** 2 / (4 * ratio))))
        count *= 2
    return float(best)
