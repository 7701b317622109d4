"""Gram matrices of views, on the blocks' device, where they are small enough."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from mvtensor.core.arrays import as_float64, namespace, take_rows, zeros_like
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial, row_spans
from mvtensor.core.blocks.kernel import add_sums
from mvtensor.core.blocks.threads import even_spans
from mvtensor.core.types import Array, Matrix, is_sparse
from mvtensor.ops.linalg.centred import CentredSparse, dense
from mvtensor.ops.linalg.product import product

_ALWAYS_SMALL = 512
_LARGEST = 4096
_TILE_CELLS = 2**21
_STRIP_ROWS = 192
# Dense products are so much faster that they win down to this share of stored cells.
_DENSE_ENOUGH = 1 / 8


def column_grams(blocks: Blocks, rows: np.ndarray | None = None) -> list[Array | None]:
    """``XᵀX``, in the blocks' type, for each view that is narrow or tall and dense; else None.

    With sorted `rows`, X holds only those.
    """
    wanted = [
        width <= _ALWAYS_SMALL
        or (width <= min(_LARGEST, blocks.n_rows) and cells > _DENSE_ENOUGH * width)
        for width, cells in zip(blocks.widths, blocks.layout.row_cells, strict=True)
    ]
    if not any(wanted):
        return [None] * len(wanted)
    rows = None if rows is None or len(rows) == blocks.n_rows else rows
    sums = blocks.sweep(_column_grams, wanted, rows, stage="Finding the main directions").sums
    return [None if strips is None else _mirrored(strips) for strips in sums]


def row_gram(blocks: Blocks, index: int) -> Array | None:
    """``X Xᵀ`` for a view that stores more than that, and that fits in memory; else None."""
    n_rows, layout = blocks.n_rows, blocks.layout
    dense_bytes = 8 * n_rows * blocks.widths[index]
    if n_rows > min(_LARGEST, layout.row_cells[index]) or 3 * dense_bytes > layout.budget:
        return None
    view = blocks.sweep(_dense_rows, index).sums.joined()
    return as_float64(product(view, view.T))


def dense_tiles(views: list[Matrix]) -> Iterator[Array]:
    """The views side by side, a few rows at a time: a sparse block may be far too large dense."""
    xp = namespace(views[0])
    for rows in row_spans(views[0], sum(view.shape[1] for view in views), _TILE_CELLS):
        tiles = [dense(view[rows, :]) for view in views]
        yield tiles[0] if len(tiles) == 1 else xp.concat(tiles, axis=1)


def _column_grams(block: Block, wanted: list[bool], rows: np.ndarray | None) -> Partial:
    views = block.views
    if rows is not None:
        views = [take_rows(view, block.positions(rows)) for view in views]
    pairs = zip(views, wanted, strict=True)
    return Partial([_upper_strips(view) if want else None for view, want in pairs])


def _upper_strips(view: Matrix) -> list[Array]:
    """Rows of ``XᵀX`` from the diagonal on. Mirroring every block's would add half to the time."""
    needs_tiles = (isinstance(view, CentredSparse) or is_sparse(view)) and view.shape[0] > 0
    tiles = dense_tiles([view]) if needs_tiles else [dense(view)]
    spans = even_spans(view.shape[1], _STRIP_ROWS)
    parts = ([tile[:, span].T @ tile[:, span.start :] for span in spans] for tile in tiles)
    return reduce(add_sums, parts)


def _mirrored(strips: list[Array]) -> Array:
    size = strips[0].shape[1]
    gram = zeros_like(strips[0], (size, size))
    for span, strip in zip(even_spans(size, _STRIP_ROWS), strips, strict=True):
        gram[span, span.start :], gram[span.start :, span] = strip, strip.T
    return gram


def _dense_rows(block: Block, index: int) -> Partial:
    return Partial(Gathered([dense(block.views[index])]))
