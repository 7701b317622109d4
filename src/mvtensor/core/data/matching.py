"""Lining up tables by sample ID."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mvtensor.core.data.annotations import Facts, merge_annotations
from mvtensor.core.data.columns import facts_in
from mvtensor.core.data.container import MultiViewData
from mvtensor.core.data.pairwise import select_samples
from mvtensor.core.data.rows import select_rows
from mvtensor.core.data.table import Table
from mvtensor.core.errors import InputError, name_some


def join_tables(
    tables: Sequence[Table],
    facts: Sequence[Facts] = (),
    *,
    must_overlap: bool = True,
) -> MultiViewData:
    """Match tables by ID, keeping every sample: the first table's in order, then the new ones.

    Tables without IDs match by position, which needs all tables to have the same rows.
    `facts` are the tables of annotations, each with the name of its source. A table that has no
    features only adds its annotations.
    """
    given, tables = tables, [table for table in tables if table.values.shape[1]]
    if given and not tables:
        raise InputError(
            f"No column of view {given[0].name!r} is a feature: it has outcomes, classes or text "
            f"in {name_some(given[0].other_columns)}. Give such a table as annotations, or name "
            "the columns to cluster by with --keep (in Python, as_data(views, keep=...))."
        )
    if not tables:
        raise InputError("There are no views: give at least one table of features.")
    names = [table.name for table in tables]
    if len(set(names)) < len(names):
        raise InputError(f"Views need different names, but these are {name_some(names, 20)}.")

    ids = {table.name: _checked_ids(table) for table in tables if table.sample_ids is not None}
    joined = _union(ids, must_overlap)
    unnamed = [table for table in tables if table.sample_ids is None]
    if unnamed:
        _check_positions(tables, unnamed[0], ids)
    samples = pd.RangeIndex(tables[0].values.shape[0]) if joined is None else joined
    views, others, facts = [], {}, list(facts)
    for table in given:
        if not table.values.shape[1]:
            own = table.other_columns
            own = own if table.sample_ids is None else own.set_axis(_checked_ids(table))
            facts.append((table.name, own))
            continue
        if table.name in ids and not ids[table.name].equals(samples):
            table = _at_rows(table, ids[table.name].get_indexer(samples))
        views.append(table.values)
        if table.is_sorted:
            others[table.name] = table.other_columns
        if (own := facts_in(table)).shape[1]:
            facts.append((table.name, own.set_axis(samples)))
    return MultiViewData(
        views,
        view_names=names,
        sample_ids=None if joined is None else np.asarray(joined),
        feature_names=[table.feature_names for table in tables],
        annotations=merge_annotations(facts, samples),
        other_columns=others,
        pairwise=[table.name for table in tables if table.is_pairwise],
    )


def _at_rows(table: Table, rows: np.ndarray) -> Table:
    values = (select_samples if table.is_pairwise else select_rows)(table.values, rows)
    others = table.other_columns.reindex(rows).reset_index(drop=True)
    return replace(table, values=values, other_columns=others)


def _checked_ids(table: Table) -> pd.Index:
    ids = table.sample_ids
    ids = ids.to_flat_index() if isinstance(ids, pd.Index) else pd.Index(ids, tupleize_cols=False)
    if len(ids) != table.values.shape[0]:
        raise InputError(
            f"View {table.name!r} has {table.values.shape[0]:,} rows but {len(ids):,} sample IDs."
        )
    if ids.hasnans:
        row = np.flatnonzero(ids.isna())[0] + 1
        raise InputError(f"View {table.name!r} has no sample ID in row {row}.")
    if not ids.is_unique:
        raise InputError(
            f"View {table.name!r} repeats the sample IDs "
            f"{name_some(ids[ids.duplicated()].unique())}. Give each row its own ID."
        )
    return ids


def _union(ids: dict[str, pd.Index], must_overlap: bool) -> pd.Index | None:
    if not ids:
        return None
    first, *others = ids
    joined = ids[first]
    differing = [name for name in others if not ids[name].equals(joined)]
    if must_overlap:
        _check_linked(first, differing, ids)
    for name in differing:
        joined = joined.append(ids[name][joined.get_indexer(ids[name]) < 0])
    return joined


def _check_linked(first: str, others: list[str], ids: dict[str, pd.Index]) -> None:
    """Every table must share samples with the first, directly or through other tables."""
    linked, apart = [first], others
    for name in linked:
        reached = [other for other in apart if ids[name].get_indexer(ids[other]).max() >= 0]
        linked += reached
        apart = [other for other in apart if other not in reached]
    if apart:
        examples = {name: ids[name][:3].tolist() for name in (apart[0], first)}
        raise InputError(
            f"View {apart[0]!r} shares no sample ID with {name_some(linked)}: its IDs start "
            f"{examples[apart[0]]}, and those of {first!r} start {examples[first]}. "
            "Use the same IDs in every view."
        )


def _check_positions(tables: Sequence[Table], unnamed: Table, ids: dict[str, pd.Index]) -> None:
    first = tables[0]
    for table in tables:
        if table.values.shape[0] != first.values.shape[0]:
            raise InputError(
                f"View {table.name!r} has {table.values.shape[0]:,} rows, but view "
                f"{first.name!r} has {first.values.shape[0]:,}. Rows are samples, and views "
                "without sample IDs must have the same ones in the same order."
            )
    named = list(ids)
    for name in named[1:]:
        if not ids[name].equals(ids[named[0]]):
            raise InputError(
                f"View {unnamed.name!r} has no sample IDs, and views {named[0]!r} and {name!r} "
                f"list their samples differently, so its rows cannot be matched. Give it IDs."
            )
