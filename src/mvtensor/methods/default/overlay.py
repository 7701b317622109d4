"""The overall shift that lays a batch over others, where the data shows that there is one."""

from typing import NamedTuple

import numpy as np

from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import kmeans

MOST_ROWS = 1000
# A match of parts that vary this much, as a share of the others' variance, is no coincidence.
_TELLING_SPREAD = 0.25
# A new type lies about halfway towards other types, and a shifted one hardly leans to any.
_MOST_LEAN = 0.3
# Some shift always fits a little better by chance; this is on a log scale.
_LEAST_GAIN = 0.3


class Cover(NamedTuple):
    """Small parts of a batch's first rows. `reach` is the usual squared distance within one."""

    centres: np.ndarray
    labels: np.ndarray
    shares: np.ndarray
    reach: float


class Overlay(NamedTuple):
    shift: np.ndarray
    matches: np.ndarray
    """Marks the parts that then lie on a centre of the others."""


def cover_of(points: np.ndarray, rng: np.random.Generator) -> Cover:
    points = points[:MOST_ROWS]
    count = int(np.clip(len(points) // 15, 8, 30).clip(max=max(len(points) // 3, 1)))
    labels, centres, inertia = kmeans(points, count, rng, 1, 5)
    shares = np.bincount(labels, minlength=count) / len(points)
    return Cover(centres, labels, shares, inertia / max(len(points) - count, 1) + 1e-12)


def overlay(own: Cover, centres: np.ndarray) -> Overlay:
    """The best supported shift, which is none for a batch that holds other types than the rest.

    The difference of the means would be wrong for a batch of another make-up. It serves as a
    second start, for shifts so large that the nearest parts are not the matching ones.
    """
    unmoved = 0 * own.centres[0]
    distances = _squares(own.centres, centres).min(axis=1)
    still = Overlay(unmoved, distances < own.reach)
    trials = [(_cost(own, distances, unmoved) - _LEAST_GAIN, still)] if still.matches.any() else []
    for start in (unmoved, own.shares @ own.centres - centres.mean(axis=0)):
        shift, distances = _settled(own, centres, start)
        if _is_supported(own, centres, trial := Overlay(shift, distances < own.reach), still):
            trials.append((_cost(own, distances, shift), trial))
    return min(trials, key=lambda trial: trial[0])[1] if trials else still


def _cost(own: Cover, distances: np.ndarray, shift: np.ndarray) -> float:
    log_misfit = own.shares @ np.log(distances)
    return float(log_misfit + 0.25 * np.log(shift @ shift + np.exp(log_misfit)))


def _settled(own: Cover, centres: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow the parts that match both ways. Also gives each part's squared distance then."""
    for _ in range(8):
        squares = _squares(own.centres - shift, centres)
        nearest, distances = squares.argmin(axis=1), squares.min(axis=1)
        is_mutual = squares.argmin(axis=0)[nearest] == np.arange(len(nearest))
        weights = (is_mutual + 0.1) * own.shares / (distances + np.quantile(distances, 0.25)) ** 2
        shift = weights @ (own.centres - centres[nearest]) / weights.sum()
    return shift.astype(np.float32), distances


def _is_supported(own: Cover, centres: np.ndarray, trial: Overlay, still: Overlay) -> bool:
    shift, matches = trial
    if shift @ shift < own.reach:
        return True
    if not own.shares @ matches:
        return False
    matched, shares = own.centres[matches] - shift, own.shares[matches]
    middle = np.average(matched, axis=0, weights=shares)
    spread = np.average(squared_row_norms(matched - middle), weights=shares)
    if spread > min(own.reach, _TELLING_SPREAD * centres.var(axis=0).sum()):
        return bool(own.shares @ matches >= own.shares @ still.matches)
    # Any one cluster can be moved onto any other, so this match alone shows nothing.
    towards = centres - middle
    lengths = squared_row_norms(towards)
    leans = (towards @ shift / (lengths + 1e-30))[lengths > 3 * own.reach]
    return not still.matches.any() and bool(np.all(leans < _MOST_LEAN))


def _squares(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = squared_row_norms(points)[:, None] + squared_row_norms(centres)
    return (squares - 2 * points @ centres.T).astype(float).clip(min=1e-12)
