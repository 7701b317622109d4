"""Tables of bare text, which hold true classes, annotations or a questionnaire's answers."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from mvtensor.core.data.columns import MIXED, categories_in
from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import Contents, Labels, RawView, TextGrid
from mvtensor.io.formats.numbers import whole_number
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.arrays.variables import from_one_hot, looks_like_classes
from mvtensor.io.infer.cells import typed_frame
from mvtensor.io.infer.habits import overlap, respell
from mvtensor.io.infer.outline import find_id_column
from mvtensor.io.matching import has_ids, mismatch
from mvtensor.io.names import as_index, shared_part
from mvtensor.io.options import Reading

# The columns' names, the rows below them, the column of IDs, and whether there is a header.
_Layout = tuple[list[str], np.ndarray, int | None, bool]
_MOST_ID_COLUMNS = 30
# Beside other views, fewer columns of text are a sample sheet, which holds the classes.
_FEWEST_QUESTIONS = 4
_SAMPLE_SHEET = re.compile(r"(?i)meta|sample|annot|design|coldata|label|class|truth|group|info")


def labels_in(grid: TextGrid, samples: pd.Index, reading: Reading) -> Labels:
    """The named column, or else the first after the IDs."""
    header, body, at, has_header = _split(grid, samples, reading)
    reading.offer([grid.name, *header], "labels")
    last = len(header) - 1
    others = sorted((c for c in range(len(header)) if c != at), key=lambda c: c < (at or 0))
    others = [c for c in others if c == last or not _is_key(body[:, c])] or others
    if not reading.is_truth:
        others.sort(key=lambda column: vocabulary.names_sex(header[column]))
    if at == last:
        others.sort(key=lambda column: -vocabulary.label_rank(header[column]))
    column = header.index(reading.labels) if reading.labels in header else others[0]
    values, name = body[:, column], header[column] if has_header else grid.name
    if reading.labels not in header and (marked := _one_hot(body[:, others])) is not None:
        values, name = np.array(header, dtype=object)[others][marked], grid.name
    elif reading.is_truth and reading.labels is None and len(others) > 1:
        _note_choice(grid.place, name, [header[other] for other in others[1:]], reading)
    if reading.labels in (grid.name, header[column]):
        name = reading.labels or name
    own = None if at is None else as_index(body[:, at])
    rank = max(vocabulary.label_rank(name), vocabulary.label_rank(grid.name), 0)
    return Labels(name, grid.place, values, own, -1 if vocabulary.names_sex(name) else rank)


def facts_in(grid: TextGrid, samples: pd.Index, reading: Reading) -> pd.DataFrame:
    header, body, at, _ = _split(grid, samples, reading)
    if (own := None if at is None else as_index(body[:, at])) is None:
        reading.note(f"{grid.place} or the views have no sample IDs, so rows match by position.")
    elif shared_part(own, samples) < reading.min_overlap:
        raise mismatch(grid.place, own, samples)
    else:  # A row of units must not make its columns text.
        body, own = body[own.isin(samples)], own[own.isin(samples)]
        if n_absent := int((~samples.isin(own)).sum()):
            reading.note(f"{grid.place} has no row for {n_absent:,} of the samples.")
    kept = [column for column, name in enumerate(header) if column != at and name]
    return typed_frame(grid.columns([header[c] for c in kept], body[:, kept]), own, reading)


def _split(grid: TextGrid, samples: pd.Index, reading: Reading) -> _Layout:
    cells, n_samples = _trimmed(grid), len(samples)
    if len(cells) < 2 and cells.size < n_samples:
        raise InputError(f"{grid.place} has a header but no rows of data.")
    if cells.shape[1] > len(cells):
        down, across = (max(_shares(each, samples, reading)) for each in (cells, cells.T))
        is_across = len(cells) < n_samples and cells.shape[1] in (n_samples, n_samples + 1)
        cells = cells.T if is_across or across > down else cells
    if (at := _find_ids(cells, samples, reading)) is None:
        has_header = _starts_with_header(cells, n_samples)
    else:
        own = respell([samples, as_index(cells[:, at])], ["the views", grid.place], reading)[1]
        cells[:, at], has_header = own, own[0] not in samples
    body = cells[int(has_header) :]
    if at is None and has_ids(samples) and not vocabulary.is_counter(samples):
        for own in map(as_index, filter(_is_key, body.T[:-1])):
            if not vocabulary.is_counter(own):
                raise mismatch(grid.place, own, samples)
    header = list(cells[0]) if has_header else [str(n + 1) for n in range(cells.shape[1])]
    return header, body, at, has_header


def headings(grid: TextGrid) -> list[str]:
    """The name that the classes have by default, which a view's column must not have."""
    name, *below = grid.cells[:, :2][:, -1]
    is_own_name = name not in ("", "x", "V1", "V2") and whole_number(name) is None
    return [name] if is_own_name and len(below) > 1 and name not in below else []


def has_classes(grid: TextGrid) -> bool:
    columns = grid.cells.T if len(grid.cells) >= grid.cells.shape[1] else grid.cells
    return any(looks_like_classes(cells[cells != ""][1:]) for cells in columns[:_MOST_ID_COLUMNS])


def _trimmed(grid: TextGrid) -> np.ndarray:
    """The cells without titles and empty lines."""
    if not (cells := grid.cells[(grid.cells != "").any(axis=1)]).size:
        raise InputError(f"{grid.place} is empty. Export or download it again.")
    n_filled = (is_filled := cells != "").sum(axis=1)
    usual = int(np.median(n_filled))
    # R and pandas leave the corner empty, where a title leaves the end empty.
    lacks_corner = (n_filled == usual - 1) & ~is_filled[:, is_filled.any(axis=0).argmax()]
    start = int(np.argmax((n_filled >= usual) | lacks_corner))
    return cells[start:, is_filled[start:].any(axis=0)]


def _shares(cells: np.ndarray, ids: pd.Index, reading: Reading) -> list[float]:
    if not has_ids(ids) or min(cells.shape) < 2:
        return [0]
    columns = map(as_index, cells.T[:_MOST_ID_COLUMNS])
    varied = (own if 2 * own[:1000].nunique() >= len(own[:1000]) else None for own in columns)
    return [overlap(own, ids, reading) for own in varied]


def _find_ids(cells: np.ndarray, ids: pd.Index, reading: Reading) -> int | None:
    if not max(shares := _shares(cells, ids, reading)):
        return None
    heading, *own = cells[:, best := int(np.argmax(shares))]
    # Row numbers that count from 0 in one table, and from 1 in the other, are no IDs.
    is_shifted = not heading and own[0] != ids[0] and all(map(vocabulary.is_counter, (own, ids)))
    return None if is_shifted else best


def _is_key(cells: np.ndarray) -> bool:
    start = cells[:1000]
    return len(set(start)) == len(start) > 2


def _starts_with_header(cells: np.ndarray, n_samples: int) -> bool:
    """A heading occurs nowhere below it, where a class does."""
    first, column = cells[0], cells[1:, -1]
    if len(cells) == n_samples + 1 and first[-1] == "0":
        return True  # The name that pandas gives a column without one.
    if not len(column) or (column == first[-1]).any():
        return False
    if len(cells) == n_samples + 1 or (len(first) > 1 and first[0] == ""):
        return True
    if whole_number(first[-1]) is not None:
        return False
    is_named = any(vocabulary.label_rank(name) or vocabulary.names_ids(name) for name in first[-2:])
    are_numbers = all(whole_number(cell) is not None for cell in column[:20])
    return is_named or are_numbers or pd.Series(column).value_counts().min() > 2


def _one_hot(cells: np.ndarray) -> np.ndarray | None:
    ones, zeros = ("1", "1.0", "TRUE", "True"), ("0", "0.0", "FALSE", "False")
    is_binary = all(np.isin(part, ones + zeros).all() for part in (cells[:10], cells))
    return from_one_hot(np.isin(cells, ones)) if cells.shape[1] > 1 and is_binary else None


def choose(candidates: list[Labels], reading: Reading) -> Labels | None:
    if named := [labels for labels in candidates if labels.name == reading.labels]:
        return named[0]
    usable = [labels for labels in candidates if labels.rank >= 0 or reading.is_truth]
    if not (best := max(usable, key=lambda labels: labels.rank, default=None)):
        return None
    others = {labels.name.rpartition(":")[2] for labels in usable} - {best.name.rpartition(":")[2]}
    if others or not reading.is_truth:
        _note_choice(best.place, best.name, sorted(others), reading)
    return best


def _note_choice(place: str, name: str, others: list[str], reading: Reading) -> None:
    such = f", such as {name_some(others, 3)}," if others else ""
    is_sure = not others and vocabulary.label_rank(name) == 2
    undo = "" if is_sure else f"--labels with another name{such} or none"
    reason = f"{name!r} was taken as the true classes, for scoring only"
    reading.guess(place, "--labels", name, reason, undo=undo)


def with_questionnaires(contents: Contents, is_alone: bool, reading: Reading) -> Contents:
    views = [_as_view(grid, is_alone, reading) for grid in contents.grids]
    grids = [grid for grid, view in zip(contents.grids, views, strict=True) if not view]
    return replace(contents, matrices=[*contents.matrices, *filter(None, views)], grids=grids)


def has_features(matrix: RawView, is_alone: bool, reading: Reading) -> bool:
    """Whether it has numbers, or else categories that are answers and no facts about samples."""
    name, columns = matrix.name, matrix.text_columns
    if matrix.values.shape[1]:
        return True
    is_asked = reading.kinds.get(name) == MIXED or name in reading.views
    is_asked |= bool({*columns} & {*reading.keep, *reading.fitted_categories})
    n_questions = len(categories_in(pd.DataFrame(columns)))
    is_likely = n_questions >= _FEWEST_QUESTIONS and not _SAMPLE_SHEET.search(name)
    return name != reading.labels and (is_asked or is_likely or (is_alone and n_questions > 1))


def _as_view(grid: TextGrid, is_alone: bool, reading: Reading) -> RawView | None:
    n_filled = (grid.cells != "").sum(axis=1)
    start = int(np.argmax(2 * n_filled > n_filled.max()))
    rows = grid.cells[start:][n_filled[start:] > 0]
    if len(rows) < 2:
        return None
    # Answers recur in their column, and headings do not.
    has_header = reading.header_row != 0 and (rows[1:] == rows[:1]).any(axis=0).mean() < 0.5
    header = list(rows[0]) if has_header else [str(n + 1) for n in range(rows.shape[1])]
    body = rows[int(has_header) :]
    view = RawView(grid.name, grid.place, np.empty((len(body), 0)), None, as_index([]))
    view.text_columns = grid.columns(header, body)
    reading.offer(header, "keep")
    if not has_features(view, is_alone, reading):
        return None
    at = find_id_column(header if has_header else None, body[:300].tolist(), grid.place, reading)
    if at is not None:
        ids = view.text_columns.pop([*view.text_columns][at])
        view.row_names, view.corner = as_index(ids), header[at]
    return replace(view, format="categories")
