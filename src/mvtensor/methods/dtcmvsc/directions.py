"""The views' main directions, on which our extensions of the labelling regress."""

from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import as_float64, like, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial
from mvtensor.methods.papers import n_directions
from mvtensor.ops.linalg import top_singular_pairs


class Directions(NamedTuple):
    """Each view's map to its directions, and R: the landmarks' scores on them all, side by side.

    The views have equal weight in R, and its rows have a mean squared length of 1.
    """

    reducers: list[np.ndarray]
    scores: np.ndarray

    @property
    def widths(self) -> list[int]:
        return [reducer.shape[1] for reducer in self.reducers]


def main_directions(
    blocks: Blocks, landmarks: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> Directions:
    pairs = top_singular_pairs(blocks, n_directions(n_clusters), rng)
    scale = np.sqrt(blocks.n_rows / len(pairs))
    reducers = [scale * pair.vectors / (np.linalg.norm(pair.values) or np.inf) for pair in pairs]
    return Directions(reducers, blocks.sweep(_reduce_rows, reducers, landmarks).sums.joined())


def _reduce_rows(block: Block, reducers: list[np.ndarray], rows: np.ndarray) -> Partial:
    views = (take_rows(view, block.positions(rows)) for view in block.views)
    parts = [to_host(view @ like(r, view)) for view, r in zip(views, reducers, strict=True)]
    return Partial(Gathered([as_float64(np.hstack(parts))]))
