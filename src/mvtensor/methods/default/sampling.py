"""The rows that a fit learns from, chosen and ordered by their values alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial, row_spans
from mvtensor.core.data.rows import densified
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.ops.scaling import CACHED_CELLS, ViewStatistics

# The graphs are built on the landmarks. The cheaper steps learn from this many times as many rows.
_ROWS_A_LANDMARK = 5
_MOST_CELLS = 50_000_000
_SPARSE_DENSITY = 0.15
# Of each batch and each known class: enough to find where it lies.
_ROWS_A_GROUP = 50
_MULTIPLIER_BITS = 16
_ODD_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Drawn(NamedTuple):
    """Row numbers in random order, those rows of each view, and their checksums."""

    rows: np.ndarray
    views: list[Matrix]
    checksums: np.ndarray

    def pick(self, positions: np.ndarray) -> "Drawn":
        views = [take_rows(view, positions) for view in self.views]
        return Drawn(self.rows[positions], views, self.checksums[positions])


def draw_sample(
    blocks: Blocks,
    statistics: list[ViewStatistics],
    n_landmarks: int,
    rng: np.random.Generator,
    groups: Sequence[np.ndarray] = (),
) -> Drawn:
    """A random sample, in two passes. Each of the `groups` of rows has some among the landmarks.

    The draw is from the rows sorted by a checksum, and each view is stored as its density says.
    So the same table gives the same sample in any row order, block size or storage.
    """
    as_sparse = [view.density < _SPARSE_DENSITY for view in statistics]
    row_cells = sum(
        view.width * (2 * view.density if kept_sparse else 1)
        for view, kept_sparse in zip(statistics, as_sparse, strict=True)
    )
    affordable = int(_MOST_CELLS / max(row_cells, 1))
    size = min(blocks.n_rows, max(n_landmarks, min(_ROWS_A_LANDMARK * n_landmarks, affordable)))

    checksums = _row_checksums(blocks, statistics)
    order = np.argsort(checksums, stable=True)[rng.permutation(blocks.n_rows)]
    if len(groups) and blocks.n_rows > n_landmarks:
        order = _with_groups_early(order, groups, n_landmarks, rng)
    rows = order[:size]
    rising = np.sort(rows)
    gathered = blocks.sweep(_take, rising, as_sparse, stage="Sampling").sums
    order = np.searchsorted(rising, rows)
    views = [take_rows(gathered.pop(0).joined(), order) for _ in statistics]
    return Drawn(rows, views, checksums[rows])


def _with_groups_early(
    order: np.ndarray, groups: Sequence[np.ndarray], n_landmarks: int, rng: np.random.Generator
) -> np.ndarray:
    """The groups may take up to half of the landmarks, in equal parts."""
    places, each = np.argsort(order), min(_ROWS_A_GROUP, max(1, n_landmarks // (2 * len(groups))))
    early = np.zeros(len(order), bool)
    for group in groups:
        early[np.sort(places[group])[:each]] = True
    order = np.concatenate([order[early], order[~early]])
    order[:n_landmarks] = rng.permutation(order[:n_landmarks])
    return order


def _row_checksums(blocks: Blocks, statistics: list[ViewStatistics]) -> np.ndarray:
    # Values become whole numbers so small that their weighted sums are exact in float64. The
    # checksum then does not depend on the order of summation, which differs between libraries.
    rng = np.random.default_rng(0)
    scales, multipliers = [], []
    for view in statistics:
        levels = 2.0 ** (52 - _MULTIPLIER_BITS) / view.width
        scales.append(levels / max(view.extent, 1e-200))
        multipliers.append(rng.integers(1, 2**_MULTIPLIER_BITS, (2, view.width)).astype(float))
    (checksums,) = blocks.sweep(_checksums, scales, multipliers, stage="Ordering the rows").rows
    return checksums


def _checksums(block: Block, scales: list[float], multipliers: list[np.ndarray]) -> Partial:
    checksums = np.zeros(block.n_rows, np.uint64)
    for view, scale, weights in zip(block.views, scales, multipliers, strict=True):
        for sums in _exact_sums(view, scale, weights):
            checksums = checksums * _ODD_MIXER + sums.astype(np.int64).view(np.uint64)
    return Partial(rows=[checksums])


def _exact_sums(view: Matrix, scale: float, multipliers: np.ndarray) -> np.ndarray:
    if is_sparse(view):
        whole = np.nan_to_num(np.round(as_float64(view.data) * scale))
        return (sparse.csr_array((whole, view.indices, view.indptr), view.shape) @ multipliers.T).T
    xp, factors, sums = namespace(view), like(multipliers, view, namespace(view).float64), []
    for rows in row_spans(view, view.shape[1], CACHED_CELLS):
        whole = xp.astype(view[rows, :], xp.float64)
        whole *= scale
        whole = xp.round(whole)
        if xp.isnan(xp.min(view[rows, :])):
            whole = xp.where(xp.isnan(whole), 0.0, whole)
        sums.append([to_host(whole @ factors[index, :]) for index in range(2)])
    return np.concatenate(sums, axis=1)


def _take(block: Block, rows: np.ndarray, as_sparse: list[bool]) -> Partial:
    pieces = []
    for view, kept_sparse in zip(block.views, as_sparse, strict=True):
        piece = take_rows(view, block.positions(rows))
        pieces.append(Gathered([_stored_sparse(piece) if kept_sparse else _stored_dense(piece)]))
    return Partial(pieces)


def _stored_dense(piece: Matrix) -> Matrix:
    return densified(piece) if is_sparse(piece) else piece


def _stored_sparse(piece: Matrix) -> sparse.csr_array:
    """On the host, even for a block that a device holds dense."""
    if is_sparse(piece):
        piece.sum_duplicates()
        piece.eliminate_zeros()
    else:
        piece = np.array(to_host(piece))
        piece[np.isnan(piece).all(axis=1), 1:] = 0
    return sparse.csr_array(piece)
