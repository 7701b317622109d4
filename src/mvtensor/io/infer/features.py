"""Keeping classes and whatever else is no measurement out of a view."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.data import MultiViewData
from mvtensor.core.data.categories import source_columns
from mvtensor.core.data.rows import select_columns, to_dense
from mvtensor.core.data.vocabulary import outcome_columns
from mvtensor.core.errors import name_some
from mvtensor.core.types import View
from mvtensor.io.contents import Contents, Labels, RawView
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.arrays.variables import from_one_hot, is_whole, looks_like_classes
from mvtensor.io.infer.cells import typed_frame
from mvtensor.io.infer.outline import edges
from mvtensor.io.names import as_index
from mvtensor.io.options import NONE, Reading, quoted

# In a wide table, a column called "class" is a label at either end, and a word in between.
_NARROW, _ENDS = 60, 3
_PROBED_ROWS, _MOST_CLASSES, _FEWEST_COUNTED = 100, 100, 10


def separate_features(
    matrix: RawView, headings: list[str], has_labels: bool, reading: Reading
) -> Contents:
    """The view without the columns that hold classes or text, and those columns.

    `headings` are the names that a label file gives its classes, and `has_labels` says whether
    there are classes outside the views.
    """
    text = {*matrix.text_columns}
    if matrix.is_table:
        matrix = _without_one_hot(without_counter(matrix, reading))
    if matrix.text_rows:
        reading.note(f"{matrix.place}: the text in {name_some(matrix.text_rows)} was skipped.")
    if matrix.is_table or not (has_labels or matrix.format):
        matrix = _without_unnamed_classes(matrix, reading)
    matrix = _without_named_classes(matrix, headings, reading)
    reading.offer(matrix.text_columns, "labels", "ignore")
    facts = {k: v for k, v in matrix.text_columns.items() if k not in reading.ignore}
    cells = {name: np.asarray(column) for name, column in facts.items()}
    found = [Labels(k, matrix.place, v, matrix.row_names, _rank(k)) for k, v in cells.items()]
    # A format's own fields, such as a family or a platform, are no classes unless named so.
    likely = [name for name in facts if _rank(name) > 0 or not matrix.format]
    outcomes = [name for name in outcome_columns([*facts]) if not vocabulary.names_classes(name)]
    likely = [name for name in likely if name not in (*reading.facts, *outcomes)]
    likely = [n for n in likely if looks_like_classes(cells[n], vocabulary.label_rank(n))]
    facts = {name: cells for name, cells in facts.items() if name not in vocabulary.UNHEADED}
    numeric = [name for name in facts if name not in (*text, *reading.no_features)]
    if numeric and matrix.values.shape[1]:
        reason = f"left out of the features, as IDs or classes: {name_some(numeric)}"
        undo = "--labels none" if matrix.column_names is None else f"--keep {quoted(numeric)}"
        reading.guess(matrix.place, "--ignore", numeric, reason, undo=undo)
    if asked := [name for name in facts if name in reading.facts]:
        reading.note(f"{matrix.place}: {name_some(asked)} became annotations, as asked.")
    found = [labels for labels in found if labels.name in (reading.labels, *likely)]
    typed = typed_frame(facts, matrix.row_names, reading)
    # Whether the other text columns are features is decided as for a DataFrame.
    text = set() if matrix.format in ("BIOM", "Loom") else text
    if len(text) > 1 and all(map(str.isdecimal, text)) and matrix.column_names is None:
        matrix, text = _numbered(matrix, text, reading)
    is_open = typed.columns.isin(text - {*reading.no_features, *headings})
    matrix = replace(matrix, text_columns={n: typed[n].values for n in typed.columns[is_open]})
    return Contents([matrix], found, facts=[(matrix.name, typed)])


def _numbered(matrix: RawView, text: set[str], reading: Reading) -> tuple[RawView, set[str]]:
    """Categories are features only in a table with names. The last may be the classes."""
    if _is_fitted(matrix, reading):
        return matrix, text
    names = as_index(map(matrix.heading, range(matrix.values.shape[1])))
    last = max([*names, *text], key=int) if reading.labels is None else None
    return replace(matrix, column_names=names), text - ({last} - reading.fitted_categories)


def _without_named_classes(matrix: RawView, headings: list[str], reading: Reading) -> RawView:
    names, width = matrix.column_names, matrix.values.shape[1]
    is_label_file = False
    if matrix.is_table and width == 1:
        reading.offer([matrix.name], "labels")
        is_named = vocabulary.names_classes(matrix.name) and looks_like_classes(matrix.column(0))
        is_label_file = is_named or matrix.name == reading.labels
    if names is None:
        aside = {matrix.name: matrix.column(0)} if is_label_file else {}
        return matrix.setting_aside(aside, np.full(width, is_label_file))
    reading.offer(names, "labels", "ignore", "keep")
    kept = {*reading.fitted_features, *reading.keep}
    is_aside = names.isin([*reading.no_features, *reading.left_out_at_fit(matrix.place)])
    ends = range(width) if width <= _NARROW else [*range(_ENDS), *range(width - _ENDS, width)]
    # A y beside an x is a coordinate.
    kept |= {"y", "Y"} if any(names[column] in ("x", "X") for column in ends) else set()
    suspects = [c for c in ends if is_label_file or vocabulary.names_classes(names[c])]
    suspects = [c for c in suspects if not vocabulary.is_like_others(names[c], names)]
    suspects = [c for c in suspects if matrix.is_table and names[c] not in kept]
    for column in {*suspects, *np.flatnonzero(names.isin({*headings} - {*reading.keep})).tolist()}:
        cells, rank = matrix.column(column), vocabulary.label_rank(names[column])
        # A few new samples may all be of one class, or each of another.
        is_new = bool(reading.model) and column in suspects and is_whole(cells)
        is_aside[column] |= is_new or looks_like_classes(cells, rank - 1) or np.isnan(cells).all()
    return matrix.features_aside(is_aside)


def _without_one_hot(matrix: RawView) -> RawView:
    """A table named as classes, or columns such as ``class_a`` and ``class_b``, become one."""
    (n_rows, width), names = matrix.values.shape, matrix.column_names
    groups = {matrix.name: np.ones(width, dtype=bool)} if 1 < width <= n_rows // 2 else {}
    if names is not None and width <= _NARROW:
        stems = names.str.rpartition("_", expand=False).str[0]
        groups = {stem: stems == stem for stem in stems[stems.duplicated()]} | groups
    for name in filter(vocabulary.names_classes, groups):
        marks = to_dense(select_columns(matrix.values, np.flatnonzero(groups[name])))
        if (classes := from_one_hot(marks)) is not None:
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
    return matrix.values.shape[1] in reading.fitted("n_features_")


def without_copies_of_labels(
    data: MultiViewData, matrices: list[RawView], reading: Reading
) -> MultiViewData:
    """Drop a column that only repeats the true classes, and point out any that might."""
    views, features = list(data.views), list(data.feature_names)
    for position, matrix in enumerate(matrices):
        if _is_fitted(matrix, reading) or matrix.name in data.pairwise:
            continue
        names, others = features[position], data.other_columns[matrix.name]
        sources = source_columns(names or (), others.columns)
        ends = _ends_like_classes(views[position], is_bare=matrix.is_table and not names)
        suspects = {names[c] if names else matrix.heading(c): cells for c, cells in ends.items()}
        suspects |= {source: others[source].to_numpy() for source in sources if source}
        copies = []
        for heading in (heading for heading in suspects if heading not in reading.keep):
            if _are_same_classes(suspects[heading], data.labels):
                reason = f"column {heading!r} repeats the classes, and was left out"
                reading.leave_out(matrix.place, [heading], reason)
                copies.append(heading)
            elif matrix.is_table and heading not in others:
                reason = f"column {heading!r} has only a few whole numbers, and stays a feature"
                undo = f"--labels {quoted(heading)}"
                reading.guess(matrix.place, "--keep", heading, reason, undo=undo, is_weak=True)
        if copies:
            headings = [s or name for s, name in zip(sources, names or (), strict=True)]
            headings = headings or list(map(matrix.heading, range(views[position].shape[1])))
            kept = np.flatnonzero(~np.isin(headings, copies))
            views[position] = select_columns(views[position], kept)
            features[position] = names and [names[column] for column in kept]
    return replace(data, views=views, feature_names=features)


def _are_same_classes(numbers: np.ndarray, labels: np.ndarray | None) -> bool:
    pairs = pd.DataFrame({"number": numbers, "label": labels}).dropna()
    distinct = pairs.drop_duplicates()
    return 1 < len(distinct) < len(pairs) // 2 and bool((distinct.nunique() == len(distinct)).all())


def _ends_like_classes(values: View, is_bare: bool = False) -> dict[int, np.ndarray]:
    """The first and last columns, where a few whole numbers stand out beside fractions.

    In a table that `is_bare` of headings, other whole columns do not clear the last.
    """
    n_rows, width = values.shape
    start = None if width <= _ENDS or sparse.issparse(values) else values[:_PROBED_ROWS]
    # One column spares most views of counts a look at all the others.
    if not isinstance(start, np.ndarray) or is_whole(start[:, 1]):
        return {}
    ends = [column for column in (0, width - 1) if is_whole(start[:, column])]
    inner = start[:, 1:-1]
    if ends and (np.nan_to_num(inner) % 1 == 0).all(axis=0).any():
        ends = [column for column in ends if column and is_bare]
    return {
        column: cells
        for column in ends
        if looks_like_classes(cells := to_dense(select_columns(values, np.array([column]))).ravel())
        and len(np.unique(cells)) <= min(_MOST_CLASSES, n_rows // 4)
    }


def _rank(name: str) -> int:
    rank = vocabulary.label_rank(name)
    return max(rank, 0) if vocabulary.names_classes(name) else rank


def without_counter(matrix: RawView, reading: Reading) -> RawView:
    """Each trip through pandas, R or a spreadsheet can add a column of row numbers."""
    (n_rows, width), names, numbers = matrix.values.shape, matrix.column_names, []
    if names is None or not matrix.is_table or not n_rows or _is_fitted(matrix, reading):
        return matrix
    start = to_dense(matrix.values[:_FEWEST_COUNTED])
    counts = (np.diff(start, axis=0) == 1).all(axis=0) & np.isin(start[0], (0, 1))
    for column in edges(width):
        name, is_counting = names[column], counts[column] and n_rows >= _FEWEST_COUNTED
        is_suspect = is_counting or (column < _ENDS and vocabulary.ROW_NUMBERS.fullmatch(name))
        if is_suspect and name not in reading.keep and is_whole(cells := matrix.column(column)):
            is_index = name.lower().startswith(("index", "level", "unnamed"))
            if pd.Index(cells).is_unique if is_index else (np.diff(cells) == 1).all():
                numbers.append(name)
    return matrix.features_aside(names.isin(numbers))
