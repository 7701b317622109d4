"""Long tables, with a line for each sample and feature, as a matrix for each view."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io import limits
from mvtensor.io.contents import RawView
from mvtensor.io.formats.single_cell import chosen_views
from mvtensor.io.names import as_text, text_index
from mvtensor.io.options import Reading


def spread(
    table: pd.DataFrame, roles: list[str], raw: RawView, reading: Reading, absent: float = np.nan
) -> list[RawView]:
    """`roles` are the columns of the sample, the feature, the value and perhaps the view.

    A further column that is constant within each sample is a fact about it.
    """
    sample, feature, value, *view = roles
    if table[value].dtype.kind not in "biuf":
        raise InputError(f"{raw.place}: --long names {value!r} as the values, but it holds text.")
    is_unnamed = table[feature].isna() | (table[feature] == "")
    for row in table.index[is_unnamed & table[value].notna()][:1]:
        reading.note(
            f"{raw.place}: lines without a feature, such as {raw.locate(row)}, are left out."
        )
    table = table[~is_unnamed]
    for row in table.index[table.duplicated([sample, feature, *view])][:1]:
        pair = [as_text(table[name][row]) for name in (sample, feature)]
        raise InputError(
            f"{raw.place}, {raw.locate(row)}: the sample {pair[0]!r} has a second value for "
            f"{pair[1]!r}. Keep one, or name the columns with --long SAMPLE,FEATURE,VALUE,VIEW."
        )
    n_values = table.drop(columns=roles[1:]).groupby(sample).nunique(dropna=False).max()
    parts = table.groupby(view[0], sort=False, dropna=False) if view else [(raw.name, table)]
    views = []
    for name, part in parts:
        rows, ids = pd.factorize(part[sample], use_na_sentinel=False)
        columns, features = pd.factorize(part[feature], use_na_sentinel=False)
        limits.check_declared(raw.place, 8 * len(ids) * len(features), len(part))
        values = np.full((len(ids), len(features)), absent)
        values[rows, columns] = part[value]
        if n_absent := values.size - len(part):
            meaning = "missing" if absent else "0, since no line has a 0"
            reading.note(f"{raw.place}: {n_absent:,} cells have no line, and count as {meaning}.")
        firsts = part.drop_duplicates(sample)
        facts = {key: firsts[key].to_numpy() for key in n_values.index[n_values == 1]}
        wide = RawView(as_text(name), raw.place, values, text_index(ids), text_index(features))
        views.append(replace(wide, format="long", text_columns=facts))
    return chosen_views(views, reading)
