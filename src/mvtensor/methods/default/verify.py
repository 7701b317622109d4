"""The test against "there are no clusters"."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.special import stdtr

from mvtensor.methods.default.constants import (
    NULL_DRAWS,
    SIGNIFICANCE,
    TESTED_ROWS,
    VOTING_DIRECTIONS,
)
from mvtensor.methods.default.density_dip import deepest_border
from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import unit_rows
from mvtensor.ops.partition import cuts
from mvtensor.ops.partition.tied_mixture import TiedMixture

_PIECES_TRIED, _FEWEST_IN_A_PIECE, _FEWEST_DIRECTIONS, _BEYOND_CHANCE = (12, 18, 27), 5, 3, 10


@dataclass(frozen=True)
class Verify:
    """The data must be unlike one Gaussian of its covariance, and unlike a continuum.

    A dip in the density between the clusters rules out a continuum. Small studies seldom show one,
    so they may instead be unlike a flat cloud and a skewed one. The parts of a bent path or sheet
    are unlike any cloud, and show false dips: there, only a dip between short pieces counts.
    """

    def __call__(self, ensemble: Ensemble, labels: np.ndarray) -> float:
        rng, rows = np.random.default_rng(0), _tested_rows(labels)
        points = ensemble.scores[:, :VOTING_DIRECTIONS].astype(float)
        gaussian = against_cloud(points[rows], rng.standard_normal)
        signal = _signal(points, labels)
        if (pieces := _pieces_in_line(ensemble, signal)) is not None:
            return max(gaussian, _against_continuum(signal, pieces))
        whitening = TiedMixture.fit([signal], cuts.indicators(labels)).whitenings[0]
        continuum = _against_continuum(signal @ whitening, labels)
        if continuum > max(gaussian, SIGNIFICANCE / 10):
            clouds = (rng.random, partial(rng.standard_gamma, 3))
            continuum = min(continuum, max(against_cloud(signal[rows], one) for one in clouds))
        return max(gaussian, continuum)


def against_cloud(points: np.ndarray, draw: Callable[..., Any]) -> float:
    """The p-value for clusters as tight as the points', in clouds of exactly their covariance.

    The statistic is SigClust's (Liu et al., 2008), at whichever number of clusters does best. The
    tail beyond the draws is Student's, and the choice of that number is paid for by Bonferroni.
    """
    points = points - points.mean(axis=0)
    spreads = np.linalg.svd(points, compute_uv=False)[: len(points) - 1]
    levels = np.unique(np.geomspace(2, max(len(points) // 2, 2), 8).astype(int))
    found, nulls, p_value = _unexplained(points, levels), list[np.ndarray](), 1.0
    # Half of the draws settle a plain case.
    while len(nulls) < NULL_DRAWS and p_value > SIGNIFICANCE**3:
        factors = draw((NULL_DRAWS // 2, len(points), len(spreads)))
        white = np.linalg.qr(factors - factors.mean(axis=1, keepdims=True))[0]
        nulls += [_unexplained(cloud, levels) for cloud in white * spreads]
        deviations = np.std(nulls, axis=0, ddof=1) * np.sqrt(1 + 1 / len(nulls)) + 1e-6
        excess = np.min((found - np.mean(nulls, axis=0)) / deviations)
        p_value = min(1.0, len(levels) * float(stdtr(len(nulls) - 1, excess)))
    return p_value


def _unexplained(points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The log share of the variance that lies within Ward's clusters, for each number of them."""
    within = np.r_[0, np.cumsum(ward(points)[:, 2] ** 2)][::-1] + 1e-300
    return np.log(within[levels - 1] / within[0] + 1e-9)


def _signal(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The directions that stand out of the noise, or part the clusters far beyond chance.

    Among directions of noise, a border can always be laid through a chance gap.
    """
    variances, between = points.var(axis=0), cuts.means(points, labels)[labels].var(axis=0)
    is_telling = between * len(labels) > _BEYOND_CHANCE * labels.max() * variances
    return points[
        :, (variances > 1) | is_telling | (np.arange(len(variances)) < _FEWEST_DIRECTIONS)
    ]


def _against_continuum(points: np.ndarray, labels: np.ndarray) -> float:
    if not labels.any():
        return 1.0
    return min(1.0, float(labels.max() * np.exp(-deepest_border(points, labels))))


def _pieces_in_line(ensemble: Ensemble, points: np.ndarray) -> np.ndarray | None:
    """Labels of pieces of which most lie between their two nearest, as along a path or a sheet."""
    tree, straightest, found = ensemble.trees.graph, 0, None
    for count in np.unique(np.minimum(_PIECES_TRIED, max(len(points) // _FEWEST_IN_A_PIECE, 3))):
        centres = cuts.means(points, pieces := tree.cut(count))
        nearest = np.argsort(squared_distances(centres, centres))[:, 1:3].T
        ways = [unit_rows(centres[others] - centres) for others in nearest]
        if (cosine := np.median(np.sum(ways[0] * ways[-1], axis=1))) < straightest:
            straightest, found = cosine, pieces
    return found


def _tested_rows(labels: np.ndarray) -> np.ndarray:
    """The first rows, which are random ones, and some of the smallest cluster, which they miss."""
    smallest = np.flatnonzero(labels == np.bincount(labels).argmin())
    count = min(len(labels), max(TESTED_ROWS, 3 * labels.max()))
    return np.union1d(np.arange(count), smallest[: 2 * _FEWEST_IN_A_PIECE])
