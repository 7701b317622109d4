"""Groups so rare that the landmarks missed them, sought among the rows that fit worst."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mvtensor.core.arrays import as_float64, to_host
from mvtensor.core.blocks import Blocks
from mvtensor.core.types import Matrix
from mvtensor.methods.default.scaling import Sample, ScaledView, rows_of
from mvtensor.ops.linalg import CentredSparse, dense, squared_row_norms

_MOST_STRAYS, _N_COMPARED = 1000, 1000
# A group needs this many rows to show as a cluster once they are landmarks.
_FEWEST_IN_A_GROUP, _N_NEIGHBOURS = 8, 5
# Strays form a group if their squared distances are under this share of those to ordinary rows.
_CLOSER = 0.9


def stray_groups(
    blocks: Blocks, sample: Sample, weights: np.ndarray, beyond: np.ndarray
) -> list[np.ndarray]:
    """The row numbers of each group. It takes a pass, if enough rows lie `beyond` the ordinary."""
    suspects = np.flatnonzero(beyond > 0.5)
    if len(suspects) < _FEWEST_IN_A_GROUP:
        return []
    suspects = np.flatnonzero(beyond > 0)
    suspects = np.sort(suspects[np.argsort(-beyond[suspects], stable=True)[:_MOST_STRAYS]])
    usual = np.flatnonzero(beyond[sample.rows] <= 0)[:_N_COMPARED]
    among, outside = np.zeros((len(suspects),) * 2), np.zeros((len(suspects), len(usual)))
    taken = zip(blocks.take(suspects), sample.views, sample.scalers, weights, strict=True)
    for raw, view, scaler, weight in taken:
        if weight:
            strays, has = _plain(scaler.apply(raw), view), ~scaler.lacking(raw)
            others = _plain(rows_of(view.values, usual), view)
            distances = _squared_distances(strays, others)
            both = np.outer(has, view.present[usual])
            unit = np.median(distances[both]) + 1e-300 if both.any() else 1
            outside += weight * np.where(both, distances / unit, 1)
            among += weight * np.where(
                np.outer(has, has), _squared_distances(strays, strays) / unit, 1
            )
    reach = _CLOSER * np.sort(outside, axis=1)[:, :_N_NEIGHBOURS][:, -1]
    is_close = among < np.minimum(reach, reach[:, None])
    is_close[is_close.sum(axis=1) <= _N_NEIGHBOURS] = False
    groups = connected_components(is_close & is_close.T)[1]
    return [
        suspects[groups == g] for g in np.flatnonzero(np.bincount(groups) >= _FEWEST_IN_A_GROUP)
    ]


def _plain(values: Matrix, like_view: ScaledView) -> Matrix:
    """On the host, and stored as the sample's view is. Centring does not change distances."""
    if not isinstance(like_view.values, CentredSparse):
        return as_float64(to_host(dense(values)))
    if isinstance(values, CentredSparse):
        return values.matrix
    return sparse.csr_array(to_host(values) + like_view.values.offset)


def _squared_distances(one: Matrix, other: Matrix) -> np.ndarray:
    return squared_row_norms(one)[:, None] + squared_row_norms(other) - 2 * dense(one @ other.T)
