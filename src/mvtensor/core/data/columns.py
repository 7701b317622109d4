"""Which of a table's columns are features, whether it comes from a file or from Python."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mvtensor.core.data import vocabulary
from mvtensor.core.data.categories import encode, features_of, is_category, source_columns
from mvtensor.core.data.pairwise import as_pairwise
from mvtensor.core.data.rows import select_columns, to_dense
from mvtensor.core.data.table import Table
from mvtensor.core.errors import InputError, MvtensorWarning, name_some

AUTO, MIXED = "auto", "mixed"
OUTCOMES, TAGS, METADATA, TEXT = "outcomes", "sample tags", "facts about the samples", "text"
# Categories must be a fair part of a table. A lone column of text may well be the classes, and a
# few beside survival are what a cohort's clusters will be compared with.
_FEWEST_CATEGORIES, _FEWEST_BESIDE_OUTCOMES, _NUMBERS_PER_CATEGORY = 2, 8, 2

# The columns that were taken out of a view, by what they hold.
LeftOut = dict[str, list[str]]
KindsSetting = str | Sequence[str | None] | Mapping[str, str | None] | None


def kinds_by_name(kinds: KindsSetting, names: Sequence[str]) -> dict[str, str]:
    """The kinds that are declared: by name, by position, or one for all the views."""
    if not isinstance(kinds, Mapping):
        is_listed = isinstance(kinds, list | tuple)
        listed: Any = kinds if is_listed else [kinds] * len(names)
        if len(listed) != len(names):
            raise InputError(f"kinds has {len(listed)} entries for {len(names)} views.")
        kinds = dict(zip(names, listed, strict=True))
    if unknown := [name for name in kinds if name not in names]:
        known = name_some(names, 20)
        raise InputError(f"kinds names {name_some(unknown)}, but the views are {known}.")
    return {name: kind for name, kind in kinds.items() if kind and kind != AUTO}


def sort_columns(
    tables: Sequence[Table],
    kinds: Mapping[str, str],
    keep: Collection[str] = (),
    beside: Iterable[str] = (),
) -> tuple[list[Table], list[LeftOut]]:
    """Make features of categories, and take outcomes and sample tags out of the features.

    `keep` names columns, or whole views, that are features whatever they look like. `beside` names
    the annotations. A table may be left without any feature.
    """
    beside, found = list(beside), []
    for table in tables:
        kind = kinds.get(table.name, AUTO)
        if pairwise := as_pairwise(table, kind):
            found.append((pairwise, LeftOut()))
        else:
            found.append(_sorted(table, kind, set(keep), beside, is_alone=len(tables) == 1))
    return [table for table, _ in found], [left_out for _, left_out in found]


def _sorted(
    table: Table, kind: str, keep: set[str], beside: list[str], *, is_alone: bool
) -> tuple[Table, LeftOut]:
    others = list(table.other_columns)
    if table.feature_names is None:
        return replace(table, is_sorted=True), {}
    asked = [name for name in others if name in keep or table.name in keep]
    asked = [name for name in asked if name in keep or _is_usable(table.other_columns[name])]
    if table.is_sorted and kind == AUTO and not asked:
        return table, {}
    encoded, table = encoded_columns(table), _without_categories(table)
    names = table.feature_names or []
    outcomes = vocabulary.outcome_columns(others, table.name, [*beside, *names[:100], *names[-10:]])
    left_out: LeftOut = {}
    if not table.is_sorted and table.name not in keep:
        tags = vocabulary.tag_columns(names, table.name)
        is_wanted = len(tags) == len(names) and (is_alone or kind != AUTO)
        found = {
            OUTCOMES: vocabulary.outcome_columns(names, table.name, [*beside, *others]),
            TAGS: [] if is_wanted else tags,
            METADATA: vocabulary.metadata_columns(names),
        }
        for role, columns in found.items():
            taken = keep.union(*left_out.values())
            left_out[role] = [name for name in columns if name not in taken]
        table = _setting_aside(table, {name for each in left_out.values() for name in each})

    chosen = [name for name in categories_in(table.other_columns, kind) if name not in outcomes]
    if kind == AUTO and table.is_sorted:
        chosen = encoded
    elif kind == AUTO:
        n_numbers, has_outcomes = table.values.shape[1], bool(outcomes or left_out.get(OUTCOMES))
        fewest = 1 if is_alone and not n_numbers else _FEWEST_CATEGORIES
        fewest = _FEWEST_BESIDE_OUTCOMES if has_outcomes and not is_alone else fewest
        chosen = chosen if len(chosen) >= max(fewest, n_numbers / _NUMBERS_PER_CATEGORY) else []
    elif kind != MIXED:
        chosen = []
    features: list[str] = []
    for name in (name for name in others if name in chosen or name in asked):
        column = table.other_columns[name]
        features += [name] if column.dtype.kind in "biuf" else features_of(name, column)
    if not table.is_sorted:
        rest = [name for name in others if name not in chosen and name not in asked]
        left_out[OUTCOMES] = left_out.get(OUTCOMES, []) + [n for n in rest if n in outcomes]
        left_out[TEXT] = [name for name in rest if name not in outcomes]
    table = replace(_with_features(table, features)[0], is_sorted=True)
    return table, {role: columns for role, columns in left_out.items() if columns}


def _is_usable(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf" or is_category(column)


def categories_in(frame: pd.DataFrame, kind: str = AUTO) -> list[str]:
    """The columns that could be features: no classes or IDs, and unless declared no batches."""

    def is_free(name: str) -> bool:
        is_key = vocabulary.words(name).split()[-1:] == ["id"]
        is_class = vocabulary.names_classes(name) or vocabulary.label_rank(name) > 0
        return not (is_key or is_class or (kind != MIXED and vocabulary.names_design(name)))

    return [name for name in frame if is_free(name) and is_category(frame[name])]


def encoded_columns(table: Table) -> list[str]:
    """The table's other columns that its features stand for."""
    sources = source_columns(table.feature_names or (), table.other_columns.columns)
    return [name for name in dict.fromkeys(sources) if name is not None]


def facts_in(table: Table) -> pd.DataFrame:
    """The table's other columns that are annotations."""
    return table.other_columns.drop(columns=encoded_columns(table))


def with_fitted_features(table: Table, fitted: Sequence[str] | None) -> Table:
    """New samples with their categories coded as in the fit, and the columns that it kept."""
    if fitted is None or table.feature_names is None or table.feature_names == fitted:
        return table
    table, wanted = _without_categories(table), set(fitted)
    # In a few samples, a category may show only numbers or only gaps.
    numeric = set(table.feature_names or ()) - wanted
    table = _setting_aside(table, numeric.intersection(source_columns(fitted, numeric)))
    sources = source_columns(fitted, table.other_columns.columns)
    features = [f for f, s in zip(fitted, sources, strict=True) if s or f in table.other_columns]
    table, unseen = _with_features(table, features)
    if unseen:
        message = (
            f"View {table.name!r} has levels that the model was not fitted on: "
            f"{name_some(unseen)}. Their samples were placed by the other columns."
        )
        warnings.warn(message, MvtensorWarning, stacklevel=6)
    return table


def _with_features(table: Table, features: list[str]) -> tuple[Table, list[str]]:
    """Add features that are, or encode, some of the other columns. Also the unknown levels."""
    if not features:
        return table, []
    others, groups = table.other_columns, dict[str, list[str]]()
    for feature, source in zip(features, source_columns(features, others.columns), strict=True):
        groups.setdefault(feature if feature in others else source or "", []).append(feature)
    parts, unseen = [to_dense(table.values)], []
    for name, own in groups.items():
        if own != [name]:
            values, levels = encode(name, others[name], own)
            unseen += [f"{name}={level}" for level in levels]
        elif others[name].dtype.kind in "biuf":
            values = others[[name]].to_numpy(np.float64, na_value=np.nan)
        else:
            raise InputError(f"View {table.name!r} has text in {name!r}, and the fit had numbers.")
        parts.append(values)
    names = [*(table.feature_names or ()), *(name for own in groups.values() for name in own)]
    others = others.drop(columns=[name for name, own in groups.items() if own == [name]])
    values = np.hstack(parts, dtype=np.float64)
    return replace(table, values=values, feature_names=names, other_columns=others), unseen


def _without_categories(table: Table) -> Table:
    sources = source_columns(table.feature_names or (), table.other_columns.columns)
    return _keeping(table, np.array([source is None for source in sources], dtype=bool))


def _setting_aside(table: Table, columns: Collection[str]) -> Table:
    if not columns:
        return table
    names = np.array(table.feature_names, dtype=object)
    is_aside = np.array([name in columns for name in names])
    cells = to_dense(select_columns(table.values, np.flatnonzero(is_aside)))
    aside = dict(table.other_columns.items()) | dict(zip(names[is_aside], cells.T, strict=True))
    return replace(_keeping(table, ~is_aside), other_columns=pd.DataFrame(aside))


def _keeping(table: Table, is_kept: np.ndarray) -> Table:
    if is_kept.all():
        return table
    names = [name for name, kept in zip(table.feature_names or (), is_kept, strict=True) if kept]
    none = np.empty((table.values.shape[0], 0))
    values = select_columns(table.values, np.flatnonzero(is_kept)) if names else none
    return replace(table, values=values, feature_names=names)
