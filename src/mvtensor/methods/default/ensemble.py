"""Cheap clusterings of the fused landmarks, which differ in what they take a cluster to be."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mvtensor.methods.default.constants import (
    MICRO_CLUSTERS,
    REFINING_STEPS,
    VOTING_DIRECTIONS,
)
from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.micro_clusters import micro_clusters
from mvtensor.methods.default.tree import Tree
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import squared_row_norms, unit_rows
from mvtensor.ops.partition import cuts
from mvtensor.ops.partition.tied_mixture import TiedMixture

Refinement = Callable[[np.ndarray], np.ndarray]


class Voter(NamedTuple):
    """A tree of the micro-clusters, and a way to improve a cut of it row by row."""

    tree: Tree
    refine: Refinement


@dataclass(frozen=True)
class Ensemble:
    """The landmarks' micro-clusters, and the principal components of the fusion's spaces."""

    fusion: Fusion
    micro: np.ndarray
    joined: np.ndarray
    linear: np.ndarray
    plain: np.ndarray

    @classmethod
    def of(cls, fusion: Fusion, n_clusters: int) -> Self:
        graph, width = fusion.close_graph, max(VOTING_DIRECTIONS, 2 * n_clusters)
        micro = micro_clusters(graph, max(MICRO_CLUSTERS, 3 * n_clusters))
        spaces = (fusion.imputed, fusion.linear, fusion.plain)
        return cls(fusion, cuts.vote(graph, micro), *(principal(x, width) for x in spaces))

    def smoothed(
        self, count: int, power: float, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """So many of the smoothed components, weighed by a `power` of their strengths."""
        scales = self.fusion.strengths[:count] ** power * np.float32(len(self.micro) ** 0.5)
        return self.fusion.components[rows, :count] * scales

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Between the micro-clusters' means."""
        centres = cuts.means(points, self.micro).astype(float)
        return np.sqrt(squared_distances(centres, centres) + 1e-30)

    def links(self, graph: sparse.csr_array) -> np.ndarray:
        return cuts.between(graph, self.micro)

    def voters(self, n_clusters: int) -> dict[str, Voter]:
        """Ward's linkage seeks round clusters of like size. Average linkage lets sizes differ, by
        distance or by angle, and on a graph it follows any shape."""
        graph, close_graph = self.fusion.graph, self.fusion.close_graph
        few, more = self.smoothed(n_clusters + 1, 0.5), self.smoothed(max(2 * n_clusters, 10), 1)
        in_joined, in_plain = partial(mixture, self.joined), partial(mixture, self.plain)

        def in_smoothed(points: np.ndarray) -> Refinement:
            return lambda labels: cuts.vote(graph, mixture(points, labels))

        def by_ward(points: np.ndarray, refine: Refinement) -> Voter:
            tree = Tree.of(self.distances(points), "ward")
            return Voter(tree, lambda labels: refine(lloyd(points, labels)))

        def by_angle(points: np.ndarray, refine: Refinement) -> Voter:
            directions = unit_rows(cuts.means(points, self.micro).astype(float))
            return Voter(Tree.of_similarities(directions @ directions.T), refine)

        def by_links(similarities: np.ndarray, refine: Refinement) -> Voter:
            # Of the groups that no edge links, the nearest join first.
            return Voter(Tree.of_similarities(similarities - 1e-6 * ties), refine)

        distances, links = self.distances(self.plain), self.links(graph)
        ties, in_more = distances / distances.max(), in_smoothed(more[:, : 3 * n_clusters // 2 + 1])
        return {
            "smoothed, Ward": by_ward(few, in_smoothed(few)),
            "smoothed, distance": Voter(Tree.of(self.distances(more)), in_more),
            "joined, Ward": by_ward(self.joined, in_joined),
            "linear, Ward": by_ward(self.linear, in_joined),
            "linear, angle": by_angle(self.linear, in_joined),
            "plain, Ward": by_ward(self.plain, in_plain),
            "plain, angle": by_angle(self.plain, in_plain),
            "plain, distance": Voter(Tree.of(distances), in_plain),
            "graph": by_links(over_chance(links), in_more),
            "walks": by_links(_alike_walks(links), in_joined),
            "close graph": by_links(
                over_chance(self.links(close_graph)), partial(cuts.vote, close_graph)
            ),
        }


def principal(points: np.ndarray, count: int) -> np.ndarray:
    """The scores on up to `count` principal axes, the strongest first."""
    points = points - points.mean(axis=0)
    axes = np.linalg.eigh((points.T @ points).astype(float))[1][:, ::-1][:, :count]
    return points @ axes.astype(np.float32)


def lloyd(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Steps of k-means from the given labels, as long as no cluster is emptied."""
    points = np.ascontiguousarray(points)
    for _ in range(REFINING_STEPS):
        closeness = points @ (centres := cuts.means(points, labels)).T
        closeness -= squared_row_norms(centres) / 2
        moved = closeness.argmax(axis=1)
        if np.array_equal(moved, labels) or not np.bincount(moved, minlength=len(centres)).all():
            break
        labels = moved
    return labels


def mixture(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Steps of expectation-maximisation from the given labels, as long as no cluster is emptied."""
    memberships = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    for _ in range(REFINING_STEPS):
        memberships = TiedMixture.fit([points], memberships).score([points])[0]
        moved = memberships.argmax(axis=1)
        if np.array_equal(moved, labels) or np.count_nonzero(np.bincount(moved)) <= labels.max():
            break
        labels = moved
    return labels


def over_chance(links: np.ndarray) -> np.ndarray:
    """Each weight as a multiple of what the two groups' volumes alone would give."""
    volumes = links.sum(axis=1) + 1e-9
    return links / np.outer(volumes, volumes) * volumes.sum()


def _alike_walks(links: np.ndarray) -> np.ndarray:
    """The cosine between the places that four-step random walks from two groups reach."""
    roots = np.sqrt(links.sum(axis=1) + 1e-9)
    reach = unit_rows(np.linalg.matrix_power(links / np.outer(roots, roots), 4))
    return reach @ reach.T
