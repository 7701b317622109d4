"""Keeping labels, totals and whatever else is no measurement out of a view."""

import shlex
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import name_some
from mvtensor.core.types import View
from mvtensor.io import vocabulary
from mvtensor.io.annotations import typed_frame
from mvtensor.io.arrays.variables import from_one_hot, is_whole, looks_like_classes
from mvtensor.io.contents import Contents, Labels, RawView, take_columns, to_dense
from mvtensor.io.options import NONE, Reading, as_names

# In a wide table, a column called "class" is a label at either end, and a word in between.
_NARROW, _ENDS = 60, 3
_PROBED_ROWS, _MOST_CLASSES = 100, 100
_MOST_STATISTICS = 10


def separate_features(
    matrix: RawView, headings: list[str], reading: Reading, *, has_labels: bool
) -> Contents:
    """The view without the columns that hold classes or text, and those columns.

    `headings` are the names that a label file gives its classes, and `has_labels` says whether
    there are classes outside the views.
    """
    if matrix.is_table:
        matrix = _without_one_hot(_without_row_numbers(_without_margins(matrix, reading), reading))
    if matrix.text_rows:
        reading.note(f"{matrix.place}: the text in {name_some(matrix.text_rows)} was skipped.")
    if matrix.is_table or not has_labels:
        matrix = _without_unnamed_classes(matrix, reading)
    beside = dict(matrix.text_columns)
    names = matrix.column_names
    if names is not None:
        reading.offer(names, "labels", "ignore")
        is_aside = names.isin([*as_names(reading.labels), *reading.ignore])
        suspects = _named_like_labels(matrix, reading) if matrix.is_table else []
        for column in {*suspects, *np.flatnonzero(names.isin(headings)).tolist()}:
            rank = vocabulary.label_rank(names[column])
            cells = matrix.column(column)
            # A few new samples may all be of one class, or each of another.
            is_new = bool(reading.model) and column in suspects and is_whole(cells)
            is_aside[column] |= (
                is_new or looks_like_classes(cells, rank - 1) or np.isnan(cells).all()
            )
        for column in np.flatnonzero(is_aside).tolist():
            beside[names[column]] = matrix.column(column)
        matrix = matrix.keeping_columns(~is_aside)
    elif matrix.is_table and matrix.values.shape[1] == 1 and _is_named_labels(matrix, reading):
        beside[matrix.name] = matrix.column(0)
        matrix = matrix.keeping_columns(np.array([False]))

    beside = {name: cells for name, cells in beside.items() if name not in reading.ignore}
    found = [
        Labels(name, matrix.place, cells, matrix.row_names, _rank(name))
        for name, cells in beside.items()
        if name == reading.labels or looks_like_classes(cells, vocabulary.label_rank(name))
    ]
    unasked = [name for name in beside if name not in ("", "Unnamed: 0", reading.labels)]
    if unasked and matrix.values.shape[1]:
        reading.note(
            f"{matrix.place}: left out of the features, as text, IDs or classes: "
            f"{name_some(unasked)}."
        )
    facts = {name: cells for name, cells in beside.items() if name not in ("", "Unnamed: 0")}
    return Contents(
        [matrix], found, facts=[(matrix.name, typed_frame(facts, matrix.row_names, reading))]
    )


def _without_one_hot(matrix: RawView) -> RawView:
    """A table named as classes, or columns such as ``class_a`` and ``class_b``, become one."""
    (n_rows, width), names = matrix.values.shape, matrix.column_names
    groups = {matrix.name: np.ones(width, dtype=bool)} if 1 < width <= n_rows // 2 else {}
    if names is not None and width <= _NARROW:
        stems = names.str.rpartition("_", expand=False).str[0]
        groups = {stem: stems == stem for stem in stems[stems.duplicated()]} | groups
    for name in filter(vocabulary.names_classes, groups):
        marks = to_dense(take_columns(matrix.values, np.flatnonzero(groups[name])))
        if np.isin(marks, (0, 1)).all() and (classes := from_one_hot(marks)) is not None:
            if names is not None:
                classes = np.asarray(names[groups[name]].str.removeprefix(f"{name}_")[classes])
            return matrix.setting_aside({name: classes}, groups[name])
    return matrix


def _without_unnamed_classes(matrix: RawView, reading: Reading) -> RawView:
    """Arrays, and tables without a header, have their classes in the last column by custom."""
    last = matrix.values.shape[1] - 1
    is_kept = matrix.column_names is not None or reading.labels == NONE
    if is_kept or _is_fitted(matrix, reading) or last not in _ends_like_classes(matrix.values):
        return matrix
    return matrix.setting_aside({"last column": matrix.column(last)}, np.arange(last + 1) == last)


def _is_fitted(matrix: RawView, reading: Reading) -> bool:
    return any(view.n_features == matrix.values.shape[1] for view in reading.model)


def without_copies_of_labels(
    data: MultiViewData, matrices: list[RawView], reading: Reading
) -> MultiViewData:
    """Drop a column that only numbers the true classes, and point out any that might."""
    views, features = list(data.views), list(data.feature_names)
    for position, matrix in enumerate(matrices):
        columns = {} if _is_fitted(matrix, reading) else _ends_like_classes(views[position])
        for column, cells in reversed(columns.items()):
            heading = matrix.heading(column)
            if data.labels is None or not _are_same_classes(cells, data.labels):
                if matrix.is_table:
                    reading.note(
                        f"{matrix.place}: column {heading!r} has only a few whole numbers, and "
                        "was read as a feature. If it holds classes, pass "
                        f"--labels {shlex.quote(heading)}."
                    )
                continue
            reading.note(
                f"{matrix.place}: column {heading!r} repeats the classes, and was left out."
            )
            kept = np.delete(np.arange(views[position].shape[1]), column)
            views[position] = take_columns(views[position], kept)
            if names := features[position]:
                features[position] = names[:column] + names[column + 1 :]
    return replace(data, views=views, feature_names=features)


def _are_same_classes(numbers: np.ndarray, labels: np.ndarray) -> bool:
    pairs = pd.DataFrame({"number": numbers, "label": labels}).dropna()
    distinct = pairs.drop_duplicates()
    return 1 < len(distinct) < len(pairs) // 2 and bool((distinct.nunique() == len(distinct)).all())


def _ends_like_classes(values: View) -> dict[int, np.ndarray]:
    """The first and last columns, where a few whole numbers stand out beside fractions."""
    n_rows, width = values.shape
    start = None if width <= _ENDS or sparse.issparse(values) else values[:_PROBED_ROWS]
    # One column spares most views of counts a look at all the others.
    if not isinstance(start, np.ndarray) or is_whole(start[:, 1]):
        return {}
    ends = [column for column in (0, width - 1) if is_whole(start[:, column])]
    inner = start[:, 1:-1]
    if not ends or ((np.rint(inner) == inner) | np.isnan(inner)).all(axis=0).any():
        return {}
    return {
        column: cells
        for column in ends
        if looks_like_classes(cells := to_dense(take_columns(values, np.array([column]))).ravel())
        and len(np.unique(cells)) <= min(_MOST_CLASSES, n_rows // 4)
    }


def _rank(name: str) -> int:
    rank = vocabulary.label_rank(name)
    return max(rank, 0) if vocabulary.names_classes(name) else rank


def _named_like_labels(matrix: RawView, reading: Reading) -> list[int]:
    names = list(matrix.column_names if matrix.column_names is not None else ())
    width = len(names)
    columns = range(width) if width <= _NARROW else [*range(_ENDS), *range(width - _ENDS, width)]
    fitted = {name for view in reading.model for name in view.feature_names or ()}
    has_x = any(names[column].casefold() == "x" for column in columns)
    return [
        column
        for column in columns
        if vocabulary.names_classes(names[column])
        or (width == 1 and _is_named_labels(matrix, reading))
        if names[column] not in fitted and not (has_x and names[column].casefold() == "y")
    ]


def _is_named_labels(matrix: RawView, reading: Reading) -> bool:
    """Whether a file or sheet of one column is named as the labels."""
    reading.offer([matrix.name], "labels")
    if matrix.name == reading.labels:
        return True
    return vocabulary.names_classes(matrix.name) and looks_like_classes(matrix.column(0))


def _without_row_numbers(matrix: RawView, reading: Reading) -> RawView:
    """Each trip through pandas, R or a spreadsheet can add a column of them before the features."""
    names = matrix.column_names
    if names is None or _is_fitted(matrix, reading):
        return matrix
    numbers = {}
    for column, name in enumerate(names[:_ENDS]):
        if vocabulary.ROW_NUMBERS.fullmatch(name) and is_whole(cells := matrix.column(column)):
            is_index = name.startswith(("index", "level", "Unnamed"))
            if pd.Index(cells).is_unique if is_index else (np.diff(cells) == 1).all():
                numbers[name] = cells
    return matrix.setting_aside(numbers, names.isin(numbers))


def _without_margins(matrix: RawView, reading: Reading) -> RawView:
    """Drop what is no sample: a gene's position at the start, totals and footnotes at the end."""
    ids, values = matrix.row_names, matrix.values
    if ids is None or not isinstance(values, np.ndarray):
        return matrix

    def is_margin(row: int) -> bool:
        name = ids[row]
        is_remark = vocabulary.names_ids(name) or (" " in name and " " not in ids[len(ids) // 2])
        if is_remark and np.isnan(values[row]).all():
            return True
        if row < len(ids) // 2:
            return vocabulary.names_annotation(name)
        is_statistic = vocabulary.names_statistic(name) or name.endswith("%")
        return vocabulary.names_total(name) or (has_total and is_statistic)

    rows = range(len(ids))
    # Alone, "Max" or "SD" may be a sample.
    has_total = any(map(vocabulary.names_total, ids[-_MOST_STATISTICS:]))
    margins = [*takewhile(is_margin, rows), *takewhile(is_margin, reversed(rows))]
    if not margins:
        return matrix
    reading.note(f"{matrix.place}: left out, as no sample: {name_some(ids[margins])}.")
    return matrix.keeping_rows(~np.isin(rows, margins))
