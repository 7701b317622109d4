"""Facts about the samples: from cells of text to typed columns in the views' order."""

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData
from mvtensor.core.data.annotations import merge_annotations
from mvtensor.io import identifiers, labels, vocabulary
from mvtensor.io.contents import Contents, TextGrid
from mvtensor.io.options import Reading
from mvtensor.io.tables import numbers


def gather_annotations(
    given: Contents, found: list[tuple[str, pd.DataFrame]], data: MultiViewData, reading: Reading
) -> pd.DataFrame:
    """The user's table first, then what was `found` in the views' own files."""
    samples = data.annotations.index
    sources = [(grid.place, _from_grid(grid, data, reading)) for grid in given.grids] + given.facts
    sources += [
        (name, facts.drop(columns=reading.ignore, errors="ignore")) for name, facts in found
    ]
    return merge_annotations(sources, samples)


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
    factors = {name: pd.factorize(cells) for name, cells in columns.items()}
    texts = {name: vocabulary.as_texts(distinct) for name, (_, distinct) in factors.items()}
    decimal = reading.decimal or numbers.find_decimal(
        t for each in texts.values() for t in each[:99]
    )
    typed = {}
    for name, (codes, _) in factors.items():
        values = _typed(texts[name], decimal or ".", reading)
        typed[name] = pd.Series(pd.api.extensions.take(values, codes, allow_fill=True))
    frame = pd.DataFrame(typed)
    return frame if ids is None or not typed else frame.set_axis(ids)


def _typed(texts: np.ndarray, decimal: str, reading: Reading) -> np.ndarray:
    values = []
    for text in texts:
        value = (
            np.nan
            if numbers.is_missing(text, reading.missing)
            else numbers.parse_number(text, decimal)
        )
        if value is None or numbers.is_code(text):
            is_unknown = [t.casefold() in labels.UNKNOWN or t in reading.missing for t in texts]
            return np.where(is_unknown, np.nan, texts)
        values.append(value)
    array = np.array(values, dtype=float)
    return array.astype(np.int64) if np.isfinite(array).all() and not (array % 1).any() else array
