"""MATLAB's cells, structs and tables as a flat list of variables."""

import numpy as np
import pandas as pd

from mvtensor.io.formats.matlab import scalar
from mvtensor.io.infer.arrays.variables import MOST_VIEWS, Variable, from_array, from_frame


def flatten(name: str, value: object, group: str | None = None) -> list[Variable]:
    if isinstance(value, dict):
        return [each for field in value for each in flatten(f"{name}.{field}", value[field])]
    if isinstance(value, pd.DataFrame):
        return from_frame(name, value, group)
    if not isinstance(value, np.ndarray) or value.dtype != object or _is_text(value):
        return from_array(name, value, group) if hasattr(value, "shape") else []
    members = list(value.ravel(order="F"))
    shapes = {getattr(member, "shape", ()) for member in members}
    if any(isinstance(member, dict) for member in members):
        shapes = set()
    elif all(np.prod(shape) <= 1 for shape in shapes):
        return _from_scalars(name, value, group)
    if value.ndim == 2 and len(value) > MOST_VIEWS >= value.shape[1] > 1:
        members, shapes = list(value.T), set()  # A row for each sample, a column for each view.
    if len(members) > MOST_VIEWS and len(shapes) == 1 and np.prod(max(shapes)) == max(max(shapes)):
        return from_array(name, np.array([np.ravel(member) for member in members]), group)
    stem = name + "_" * name[-1].isdigit()
    return [v for i, member in enumerate(members, 1) for v in flatten(f"{stem}{i}", member, name)]


def _is_text(cells: np.ndarray) -> bool:
    return all(isinstance(cell, str | bytes | None) for cell in cells.flat)


def _from_scalars(name: str, cell: np.ndarray, group: str | None) -> list[Variable]:
    """A cell with one number or string in each place is an array."""
    scalars = list(map(scalar, cell.ravel()))
    is_numeric = all(isinstance(each, float | np.number | np.bool_) for each in scalars)
    if not is_numeric and not all(isinstance(each, str | float) for each in scalars):
        return []
    values = np.array(scalars, dtype=np.float64 if is_numeric else object)
    return from_array(name, values.reshape(cell.shape), group)
