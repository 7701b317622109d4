"""A few points that stand for each cluster, so that any sample can be labelled cheaply."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import like, namespace, take_rows, to_host
from mvtensor.core.blocks import map_ordered, row_spans
from mvtensor.core.types import Array
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition.kmeans import kmeans

_TOTAL_PROTOTYPES = 160
_ROWS_A_PROTOTYPE = 20
# A centre of fewer rows would tell of each of them, in a model that is shared.
_FEWEST_ROWS = 5
# More centres always give more of the labels back, at first by following their noise.
_WORTHWHILE_GAIN = 0.03


@dataclass(frozen=True)
class Prototypes:
    """Points of shape (n_prototypes, n_columns), and the cluster that each stands for."""

    points: np.ndarray
    labels: np.ndarray

    def assign(
        self, rows: Array, labels: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cluster, that of its nearest prototype unless given, and its confidence.

        Confidence is ``1 − own/other``, at least 0, for the distances to the nearest prototype of
        the row's own cluster and of any other.
        """
        xp = namespace(rows)
        mean = self.points.mean(axis=0)
        origin, points = like(mean, rows), like(self.points - mean, rows)
        doubled, norms, clusters = -2 * points, squared_row_norms(points), like(self.labels, rows)

        def assign_span(span: slice) -> tuple[np.ndarray, np.ndarray]:
            block = rows[span, :] - origin
            scores = block @ doubled.T
            scores += norms
            if labels is None:
                nearest = xp.argmin(scores, axis=1)
                chosen = xp.take(clusters, nearest)
                is_own = chosen[:, None] == clusters
                own = xp.take_along_axis(scores, nearest[:, None], axis=1)[:, 0]
            else:
                chosen = like(labels[span], rows)
                is_own = chosen[:, None] == clusters
                own = xp.min(xp.where(is_own, scores, xp.inf), axis=1)
            other = xp.min(xp.where(is_own, xp.inf, scores), axis=1)
            lengths = squared_row_norms(block)
            own, other = (to_host(score + lengths).clip(min=1e-30) for score in (own, other))
            return to_host(chosen), 1 - np.sqrt(np.minimum(own, other) / other)

        pieces = map_ordered(assign_span, row_spans(rows, len(self.labels)), rows)
        chosen, confidence = zip(*pieces, strict=True)
        return np.concatenate(chosen), np.concatenate(confidence)


def prototypes_of(points: Array, labels: np.ndarray, rng: np.random.Generator) -> Prototypes:
    """Each cluster's mean, unless it takes several centres a cluster to follow the shapes."""

    def agreement(prototypes: Prototypes) -> float:
        return float(np.mean(prototypes.assign(points)[0] == labels))

    means = _cover(points, labels, len(labels), rng)
    to_beat = agreement(means) + _WORTHWHILE_GAIN
    if to_beat >= 1:
        return means
    centres = _cover(points, labels, max(_ROWS_A_PROTOTYPE, len(labels) / _TOTAL_PROTOTYPES), rng)
    return centres if agreement(centres) > to_beat else means


def _cover(
    points: Array, labels: np.ndarray, rows_each: float, rng: np.random.Generator
) -> Prototypes:
    centres, owners = [], []
    for cluster in np.unique(labels):
        members = np.flatnonzero(labels == cluster)
        count = max(1, round(len(members) / rows_each))
        found = kmeans(take_rows(points, members), count, rng, n_starts=1)
        sizes = np.bincount(found.labels, minlength=count)
        centres.append(found.centres[sizes >= min(_FEWEST_ROWS, sizes.max())])
        owners += [cluster] * len(centres[-1])
    return Prototypes(np.concatenate(centres), np.array(owners))
