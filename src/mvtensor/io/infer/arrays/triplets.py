"""Sparse views that were saved as lists of (row, column, value)."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from mvtensor.io import limits
from mvtensor.io.infer.arrays.variables import Variable, is_whole
from mvtensor.io.options import Reading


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
