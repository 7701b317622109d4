"""IDs that show only beside the other tables, and row numbers that are none."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mvtensor.core.data import Table
from mvtensor.core.data.columns import AUTO
from mvtensor.core.data.pairwise import as_pairwise
from mvtensor.core.data.rows import absent_rows, to_dense
from mvtensor.io.contents import RawView
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.habits import overlap, respell
from mvtensor.io.names import as_index, shared_part
from mvtensor.io.options import AXES, NONE, Reading, quoted

_MOST_COMPARED, _FEWEST_IDS = 2000, 10
_FEWEST_KEYS, _MOST_KEYS = 5, 2


def with_one_axis(matrix: RawView, reading: Reading) -> RawView:
    """A graph or distances, with its columns in the order of its rows. R respells only a header."""
    rows, columns = matrix.row_names, matrix.column_names
    is_open = matrix.is_table or not matrix.is_settled
    if rows is None or columns is None or len(rows) != len(columns) or not is_open:
        return matrix
    kind = reading.kinds.get(matrix.name, AUTO)
    if overlap(rows, columns, reading) > 0.5:
        columns = respell([rows, columns], [matrix.place] * 2, replace(reading, spellings={}))[1]
    if not (table := as_pairwise(Table(matrix.name, matrix.values, rows, list(columns)), kind)):
        return matrix
    square = replace(matrix, values=table.values, column_names=None, is_pairwise=True)
    return replace(square, is_table=False, format="square")


def with_shared_ids(
    matrices: list[RawView], listed: list[pd.Index], reading: Reading
) -> list[RawView]:
    """A column that did not look like IDs holds them if another table, or `listed`, has them."""
    lacking = [m for m in matrices if m.is_table and m.row_names is None and not reading.id_column]
    whole = {matrix: _whole_columns(matrix, matrices, reading) for matrix in lacking}
    found = {}
    for matrix, own in whole.items():
        others = [other for other in matrices if other is not matrix]
        named = [ids for m in others for axis in AXES if (ids := m.names_along(axis)) is not None]
        known = [*named, *listed, *(ids for m in others for ids in whole.get(m, {}).values())]
        # Under one heading they are IDs even if few agree, which is then refused.
        firsts = [m.heading(0) for m in others if 0 in whole.get(m, {})]
        if 0 in own and 0 in _key_columns(matrix, matrices) and matrix.heading(0) in firsts:
            known = [own[0]]
        shared = [c for c in own if any(overlap(own[c], ids, reading) > 0.5 for ids in known)]
        long = [ids for ids in named if 2 * len(ids) > matrix.values.shape[0]]
        # IDs that repeat often pass for classes, and the rows would be matched by position.
        heading = _text_column_among(matrix, long, reading)
        if heading is None and shared:
            heading = matrix.heading(shared[0])
            is_key = np.arange(matrix.values.shape[1]) == shared[0]
            found[matrix] = matrix.setting_aside({heading: own[shared[0]].to_numpy()}, is_key)
        if heading is not None:
            found[matrix] = _with_ids(found.get(matrix, matrix), heading)
            reading.guess(matrix.place, "--id-column", heading, "another table has the same IDs")
        elif 0 in own and own[0].is_unique:
            reason = "the first column has distinct whole numbers, and was read as a feature"
            undo = f"--id-column {quoted(matrix.heading(0))}"
            reading.guess(matrix.place, "--id-column", NONE, reason, undo=undo, is_weak=True)
    return [found.get(matrix, matrix) for matrix in matrices]


def with_matching_ids(matrix: RawView, matrices: list[RawView], reading: Reading) -> RawView:
    """A sample may have two names, such as an accession and a title. Take the one that matches."""
    if matrix.format and reading.id_column:
        reading.offer([matrix.corner, *matrix.text_columns], "id_column")
        if reading.id_column in matrix.text_columns:
            return _with_ids(matrix, reading.id_column)
    others = [m.row_names for m in matrices if m is not matrix and m.row_names is not None]
    is_open = matrix.row_names is not None and matrix.text_columns and not reading.id_column
    if is_open and not any(overlap(matrix.row_names, ids, reading) for ids in others):
        heading = _text_column_among(matrix, others, reading)
        if heading and as_index(matrix.text_columns[heading]).is_unique:
            reason = f"the samples go by {heading!r}, since only that matches another table"
            reading.guess(matrix.place, "--id-column", heading, reason, undo="--id-column")
            return _with_ids(matrix, heading)
    return matrix


def _text_column_among(matrix: RawView, known: list[pd.Index], reading: Reading) -> str | None:
    flagged = reading.no_features
    for heading, cells in matrix.text_columns.items() if known else ():
        own = as_index(cells)
        is_free = heading not in flagged and not vocabulary.names_classes(heading)
        is_free = is_free and not own[0].isdecimal()
        if is_free and any(overlap(own, ids, reading) > 0.5 for ids in known):
            return heading
    return None


def _with_ids(matrix: RawView, heading: str) -> RawView:
    rest = {name: cells for name, cells in matrix.text_columns.items() if name != heading}
    if matrix.row_names is not None:
        rest[matrix.corner or "id"] = matrix.row_names.to_numpy()
    ids = as_index(matrix.text_columns[heading])
    return replace(matrix, row_names=ids, corner=heading, text_columns=rest)


def _whole_columns(
    matrix: RawView, matrices: list[RawView], reading: Reading
) -> dict[int, pd.Index]:
    """Whole numbers that hardly repeat: in the first column, or under a heading that recurs."""
    n_rows, width = matrix.values.shape
    if n_rows < _FEWEST_KEYS or width < 2:
        return {}
    columns = {*_key_columns(matrix, matrices), *([0] if n_rows >= _FEWEST_IDS else [])}
    fitted = {*reading.fitted_features, *reading.keep}
    start = to_dense(matrix.values[:_MOST_COMPARED])
    return {
        column: as_index(matrix.column(column))
        for column in sorted(columns)
        if (start[:, column] == np.rint(start[:, column])).all()
        and len(np.unique(start[:, column])) >= 0.95 * len(start)
        and matrix.heading(column) not in fitted
    }


def _key_columns(matrix: RawView, matrices: list[RawView]) -> list[int]:
    """The columns whose heading another table has too, though its features are others."""
    names, columns = matrix.column_names, []
    for other in matrices:
        if other is not matrix and names is not None and other.column_names is not None:
            shared = np.flatnonzero(names.isin([other.corner, *other.column_names])).tolist()
            if len(shared) <= min(_MOST_KEYS, len(names) - 1, len(other.column_names) - 1):
                columns += shared
    return columns


def without_row_numbers(matrices: list[RawView], reading: Reading) -> list[RawView]:
    """Drop the row numbers that R and pandas write, where they would match the wrong rows."""
    named = {i: ids for i, matrix in enumerate(matrices) if (ids := matrix.row_names) is not None}
    numbered = [i for i in named if matrices[i].corner in vocabulary.UNHEADED]
    numbered = [i for i in numbered if vocabulary.is_counter(named[i])]
    if reading.id_column or not numbered:
        return matrices
    first, others = named[numbered[0]], [ids for i, ids in named.items() if i not in numbered]
    are_alike = not others and all(named[i].equals(first) for i in numbered)
    if are_alike or any(shared_part(first, ids) > 0.5 for ids in others):
        return matrices
    for i in numbered:
        reading.guess(matrices[i].place, "--id-column", NONE, "its row numbers match nothing")
    return [replace(m, row_names=None) if i in numbered else m for i, m in enumerate(matrices)]


def without_empty_rows(matrices: list[RawView], reading: Reading) -> list[RawView]:
    """Without IDs, an empty row is a gap or a sample that lacks the view. The lengths tell."""
    empty = [np.zeros(matrix.values.shape[0], dtype=bool) for matrix in matrices]
    for matrix, rows in zip(matrices, empty, strict=True):
        is_bare = matrix.is_table and matrix.row_names is None
        if is_bare and isinstance(matrix.values, np.ndarray) and matrix.values.size:
            rows[:] = absent_rows(matrix.values)
    closing = [np.logical_and.accumulate(rows[::-1])[::-1] for rows in empty]
    choices = [empty, closing]
    if len({len(rows) for rows in empty}) == 1:
        choices = [[np.logical_and.reduce(empty)] * len(empty)]
    gaps = next((each for each in choices if len({(~rows).sum() for rows in each}) == 1), empty)
    for matrix, rows, dropped in zip(matrices, empty, gaps, strict=True):
        for row in np.flatnonzero(rows & ~dropped)[:1].tolist():
            reading.note(
                f"{matrix.place}: empty rows, such as {matrix.locate(row)}, were taken as samples "
                "that lack this view. If they are only gaps, delete them."
            )
    return [matrix.keeping_rows(~rows) for matrix, rows in zip(matrices, gaps, strict=True)]
