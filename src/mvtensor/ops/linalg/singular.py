"""Leading right singular vectors of views that are only reached through sweeps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import as_float64, namespace, to_host
from mvtensor.core.blocks import Block, Blocks, Partial
from mvtensor.core.types import Array
from mvtensor.ops.linalg.centred import cross_product
from mvtensor.ops.linalg.eigen import DENSE_SIZE, top_eigenpairs
from mvtensor.ops.linalg.gram import column_grams, row_gram
from mvtensor.ops.linalg.product import product
from mvtensor.ops.linalg.small import leading_eigenpairs

# Directions this much weaker than a view's strongest are rounding.
_NEGLIGIBLE = 1e-3
# LAPACK beats subspace iteration on a matrix of up to this many rows for each pair that is wanted.
_DIRECT_SIZE_A_PAIR = 24


class SingularPairs(NamedTuple):
    """Falling singular values, and float64 right singular vectors in columns, on the host."""

    values: np.ndarray
    vectors: np.ndarray

    def half_whitening(self) -> np.ndarray:
        """Maps the view to its left vectors times the square root of their singular values."""
        floor = _NEGLIGIBLE * self.values[0]
        if len(self.values) < len(self.vectors):
            # The cut may run through a repeated value, and rounding would pick among its vectors.
            floor = max(floor, (1 + _NEGLIGIBLE) * self.values[-1])
        return self.vectors / np.sqrt(np.where(self.values > floor, self.values, np.inf))


def top_singular_pairs(
    blocks: Blocks, count: int, rng: np.random.Generator, enough_rows: np.ndarray | None = None
) -> list[SingularPairs]:
    """`count` pairs for each view, or as many as it is wide. Largest entries are positive.

    Views with a small Gram matrix need a pass or two. Others take a pass for each product.
    `enough_rows` allows a tall view's pairs to be those of these sorted rows alone.
    """
    layout, pairs = blocks.layout, []
    iterated = partial(
        top_eigenpairs,
        rng=rng,
        tolerance=layout.precision,
        rounding=layout.rounding,
        model=layout.model,
    )

    def eigenpairs(gram: Array, count: int) -> tuple[np.ndarray, Array]:
        if DENSE_SIZE < gram.shape[0] <= _DIRECT_SIZE_A_PAIR * count:
            return _direct_eigenpairs(gram, count)
        return iterated(_times(gram), gram.shape[0], count)

    for index, gram in enumerate(column_grams(blocks, enough_rows)):
        width = blocks.widths[index]
        if gram is not None:
            values, vectors = eigenpairs(blocks.place(gram), min(count, width))
        elif count <= blocks.n_rows and (gram := row_gram(blocks, index)) is not None:
            values, left = eigenpairs(gram, count)
            scaled = blocks.sweep(_cross_product, index, inputs=blocks.place(left)).sums
            vectors = namespace(scaled).linalg.qr(scaled)[0]
        else:
            multiply = partial(_swept_gram_product, blocks, index)
            values, vectors = iterated(multiply, width, min(count, width))
        pairs.append(SingularPairs(np.sqrt(values.clip(0)), _signed(to_host(vectors))))
    return pairs


def _direct_eigenpairs(gram: Array, count: int) -> tuple[np.ndarray, Array]:
    if (xp := namespace(gram)) is np:
        values, vectors = leading_eigenpairs(gram, count)
    else:
        values, vectors = xp.linalg.eigh(gram)
        values, vectors = xp.flip(values)[:count], xp.flip(vectors, axis=1)[:, :count]
    return as_float64(to_host(values)), as_float64(vectors)


def _signed(vectors: np.ndarray) -> np.ndarray:
    """Two z-scored columns give entries of equal size; the first wins, whatever the rounding."""
    sizes = np.abs(vectors)
    rows = np.argmax(sizes >= (1 - 1e-5) * sizes.max(axis=0), axis=0)
    return vectors * np.sign(vectors[rows, np.arange(len(rows))])


def _times(gram: Array) -> Callable[[Array], Array]:
    xp = namespace(gram)
    return lambda vectors: as_float64(product(gram, xp.astype(vectors, gram.dtype, copy=False)))


def _cross_product(block: Block, index: int) -> Partial:
    return Partial(as_float64(cross_product(block.views[index], block.inputs)))


def _swept_gram_product(blocks: Blocks, index: int, vectors: Array) -> Array:
    return blocks.sweep(_gram_product, index, blocks.place(vectors)).sums


def _gram_product(block: Block, index: int, vectors: Array) -> Partial:
    view = block.views[index]
    return Partial(as_float64(cross_product(view, view @ vectors)))
