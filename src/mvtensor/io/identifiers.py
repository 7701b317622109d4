"""Checking sample IDs, so that a fault is named with its file and its place."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io import vocabulary
from mvtensor.io.contents import RawView, empty_rows, to_dense
from mvtensor.io.options import AXES, Reading

_MOST_COMPARED, _MOST_SEARCHED = 2000, 20_000
_FEWEST_IDS = 10
_FEWEST_KEYS, _MOST_KEYS = 5, 2


def shared_part(a: pd.Index, b: pd.Index) -> float:
    """The share of the shorter list that is in the longer one; estimated, if both are long."""
    short, long = sorted((a, b), key=len)
    sample = short[:: max(1, len(short) // _MOST_COMPARED)]
    if len(short) == len(long) and sample.equals(long[:: max(1, len(short) // _MOST_COMPARED)]):
        return 1.0
    # Asking whether it is unique builds the hash table that the join needs later.
    n_shared = (long.get_indexer(sample) >= 0).sum() if long.is_unique else sample.isin(long).sum()
    return float(n_shared / max(1, len(sample)))


def with_shared_ids(
    matrices: list[RawView], listed: list[pd.Index], reading: Reading
) -> list[RawView]:
    """A column that did not look like IDs holds them if another table, or `listed`, has them."""
    lacking = [m.is_table and m.row_names is None and not reading.id_column for m in matrices]
    if not any(lacking):
        return matrices
    whole = [
        _whole_columns(matrix, matrices, reading) if is_lacking else {}
        for matrix, is_lacking in zip(matrices, lacking, strict=True)
    ]
    result = list(matrices)
    for position in np.flatnonzero(lacking).tolist():
        matrix, own = matrices[position], whole[position]
        others = [other for other in matrices if other is not matrix]
        named = [ids for m in others for axis in AXES if (ids := m.names_along(axis)) is not None]
        numbered = [ids for columns in whole if columns is not own for ids in columns.values()]
        # Under one heading they are IDs even if few agree, which is then refused.
        firsts = [m.heading(0) for m, columns in zip(matrices, whole, strict=True) if 0 in columns]
        is_key = (
            0 in own and 0 in _key_columns(matrix, matrices) and firsts.count(matrix.heading(0)) > 1
        )
        known = [own[0]] if is_key else [*named, *numbered, *listed]
        result[position] = _with_text_ids(matrix, named, reading) or _with_whole_ids(
            matrix, own, known, reading
        )
    return result


def _with_text_ids(matrix: RawView, known: list[pd.Index], reading: Reading) -> RawView | None:
    """IDs that repeat often pass for classes, and the rows would then be matched by position."""
    known = [ids for ids in known if 2 * len(ids) > matrix.values.shape[0]]
    for heading, cells in matrix.text_columns.items() if known else ():
        if heading in (reading.labels, *reading.ignore) or vocabulary.names_classes(heading):
            continue
        own = vocabulary.text_index(cells)
        if not own[0].isdecimal() and any(shared_part(own, ids) > 0.5 for ids in known):
            rest = {name: text for name, text in matrix.text_columns.items() if name != heading}
            return replace(matrix, row_names=own, corner=heading, text_columns=rest)
    return None


def _with_whole_ids(
    matrix: RawView, columns: dict[int, pd.Index], known: list[pd.Index], reading: Reading
) -> RawView:
    for column, own in columns.items():
        if any(shared_part(own, ids) > 0.5 for ids in known):
            rest = matrix.keeping_columns(np.arange(matrix.values.shape[1]) != column)
            return replace(rest, row_names=own, corner=matrix.heading(column))
    if 0 in columns and columns[0].is_unique:
        reading.note(
            f"{matrix.place}: the first column was read as a feature. If its whole "
            f"numbers are IDs, pass --id-column {shlex.quote(matrix.heading(0))}."
        )
    return matrix


def _whole_columns(
    matrix: RawView, matrices: list[RawView], reading: Reading
) -> dict[int, pd.Index]:
    """Whole numbers that hardly repeat: in the first column, or under a heading that recurs."""
    n_rows, width = matrix.values.shape
    if n_rows < _FEWEST_KEYS or width < 2:
        return {}
    columns = {*_key_columns(matrix, matrices), *([0] if n_rows >= _FEWEST_IDS else [])}
    fitted = {name for view in reading.model for name in view.feature_names or ()}
    start = to_dense(matrix.values[:_MOST_COMPARED])
    return {
        column: vocabulary.text_index(matrix.column(column))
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
    unheaded = [i for i in named if matrices[i].corner in ("", "Unnamed: 0")]
    if reading.id_column or not (
        numbered := [i for i in unheaded if vocabulary.is_counter(named[i])]
    ):
        return matrices
    first, others = named[numbered[0]], [ids for i, ids in named.items() if i not in numbered]
    are_alike = not others and all(named[i].equals(first) for i in numbered)
    if are_alike or any(shared_part(first, ids) > 0.5 for ids in others):
        return matrices
    return [replace(m, row_names=None) if i in numbered else m for i, m in enumerate(matrices)]


def without_empty_rows(matrices: list[RawView], reading: Reading) -> list[RawView]:
    """Without IDs, an empty row is a gap or a sample that lacks the view. The lengths tell."""
    empty = [
        empty_rows(matrix.values)
        if matrix.is_table and matrix.row_names is None and isinstance(matrix.values, np.ndarray)
        else np.zeros(matrix.values.shape[0], dtype=bool)
        for matrix in matrices
    ]
    if not any(rows.any() for rows in empty):
        return matrices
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
    return [
        m.keeping_rows(~rows) if rows.any() else m for m, rows in zip(matrices, gaps, strict=True)
    ]


def check_ids(matrix: RawView) -> None:
    ids = matrix.row_names
    if ids is None:
        return
    second = matrix.text_columns.get(matrix.corner) if matrix.corner else None
    if second is not None and not vocabulary.text_index(second).equals(ids):
        raise InputError(
            f"{matrix.place} has two columns {matrix.corner!r} that differ, as if two tables lay "
            "side by side. Give each table a file or a sheet of its own."
        )
    if ids.is_unique and "" not in ids:
        return
    if "" in ids:
        row = int(np.argmax(ids == ""))
        raise InputError(
            f"{matrix.place}, {matrix.locate(row)} has no sample ID. Fill it in or remove it, "
            "or pass --id-column none to match samples by position."
        )
    again = np.flatnonzero(ids.duplicated())
    first = int(np.argmax(ids == ids[again[0]]))
    more = f", and {len(again) - 1:,} more are repeated" if len(again) > 1 else ""
    raise InputError(
        f"{matrix.place}: the sample ID {ids[first]!r} is repeated, in {matrix.locate(first)} and "
        f"{matrix.locate(int(again[0]))}{more}. Give each sample its own ID. If these are not "
        "the samples' IDs, pass --id-column or --samples-in."
    )


def check_matching(matrices: list[RawView], reading: Reading) -> None:
    """Tables with IDs must share a fair part of them, and the others must be equally long."""
    named = [(m, m.row_names) for m in matrices if m.row_names is not None]
    for matrix, ids in reversed(named if len(named) > 1 else []):
        shares = [(shared_part(ids, them), m, them) for m, them in named if m is not matrix]
        share, other, other_ids = max(shares, key=lambda entry: entry[0])
        if share < reading.min_overlap:
            fix = "if the samples are in columns, pass --samples-in columns; if so few"
            raise InputError(
                f"{describe_mismatch(matrix.place, ids, other.place, other_ids)} Use the same IDs "
                f"in every table, or name their column with --id-column; {fix} are truly shared, "
                "pass --min-overlap 0."
            )
        if share < 1:
            _note_near_misses(matrix, ids, other, other_ids, reading)
    unnamed = [matrix for matrix in matrices if matrix.row_names is None]
    for matrix in matrices if unnamed else ():
        if matrix.values.shape[0] != unnamed[0].values.shape[0]:
            raise InputError(
                f"{unnamed[0].place} has {unnamed[0].values.shape[0]:,} rows and no sample IDs, "
                f"but {matrix.place} has {matrix.values.shape[0]:,} rows, so they cannot be "
                "matched. Give every table the same samples, or a column of IDs (--id-column). "
                "If the samples are in columns, pass --samples-in columns; if one is no view, "
                "leave it out with --ignore."
            )
    if len(matrices) > 1 and (tables := [m.place for m in unnamed if m.is_table or named]):
        reading.note(
            f"{', '.join(tables)}: no sample IDs were found, so rows are matched by position. "
            "--id-column names a column of IDs."
        )


def _note_near_misses(
    matrix: RawView, ids: pd.Index, other: RawView, other_ids: pd.Index, reading: Reading
) -> None:
    """A spreadsheet turns 007 into 7 but leaves 100 alone, so the rest can match well."""
    starts = [(ids[:_MOST_SEARCHED], other_ids), (other_ids[:_MOST_SEARCHED], ids)]
    own, theirs = (start[rest.get_indexer(start) < 0] for start, rest in starts)
    spellings = dict(zip(_bare(theirs), theirs, strict=True))
    for name, bare in zip(own, _bare(own), strict=True):
        if bare in spellings:
            first, second = sorted([(matrix.place, name), (other.place, spellings[bare])])
            reading.note(
                f"Some IDs differ only in spelling, such as {first[1]!r} in {first[0]} and "
                f"{second[1]!r} in {second[0]}, and were taken as different samples. If they "
                "are the same, spell them alike."
            )
            return


def describe_mismatch(place: str, ids: pd.Index, other_place: str, other_ids: pd.Index) -> str:
    n_shared = int(ids.isin(other_ids).sum())
    cause = ""
    if shared_part(_bare(ids), _bare(other_ids)) > 0.5:
        cause = " They differ only in case, punctuation, leading zeros or the X that R adds."
    return (
        f"{place} shares {f'only {n_shared:,}' if n_shared else 'none'} of its {len(ids):,} "
        f"sample IDs with {other_place}: they start {list(ids[:3])} and "
        f"{list(other_ids[:3])}.{cause}"
    )


def _bare(ids: pd.Index) -> pd.Index:
    return pd.Index([re.sub(r"^x?0*(?=\d)|\.0$|[\W_]", "", name.casefold()) for name in ids])
