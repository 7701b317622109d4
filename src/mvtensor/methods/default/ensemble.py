"""Trees of the landmarks' micro-clusters, which differ in what they take a cluster to be."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mvtensor.methods.default.constants import LONGEST_ROW, MICRO_CLUSTERS, VOTING_DIRECTIONS
from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.micro_clusters import micro_clusters
from mvtensor.methods.default.view_map import floor_for
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import squared_row_norms, unit_rows
from mvtensor.ops.partition import cuts


class Trees(NamedTuple):
    """The first two are Ward's, and seek round clusters of like size. The rest, by average
    linkage, let sizes differ, and on a graph they follow any shape."""

    plain: Hierarchy
    linear: Hierarchy
    angle: Hierarchy
    distance: Hierarchy
    graph: Hierarchy
    close_graph: Hierarchy


@dataclass(frozen=True)
class Ensemble:
    """The landmarks' micro-clusters, and the principal components of the fusion's spaces.

    `plain` is `scores` with its long rows cut back, as those of `linear` are.
    """

    fusion: Fusion
    micro: np.ndarray
    scores: np.ndarray
    plain: np.ndarray
    linear: np.ndarray

    @classmethod
    def of(cls, fusion: Fusion, n_clusters: int) -> Self:
        graph, width = fusion.close_graph, max(VOTING_DIRECTIONS, 2 * n_clusters)
        micro = cuts.vote(graph, micro_clusters(graph, max(MICRO_CLUSTERS, 3 * n_clusters)))
        scores, linear = principal(fusion.plain, width), fusion.linear
        linear = principal(capped(linear, floor_for(linear)), width)
        return cls(fusion, micro, scores, capped(scores, floor_for(scores)), linear)

    def smoothed(self, count: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """So many of the smoothed components, halfway to whitened."""
        scales = np.sqrt(self.fusion.strengths[:count] * len(self.micro))
        return self.fusion.components[rows, :count] * scales

    @cached_property
    def n_signal(self) -> int:
        """The scores above the noise, of which k round clusters make k − 1."""
        return int(np.sum(self.scores.var(axis=0) > 1))

    @cached_property
    def links(self) -> list[np.ndarray]:
        """The weight between each two micro-clusters, in the graph and in the close graph."""
        return [cuts.between(g, self.micro) for g in (self.fusion.graph, self.fusion.close_graph)]

    @cached_property
    def trees(self) -> Trees:
        # Of the groups that no edge links, the nearest join first.
        plain = self.distances(self.plain)
        ties = plain * (1e-6 / plain.max())
        directions = unit_rows(cuts.means(self.plain, self.micro).astype(float))
        apart = [-directions @ directions.T, self.distances(capped(self.linear, 0))]
        apart += [ties - _over_chance(links) for links in self.links]
        by_average = (Hierarchy.of(self.micro, distances) for distances in apart)
        return Trees(Hierarchy.of(self.micro, plain, "ward"), self.ward(self.linear), *by_average)

    @cached_property
    def for_rare(self) -> Hierarchy:
        """By average linkage on the scores, whose long rows let a rare cluster stand out."""
        return Hierarchy.of(self.micro, self.distances(self.scores))

    def ward(self, points: np.ndarray) -> Hierarchy:
        return Hierarchy.of(self.micro, self.distances(points), "ward")

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Between the micro-clusters' means."""
        centres = cuts.means(points, self.micro).astype(float)
        return np.sqrt(squared_distances(centres, centres) + 1e-30)


def principal(points: np.ndarray, count: int) -> np.ndarray:
    """The scores on up to `count` principal axes, the strongest first."""
    points = points - points.mean(axis=0)
    if count < len(points) < points.shape[1]:  # The rows' products are then the smaller matrix.
        squares, scores = np.linalg.eigh((rows := points.astype(float)) @ rows.T)
        return (scores * np.sqrt(abs(squares)))[:, ::-1][:, :count].astype(points.dtype)
    axes = np.linalg.eigh((points.T @ points).astype(float))[1][:, ::-1][:, :count]
    return points @ axes.astype(np.float32)


def capped(points: np.ndarray, slack: float) -> np.ndarray:
    """With the longest rows cut back, the less so the more `slack` there is."""
    squares = squared_row_norms(points) + 1e-30
    longest = LONGEST_ROW * (1 + 2 * slack) * np.median(squares)
    return points * np.sqrt(longest / squares).clip(max=1)[:, None]


def _over_chance(links: np.ndarray) -> np.ndarray:
    """Each weight as a multiple of what the two groups' volumes alone would give."""
    volumes = links.sum(axis=1) + 1e-9
    return links / np.outer(volumes, volumes) * volumes.sum()
