"""Whether a table without a number is a view of categories, or tells the samples' classes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mvtensor.core.data.columns import MIXED, categories_in
from mvtensor.io.contents import Contents, RawView, TextGrid
from mvtensor.io.infer.outline import find_id_column
from mvtensor.io.names import as_index
from mvtensor.io.options import Reading

# Beside other views, fewer columns of text are a sample sheet, which holds the classes.
_FEWEST_QUESTIONS = 4
_SAMPLE_SHEET = re.compile(r"(?i)meta|sample|annot|design|coldata|label|class|truth|group|info")


def with_questionnaires(contents: Contents, is_alone: bool, reading: Reading) -> Contents:
    views = [_as_view(grid, is_alone, reading) for grid in contents.grids]
    grids = [grid for grid, view in zip(contents.grids, views, strict=True) if not view]
    return replace(contents, matrices=[*contents.matrices, *filter(None, views)], grids=grids)


def are_answers(name: str, columns: dict[str, Any], is_alone: bool, reading: Reading) -> bool:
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
    columns = grid.columns(header, body)
    if not are_answers(grid.name, columns, is_alone, reading):
        return None
    at = find_id_column(header if has_header else None, body[:300].tolist(), grid.place, reading)
    ids, corner = (None, "") if at is None else (as_index(columns.pop([*columns][at])), header[at])
    view = RawView(grid.name, grid.place, np.empty((len(body), 0)), ids, as_index([]))
    return replace(view, format="categories", corner=corner, text_columns=columns)
