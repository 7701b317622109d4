"""The graph basis: the smoothest signals on a neighbour graph that all views share."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial
from mvtensor.core.types import Array, Matrix
from mvtensor.methods.papers import n_neighbours
from mvtensor.methods.slrmvtc.whitening import HalfWhitening
from mvtensor.ops.graph import (
    locally_scaled_graph,
    nearest_neighbours,
    smoothest_vectors,
)
from mvtensor.ops.linalg import SingularPairs, polar, skew_signs, unit_rows

_INTERPOLATED_FROM = 10
_FEWEST_SEARCHED = 50
_JITTER = 0.03


@dataclass(frozen=True)
class Interpolator:
    """Carries values from the landmarks to any sample, through its nearest landmarks.

    `reducers` map each scaled view to its main directions, and `whitening` the joined directions
    to their own main ones, among which the search is quicker. `points` are the landmarks there.
    """

    reducers: list[np.ndarray]
    points: np.ndarray
    whitening: HalfWhitening | None = None

    def interpolate(self, views: list[Matrix], values: np.ndarray) -> Array:
        """A mean of the landmarks' `values`, weighted by inverse squared distance."""
        queries = _joined(_reduced(views, self.reducers))
        xp = namespace(queries)
        if self.whitening:
            queries = self.whitening(queries)
        indices, distances = nearest_neighbours(
            like(self.points, queries), _INTERPOLATED_FROM, queries
        )
        weights = 1 / (distances + 1e-6)
        weights /= xp.sum(weights, axis=1, keepdims=True)
        placed = like(values, queries)
        terms = (
            weights[:, rank : rank + 1] * take_rows(placed, indices[:, rank])
            for rank in range(indices.shape[1])
        )
        return sum(terms, next(terms))


def graph_vectors(
    blocks: Blocks,
    present: np.ndarray,
    landmarks: np.ndarray,
    pairs: list[SingularPairs],
    n_clusters: int,
    rng: np.random.Generator,
) -> tuple[Array, Interpolator]:
    """Orthonormal smooth vectors with a row a sample, and the landmarks' interpolator."""
    reducers = [pair.half_whitening() for pair in pairs]
    reduced = [rows.joined() for rows in blocks.sweep(_reduce_rows, reducers, landmarks).sums]
    present, n_neighbors = present[landmarks], n_neighbours(len(landmarks), n_clusters)
    joined = _joined(reduced if present.all() else _completed(reduced, present))
    shared = _graph(joined, np.ones(len(landmarks), bool), n_neighbors, rng)
    own = [_graph(x, has, n_neighbors, rng) for x, has in zip(reduced, present.T, strict=True)]
    vectors = smoothest_vectors(shared + sum(own) / len(own), n_clusters + 1, rng)
    interpolator = Interpolator(reducers, to_host(joined))
    if len(landmarks) < blocks.n_rows:
        whitening = HalfWhitening.of(joined, max(_FEWEST_SEARCHED, n_clusters + 1))
        interpolator = Interpolator(reducers, to_host(whitening(joined)), whitening)
        (vectors,) = blocks.sweep(_interpolate, interpolator, vectors, stage="Extending").rows
        vectors = polar(vectors.astype(np.float64))
    return blocks.place(vectors), interpolator


def _graph(
    points: Array, has: np.ndarray, n_neighbors: int, rng: np.random.Generator
) -> sparse.csr_array:
    """The neighbour graph of the points that `has` marks. The others have no edges."""
    rows, shape = np.flatnonzero(has), (len(has), len(has))
    if len(rows) < 2:
        return sparse.csr_array(shape)
    neighbours = nearest_neighbours(_untied(take_rows(points, rows), rng), n_neighbors)
    edges = locally_scaled_graph(neighbours).tocoo()
    return sparse.csr_array((edges.data, (rows[edges.row], rows[edges.col])), shape)


def _completed(reduced: list[Array], present: np.ndarray) -> list[Array]:
    """An absent row takes the mean direction of the samples nearest to it in its other views.

    Left as zeros, it would make samples alike for lacking the same view.
    """
    host, completed = [to_host(points) for points in reduced], []
    for view, (points, has) in enumerate(zip(host, present.T, strict=True)):
        points = points.copy()
        if has.any() and not has.all():
            others = np.hstack(host[:view] + host[view + 1 :])
            nearest = nearest_neighbours(unit_rows(others[has]), _INTERPOLATED_FROM, others[~has])
            points[~has] = unit_rows(points[has][nearest.indices].sum(axis=1))
        completed.append(like(points, reduced[view]))
    return completed


def _untied(points: Array, rng: np.random.Generator) -> Array:
    """Repeated rows tie as neighbours. The seed must settle that, and not the blocks' rounding."""
    jitter = like(_JITTER * rng.random((points.shape[0], 1)), points)
    return namespace(points).concat([points, jitter], axis=1)


def aligned(blocks: Blocks, projections: list[np.ndarray], vectors: Array) -> list[np.ndarray]:
    """Rotate each view's start so that the smooth parts of its scores agree with the others'.

    ``U_v P_vᵀ`` does not change, but the mean of unrelated rotations would partly cancel.
    """
    spectra = blocks.sweep(_spectra, projections, inputs=vectors).sums
    left, strengths, _ = np.linalg.svd(np.hstack(spectra), full_matrices=False)
    identity = np.eye(projections[0].shape[1])
    shared = (left * strengths)[:, : len(identity)]
    # Left to LAPACK, the signs would follow the rounding of the blocks' sums.
    shared *= skew_signs(to_host(vectors) @ shared)
    return [
        projection @ polar(spectrum.T @ shared, identity)
        for projection, spectrum in zip(projections, spectra, strict=True)
    ]


def _spectra(block: Block, projections: list[np.ndarray]) -> Partial:
    scores = (view @ like(p, view) for view, p in zip(block.views, projections, strict=True))
    return Partial([as_float64(to_host(block.inputs.T @ score)) for score in scores])


def _reduced(views: list[Matrix], reducers: list[np.ndarray]) -> list[Array]:
    return [unit_rows(view @ like(r, view)) for view, r in zip(views, reducers, strict=True)]


def _joined(reduced: list[Array]) -> Array:
    return namespace(reduced[0]).concat(reduced, axis=1)


def _reduce_rows(block: Block, reducers: list[np.ndarray], landmarks: np.ndarray) -> Partial:
    rows = [take_rows(view, block.positions(landmarks)) for view in block.views]
    return Partial([Gathered([points]) for points in _reduced(rows, reducers)])


def _interpolate(block: Block, interpolator: Interpolator, values: np.ndarray) -> Partial:
    return Partial(rows=[to_host(interpolator.interpolate(block.views, values))])
