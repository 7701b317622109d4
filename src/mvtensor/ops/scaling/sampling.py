"""Enough rows of each view for a probe, chosen in one pass by their values and not their order."""

from collections.abc import Sequence

import numpy as np

from mvtensor.core.arrays import as_float64, like, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial, row_spans
from mvtensor.core.data import absent_rows
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.ops.scaling.probe import probe_size
from mvtensor.ops.scaling.scalers import Scaler, inverse
from mvtensor.ops.scaling.statistics import CACHED_CELLS, ViewStatistics

# Multiples of this spread evenly over the unit interval.
_GOLDEN = (np.sqrt(5) - 1) / 2


def sample_views(
    blocks: Blocks, statistics: Sequence[ViewStatistics], indices: Sequence[int]
) -> list[Matrix]:
    """Rows of those views, in an order that is as good as random."""
    if not indices:
        return []
    plans = []
    for index in indices:
        view = statistics[index]
        # These weights follow the columns through a change of their order or unit.
        factors = inverse(view.deviations)
        weights = 1000 * factors * np.cos(10 * view.means * factors)
        plans.append(
            (index, weights, probe_size(view.width, view.density) / max(view.n_present, 1))
        )
    taken = blocks.sweep(_sample, plans, stage="Scaling").sums
    return [
        take_rows(rows.joined(), np.argsort(keys.joined(), stable=True)) for rows, keys in taken
    ]


def _sample(block: Block, plans: list[tuple[int, np.ndarray, float]]) -> Partial:
    pieces = []
    for index, weights, chance in plans:
        view = block.views[index]
        keys = np.round(_projected(view, weights), 7)
        # Copies of a row would otherwise be taken all or none.
        copies = _earlier_copies(keys)
        keys = (keys + _GOLDEN * (copies + block.start * (copies > 0))) % 1
        rows = np.flatnonzero((keys < chance) & ~absent_rows(view))
        pieces.append((Gathered([take_rows(view, rows)]), Gathered([keys[rows]])))
    return Partial(pieces)


def _projected(view: Matrix, weights: np.ndarray) -> np.ndarray:
    """In float64, with 0 for NaN."""
    filler = Scaler(None, np.zeros(len(weights)))
    if is_sparse(view):
        return filler.transformed(view) @ weights
    spans = row_spans(view, view.shape[1], CACHED_CELLS)
    pieces = (as_float64(filler.transformed(view[rows, :])) for rows in spans)
    return np.concatenate([to_host(piece @ like(weights, piece)) for piece in pieces])


def _earlier_copies(keys: np.ndarray) -> np.ndarray:
    order = np.argsort(keys, stable=True)
    copies = np.empty(len(keys))
    copies[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return copies
