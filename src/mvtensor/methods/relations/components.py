"""A table's principal components, learnt from some of its rows and found for all in one pass."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Compute, Partial, open_blocks, row_spans
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.data.rows import densified
from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix, View, is_sparse
from mvtensor.ops.linalg import CentredSparse, cross_product, dense, skew_signs, squared_row_norms
from mvtensor.ops.scaling import CACHED_CELLS, Scaler, fit_scaler, survey

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 10_000, 2_000, 30_000_000
_SPARSE_DENSITY, _NARROW = 0.15, 8
_SPARE_DIRECTIONS, _POWER_STEPS = 20, 4
# Directions with less than this share of the largest variance are rounding noise in float32.
_SMALLEST_VARIANCE = 1e-6


@dataclass(frozen=True)
class ScaledRows:
    """The `rows` that have a view, or some of them, as given and as `scaler` scales them.

    `n_missing_cells` counts those of the whole view.
    """

    rows: np.ndarray
    raw: Matrix
    scaled: Matrix
    scaler: Scaler
    n_missing_cells: int


@dataclass(frozen=True)
class Components:
    """``scaler.apply(view) @ directions − offset``, in which a row's mean squared length is 1."""

    scaler: Scaler
    directions: np.ndarray
    offset: np.ndarray

    def of_rows(self, rows: Matrix) -> np.ndarray:
        """On the host, with NaN for samples that lack the view."""
        scaled = self.scaler.apply(rows)
        model = scaled.offset if isinstance(scaled, CentredSparse) else scaled
        scores = (to_host(scaled @ like(self.directions, model)) - self.offset).astype(np.float32)
        scores[self.scaler.lacking(rows)] = np.nan
        return scores

    def of_view(self, view: View, compute: Compute | None) -> np.ndarray:
        with open_blocks([view], compute) as blocks:
            return blocks.sweep(_scores, self, stage="Finding the main directions").rows[0]


def scaled_rows(
    data: MultiViewData, index: int, scaling: str | None, compute: Compute | None
) -> ScaledRows:
    """The rows are chosen and ordered by their lengths, so that the file's order has no say."""
    name, view = data.view_names[index], data.views[index]
    with open_blocks([view], compute) as blocks:
        n_missing_cells, (keys,) = blocks.sweep(_row_keys, stage="Checking the data")
        if np.isinf(keys).any():
            survey(blocks, MultiViewData([view], [name]))  # It names the cell.
        present = np.flatnonzero(~np.isnan(keys[:, 0]))
        if not len(present):
            raise InputError(f"View {name!r} is empty: every value in it is missing.")
        affordable = np.clip(_MOST_CELLS / max(blocks.layout.row_cells[0], 1), _FEWEST_ROWS, None)
        ranks = np.random.default_rng(0).permutation(len(present))
        rows = present[np.lexsort(keys[present].T)][ranks[: int(min(affordable, _MOST_ROWS))]]
        (raw,) = blocks.take(np.sort(rows))
    raw = _stored_by_density(take_rows(raw, np.argsort(np.argsort(rows))))
    scaler = fit_scaler(raw, scaling, len(data.views) > 1)
    measured = np.flatnonzero(~scaler.lacking(raw))
    raw = raw if len(measured) == len(rows) else raw[measured]
    return ScaledRows(rows[measured], raw, scaler.apply(raw), scaler, n_missing_cells)


def leading_components(sample: ScaledRows, count: int) -> Components:
    """By subspace iteration (Halko, Martinsson and Tropp, 2011). There is always at least one."""
    centred, mean = _centred(sample.scaled)
    n_rows, width = centred.shape
    size, basis = count + _SPARE_DIRECTIONS, np.eye(min(width, count + _SPARE_DIRECTIONS))
    if width > size:
        # A start among the rows, whose order is fixed, does not depend on that of the columns.
        image = np.random.default_rng(0).standard_normal((n_rows, min(size, n_rows)))
        for step in range(_POWER_STEPS + 1):
            image = centred @ basis if step else image
            basis = np.linalg.qr(cross_product(centred, image.astype(centred.dtype)))[0]
    image = np.asarray(centred @ basis.astype(centred.dtype), float)
    variances, axes = np.linalg.eigh(image.T @ image / n_rows)
    kept = np.flatnonzero(variances >= _SMALLEST_VARIANCE * variances[-1])[::-1][:count]
    axes = axes[:, kept] * skew_signs(image @ axes[:, kept])
    directions = basis @ axes / np.sqrt(variances[kept].sum() or 1)
    return Components(sample.scaler, directions, mean @ directions)


def has_structure(sample: ScaledRows, components: Components) -> bool:
    """Whether the first direction passes the edge of noise (Marchenko and Pastur).

    A narrow table may hold clusters without that, and always counts.
    """
    centred, _ = _centred(sample.scaled)
    n_rows, width = centred.shape
    if isinstance(centred, CentredSparse):
        variances = (centred.matrix.power(2).mean(axis=0) - centred.offset**2).clip(min=0)
    else:
        variances = squared_row_norms(centred.T) / n_rows
    if not (total := variances.sum(dtype=float)):
        return False
    edge = (np.sqrt(variances @ variances / total) + np.sqrt(total / n_rows)) ** 2
    first = components.directions[:, :1] / np.linalg.norm(components.directions[:, 0])
    is_above = np.mean((centred @ first) ** 2) > edge * (1 + 2 * (n_rows * width) ** (-1 / 3))
    return bool(is_above or width <= _NARROW)


def _centred(scaled: Matrix) -> tuple[Matrix, np.ndarray]:
    if isinstance(scaled, np.ndarray):
        mean = scaled.mean(axis=0, dtype=np.float64)
        return scaled - mean.astype(scaled.dtype), mean
    is_centred = isinstance(scaled, CentredSparse)
    matrix, offset = (scaled.matrix, scaled.offset) if is_centred else (scaled, 0)
    mean = matrix.sum(axis=0, dtype=np.float64) / matrix.shape[0]
    return CentredSparse(matrix, mean.astype(matrix.dtype)), mean - offset


def _stored_by_density(rows: Matrix) -> Matrix:
    """On the host. A table then gives the same result however it came."""
    rows = rows if is_sparse(rows) else to_host(rows)
    n_stored = np.count_nonzero(rows.data if is_sparse(rows) else rows)
    if n_stored < _SPARSE_DENSITY * np.prod(rows.shape):
        return sparse.csr_array(rows)
    return densified(rows) if is_sparse(rows) else rows


def _row_keys(block: Block) -> Partial:
    """Each row's length, and a sum that parts rows of equal length; NaN where it is absent."""
    (view,) = block.views
    absent, xp, n_missing_cells = absent_rows(view), namespace(view), 0
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isnan(lengths := to_host(squared_row_norms(view))).any():
            n_missing_cells = int(np.sum(to_host((view != view).sum(axis=1))[~absent]))
            if is_sparse(view):
                view = view.copy()
                view.data[np.isnan(view.data)] = 0
            else:
                view = xp.where(xp.isnan(view), 0.0, view)
            lengths = to_host(squared_row_norms(view))
        weights = np.random.default_rng(0).random(view.shape[1])
        keys = np.column_stack([to_host(dense(view @ like(weights, view))), lengths])
    keys[absent] = np.nan
    return Partial(n_missing_cells, [keys])


def _scores(block: Block, components: Components) -> Partial:
    (view,) = block.views
    width = 1 if is_sparse(view) and components.scaler.limits is None else view.shape[1]
    spans = row_spans(view, width, CACHED_CELLS)
    return Partial(rows=[np.concatenate([components.of_rows(view[rows, :]) for rows in spans])])
