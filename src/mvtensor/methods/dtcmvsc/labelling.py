"""The spectral step on the consensus, and its extension to samples outside the graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import like, to_host
from mvtensor.core.blocks import Block, Blocks, Partial
from mvtensor.core.types import Array
from mvtensor.methods.dtcmvsc.kernel import KernelMap
from mvtensor.methods.dtcmvsc.spaces import embed
from mvtensor.ops.graph import nearest_neighbours, smoothest_vectors
from mvtensor.ops.linalg import unit_rows
from mvtensor.ops.partition import Prototypes, kmeans

# A squared distance below which two unit rows are the same but for rounding.
_SAME = 1e-5


def spectral_embedding(
    graph: sparse.csr_array, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """The 2nd to (c + 1)-th eigenvectors of the graph's Laplacian."""
    return smoothest_vectors(graph, n_clusters + 1, rng)[:, 1:]


def read_labels(
    consensus: Array,
    n_clusters: int,
    graph_of: Callable[[Array], sparse.csr_array],
    read_out: str,
    rng: np.random.Generator,
) -> np.ndarray:
    """k-means on the unit rows of the consensus, or on eigenvectors of its graph."""
    if n_clusters == 1:
        return np.zeros(consensus.shape[0], np.int64)
    if read_out == "paper":
        points = spectral_embedding(graph_of(consensus), n_clusters, rng)
    elif read_out == "spectral":
        points = unit_rows(smoothest_vectors(graph_of(consensus), n_clusters, rng))
    else:
        return kmeans(unit_rows(consensus), n_clusters, rng).labels
    return kmeans(like(points, consensus), n_clusters, rng).labels


@dataclass(frozen=True)
class ConsensusLabeller:
    """Labels any sample from its scaled views.

    Its row of the consensus is the mean, over the views that it has, of V times their `loadings`
    or `kernel_maps`. The nearest prototype gives its label, unless it is one of the `fitted`
    samples, whose unit rows those are. Formats 1 and 2 go by the nearest of `members` instead,
    and have no `span`: an orthonormal basis of the prototypes, within which confidence is measured.
    """

    loadings: list[np.ndarray] | None
    prototypes: Prototypes
    members: Prototypes | None
    kernel_maps: list[KernelMap] | None = None
    fitted: Prototypes | None = None
    span: np.ndarray | None = None

    def __post_init__(self) -> None:
        if (self.loadings is None) == (self.kernel_maps is None):
            raise ValueError("the labeller should have either loadings or kernel maps")

    def assign(self, blocks: Blocks, present: np.ndarray) -> tuple[np.ndarray, ...]:
        """Labels, confidence and consensus rows."""
        return tuple(blocks.sweep(_assign, self, inputs=present, stage="Labelling").rows)

    def judge(self, points: Array, labels: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The labels of unit rows of the consensus, unless they are given, and their confidence."""
        if self.span is None:
            return self.prototypes.assign(points, labels)
        # Spare dimensions add alike to every distance, and would make clear clusters look close.
        prototypes = Prototypes(self.prototypes.points @ self.span, self.prototypes.labels)
        return prototypes.assign(points @ like(self.span, points), labels)


def _assign(block: Block, labeller: ConsensusLabeller) -> Partial:
    present = to_host(block.inputs)
    if labeller.kernel_maps:
        triples = zip(labeller.kernel_maps, block.views, present.T, strict=True)
        parts = [kernel_map.apply(view) * has[:, None] for kernel_map, view, has in triples]
        embedding = like(np.sum(parts, axis=0), block.views[0])
    else:
        embedding = embed(block.views, labeller.loadings or [])
    embedding = embedding / like(present.mean(axis=1, keepdims=True), embedding)
    points, labels = unit_rows(embedding), None
    if members := labeller.members:
        nearest = nearest_neighbours(like(members.points, points), 1, points).indices
        labels = members.labels[to_host(nearest)[:, 0]]
    elif fitted := labeller.fitted:
        found = nearest_neighbours(like(fitted.points, points), 1, points)
        nearest, distances = (to_host(part)[:, 0] for part in found)
        others = labeller.prototypes.assign(points)[0]
        labels = np.where(distances < _SAME, fitted.labels[nearest], others)
    return Partial(rows=[*labeller.judge(points, labels), to_host(embedding)])
