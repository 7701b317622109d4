"""The two references that place a point in the fitted clusters: neighbours, or a mixture."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import like, namespace, take_rows, to_host
from mvtensor.core.types import Array
from mvtensor.ops.graph import directed_graph, nearest_neighbours
from mvtensor.ops.partition import Gaussians, Parts

# A row is expected at the mean of this many of its neighbours.
N_CLOSEST = 5
_N_VOTERS = 15
# A squared distance below which two rows are the same but for rounding. Rows have length 1 or so.
_SAME = 1e-5


class Placement(NamedTuple):
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray
    expected: Array
    """Where the reference would have the point."""


@dataclass(frozen=True)
class Neighbourhood:
    """The fitted samples. A row takes the weighted mean of its nearest ones' results.

    `memberships` has, for each fitted sample, the share of its surroundings in each cluster.
    """

    points: np.ndarray
    labels: np.ndarray
    memberships: np.ndarray
    embedding: np.ndarray

    def place(self, parts: Parts) -> Placement:
        """Distances count only the views that a row has."""
        rows, present, widths = parts.rows, parts.present, parts.widths
        placement = Placement(
            np.zeros(len(present), int),
            np.zeros(len(present), np.float32),
            np.zeros((len(present), self.embedding.shape[1]), np.float32),
            np.zeros(rows.shape, np.float32),
        )
        patterns, pattern_of_row = np.unique(present, axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            if pattern.any():
                members = np.flatnonzero(pattern_of_row == index)
                points = like(self.points * np.repeat(pattern, widths), rows)
                found = nearest_neighbours(points, _N_VOTERS, take_rows(rows, members))
                for whole, part in zip(placement, self._vote(*map(to_host, found)), strict=True):
                    whole[members] = part
        return placement._replace(expected=like(placement.expected, rows))

    def _vote(self, indices: np.ndarray, distances: np.ndarray) -> Placement:
        weights = (distances[:, -1:] - distances + 1e-9) / (distances + _SAME)
        is_fitted = distances[:, 0] < _SAME
        weights[is_fitted, 1:] = 0
        weights /= weights.sum(axis=1, keepdims=True)
        voters = directed_graph(indices, weights, len(self.points))
        shares = voters @ self.memberships
        labels = np.where(is_fitted, self.labels[indices[:, 0]], shares.argmax(axis=1))
        confidence = shares[np.arange(len(labels)), labels].clip(0, 1)
        others = np.where(is_fitted[:, None], np.roll(indices, -1, axis=1), indices)
        return Placement(labels, confidence, voters @ self.embedding, mean_of(self.points, others))


def mean_of(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Of the closest in each list of neighbours."""
    closest = neighbours[:, :N_CLOSEST]
    weights = np.full(closest.shape, 1 / closest.shape[1], np.float32)
    return directed_graph(closest, weights, len(points)) @ points


@dataclass(frozen=True)
class Mixture:
    """Gaussians that each stand for the cluster in `labels`.

    A row's embedding is ``row @ projection`` plus its Gaussians' mean `corrections`.
    """

    gaussians: Gaussians
    labels: np.ndarray
    projection: np.ndarray
    corrections: np.ndarray

    def place(self, parts: Parts) -> Placement:
        xp = namespace(parts.rows)
        odds = self.gaussians.probabilities(parts)
        by_cluster = like(np.eye(self.labels.max() + 1)[:, self.labels], odds) @ odds
        expected = odds.T @ like(self.gaussians.means, odds)
        embedding = filled(parts, expected) @ like(self.projection, odds)
        embedding += odds.T @ like(self.corrections, odds)
        return Placement(
            to_host(xp.argmax(by_cluster, axis=0)),
            to_host(xp.max(by_cluster, axis=0)).clip(0, 1),
            to_host(embedding),
            expected,
        )


def filled(parts: Parts, expected: Array) -> Array:
    """The rows, with their expected values in the views that they lack."""
    if parts.present.all():
        return parts.rows
    return parts.rows + (1 - parts.cells_present()) * expected
