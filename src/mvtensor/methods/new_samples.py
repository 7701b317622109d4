"""Lining up new samples with the views and columns that a model was fitted on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mvtensor.core.data import MultiViewData, Table, join_tables
from mvtensor.core.data.coercion import as_tables
from mvtensor.core.data.container import NamedViews
from mvtensor.core.data.rows import absent_view, select_columns
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import ViewsLike


def line_up(
    views: ViewsLike,
    view_names: Sequence[str],
    feature_names: Sequence[list[str] | None],
    widths: Sequence[int],
) -> MultiViewData:
    """New data with the fitted views and columns, in the fitted order.

    A view that is left out of a dict, or is None in a list, is one that every sample lacks.
    """
    tables = _with_fitted_names(views, view_names)
    fitted = dict(zip(view_names, zip(feature_names, widths, strict=True), strict=True))
    given = join_tables(
        [_with_fitted_columns(t, *fitted[t.name]) for t in tables], must_overlap=False
    )
    values = dict(zip(given.view_names, given.views, strict=True))
    return MultiViewData(
        [
            values[name] if name in values else absent_view(given.n_samples, width)
            for name, width in zip(view_names, widths, strict=True)
        ],
        list(view_names),
        given.sample_ids,
        feature_names=list(feature_names),
    )


def _with_fitted_names(views: ViewsLike, view_names: Sequence[str]) -> list[Table]:
    is_named = isinstance(views, NamedViews) and bool(views.names())
    if isinstance(views, list | tuple) and not is_named:
        if len(views) != len(view_names):
            raise InputError(
                f"The model has {len(view_names)} views, {name_some(view_names, 20)}, but "
                f"{len(views)} were given. Put None in the place of a view that is missing."
            )
        views = dict(zip(view_names, views, strict=True))
    tables = as_tables(views)
    unknown = [table.name for table in tables if table.name not in view_names]
    # Files of new samples rarely have the names of the fitted ones; the keys of a dict should.
    if len(unknown) == len(tables) == len(view_names) and not isinstance(views, Mapping):
        return [replace(table, name=name) for table, name in zip(tables, view_names, strict=True)]
    if unknown:
        raise InputError(
            f"The model has no view {name_some(unknown)}, only {name_some(view_names, 20)}."
        )
    return tables


def _with_fitted_columns(table: Table, fitted: list[str] | None, width: int) -> Table:
    if fitted is None or table.feature_names is None:
        if table.values.shape[1] != width:
            raise InputError(
                f"View {table.name!r} has {table.values.shape[1]:,} columns, but the model was "
                f"fitted on {width:,}."
            )
        return table
    if table.feature_names == fitted:
        return table
    wanted, given = _positions(fitted), _positions(table.feature_names)
    faults = [
        f"{what} {name_some(name for name, _ in keys)}"
        for what, keys in [
            ("lacks", [key for key in wanted if key not in given]),
            ("adds", [key for key in given if key not in wanted]),
        ]
        if keys
    ]
    if faults:
        raise InputError(
            f"View {table.name!r} has other columns than the model was fitted on: it "
            f"{', and '.join(faults)}."
        )
    columns = np.array([given[key] for key in wanted])
    return replace(table, values=select_columns(table.values, columns), feature_names=fitted)


def _positions(names: list[str]) -> dict[tuple[str, int], int]:
    """Each column by its name and, since names may repeat, which occurrence of it this is."""
    seen: Counter[str] = Counter()
    positions = {}
    for position, name in enumerate(names):
        seen[name] += 1
        positions[name, seen[name]] = position
    return positions
