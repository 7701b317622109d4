"""Placing any row in the fitted clusters: by its neighbours, or by a mixture of prototypes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Partial, row_spans
from mvtensor.core.data import absent_rows
from mvtensor.core.types import Array
from mvtensor.methods.default.reduction import ViewMap
from mvtensor.ops.graph import directed_graph, nearest_neighbours
from mvtensor.ops.partition import Gaussians, Parts
from mvtensor.ops.scaling import CACHED_CELLS, Scaler

_N_VOTERS = 15
# A squared distance below which two rows are the same but for rounding. Rows have length 1 or so.
_SAME = 1e-5


class Placement(NamedTuple):
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray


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
        labels, confidence = np.zeros(len(present), int), np.zeros(len(present), np.float32)
        embedding = np.zeros((len(present), self.embedding.shape[1]), np.float32)
        patterns, pattern_of_row = np.unique(present, axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            if pattern.any():
                members = np.flatnonzero(pattern_of_row == index)
                points = like(self.points * np.repeat(pattern, widths), rows)
                found = nearest_neighbours(points, _N_VOTERS, take_rows(rows, members))
                placed = self._vote(*map(to_host, found))
                labels[members], confidence[members], embedding[members] = placed
        return Placement(labels, confidence, embedding)

    def _vote(self, indices: np.ndarray, distances: np.ndarray) -> Placement:
        weights = (distances[:, -1:] - distances + 1e-9) / (distances + _SAME)
        is_fitted = distances[:, 0] < _SAME
        weights[is_fitted, 1:] = 0
        weights /= weights.sum(axis=1, keepdims=True)
        voters = directed_graph(indices, weights, len(self.points))
        shares = voters @ self.memberships
        labels = np.where(is_fitted, self.labels[indices[:, 0]], shares.argmax(axis=1))
        confidence = shares[np.arange(len(labels)), labels].clip(0, 1)
        return Placement(labels, confidence, voters @ self.embedding)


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
        embedding = self.filled(parts, odds) @ like(self.projection, odds)
        embedding += odds.T @ like(self.corrections, odds)
        return Placement(
            to_host(xp.argmax(by_cluster, axis=0)),
            to_host(xp.max(by_cluster, axis=0)).clip(0, 1),
            to_host(embedding),
        )

    def filled(self, parts: Parts, probabilities: Array) -> Array:
        """The rows, with their expected values in the views that they lack."""
        if parts.present.all():
            return parts.rows
        expected = probabilities.T @ like(self.gaussians.means, probabilities)
        return parts.rows + (1 - parts.cells_present()) * expected


@dataclass(frozen=True)
class Placer:
    """All that is needed, beside the scalers, to label a row."""

    view_maps: list[ViewMap]
    reference: Neighbourhood | Mixture

    def assign(self, blocks: Blocks, scalers: list[Scaler]) -> Placement:
        """Place unscaled rows, in one pass. A row with no view that counts has confidence 0."""
        return Placement(*blocks.sweep(_place, self, scalers, stage="Assigning").rows)


def _place(block: Block, placer: Placer, scalers: list[Scaler]) -> Partial:
    used = [
        (view, scaler, view_map)
        for view, scaler, view_map in zip(block.views, scalers, placer.view_maps, strict=True)
        if view_map.matrix.shape[1]
    ]
    widths = [view_map.matrix.shape[1] for _, _, view_map in used]

    def place_span(rows: slice) -> Placement:
        presence, parts = [], []
        for view, scaler, view_map in used:
            presence.append(~absent_rows(view[rows, :]))
            parts.append(view_map.apply(scaler.apply(view[rows, :]), presence[-1]))
        joined = namespace(parts[0]).concat(parts, axis=1)
        placement = placer.reference.place(Parts(joined, np.column_stack(presence), widths))
        placement.confidence[~np.any(presence, axis=0)] = 0
        return placement

    spans = row_spans(block.views[0], sum(widths), CACHED_CELLS)
    return Partial(
        rows=[np.concatenate(pieces) for pieces in zip(*map(place_span, spans), strict=True)]
    )
