"""A file that holds one array."""

from pathlib import Path

from mvtensor.core.errors import InputError
from mvtensor.core.types import View
from mvtensor.io.arrays.roles import sort_variables
from mvtensor.io.arrays.variables import from_array
from mvtensor.io.contents import Contents, Labels, RawView
from mvtensor.io.files import view_name
from mvtensor.io.options import Reading


def single_array(path: Path, values: View, reading: Reading) -> Contents:
    """A view, since the user named the file, unless it is plainly the labels."""
    name = view_name(path)
    variables = from_array(name, values)
    if not variables:
        raise InputError(
            f"{path} holds no table of numbers: its array has the shape {tuple(values.shape)} "
            f"and the type {values.dtype}."
        )
    if len(variables) > 1:
        return sort_variables(variables, str(path), reading)
    (variable,) = variables
    reading.offer([name], "labels")
    is_named = reading.is_truth or name == reading.labels or variable.label_rank > 0
    if len(values.shape) == 1 or is_named:
        is_given = variable.is_vector and (reading.is_truth or name == reading.labels)
        classes = variable.values if is_given else variable.classes
        if classes is not None and name not in reading.views:
            return Contents(labels=[Labels(name, str(path), classes, rank=variable.label_rank)])
    if variable.is_text or variable.values.dtype.kind == "c":
        raise InputError(f"{path} holds {values.dtype} values, and features must be real numbers.")
    table = variable.values[:, None] if variable.is_vector else variable.values
    return Contents([RawView(name, str(path), table, column_names=variable.column_names)])
