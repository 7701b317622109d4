"""What can mislead a clustering even after scaling: wild values, copies, and discrete steps."""

from collections.abc import Sequence

import numpy as np

from mvtensor.core.arrays import like, namespace, take_rows, to_host
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.ops.linalg import CentredSparse, dense
from mvtensor.ops.scaling.scalers import Scaler
from mvtensor.ops.scaling.thresholds import MOST_LEVELS, WILD_REACH

_ROWS_JUDGED, _CELLS_JUDGED = 300, 10_000


def wild_rows(scaler: Scaler, transformed: Matrix) -> np.ndarray:
    """Mark the rows with a value past the limits by several times the distance between those."""
    if scaler.limits is None:
        return np.zeros(transformed.shape[0], bool)
    low, high = scaler.limits
    # Columns that hardly vary would make ordinary values look wild.
    reach = WILD_REACH * np.maximum(high - low, np.median(high - low)).clip(max=1e37)
    values, xp = dense(transformed), namespace(transformed)
    is_wild = (values < like(low - reach, values)) | (values > like(high + reach, values))
    return to_host(xp.any(is_wild, axis=1))


def repeated_rows(views: Sequence[Matrix], checksums: np.ndarray) -> np.ndarray:
    """Mark the rows that equal an earlier one in every view, unless chance would make such ties."""
    _, firsts, group = np.unique(checksums, return_index=True, return_inverse=True)
    is_repeat = firsts[group] != np.arange(len(group))
    # Different rows may share a checksum.
    for view in views:
        if len(rows := np.flatnonzero(is_repeat)):
            differences = abs(take_rows(view, rows) - take_rows(view, firsts[group[rows]])) > 0
            differences = differences if is_sparse(view) else to_host(differences)
            is_repeat[rows] = differences.sum(axis=1) == 0
    if not is_repeat.any():
        return is_repeat
    distinct = np.flatnonzero(~is_repeat)[:_ROWS_JUDGED]
    log_chance = sum(np.log(_chances_of_a_tie(take_rows(view, distinct))).sum() for view in views)
    return is_repeat & (log_chance + 2 * np.log(len(checksums)) < 0)


def _chances_of_a_tie(rows: Matrix) -> np.ndarray:
    """For each column, that two rows have the same value."""
    if is_sparse(rows):
        hits = (rows != 0).mean(axis=0)
        return hits**2 + (1 - hits) ** 2
    ordered = np.sort(np.nan_to_num(to_host(rows)), axis=0)
    places = np.arange(len(ordered))[:, None]
    is_new = np.diff(ordered, axis=0, prepend=ordered[:1]) != 0
    n_ties = np.sum(places - np.maximum.accumulate(places * is_new), axis=0)
    return (n_ties + 1) / (places.sum() + 1)


def column_steps(values: Matrix, present: np.ndarray) -> np.ndarray:
    """The widest step between the levels of each discrete column, and 0 for the others."""
    if isinstance(values, CentredSparse) or is_sparse(values):
        matrix = values.matrix if isinstance(values, CentredSparse) else values
        largest, some = np.zeros(matrix.shape[1], matrix.dtype), slice(_CELLS_JUDGED)
        np.maximum.at(largest, matrix.indices, abs(matrix.data))
        levels = matrix.data[some] / largest[matrix.indices[some]].clip(min=1e-30)
        return largest * (len(np.unique(levels)) < MOST_LEVELS)
    rows = np.flatnonzero(present)[:_ROWS_JUDGED]
    gaps = np.diff(np.sort(to_host(take_rows(values, rows)), axis=0), axis=0)
    n_gaps = np.count_nonzero(gaps, axis=0)
    is_discrete = (n_gaps < MOST_LEVELS) & (n_gaps < len(rows) / 4)
    return is_discrete * gaps.max(axis=0, initial=0)
