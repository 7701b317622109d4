"""Which of a file's variables are the views, the labels, the names and the rest."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import View
from mvtensor.io.contents import Contents, Labels, RawView
from mvtensor.io.formats.files import view_name
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.arrays import masks
from mvtensor.io.infer.arrays.choice import choose_views
from mvtensor.io.infer.arrays.variables import Variable, expand_triplets, from_array, named
from mvtensor.io.names import as_index
from mvtensor.io.options import AXES, NONE, Reading


def sort_variables(variables: list[Variable], place: str, reading: Reading) -> Contents:
    """Go by shapes and contents. Names only break ties."""
    names = [name for variable in variables for name in variable.names]
    reading.offer(names, "views", "labels", "id_column", "ignore", "mask")
    variables = [v for v in variables if not set(v.names) & set(reading.ignore)]
    variables = masks.place_by_mask(expand_triplets(variables, place, reading), place, reading)
    # The views of a single new sample are vectors, as long as the model's views are wide.
    if (widths := reading.fitted("n_features_")) and all(v.is_vector for v in variables):
        rows = [v for v in variables if len(v.values) in widths and not v.is_text]
        variables = [replace(v, values=v.values[None]) if v in rows else v for v in variables]
    named_labels = named(variables, [reading.labels])
    named_views = [v for v in named(variables, reading.views) if v not in named_labels]
    flagged = named(variables, [reading.labels, reading.mask, reading.id_column])
    longest = max((max(variable.shape) for variable in variables), default=0)
    pool = named_views or [v for v in variables if v not in flagged and _could_be_view(v, longest)]
    labels = named_labels or [v for v in variables if v not in pool and v.classes is not None]
    if not pool:
        return Contents(labels=_as_labels(labels, None, place, reading))

    n_samples, is_sure = _count_samples(pool, labels, reading)
    views = named_views or [v for v in choose_views(pool, variables, n_samples) if v not in flagged]
    fitting = [v for v in labels if v in named_labels or len(_classes(v, place)) == n_samples]
    # Labels by name but of another length are kept, so that the mismatch is reported.
    labels = fitting or [variable for variable in labels if variable.label_rank == 2]
    if not named_views:
        views = _without_labels(views, labels)
    for view in (view for view in views if n_samples not in view.shape):
        raise InputError(
            f"{place}: the views differ in length. {view}, but there are {n_samples:,} samples. "
            "Give each view a row for every sample, of NaN where it is missing, or pass --views."
        )
    beside = [variable for variable in variables if variable not in views]
    matrices = _as_matrices(views, n_samples, is_sure, place)
    used = [*views, *_add_names(matrices, views, beside, n_samples, reading)]

    used += masks.apply_mask(beside, matrices, n_samples, place, reading)
    labels = [variable for variable in labels if variable not in used]
    if not named_views:
        rest = [v for v in variables if not v.is_vector or v.is_one_feature(n_samples)]
        others = dict.fromkeys(v.group or v.name for v in rest if v not in (*used, *labels))
        reason = f"these have a side for each of {n_samples:,} samples"
        reason = f"{name_some(others)} did not look like further views" if others else reason
        undo = "--views with those to read" if others else ""
        reading.guess(place, "--views", [view.name for view in views], reason, undo=undo)
    for matrix in matrices if is_sure and not reading.samples_in else ():
        reason = "that side is as long as the labels"
        reading.guess(matrix.place, "--samples-in", matrix.samples_in, reason)
    ids = matrices[0].names_along(matrices[0].samples_in)
    return Contents(matrices, _as_labels(labels, ids, place, reading))


def single_array(path: Path, values: View, reading: Reading) -> Contents:
    """A view, since the user named the file, unless it is plainly the labels."""
    name, place = view_name(path), str(path)
    if not (variables := from_array(name, values)):
        raise InputError(f"{path} holds no table of numbers: {values.dtype}, shape {values.shape}.")
    if len(variables) > 1:
        return sort_variables(variables, place, reading)
    variable, is_given = variables[0], reading.is_truth or name == reading.labels
    reading.offer([name], "labels")
    may_be_labels = len(values.shape) == 1 or is_given or variable.label_rank > 0
    if may_be_labels and name not in reading.views:
        classes = variable.values if is_given and variable.is_vector else variable.classes
        if classes is not None:
            return Contents(labels=[Labels(name, place, classes, rank=variable.label_rank)])
    return Contents([replace(_as_view(variable, place), name=name)])


def _as_view(variable: Variable, place: str) -> RawView:
    if variable.values.dtype.kind not in "biuf":
        kind = "text" if variable.is_text else "complex numbers"
        raise InputError(f"{place} holds {kind}, and features must be real numbers. See --views.")
    values = variable.values[:, None] if variable.is_vector else variable.values
    return RawView(variable.name, place, values, variable.row_names, variable.column_names)


def _could_be_view(variable: Variable, longest: int) -> bool:
    if variable.is_vector or variable.classes is not None or variable.is_index_table(longest):
        return False
    return not (variable.is_binary and variable.label_rank == 2)  # Several labels a sample.


def _count_samples(
    pool: list[Variable], labels: list[Variable], reading: Reading
) -> tuple[int, bool]:
    """The length that most matrices share, and whether labels bear it out."""
    labelled = {max(variable.shape) for variable in labels}
    by_name = {max(variable.shape) for variable in labels if variable.label_rank > 0}
    axes = {int(axis == "columns") for axis in reading.samples_in} or {0, 1}
    sides = {v: {v.shape[min(axis, len(v.shape) - 1)] for axis in axes} for v in pool}

    def evidence(length: int) -> tuple[int, ...]:
        having = [variable for variable in pool if length in sides[variable]]
        n_cells = sum(math.prod(variable.shape) for variable in having)
        n_in_rows = sum(variable.shape[0] == length for variable in having)
        n_either_way = sum(length in variable.shape for variable in pool)
        return length in by_name, n_either_way, len(having), length in labelled, n_cells, n_in_rows

    best = max(sorted(set().union(*sides.values())), key=evidence)
    return best, best in labelled


def _without_labels(views: list[Variable], labels: list[Variable]) -> list[Variable]:
    """A cell may end with the labels. With other labels at hand, a vector in it is a view."""
    inside = {view: np.asarray(view.classes) for view in views if view in labels}
    outside = [np.asarray(variable.classes) for variable in labels if variable not in views]
    copies = [v for v in inside if any(np.array_equal(inside[v], other) for other in outside)]
    return [view for view in views if view not in (copies if outside else inside)]


def _as_matrices(views: list[Variable], n_samples: int, is_sure: bool, place: str) -> list[RawView]:
    axes = [view.sample_axis(n_samples) for view in views]
    matrices = [_as_view(view, f"{place}, variable {view.name!r}") for view in views]
    for matrix, axis in zip(matrices, axes, strict=True):
        matrix.samples_in = axis or max(AXES, key=axes.count)
        matrix.is_settled = is_sure or matrix.column_names is not None
    return matrices


def _classes(variable: Variable, place: str) -> np.ndarray:
    if (classes := variable.values if variable.is_vector else variable.classes) is None:
        raise InputError(f"{place}: {variable}, but labels are a vector or a one-hot matrix.")
    return np.asarray(classes)


def _as_labels(
    variables: list[Variable], ids: pd.Index | None, place: str, reading: Reading
) -> list[Labels]:
    """The candidates, each once. Among equal names, more classes beat the two of a split."""
    found: list[Labels] = []
    for variable in sorted(variables, key=lambda variable: variable.is_binary):
        classes = _classes(variable, place)
        if not any(np.array_equal(classes, other.values) for other in found):
            name = reading.labels if reading.labels in variable.names else variable.name
            found.append(Labels(name or "", place, classes, ids, variable.label_rank))
    return found


def _is_shuffled_counter(distinct: np.ndarray) -> bool:
    return bool(distinct.min() in (0, 1) and np.ptp(distinct) == len(distinct) - 1)


def _add_names(
    matrices: list[RawView],
    views: list[Variable],
    beside: list[Variable],
    n_samples: int,
    reading: Reading,
) -> list[Variable]:
    """Name the samples, features and views from the vectors beside them, and list those used."""
    vectors = [v for v in beside if v.is_vector and reading.labels not in v.names]
    per_sample = [v for v in vectors if v.shape == (n_samples,)]
    keys = [v for v in per_sample if v.is_text or vocabulary.names_ids(v.name)]
    keys = [v for v in keys if len({*v.values}) == n_samples]
    keys = [v for v in keys if v.is_text or not _is_shuffled_counter(v.values)]
    used = (named(per_sample, [reading.id_column]) or keys)[: reading.id_column != NONE]
    ids = as_index(used[0].values) if used else None
    for key in used if reading.id_column is None else ():
        reading.guess(matrices[0].place, "--id-column", key.name, "it tells the samples apart")
    texts = [v for v in vectors if v.is_text and v not in per_sample]
    titles = [v for v in texts if vocabulary.names_views(v.name)]
    for matrix in matrices:
        in_rows = matrix.samples_in == "rows"
        lists = [v for v in texts if v.shape == (matrix.values.shape[in_rows],)]
        lists = [v for v in lists if v.label_rank < 1 and v not in (*used, *titles)][:1]
        features, used = as_index(lists[0].values) if lists else None, used + lists
        rows, columns = (ids, features) if in_rows else (features, ids)
        matrix.row_names = matrix.row_names if rows is None else rows
        matrix.column_names = matrix.column_names if columns is None else columns
        matrix.is_settled |= ids is not None
    is_whole_cell = views[0].group and not any(v.group == views[0].group for v in beside)
    for variable in titles if is_whole_cell else ():
        if len(set(variable.values) - {""}) == len(variable.values) == len(views):
            for matrix, name in zip(matrices, variable.values, strict=True):
                matrix.name = name
    return used
