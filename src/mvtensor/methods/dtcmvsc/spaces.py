"""The coordinates that the iteration runs in.

Every step multiplies the latent matrices on the right, or by ``X_v X_vᵀ``, so they never leave the
column span of the stacked views. Where that span is small, the iteration need not touch n.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import as_float64, like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial, blas_for
from mvtensor.core.types import Array, Matrix
from mvtensor.ops.linalg import (
    cross_product,
    dense,
    dense_tiles,
    product,
    row_gram,
    squared_norm,
    top_eigenpairs,
)

_WIDEST_GRAM = 6000
_ALWAYS_GRAM = 1000
_REGRESSION_STEPS = 100
_REGRESSION_TOLERANCE = 1e-4


class Products(NamedTuple):
    """All that the iteration needs of the views: ``X_v X_vᵀ`` times a matrix, and ‖X_v‖²."""

    multiply: Callable[[np.ndarray], np.ndarray]
    squared_norms: np.ndarray


class Space(ABC):
    """The views, as the iteration sees them. Coordinates beyond the data's rank are zero rows."""

    size: int
    squared_norms: np.ndarray

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks

    @abstractmethod
    def multiply(self, matrices: np.ndarray) -> np.ndarray:
        """``X_v X_vᵀ matrices[v]`` for each view."""

    @abstractmethod
    def start(self, n_components: int, rng: np.random.Generator) -> np.ndarray:
        """The top left singular vectors of the stacked views, each scaled to unit norm."""

    @abstractmethod
    def loadings(self, consensus: np.ndarray) -> list[np.ndarray]:
        """Matrices B_v such that the consensus, with a row a sample, is the sum of X_v B_v."""

    @abstractmethod
    def on_landmarks(self, consensus: np.ndarray) -> np.ndarray:
        """The landmarks' rows of the consensus."""

    @abstractmethod
    def on_samples(self, consensus: np.ndarray) -> np.ndarray:
        """The consensus with a row a sample."""

    def products(self, gains: np.ndarray) -> Products:
        """Those of the views, each times the root of its gain."""
        return Products(
            lambda matrices: gains[:, None, None] * self.multiply(matrices),
            gains * self.squared_norms,
        )

    @property
    def balance(self) -> np.ndarray:
        """1/‖X_v‖², or 0 for a view of zeros."""
        return 1 / np.where(self.squared_norms > 0, self.squared_norms, np.inf)


def choose_space(blocks: Blocks, landmarks: np.ndarray, n_components: int, is_whole: bool) -> Space:
    """Masking rows leaves the span, so views that are not whole need a coordinate a sample."""
    width = sum(blocks.widths)
    n_stored = blocks.n_rows * sum(blocks.layout.row_cells)
    is_small = width <= _ALWAYS_GRAM or (width <= _WIDEST_GRAM and width**2 <= n_stored)
    if is_whole and width <= blocks.n_rows and is_small:
        return SpanSpace(blocks, landmarks, n_components)
    return SampleSpace(blocks.cached(), landmarks, n_components)


class SpanSpace(Space):
    """For tall data: ``[X_1 … X_V] = Q R`` from one pass, and R's blocks in place of the views."""

    def __init__(self, blocks: Blocks, landmarks: np.ndarray, n_components: int) -> None:
        super().__init__(blocks)
        gram, gathered = blocks.sweep(_gram_and_rows, landmarks, stage="Compressing").sums
        gram, self._landmark_rows = to_host(gram), gathered.joined()
        # On unit columns, a feature in small units is not mistaken for rounding.
        lengths = np.sqrt(gram.diagonal())
        inverse = 1 / np.where(lengths > 0, lengths, np.inf)
        with blas_for(len(gram) ** 3):
            values, vectors = np.linalg.eigh(gram * inverse * inverse[:, None])
        kept = values > len(values) * np.finfo(float).eps * values[-1]
        roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
        self.size = max(len(roots), n_components)
        padding = self.size - len(roots)
        factor = np.pad(roots[:, None] * vectors.T * lengths, [(0, padding), (0, 0)])
        self._to_basis = np.pad(inverse[:, None] * vectors / roots, [(0, 0), (0, padding)])
        self._columns = [slice(*pair) for pair in pairwise(np.cumsum([0, *blocks.widths]))]
        self._factors = [factor[:, columns] for columns in self._columns]
        self.squared_norms = np.array([np.sum(factor**2) for factor in self._factors])

    def multiply(self, matrices: np.ndarray) -> np.ndarray:
        pairs = zip(self._factors, matrices, strict=True)
        return np.stack([product(factor, product(factor.T, matrix)) for factor, matrix in pairs])

    def start(self, n_components: int, rng: np.random.Generator) -> np.ndarray:
        scales = np.sqrt(self.balance)
        stacked = np.hstack([r * scale for r, scale in zip(self._factors, scales, strict=True)])
        multiply = partial(product, product(stacked, stacked.T))
        return top_eigenpairs(multiply, self.size, n_components, rng, tolerance=1e-13)[1]

    def loadings(self, consensus: np.ndarray) -> list[np.ndarray]:
        return [self._to_basis[columns] @ consensus for columns in self._columns]

    def on_landmarks(self, consensus: np.ndarray) -> np.ndarray:
        rows = self._landmark_rows
        return to_host(rows @ like(self._to_basis @ consensus, rows))

    def on_samples(self, consensus: np.ndarray) -> np.ndarray:
        return embed_samples(self.blocks, self.loadings(consensus))


class SampleSpace(Space):
    """For wide or very sparse data: a coordinate a sample.

    ``X_v X_vᵀ`` is formed only where it is smaller than the view. Otherwise a product takes two
    sweeps, and a sparse view stays sparse.
    """

    def __init__(self, blocks: Blocks, landmarks: np.ndarray, n_components: int) -> None:
        super().__init__(blocks)
        self._landmarks = landmarks
        self.size = max(blocks.n_rows, n_components)
        self.squared_norms = np.array(blocks.sweep(_squared_norms).sums)
        grams = {index: row_gram(blocks, index) for index in range(len(blocks.widths))}
        self._grams = {index: to_host(gram) for index, gram in grams.items() if gram is not None}
        self._swept = [index for index in grams if index not in self._grams]

    def multiply(self, matrices: np.ndarray) -> np.ndarray:
        n_rows, products = self.blocks.n_rows, np.zeros_like(matrices)
        for index, gram in self._grams.items():
            products[index, :n_rows] = product(gram, matrices[index, :n_rows])
        if self._swept:
            factors = self._cross_products(matrices, self._swept)
            (stacked,) = self.blocks.sweep(_products, factors).rows
            products[self._swept, :n_rows] = to_host(stacked).swapaxes(0, 1)
        return products

    def _cross_products(self, matrices: np.ndarray, indices: Sequence[int]) -> dict[int, Array]:
        inputs = self.blocks.place(matrices[:, : self.blocks.n_rows].swapaxes(0, 1))
        sums = self.blocks.sweep(_cross_products, indices, inputs=inputs).sums
        return dict(zip(indices, map(self.blocks.place, sums), strict=True))

    def _multiply_stacked(self, matrix: np.ndarray) -> np.ndarray:
        return self.multiply(self.balance[:, None, None] * matrix).sum(axis=0)

    def start(self, n_components: int, rng: np.random.Generator) -> np.ndarray:
        layout = self.blocks.layout
        return top_eigenpairs(
            self._multiply_stacked,
            self.size,
            n_components,
            rng,
            tolerance=layout.precision,
            rounding=layout.rounding,
        )[1]

    def loadings(self, consensus: np.ndarray) -> list[np.ndarray]:
        """The smallest loadings that give the consensus back, by conjugate gradients."""
        tolerance = max(_REGRESSION_TOLERANCE, self.blocks.layout.rounding)
        residual = consensus.copy()
        residual[self.blocks.n_rows :] = 0
        solution, direction = np.zeros_like(residual), residual.copy()
        error, best = np.sum(residual**2, axis=0), (np.inf, solution)
        for _ in range(_REGRESSION_STEPS):
            image = self._multiply_stacked(direction)
            curvature = np.sum(direction * image, axis=0)
            # A direction that the data cannot reach has none, and its column stops there.
            reachable = curvature > 1e-12 * np.sum(direction**2, axis=0)
            step = np.divide(error, curvature, out=np.zeros_like(error), where=reachable)
            solution, residual = solution + step * direction, residual - step * image
            earlier, error = error, np.sum(residual**2, axis=0)
            best = min(best, (error.sum(), solution), key=lambda pair: pair[0])
            if error.sum() <= tolerance**2 * np.sum(consensus**2):
                break
            direction = residual + error / earlier.clip(min=1e-300) * direction
        weighted = self.balance[:, None, None] * best[1]
        loadings = self._cross_products(weighted, range(len(weighted)))
        return [as_float64(to_host(loading)) for loading in loadings.values()]

    def on_landmarks(self, consensus: np.ndarray) -> np.ndarray:
        return consensus[self._landmarks]

    def on_samples(self, consensus: np.ndarray) -> np.ndarray:
        return consensus[: self.blocks.n_rows]


def embed(views: list[Matrix], loadings: list[np.ndarray]) -> Array:
    """The consensus rows of the samples in these scaled views."""
    first, *rest = (view @ like(b, view) for view, b in zip(views, loadings, strict=True))
    return sum(rest, first)


def embed_samples(blocks: Blocks, loadings: list[np.ndarray]) -> np.ndarray:
    return blocks.sweep(_embed, loadings).rows[0]


def _embed(block: Block, loadings: list[np.ndarray]) -> Partial:
    return Partial(rows=[to_host(embed(block.views, loadings))])


def _gram_and_rows(block: Block, landmarks: np.ndarray) -> Partial:
    gram = sum(tile.T @ tile for tile in map(as_float64, dense_tiles(block.views)))
    rows = [dense(take_rows(view, block.positions(landmarks))) for view in block.views]
    return Partial((gram, Gathered([namespace(rows[0]).concat(rows, axis=1)])))


def _squared_norms(block: Block) -> Partial:
    return Partial([squared_norm(view) for view in block.views])


def _cross_products(block: Block, indices: Sequence[int]) -> Partial:
    products = (cross_product(block.views[index], block.inputs[:, index, :]) for index in indices)
    return Partial([as_float64(product) for product in products])


def _products(block: Block, factors: dict[int, Array]) -> Partial:
    products = [block.views[index] @ factor for index, factor in factors.items()]
    return Partial(rows=[namespace(products[0]).stack(products, axis=1)])
