"""Facts about the samples: from cells of text to typed columns in the views' order."""

from functools import partial

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData
from mvtensor.core.data.annotations import Facts, id_column, merge_annotations
from mvtensor.io import matching
from mvtensor.io.contents import Contents, TextGrid
from mvtensor.io.formats import numbers
from mvtensor.io.infer.dialect import find_decimal
from mvtensor.io.infer.habits import overlap, respell
from mvtensor.io.infer.labels import split_grid
from mvtensor.io.infer.vocabulary import is_code
from mvtensor.io.names import as_index, as_text, shared_part, tidied
from mvtensor.io.options import Reading


def gather_annotations(
    given: Contents, found: list[Facts], data: MultiViewData, reading: Reading
) -> pd.DataFrame:
    """The user's table first, then what was `found` in the views' own files."""
    samples, shared = data.annotations.index, partial(overlap, reading=reading)
    found = [*found, ("the views", data.annotations)] if data.annotations.size else found
    sources = [(grid.place, _from_grid(grid, data, reading)) for grid in given.grids]
    kept = [(name, facts.drop(columns=reading.ignore, errors="ignore")) for name, facts in found]
    for name, facts in [*given.facts, *kept]:
        if samples.inferred_type == "string" and (column := id_column(facts, samples, shared)):
            facts = facts.set_index(facts[column].map(str).to_numpy()).drop(columns=column)
        if facts.size and facts.index.inferred_type == samples.inferred_type == "string":
            facts = facts.set_axis(respell([samples, facts.index], ["the views", name], reading)[1])
        sources.append((name, facts))
    return merge_annotations(sources, samples)


def _from_grid(grid: TextGrid, data: MultiViewData, reading: Reading) -> pd.DataFrame:
    ids = None if data.sample_ids is None else data.annotations.index
    header, body, id_column, _ = split_grid(grid, ids, data.n_samples, reading)
    own = None if id_column is None else as_index(body[:, id_column])
    if own is None or ids is None:
        reading.note(f"{grid.place} or the views have no sample IDs, so rows match by position.")
    elif shared_part(own, ids) < reading.min_overlap:
        raise matching.mismatch(grid.place, own, ids)
    elif n_absent := int((~ids.isin(own)).sum()):
        reading.note(f"{grid.place} has no row for {n_absent:,} of the samples.")
    if own is not None and ids is not None:  # A row of units must not make its columns text.
        body, own = body[own.isin(ids)], own[own.isin(ids)]
    kept = [column for column, name in enumerate(header) if column != id_column and name]
    return typed_frame(grid.columns([header[c] for c in kept], body[:, kept]), own, reading)


def typed_frame(
    columns: dict[str, np.ndarray], ids: pd.Index | None, reading: Reading
) -> pd.DataFrame:
    """Numbers where a whole column holds them, and else text. Codes such as 007 stay text."""
    starts = [as_text(cell) for cells in columns.values() for cell in cells[:100]]
    decimal = reading.decimal or find_decimal(starts) or "."
    return pd.DataFrame({name: _typed(c, decimal, reading) for name, c in columns.items()}, ids)


def _typed(cells: np.ndarray, decimal: str, reading: Reading) -> np.ndarray:
    if isinstance(cells, pd.Categorical):
        gaps = [level for level in cells.categories if matching.is_unknown(str(level), reading)]
        return cells.remove_categories(gaps).reorder_categories(cells.categories.drop(gaps))
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts, values = tidied(distinct), np.full(len(distinct), np.nan)
    has_numbers = any(map(numbers.is_number, texts))
    for position, text in enumerate(texts):
        is_answer = text.casefold() == "none" and not has_numbers
        if is_answer or not numbers.is_missing(text, reading.missing):
            if (value := numbers.parse_number(text, decimal)) is None or is_code(text):
                return np.where([matching.is_unknown(t, reading) for t in texts], np.nan, texts)[
                    codes
                ]
            values[position] = value
    is_whole = np.isfinite(values).all() and not (values % 1).any()
    return values.astype(np.int64 if is_whole else np.float64)[codes]
