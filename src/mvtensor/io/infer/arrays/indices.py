"""Views saved with indices: as (row, column, value), compressed, or without absent rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from mvtensor.core.data import select_rows
from mvtensor.core.data.rows import ABSENT
from mvtensor.io import limits
from mvtensor.io.contents import to_dense
from mvtensor.io.infer.arrays.variables import Variable, is_whole
from mvtensor.io.options import NONE, Reading

# Indices that reach far beyond the rows held are something else, such as catalogue numbers.
_MOST_SAMPLES_A_ROW = 2


def cells_of(variables: list[Variable]) -> dict[str, list[Variable]]:
    """The members of each cell that has several."""
    cells: dict[str, list[Variable]] = {}
    for variable in variables:
        if variable.group:
            cells.setdefault(variable.group, []).append(variable)
    return {name: members for name, members in cells.items() if len(members) > 1}


def as_positions(cell: list[Variable]) -> list[np.ndarray] | None:
    """The positions, from 0, if each member lists some of the samples once."""
    if not all(v.is_vector and is_whole(v.values) and np.isfinite(v.values).all() for v in cell):
        return None
    first = min(variable.values.min() for variable in cell)
    last = max(variable.values.max() for variable in cell)
    if first not in (0, 1) or last > _MOST_SAMPLES_A_ROW * sum(len(v.values) for v in cell):
        return None
    positions = [variable.values.astype(np.int64) - int(first) for variable in cell]
    return positions if all(len(np.unique(rows)) == len(rows) for rows in positions) else None


def place_by_indices(variables: list[Variable], place: str, reading: Reading) -> list[Variable]:
    """Give views that hold only their own samples a row for every sample."""
    cells = cells_of(variables) if reading.mask != NONE else {}
    for name, indices, positions in _listings(variables, cells) if cells else ():
        n_samples = 1 + max(rows.max() for rows in positions)
        for views in cells.values():
            if _are_listed(views, positions) and any(n_samples not in v.shape for v in views):
                placed = {
                    v: _placed(v, rows, n_samples) for v, rows in zip(views, positions, strict=True)
                }
                reason = f"{name!r} lists the samples that each view has"
                reading.guess(place, "--mask", name, reason, undo="--mask none")
                return [placed.get(v, v) for v in variables if v not in indices]
    return variables


def _listings(
    variables: list[Variable], cells: dict[str, list[Variable]]
) -> Iterator[tuple[str, list[Variable], list[np.ndarray]]]:
    """Each cell of sample numbers and each presence mask, with the positions for each view."""
    for name, cell in cells.items():
        if positions := as_positions(cell):
            yield name, cell, positions
    for mask in variables:
        if not mask.is_vector and mask.is_binary and mask.classes is None:
            marks = to_dense(mask.values) == 1
            columns = marks.T if len(marks) > marks.shape[1] else marks
            if columns.any(axis=0).all() and columns.any(axis=1).all():
                yield mask.name, [mask], list(map(np.flatnonzero, columns))


def _are_listed(views: list[Variable], positions: list[np.ndarray]) -> bool:
    return len(views) == len(positions) and all(
        not view.is_vector and len(rows) in view.shape
        for view, rows in zip(views, positions, strict=True)
    )


def _placed(view: Variable, positions: np.ndarray, n_samples: int) -> Variable:
    values = view.values if view.shape[0] == len(positions) else view.values.T
    rows = np.full(n_samples, ABSENT)
    rows[positions] = np.arange(len(positions))
    placed = select_rows(sparse.csr_array(values) if sparse.issparse(values) else values, rows)
    return replace(view, values=placed)


def expand_triplets(variables: list[Variable], place: str, reading: Reading) -> list[Variable]:
    """Turn each list into its matrix. Another variable must vouch for its number of samples."""
    extents = {variable: _extents(variable) for variable in variables}
    expanded = {}
    for variable, extent in extents.items():
        others = [other for other in variables if other is not variable]
        if extent is None or any(variable.shape[0] in o.shape for o in others if not extents[o]):
            continue
        lengths = {n for other in others for n in extents[other] or other.shape}
        if lengths & set(extent):
            limits.check_sparse(f"{place}, variable {variable.name!r}", extent, variable.shape[0])
            cells = variable.values[:, :2].astype(np.int64)
            cells -= min(1, cells.min())
            matrix = sparse.csr_array((variable.values[:, 2], tuple(cells.T)), shape=extent)
            if matrix.nnz == len(cells):
                expanded[variable] = replace(variable, values=matrix)
    if expanded:
        names = ", ".join(variable.name for variable in expanded)
        reading.note(f"{place}: {names} were read as lists of (row, column, value).")
    return [expanded.get(variable, variable) for variable in variables]


def _extents(variable: Variable) -> tuple[int, int] | None:
    is_bare = isinstance(variable.values, np.ndarray) and variable.column_names is None
    if not is_bare or variable.shape[1:] != (3,):
        return None
    cells = variable.values[:, :2]
    if not is_whole(cells) or not 0 <= cells.min() <= 1 or not np.isfinite(cells).all():
        return None
    n_rows, n_columns = (int(last) + 1 - int(cells.min()) for last in cells.max(axis=0))
    return (n_rows, n_columns) if 2 * min(n_rows, n_columns) <= len(cells) else None
