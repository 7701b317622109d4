"""Lining up new samples with the views and columns that a model was fitted on."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mvtensor.core.data import MultiViewData, Table, join_tables
from mvtensor.core.data.coercion import annotations_of, as_tables
from mvtensor.core.data.columns import with_fitted_features
from mvtensor.core.data.container import NamedViews
from mvtensor.core.data.rows import ABSENT, absent_view
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.types import ViewsLike
from mvtensor.methods.padding import with_columns


def line_up(
    views: ViewsLike,
    view_names: Sequence[str],
    feature_names: Sequence[list[str] | None],
    widths: Sequence[int],
    *,
    least_share: float = 0.5,
    over_samples: Collection[str] = (),
) -> MultiViewData:
    """New data with the fitted views and columns, in the fitted order.

    A view that is left out of a dict, or is None in a list, is one that every sample lacks. Named
    features that a view lacks become missing cells, as long as it has `least_share` of them.
    The views `over_samples` keep the columns that they come with.
    """
    tables = _with_fitted_names(views, view_names)
    fitted = dict(zip(view_names, zip(feature_names, widths, strict=True), strict=True))
    for name in over_samples:
        del fitted[name]
    tables = [
        _with_fitted_columns(t, *fitted[t.name], least_share) if t.name in fitted else t
        for t in tables
    ]
    given = join_tables(tables, annotations_of(views), must_overlap=False)
    values = dict(zip(given.view_names, given.views, strict=True))
    columns = dict(zip(given.view_names, given.feature_names, strict=True))
    return MultiViewData(
        [
            values[name]
            if name in values
            else absent_view(given.n_samples, width if name in fitted else 1)
            for name, width in zip(view_names, widths, strict=True)
        ],
        list(view_names),
        given.sample_ids,
        feature_names=[
            fitted[name][0] if name in fitted else columns.get(name) for name in view_names
        ],
        annotations=given.annotations,
        other_columns=given.other_columns,
        pairwise=given.pairwise,
    )


def _with_fitted_names(views: ViewsLike, view_names: Sequence[str]) -> list[Table]:
    is_named = isinstance(views, NamedViews) and bool(views.names())
    if isinstance(views, list | tuple) and not is_named:
        # A table of outcomes in the fitted list became annotations, and has no name in the model.
        if len(views) > len(view_names):
            tables = as_tables(views)
            if [table.name for table in tables if table.values.shape[1]] == list(view_names):
                return tables
        if len(views) != len(view_names):
            raise InputError(
                f"The model has {len(view_names)} views, {name_some(view_names, 20)}, but "
                f"{len(views)} were given. Put None in the place of a view that is missing."
            )
        views = dict(zip(view_names, views, strict=True))
    tables = as_tables(views, view_names)
    unknown = [t.name for t in tables if t.name not in view_names and t.values.shape[1]]
    # Files of new samples rarely have the names of the fitted ones; the keys of a dict should.
    if len(unknown) == len(tables) == len(view_names) and not isinstance(views, Mapping):
        return [replace(table, name=name) for table, name in zip(tables, view_names, strict=True)]
    if unknown:
        raise InputError(
            f"The model has no view {name_some(unknown)}, only {name_some(view_names, 20)}."
        )
    return tables


def _with_fitted_columns(
    table: Table, fitted: list[str] | None, width: int, least_share: float
) -> Table:
    table = with_fitted_features(table, fitted)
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
    lacking = [name for name, occurrence in wanted if (name, occurrence) not in given]
    added = [name for name, occurrence in given if (name, occurrence) not in wanted]
    count = f"{len(lacking):,} of the {width:,} features that the model was fitted on"
    if len(lacking) > (1 - least_share) * width:
        instead = f" It has {name_some(added)} instead." if added else ""
        remedy = " Name its features as in the fit, or leave the view out." * (least_share < 1)
        raise InputError(
            f"View {table.name!r} lacks {name_some(lacking)}. That is {count}, so too few are "
            f"left.{instead}{remedy}"
        )
    if lacking:
        _warn(
            f"View {table.name!r} lacks {count} ({len(lacking) / width:.1%}): "
            f"{name_some(lacking)}. Its samples were placed by the others."
        )
    if added:
        _warn(
            f"View {table.name!r} has {len(added):,} features that the model was not fitted on, "
            f"and they were left out: {name_some(added)}."
        )
    columns = np.array([given.get(key, ABSENT) for key in wanted])
    return replace(table, values=with_columns(table.values, columns), feature_names=fitted)


def _warn(message: str) -> None:
    warnings.warn(message, MvtensorWarning, stacklevel=6)


def _positions(names: list[str]) -> dict[tuple[str, int], int]:
    """Each column by its name and, since names may repeat, which occurrence of it this is."""
    seen: Counter[str] = Counter()
    positions = {}
    for position, name in enumerate(names):
        seen[name] += 1
        positions[name, seen[name]] = position
    return positions
