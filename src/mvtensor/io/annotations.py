"""Facts about the samples: from cells of text to typed columns in the views' order."""

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData
from mvtensor.core.data.annotations import Facts, merge_annotations
from mvtensor.io import identifiers, labels, vocabulary
from mvtensor.io.contents import Contents, TextGrid
from mvtensor.io.options import Reading
from mvtensor.io.tables import numbers


def gather_annotations(
    given: Contents, found: list[Facts], data: MultiViewData, reading: Reading
) -> pd.DataFrame:
    """The user's table first, then what was `found` in the views' own files."""
    sources = [(grid.place, _from_grid(grid, data, reading)) for grid in given.grids] + given.facts
    kept = [(name, facts.drop(columns=reading.ignore, errors="ignore")) for name, facts in found]
    return merge_annotations(sources + kept, data.annotations.index)


def _from_grid(grid: TextGrid, data: MultiViewData, reading: Reading) -> pd.DataFrame:
    ids = None if data.sample_ids is None else data.annotations.index
    header, body, id_column, _ = labels.split_grid(grid, ids, data.n_samples)
    own = None if id_column is None else vocabulary.as_index(body[:, id_column])
    if own is None or ids is None:
        reading.note(f"{grid.place} or the views have no sample IDs, so rows match by position.")
    elif identifiers.shared_part(own, ids) < reading.min_overlap:
        raise labels.mismatch(grid.place, own, ids)
    elif n_absent := int((~ids.isin(own)).sum()):
        reading.note(f"{grid.place} has no row for {n_absent:,} of the samples.")
    columns = {name: body[:, i] for i, name in enumerate(header) if i != id_column and name}
    return typed_frame(columns, own, reading)


def typed_frame(
    columns: dict[str, np.ndarray], ids: pd.Index | None, reading: Reading
) -> pd.DataFrame:
    """Numbers where a whole column holds them, and else text. Codes such as 007 stay text."""
    starts = [vocabulary.as_text(cell) for cells in columns.values() for cell in cells[:100]]
    decimal = reading.decimal or numbers.find_decimal(starts) or "."
    return pd.DataFrame({name: _typed(c, decimal, reading) for name, c in columns.items()}, ids)


def _typed(cells: np.ndarray, decimal: str, reading: Reading) -> np.ndarray:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts, values = vocabulary.as_texts(distinct), np.full(len(distinct), np.nan)
    for position, text in enumerate(texts):
        if not numbers.is_missing(text, reading.missing):
            if (value := numbers.parse_number(text, decimal)) is None or numbers.is_code(text):
                is_unknown = [t.casefold() in labels.UNKNOWN or t in reading.missing for t in texts]
                return np.where(is_unknown, np.nan, texts)[codes]
            values[position] = value
    is_whole = np.isfinite(values).all() and not (values % 1).any()
    return values.astype(np.int64 if is_whole else np.float64)[codes]
