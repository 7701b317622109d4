"""The spectral step on the consensus, and its extension to samples outside the graph."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import like, to_host
from mvtensor.core.blocks import Block, Blocks, Partial
from mvtensor.core.types import Array
from mvtensor.methods.dtcmvsc.spaces import embed
from mvtensor.ops.graph import nearest_neighbours, smoothest_vectors, symmetric_graph
from mvtensor.ops.linalg import unit_rows
from mvtensor.ops.partition import Prototypes, kmeans


def spectral_embedding(
    points: Array, n_clusters: int, n_neighbors: int, rng: np.random.Generator
) -> np.ndarray:
    """Equation 9's graph on unit rows, and its 2nd to (c + 1)-th Laplacian eigenvectors."""
    indices, distances = nearest_neighbours(points, n_neighbors)
    graph = symmetric_graph(indices, 1 / (1 + distances))
    return smoothest_vectors(graph, n_clusters + 1, rng)[:, 1:]


def spectral_labels(
    points: Array, n_clusters: int, n_neighbors: int, rng: np.random.Generator
) -> np.ndarray:
    if n_clusters == 1:
        return np.zeros(points.shape[0], np.int64)
    vectors = spectral_embedding(points, n_clusters, n_neighbors, rng)
    return kmeans(like(vectors, points), n_clusters, rng).labels


@dataclass(frozen=True)
class ConsensusLabeller:
    """Labels any sample from its scaled views.

    A sample takes the label of the nearest of `members`, the unit consensus rows of the fitted
    samples. After a fit on landmarks there are none, and the nearest prototype decides.
    """

    loadings: list[np.ndarray]
    prototypes: Prototypes
    members: Prototypes | None

    def assign(self, blocks: Blocks) -> tuple[np.ndarray, ...]:
        """Labels, confidence and consensus rows."""
        return tuple(blocks.sweep(_assign, self, stage="Labelling").rows)


def _assign(block: Block, labeller: ConsensusLabeller) -> Partial:
    embedding = embed(block.views, labeller.loadings)
    points, labels = unit_rows(embedding), None
    if members := labeller.members:
        nearest = nearest_neighbours(like(members.points, points), 1, points).indices
        labels = members.labels[to_host(nearest)[:, 0]]
    return Partial(rows=[*labeller.prototypes.assign(points, labels), to_host(embedding)])
