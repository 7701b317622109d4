"""Views whose columns are the samples: graphs, kernels and distances."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.arrays import to_host
from mvtensor.core.data.rows import ABSENT, absent_rows, loaded, select_columns, select_rows
from mvtensor.core.data.table import Table
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import View, is_sparse

PAIRWISE_KINDS = ("graph", "distances")
# A smaller table of features may be symmetric by chance.
_FEWEST_SYMMETRIC = 10


def as_pairwise(table: Table, kind: str) -> Table | None:
    """The table with its columns in the order of its rows, if they are its samples."""
    (n_rows, width), is_declared = table.values.shape, kind in PAIRWISE_KINDS
    if n_rows != width:
        if is_declared:
            raise InputError(
                f"View {table.name!r} is declared as {kind}, so it needs a row and a column for "
                f"each sample, but it has {n_rows:,} rows and {width:,} columns."
            )
        return None
    if table.is_pairwise:
        return table
    if not is_declared and kind != "auto":
        return None
    values, names = table.values, pd.Index(table.feature_names or [], dtype=object)
    ids = pd.Index([] if table.sample_ids is None else list(map(str, table.sample_ids)), object)
    order = names.get_indexer(ids) if names.is_unique and ids.is_unique else np.array([ABSENT])
    if len(order) and order.min() >= 0:
        values = values if names.equals(ids) else select_columns(values, order)
        # pandas numbers both sides of any table.
        if not is_declared and _is_numbering(names) and not _is_symmetric(values):
            return None
    elif not (_is_numbering(ids) or _is_numbering(names)) and (
        is_declared or 2 * names.isin(ids).sum() > width
    ):
        strays = name_some(names.difference(ids, sort=False))
        raise InputError(
            f"View {table.name!r} relates samples to samples, but its columns are not its rows: "
            f"{f'{strays} have no row' if strays else 'some IDs repeat'}. Give the rows and the "
            "columns the same IDs."
        )
    elif not is_declared and not _is_symmetric(values):
        return None
    elif table.sample_ids is None and not _is_numbering(names):
        table = replace(table, sample_ids=names)
    return replace(table, values=values, feature_names=None, is_sorted=True, is_pairwise=True)


def select_samples(view: Any, rows: np.ndarray) -> View:
    """Pick rows, and the same columns. An `ABSENT` sample's column is empty, or NaN if dense."""
    if np.array_equal(rows, np.arange(view.shape[0])):
        return view
    view = loaded(view)
    if not is_sparse(view):
        return select_rows(loaded(select_rows(to_host(view).T, rows)).T, rows)
    rows = np.where(absent_rows(view)[rows], ABSENT, rows)
    present = np.flatnonzero(rows != ABSENT)
    inner = sparse.coo_array(sparse.csr_array(view)[rows[present]][:, rows[present]])
    cells = present[inner.row], present[inner.col]
    whole = sparse.csr_array((inner.data, cells), shape=(len(rows), len(rows)))
    return select_rows(whole, np.where(rows == ABSENT, ABSENT, np.arange(len(rows))))


def _is_numbering(names: pd.Index) -> bool:
    """Whether names are absent or only count, as 0, 1, 2 and V1, V2, V3 do."""
    numbers = [name.lstrip("VX") for name in names]
    return any(numbers == list(map(str, range(first, first + len(names)))) for first in (0, 1))


def _is_symmetric(view: Any) -> bool:
    if view.shape[0] < _FEWEST_SYMMETRIC:
        return False
    if is_sparse(view):
        return bool(abs(view - view.T).max() <= 1e-6 * abs(view).max())
    return type(view) is np.ndarray and all(
        np.allclose(view[rows], view[:, rows].T, equal_nan=True) for rows in (slice(2), slice(None))
    )
