"""The rows that a fit learns from, chosen and ordered by their values alone, in one pass."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from mvtensor.core.arrays import as_float64, like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.data.rows import densified, stacked
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.methods.default.constants import ROWS_A_GROUP, ROWS_A_LANDMARK
from mvtensor.methods.host_rows import as_sparse, compact
from mvtensor.ops.checksums import multipliers_for, row_checksums, uniforms
from mvtensor.ops.linalg import cross_product, energies
from mvtensor.ops.scaling import Scaler
from mvtensor.ops.scaling.gaps import Gaps, check_each_has_a_view, gaps_in
from mvtensor.ops.scaling.scalers import first_scaler, inverse
from mvtensor.ops.scaling.statistics import statistics_of, tiles_of
from mvtensor.ops.scaling.thresholds import SPARSE_DENSITY

# These bound the sample's memory, and the time to judge its density.
_MOST_CELLS, _PRECISE_CELLS, _ROWS_JUDGED = 50_000_000, 1_000_000, 300


class Drawn(NamedTuple):
    """Row numbers in random order, those rows of each view, and their checksums."""

    rows: np.ndarray
    views: list[Matrix]
    checksums: np.ndarray
    rates: np.ndarray
    """For every row of the data: 1, or less where its group is drawn more often than its share."""

    def pick(self, positions: np.ndarray) -> "Drawn":
        views = [take_rows(view, positions) for view in self.views]
        return Drawn(self.rows[positions], views, self.checksums[positions], self.rates)

    def originals(self) -> np.ndarray:
        """For each drawn row, in rising order, the number of the first drawn with its checksum."""
        _, firsts, copies = np.unique(self.checksums, return_index=True, return_inverse=True)
        return self.rows[firsts[copies]][np.argsort(self.rows)]


def draw_sample(
    blocks: Blocks,
    data: MultiViewData,
    n_landmarks: int,
    seed: int,
    groups: Sequence[np.ndarray] = (),
) -> tuple[Drawn, list[Gaps]]:
    """Check every value, and keep the rows whose checksums give the smallest random numbers.

    If that is all rows, they are put in their `canonical_order`, and the seed plays no part.
    Each of the `groups` of rows has some among the first.
    """
    n_rows, affordable = blocks.n_rows, _MOST_CELLS // sum(blocks.widths)
    size = min(n_rows, max(n_landmarks, min(ROWS_A_LANDMARK * n_landmarks, affordable)))
    rates, few = np.ones(n_rows if groups else 1, np.float32), n_landmarks / ROWS_A_LANDMARK
    for group in groups:
        share = min(ROWS_A_GROUP / few, 1 / (2 * len(groups)))
        rates[group] = np.minimum(rates[group], len(group) / n_rows / share)
    rates = np.broadcast_to(rates, n_rows)
    # Six standard deviations more than are needed.
    limit = np.inf if size == n_rows else (size + 6 * size**0.5) / n_rows
    multipliers, may_compile = multipliers_for(blocks.widths), blocks.layout.is_worth_compiling
    arguments = data.view_names, multipliers, seed, limit, may_compile
    swept = blocks.sweep(_survey, *arguments, inputs=rates[:, None], stage="Checking the data")
    ((gaps, viewless), kept, pieces), (checksums,) = swept
    check_each_has_a_view(viewless, data)

    salts = seed * (size < n_rows) + _copy_numbers(checksums)
    rows = _smallest(uniforms(checksums + salts) * rates, size)
    if len(lacking := np.sort(rows[~np.isin(rows, kept.joined())])):
        kept += Gathered([lacking])
        pieces = [a + Gathered([b]) for a, b in zip(pieces, blocks.take(lacking), strict=True)]
    places, views = pd.Index(kept.joined()).get_indexer(rows), []
    while pieces:
        parts = pieces.pop(0).pieces
        view = stacked(list(map(as_sparse, parts)) if any(map(is_sparse, parts)) else parts)
        # Rounding would settle the ties among rows of few values, each type in its own way.
        on_host = is_sparse(view) or namespace(view) is np
        view = view.astype(float) if on_host and view.size < _PRECISE_CELLS else view
        first = take_rows(view, places[:_ROWS_JUDGED])
        if is_sparse(view) != (statistics_of(first, absent_rows(first)).density < SPARSE_DENSITY):
            view = blocks.place(densified(view)) if is_sparse(view) else as_sparse(view)
        views.append(take_rows(view, places))
    drawn = Drawn(rows, views, checksums[rows], rates)
    if size == n_rows:
        ranks = np.argsort(canonical_order(views))
        drawn = drawn.pick(_smallest(uniforms(ranks + 1) * rates[rows], size))
    return drawn, gaps


def canonical_order(views: list[Matrix]) -> np.ndarray:
    """An order of the rows that no order of views or columns, and no unit, changes.

    It is by the length of a row's z-scores, plus their product with a random sum of all rows,
    which parts rows of equal length. Rounding can only swap two rows that are next to each other.
    """

    def scaled(view: Matrix, scaler: Scaler) -> Iterator[tuple[slice, Matrix, np.ndarray]]:
        for rows, tile in tiles_of(view):
            tile = tile.astype(float) if is_sparse(view) else as_float64(tile)
            yield rows, scaler.apply(tile), ~absent_rows(tile)

    keys = np.zeros(views[0].shape[0])
    pairs = [(view, statistics_of(view, absent_rows(view))) for view in views]
    for view, of in pairs:
        for rows, tile, has in scaled(view, first_scaler("standard", of)):
            keys[rows] += energies(tile) * has / of.width
    weights = np.sin(keys / (keys.std() + 1e-6))[:, None] / len(keys)
    for view, of in pairs:
        tiles = partial(scaled, view, first_scaler("centre", of))
        total = sum(cross_product(t, like(weights[r] * has[:, None], t)) for r, t, has in tiles())
        total *= like(inverse(of.deviations)[:, None] ** 2 / of.width, total)
        for rows, tile, has in tiles():
            keys[rows] += to_host(tile @ total)[:, 0] * has
    return np.argsort(keys, stable=True)


def _survey(
    block: Block,
    names: list[str],
    multipliers: list[np.ndarray],
    seed: int,
    limit: float,
    may_compile: bool,
) -> Partial:
    gaps, viewless = gaps_in(block, names)
    parts = [
        row_checksums(view, factors, not found.is_whole(block.n_rows), may_compile)
        for view, factors, found in zip(block.views, multipliers, gaps, strict=True)
    ]
    checksums = np.sum(parts, axis=0)
    kept = np.flatnonzero(uniforms(checksums + seed) * block.inputs[:, 0] < limit)
    if np.isfinite(limit):
        # All the copies of a row would come, and they may be most of the data.
        kept = kept[np.sort(np.unique(checksums[kept], return_index=True)[1])]
    pieces = [Gathered([compact(take_rows(view, kept))]) for view in block.views]
    return Partial(((gaps, viewless), Gathered([block.start + kept]), pieces), [checksums])


def _copy_numbers(checksums: np.ndarray) -> np.ndarray | int:
    """How many earlier rows have each row's checksum."""
    if np.diff(np.sort(checksums)).all():
        return 0
    return pd.Series(checksums).groupby(checksums, sort=False).cumcount().to_numpy()


def _smallest(keys: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    return rows[np.argsort(keys[rows], stable=True)[:count]]
