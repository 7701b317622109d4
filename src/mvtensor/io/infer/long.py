"""Long tables, with a line for each sample and feature: their columns' roles, and their views."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io import limits
from mvtensor.io.contents import RawView
from mvtensor.io.formats.single_cell import chosen_views
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.arrays.variables import MOST_VIEWS, is_whole
from mvtensor.io.infer.habits import overlap
from mvtensor.io.names import as_index, as_text, tidied
from mvtensor.io.options import NONE, Reading

_MOST_COLUMNS, _MOST_NUMERIC = 12, 3
_LEAST_FILLED = 0.3


def pivot(matrix: RawView, others: list[RawView], reading: Reading) -> list[RawView]:
    """The views of a long table, or any other matrix as it is."""
    ids, width = matrix.row_names, matrix.values.shape[1]
    is_wide = width > _MOST_COLUMNS and not reading.long
    if not matrix.is_table or matrix.format or is_wide or reading.long == [NONE]:
        return [matrix]
    names = [*([] if ids is None else [matrix.corner]), *matrix.text_columns]
    names += (numeric := list(map(matrix.heading, range(width))))
    reading.offer(names, "long")
    given = [list(reading.long), *(v.split(",") for v in reading.at_fit(matrix.place, "--long"))]
    roles = next((roles for roles in given if roles and {*roles} <= {*names}), None)
    is_narrow = bool(matrix.text_columns) and width <= _MOST_NUMERIC
    is_numbered = ids is None or not len(ids) or ids[0].isdigit()
    has_repeats = ids is not None and not ids.is_unique
    if not roles and not (width and (has_repeats or (is_narrow and is_numbered))):
        return [matrix]
    cells = [*([] if ids is None else [ids]), *map(tidied, matrix.text_columns.values())]
    table = pd.DataFrame(dict(zip(names, [*cells, *map(matrix.column, range(width))], strict=True)))
    roles = roles or _find_roles(table, numeric, matrix.place, others, reading)
    return spread(table, roles, matrix, reading) if roles else [matrix]


def _find_roles(
    table: pd.DataFrame, numeric: list[str], place: str, others: list[RawView], reading: Reading
) -> list[str] | None:
    """The columns of the sample, the feature and the value, and perhaps that of the view."""
    levels = table.nunique(dropna=False)
    measured = [name for name in numeric if not is_whole(table[name].to_numpy())]
    varied = [name for name in measured if 2 * levels[name] > levels[measured].max()]
    value = ([n for n in numeric if n.casefold() == "value"] or varied or numeric[::-1])[0]
    keys = [n for n in table if levels[n] < len(table) and n not in (value, *measured)]
    keys = [name for name in keys if name not in reading.no_features]

    def count(*names: str) -> int:
        return int(table.groupby(list(names), dropna=False, sort=False).ngroups)

    def likeness(name: str) -> float:
        own = as_index(table[name].unique())
        shared = [overlap(own, m.row_names, reading) for m in others if m.values.shape[1] > 1]
        heading = vocabulary.names_samples(name) - vocabulary.names_features(name)
        return 30 * heading + 10 * max(shared, default=0) + vocabulary.sample_likeness(own)

    def varies(name: str, within: str) -> bool:
        return bool(count(within, name) > levels[within])

    if len(keys) < 2:
        return None
    pair = max(combinations(keys, 2), key=lambda p: (count(*p), -levels[p[0]] * levels[p[1]]))
    sample, feature = sorted(pair, key=likeness, reverse=True)
    is_named = vocabulary.names_samples(sample) or vocabulary.names_features(feature)
    views = [n for n in keys if n not in pair and levels[n] <= MOST_VIEWS and varies(n, sample)]
    views = [n for n in views if n not in numeric or vocabulary.names_views(n)]
    views = [n for n in views if levels[n] < levels[feature] or count(*pair, n) > count(*pair)]
    views = sorted(views, key=lambda n: (count(*pair, n), vocabulary.names_views(n)))[-1:]
    further = [n for n in numeric if n not in (*pair, value, *views) and n not in reading.ignore]
    further = [name for name in further if varies(name, feature) and varies(name, sample)]
    n_cells = count(*pair, *views)
    # Two columns of classes would repeat a pair by chance, were there this many lines.
    fill = n_cells / (levels[sample] * levels[feature])
    is_filled = n_cells >= 2 * levels[sample] and (fill >= _LEAST_FILLED or fill * n_cells > 10)
    is_sure = vocabulary.names_samples(sample) and vocabulary.names_features(feature)
    if not is_sure and not (is_filled and n_cells == len(table) and not further):
        return None
    roles = [sample, feature, value, *views]
    reason = f"it is a long table, with a {value!r} for each {sample!r} and {feature!r}"
    reason += "".join(f", and a view for each {view!r}" for view in views)
    is_weak = bool(further) or not is_named or not all(map(vocabulary.names_views, views))
    undo = "--long SAMPLE,FEATURE,VALUE[,VIEW], or --long none"
    reading.guess(place, "--long", roles, reason, undo=undo, is_weak=is_weak)
    return roles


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
        line = raw.locate(row)
        reading.note(f"{raw.place}: lines without a feature, such as {line}, are left out.")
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
        limits.DECLARED.check(raw.place, 8 * len(ids) * len(features), len(part))
        values = np.full((len(ids), len(features)), absent)
        values[rows, columns] = part[value]
        if n_absent := values.size - len(part):
            meaning = "missing" if absent else "0, since no line has a 0"
            reading.note(f"{raw.place}: {n_absent:,} cells have no line, and count as {meaning}.")
        firsts = part.drop_duplicates(sample)
        facts = {key: firsts[key].to_numpy() for key in n_values.index[n_values == 1]}
        wide = RawView(as_text(name), raw.place, values, as_index(ids), as_index(features))
        views.append(replace(wide, format="long", text_columns=facts))
    return chosen_views(views, reading)
