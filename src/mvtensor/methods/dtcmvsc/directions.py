"""The views' main directions, which our extensions work with."""

from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import as_float64, like, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial
from mvtensor.methods.papers import n_directions
from mvtensor.ops.linalg.singular import SingularPairs, top_singular_pairs

_TIE = 1.0001


class Directions(NamedTuple):
    """Each view's map to its directions, and R: the landmarks' scores on them all, side by side.

    The views have equal weight in R, and its rows have a mean squared length of 1.
    """

    reducers: list[np.ndarray]
    scores: np.ndarray

    @property
    def widths(self) -> list[int]:
        return [reducer.shape[1] for reducer in self.reducers]


def leading_pairs(blocks: Blocks, n_clusters: int, rng: np.random.Generator) -> list[SingularPairs]:
    """Each view's main directions. Rounding would pick among those that tie with the first one
    left out, so they are zero."""
    count, pairs = n_directions(n_clusters), []
    for values, vectors in top_singular_pairs(blocks, count + 1, rng):
        kept = values > _TIE * values[count:].max(initial=0)
        pairs.append(SingularPairs((values * kept)[:count], (vectors * kept)[:, :count]))
    return pairs


def main_directions(
    blocks: Blocks, landmarks: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> Directions:
    pairs = leading_pairs(blocks, n_clusters, rng)
    scale = np.sqrt(blocks.n_rows / len(pairs))
    reducers = [scale * pair.vectors / (np.linalg.norm(pair.values) or np.inf) for pair in pairs]
    return Directions(reducers, blocks.sweep(_reduce_rows, reducers, landmarks).sums.joined())


def _reduce_rows(block: Block, reducers: list[np.ndarray], rows: np.ndarray) -> Partial:
    views = (take_rows(view, block.positions(rows)) for view in block.views)
    parts = [to_host(view @ like(r, view)) for view, r in zip(views, reducers, strict=True)]
    return Partial(Gathered([as_float64(np.hstack(parts))]))
