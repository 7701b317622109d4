"""A sample's overall level, such as its loading or dilution, where that is a nuisance."""

import numpy as np

from mvtensor.ops.scaling.probe import shared_directions, z_scores
from mvtensor.ops.scaling.thresholds import DIP_SCORE, LEVEL_EXCESS


def smooth_level(scaled: np.ndarray, responses: np.ndarray) -> np.ndarray | None:
    """The unit direction in which the level moves the centred rows, or None if it is to stay.

    The columns of `responses` are the ways in which it may move them. It stays if it is weak, if
    it falls into groups, or if the view shows nothing else.
    """
    axes, lengths, _ = np.linalg.svd(responses / np.linalg.norm(responses, axis=0), False)
    axes = axes[:, lengths > 1e-3]
    along = scaled @ axes
    direction = axes @ np.linalg.eigh(along.T @ along)[1][:, -1]
    levels = scaled @ direction
    if np.mean(levels**2) <= LEVEL_EXCESS * np.mean(scaled**2) or dip_score(levels) > DIP_SCORE:
        return None
    rest = z_scores(scaled - np.outer(levels, direction))
    return direction if shared_directions(rest, 1).size else None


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
