"""The RBF kernel, our extension: each view gives way to its Gaussian similarities to landmarks."""

from dataclasses import dataclass, replace

import numpy as np

from mvtensor.core import progress
from mvtensor.core.arrays import as_float64, like, to_host
from mvtensor.core.blocks import Block, Blocks, Partial, map_ordered, row_spans
from mvtensor.core.types import Matrix
from mvtensor.methods.dtcmvsc.directions import leading_pairs
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.graph import choose_landmarks
from mvtensor.ops.linalg import leading_eigenpairs, unit_rows

N_LANDMARKS = 700
_LANDMARKS_A_CLUSTER = 7
# The squared bandwidth is this multiple of the squared distance to this neighbour. It is narrow on
# a curve. In many dimensions all distances are alike, and the kernel is then close to linear.
_BANDWIDTH_FACTOR, _BANDWIDTH_NEIGHBOUR = 2, 3
# Where up to four directions stand this far above the rest, the view has a shape, such as a ring.
# Unit rows would lose it.
_SHAPE_GAP = 3
# The features' largest singular value. At this size the consensus term can still move a view.
_STRENGTH = 0.3


@dataclass(frozen=True)
class KernelMap:
    """From a scaled view to ``softmax(−d²/bandwidth) basis − offset``, for distances to landmarks.

    The distances are those between rows of ``view · reducer − centre``, which are scaled to unit
    length if the view `is_spherical`.
    """

    reducer: np.ndarray
    centre: np.ndarray
    is_spherical: bool
    landmarks: np.ndarray
    bandwidth: float
    basis: np.ndarray
    offset: np.ndarray

    def apply(self, view: Matrix) -> np.ndarray:
        """The features of a block of rows, on the host."""
        return self.features(as_float64(to_host(view @ like(self.reducer, view))) - self.centre)

    def features(self, points: np.ndarray) -> np.ndarray:
        def of_span(rows: slice) -> np.ndarray:
            return self.similarities(points[rows]) @ self.basis - self.offset

        return np.concatenate(list(map_ordered(of_span, row_spans(points, len(self.landmarks)))))

    def similarities(self, points: np.ndarray) -> np.ndarray:
        points = unit_rows(points) if self.is_spherical else points
        distances = squared_distances(points, self.landmarks)
        # The floor keeps clear of subnormal numbers, with which products are many times slower.
        exponents = ((distances.min(axis=1, keepdims=True) - distances) / self.bandwidth).clip(-60)
        weights = np.exp(exponents)
        return weights / weights.sum(axis=1, keepdims=True)

    def followed_by(self, loading: np.ndarray) -> "KernelMap":
        return replace(self, basis=self.basis @ loading, offset=self.offset @ loading)


def kernel_views(
    blocks: Blocks, present: np.ndarray, n_clusters: int, width: int, rng: np.random.Generator
) -> tuple[list[KernelMap], list[np.ndarray]]:
    """Each view's map, and up to `width` features of every sample; zeros where it is absent."""
    reducers = [pair.vectors for pair in leading_pairs(blocks, n_clusters, rng)]
    reduced = blocks.sweep(_reduce, reducers, stage="Reducing").rows
    n_landmarks = max(N_LANDMARKS, _LANDMARKS_A_CLUSTER * n_clusters)
    maps: list[KernelMap] = []
    features = []
    for reducer, points, has in zip(reducers, reduced, present.T, strict=True):
        progress.report("Applying the kernel", len(maps), len(reducers))
        kernel_map, own = _fit(reducer, as_float64(points[has]), n_landmarks, width, rng)
        maps.append(kernel_map)
        features.append(np.zeros((len(points), own.shape[1]), points.dtype))
        features[-1][has] = own
    return maps, features


def _fit(
    reducer: np.ndarray, points: np.ndarray, n_landmarks: int, width: int, rng: np.random.Generator
) -> tuple[KernelMap, np.ndarray]:
    centre, variances = points.mean(axis=0), points.var(axis=0)
    varies = variances > 1e-10 * np.mean(points**2)
    spreads = np.sqrt(varies * variances)
    falling = np.pad(np.sort(spreads)[::-1], (0, 4))
    ends_shape = falling[1:4] >= _SHAPE_GAP * falling[2:5]
    is_spherical = not ends_shape.any()
    # A shape is whitened, so that a squeezed ring is round again. Other views go halfway, so that a
    # few strong directions do not decide every distance.
    units = np.sqrt(spreads) if is_spherical else spreads.clip(falling[1 + ends_shape.argmax()])
    scales = varies / np.where(varies, units, 1)
    points = (points - centre) * scales
    landmarks = points[choose_landmarks(len(points), n_landmarks, rng)]
    landmarks = unit_rows(landmarks) if is_spherical else landmarks
    bandwidth, empty = _bandwidth(landmarks), np.empty(0)
    unfinished = KernelMap(
        reducer * scales, centre * scales, is_spherical, landmarks, bandwidth, empty, empty
    )

    # The leading singular vectors of the normalised similarities, less the constant one. All
    # samples count here: on a curve the singular values lie too close for a subset to order them.
    gram = np.zeros((len(landmarks), len(landmarks)))
    for rows in row_spans(points, len(landmarks)):
        similarities = unfinished.similarities(points[rows])
        gram += similarities.T @ similarities
    degrees = gram.sum(axis=0)
    mean, roots = degrees / len(points), np.sqrt(degrees)
    normalised = (gram - np.outer(mean, degrees)) / np.outer(roots, roots)
    values, vectors = leading_eigenpairs(normalised, width)
    gains = (values > 1e-12) * _STRENGTH / np.sqrt(max(values[0], 1e-12))
    basis = vectors * gains / roots[:, None]
    finished = replace(unfinished, basis=basis, offset=mean @ basis)
    return finished, finished.features(points)


def _bandwidth(landmarks: np.ndarray) -> float:
    """Repeats of a landmark are not its neighbours."""
    distances = squared_distances(landmarks, landmarks)
    largest = distances.max() or 1
    distances[distances < 1e-9 * distances.mean()] = largest
    rank = min(_BANDWIDTH_NEIGHBOUR, len(distances)) - 1
    return _BANDWIDTH_FACTOR * float(np.median(np.partition(distances, rank)[:, rank]) or 1)


def _reduce(block: Block, reducers: list[np.ndarray]) -> Partial:
    pairs = zip(block.views, reducers, strict=True)
    return Partial(rows=[to_host(view @ like(reducer, view)) for view, reducer in pairs])
