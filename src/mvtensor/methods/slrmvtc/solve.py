"""A whole fit: start, basis, iteration, k-means."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core import progress
from mvtensor.core.arrays import like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Partial
from mvtensor.core.types import Array
from mvtensor.methods.papers import Callback, Solution, graph_rows, n_directions
from mvtensor.methods.slrmvtc.admm import SLRMVTCSettings, iterate
from mvtensor.methods.slrmvtc.bases import Basis, FourierBasis, GraphBasis
from mvtensor.methods.slrmvtc.row_order import order_notices
from mvtensor.methods.slrmvtc.similarity import Interpolator, aligned, graph_vectors
from mvtensor.methods.slrmvtc.whitening import HalfWhitening
from mvtensor.ops.linalg import SingularPairs, top_singular_pairs
from mvtensor.ops.partition import Prototypes, kmeans

_LANDMARK_SHARE = 0.5


@dataclass(frozen=True)
class GraphLabeller:
    """Labels any sample under the graph basis. `embedding` has a row for each landmark.

    The prototypes lie among its rows after `whitening`, which older files lack.
    """

    interpolator: Interpolator
    embedding: np.ndarray
    prototypes: Prototypes
    whitening: HalfWhitening | None = None

    def assign(self, blocks: Blocks, present: np.ndarray) -> tuple[np.ndarray, ...]:
        """Labels, confidence and embedding."""
        return tuple(blocks.sweep(_assign, self, stage="Labelling").rows)


def solve(
    n_clusters: int,
    basis_name: str,
    n_bands: float | None,
    settings: SLRMVTCSettings,
    blocks: Blocks,
    present: np.ndarray,
    rng: np.random.Generator,
    callback: Callback | None = None,
) -> Solution:
    """Cluster scaled views. The blocks must have room for a state as wide as the views."""
    blocks, xp = blocks.cached(), namespace(blocks.layout.model)
    start_rng, graph_rng, rng = rng.spawn(3)
    on_graph = basis_name == "graph"
    basis: Basis
    if on_graph:
        landmarks = graph_rows(blocks.n_rows, n_clusters, _LANDMARK_SHARE, graph_rng)
        pairs = top_singular_pairs(blocks, n_directions(n_clusters), start_rng, landmarks)
        vectors, interpolator = graph_vectors(
            blocks, present, landmarks, pairs, n_clusters, graph_rng
        )
        basis, starts = GraphBasis(vectors), aligned(blocks, _starts(pairs, n_clusters), vectors)
    else:
        pairs = top_singular_pairs(blocks, n_clusters, start_rng)
        basis, starts = FourierBasis(blocks.n_rows, n_bands), _starts(pairs, n_clusters)
    projections = [blocks.place(start, xp.float64) for start in starts]

    embedding, history, converged, notices = _embed(
        blocks, present, projections, basis, settings, callback
    )

    progress.report("Clustering the embedding", 0, 1)
    points = embedding
    if on_graph:
        # Here a row's length follows its degree in the graph more than its cluster.
        whitening = HalfWhitening.of(take_rows(embedding, landmarks), n_clusters)
        points = whitening(embedding)
    prototypes = Prototypes(kmeans(points, n_clusters, rng).centres, np.arange(n_clusters))
    labels, confidence = prototypes.assign(points)
    embedding, labeller = to_host(embedding), None
    if on_graph:
        labeller = GraphLabeller(interpolator, embedding[landmarks], prototypes, whitening)
    return Solution(labels, confidence, embedding, history, converged, labeller, notices=notices)


def _embed(
    blocks: Blocks,
    present: np.ndarray,
    projections: list[Array],
    basis: Basis,
    settings: SLRMVTCSettings,
    callback: Callback | None,
) -> tuple[Array, list[dict[str, float]], bool, list[str]]:
    """The mean of the U_v, the history, whether the iteration converged, and the notices."""
    if settings.max_iter == 0:
        (embedding,) = blocks.sweep(_mean_scores, projections).rows
        return embedding, [], False, order_notices(embedding, basis.name)
    xp = namespace(blocks.layout.model)
    history: list[dict[str, float]] = []
    iterates = iterate(blocks, projections, basis, settings, None if present.all() else ~present)
    while True:
        latent, record, converged = next(iterates)
        if not history:
            # The first U is the views' scores, which nothing has smoothed yet.
            notices = order_notices(latent, basis.name)
        history.append(record)
        progress.report("Iterating", len(history), settings.max_iter)
        if callback:
            callback(len(history), to_host(xp.mean(latent, axis=1)))
        if converged or len(history) == settings.max_iter:
            return xp.mean(latent, axis=1), history, converged, notices
        del latent


def _starts(pairs: list[SingularPairs], count: int) -> list[np.ndarray]:
    """Each view's first `count` vectors; a view narrower than that is padded with zeros."""
    firsts = (pair.vectors[:, :count] for pair in pairs)
    return [np.pad(vectors, [(0, 0), (0, count - vectors.shape[1])]) for vectors in firsts]


def _mean_scores(block: Block, projections: list[Array]) -> Partial:
    scores = [view @ like(p, view) for view, p in zip(block.views, projections, strict=True)]
    return Partial(rows=[sum(scores[1:], scores[0]) / len(scores)])


def _assign(block: Block, labeller: GraphLabeller) -> Partial:
    embedding = labeller.interpolator.interpolate(block.views, labeller.embedding)
    points = labeller.whitening(embedding) if labeller.whitening else embedding
    return Partial(rows=[*labeller.prototypes.assign(points), to_host(embedding)])
