"""From whatever a user passes as `views` to checked, matched tables."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import array_api_compat
import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.arrays import has_float64, namespace, to_host
from mvtensor.core.data.annotations import Facts
from mvtensor.core.data.columns import KindsSetting, encoded_columns, kinds_by_name, sort_columns
from mvtensor.core.data.container import MultiViewData, NamedViews, tables_of
from mvtensor.core.data.matching import join_tables
from mvtensor.core.data.single_cell import assay_types, is_measured, main_layer
from mvtensor.core.data.table import Table
from mvtensor.core.data.vocabulary import words
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.types import Matrix, View, ViewsLike

# Levels may be written as numbers, as in 0, 1, 2 and 3+. More of them are measurements.
_MOST_NUMERALS = 10


def as_data(
    views: ViewsLike, kinds: KindsSetting = None, keep: str | Iterable[str] = ()
) -> MultiViewData:
    """Check tables that are in memory, line them up, and decide which columns are features.

    Every fit does this, so call it only to see the result or to pass `keep`. Outcomes, sample tags
    and a few columns of text beside many numbers become annotations, with a warning. The columns of
    a table of categories become features such as ``colour=red``.

    Parameters
    ----------
    views : list or dict of tables, AnnData, MuData or MultiViewData
    kinds : dict, optional
        As for the estimators. "mixed" makes features of a table's categories, and any other kind
        does not. A name may also be a key of an AnnData's `obsm` or `obsp`, which becomes a view.
    keep : str or list of str, optional
        Columns, or whole views, that are features whatever they look like.

    Returns
    -------
    MultiViewData

    Examples
    --------
    >>> form = pd.DataFrame({"smoker": ["no", "yes"] * 3, "OS_MONTHS": range(6), "age": range(6)})
    >>> as_data({"form": form}, kinds={"form": "mixed"}, keep="OS_MONTHS").feature_names
    [['OS_MONTHS', 'age', 'smoker=no', 'smoker=yes']]
    """
    views, keep = _whole(views), [keep] if isinstance(keep, str) else list(keep)
    given = _given_tables(views, kinds if isinstance(kinds, Mapping) else ())
    kinds, facts = kinds_by_name(kinds, [table.name for table in given]), annotations_of(views)
    for name in keep:
        if not any(name in (t.name, *(t.feature_names or ()), *t.other_columns) for t in given):
            raise InputError(f"keep names {name!r}, which is no view and no view's column.")
    beside = [name for _, own in facts for name in own]
    tables, left_out = sort_columns(given, kinds, keep, beside)
    data = join_tables(tables, facts)
    if isinstance(views, MultiViewData):
        kept = ("labels", "notices", "reading_options", "guesses", "kinds")
        data = replace(data, **{name: getattr(views, name) for name in kept})
    for table, roles in zip(tables, left_out, strict=True):
        for role, columns in roles.items():
            message = (
                f"View {table.name!r}: {name_some(columns, 8)} became annotations, as {role}. To "
                "cluster by such a column, name it in mvtensor.as_data(views, keep=...)."
            )
            warnings.warn(message, MvtensorWarning, stacklevel=3)
    # A category that has only now become a feature is no annotation any more.
    encoded = [
        name for table in tables if table.name in kinds or keep for name in encoded_columns(table)
    ]
    return replace(
        data,
        annotations=data.annotations.drop(columns=encoded, errors="ignore"),
        kinds={
            name: kind for name, kind in (data.kinds | kinds).items() if name in data.view_names
        },
    )


def _whole(views: ViewsLike) -> ViewsLike:
    if isinstance(views, NamedViews):
        return MultiViewData(views, **views.names())
    return list(views) if isinstance(views, Iterator) else views


def annotations_of(views: Any) -> list[Facts]:
    """The tables of facts that come with the views, each with the name of its source."""
    if isinstance(views := _whole(views), MultiViewData):
        return [("annotations", views.annotations)]
    return [(name, cells.obs) for name, cells in _holders(views)]


def _holders(views: Any) -> list[tuple[str, Any]]:
    """Every AnnData and MuData among the views."""
    parts = getattr(views, "mod", views)
    if isinstance(parts, list | tuple):
        parts = {f"view{i}": part for i, part in enumerate(parts, 1)}
    named: list[tuple[str, Any]] = [
        ("obs", views),
        *(parts.items() if isinstance(parts, Mapping) else ()),
    ]
    return [(str(name), part) for name, part in named if hasattr(part, "obs_names")]


def as_tables(views: Any, wanted: Iterable[str] = ()) -> list[Table]:
    """Check each view on its own. A view given as None is left out.

    `wanted` are names of views, which are also looked for in an AnnData's obsm and obsp.
    """
    beside = [name for _, own in annotations_of(views) for name in own]
    return sort_columns(_given_tables(views, wanted), {}, (), beside)[0]


def _given_tables(views: Any, wanted: Iterable[str]) -> list[Table]:
    if isinstance(views := _whole(views), MultiViewData):
        if len(views.view_names) != len(views.views):
            return _given_tables(list(views.views), wanted)
        return [_checked_table(table) for table in tables_of(views)]
    tables, holders = _main_tables(views), _holders(views)
    for name in wanted:
        if all(name != table.name for table in tables):
            tables += _named_slot(name, holders)
    return tables


def _checked_table(table: Table) -> Table:
    checked = _as_table(table.name, table.values, table.sample_ids, table.feature_names)
    if isinstance(table.values, pd.DataFrame):
        return checked
    known = ("other_columns", "is_sorted", "is_pairwise")
    return replace(checked, **{name: getattr(table, name) for name in known})


def _named_slot(name: str, holders: list[tuple[str, Any]]) -> list[Table]:
    """The member of obsm or obsp that has this name, or in a modality ``rna:name``."""
    for holder, cells in holders:
        key = name.removeprefix(f"{holder}:")
        for slot, is_pairwise in ((cells.obsm, False), (cells.obsp, True)):
            if key in slot:
                table = _as_table(name, slot[key], cells.obs_names)
                return [replace(table, is_pairwise=is_pairwise)]
    return []


def _main_tables(views: Any) -> list[Table]:
    if hasattr(views, "obs_names"):
        views = dict(views.mod) if hasattr(views, "mod") else _views_in(views)
    if isinstance(views, Mapping):
        return [_as_table(str(name), view) for name, view in views.items() if view is not None]
    is_one_table = len(getattr(views, "shape", ())) == 2
    if is_one_table or isinstance(views, str | os.PathLike) or not isinstance(views, Iterable):
        raise InputError(
            f"views must be a list or a dict of tables, not a {type(views).__name__}. "
            "Pass one table as [table], and read files with mvtensor.read_views."
        )
    return [_as_table(f"view{i}", view) for i, view in enumerate(views, 1) if view is not None]


def _views_in(cells: Any) -> dict[str, object]:
    """An AnnData's X, split by assay, and the measured tables in its obsm."""
    has_main = cells.X is not None or len(cells.layers)
    views, types = {"X": cells} if has_main else {}, assay_types(cells.var)
    if views and types is not None and types.nunique() > 1:
        views = {name: cells[:, types == name] for name in types.unique()}
    for key, table in sorted(cells.obsm.items()):
        dtypes = table.dtypes if isinstance(table, pd.DataFrame) else [table.dtype]
        kinds = "".join(dtype.kind for dtype in dtypes) if len(table.shape) == 2 else "O"
        width = table.shape[-1] if isinstance(table, np.ndarray) else None
        if is_measured(key, kinds, width) if has_main else {*kinds} <= {*"biuf"}:
            views[key] = table
    return views


def _as_table(
    name: str, view: Any, ids: np.ndarray | None = None, features: list[str] | None = None
) -> Table:
    if isinstance(view, pd.Series):
        view = view.to_frame()
    is_arrow = hasattr(view, "__arrow_c_stream__") and hasattr(view, "to_pandas")
    if is_arrow:  # A table of pyarrow or Polars names its columns, and numbers its rows.
        view = pd.DataFrame(view.to_pandas())
    if isinstance(view, pd.DataFrame):
        ids = ids if is_arrow and isinstance(view.index, pd.RangeIndex) else view.index
        view, text = _numbers_and_text(name, view)
        features = [str(column) for column in view.columns]
        if text.size:
            if isinstance(ids, pd.RangeIndex | None) and (column := _id_column(text)) is not None:
                ids = pd.Index(text.pop(column))
            values = (
                _checked_values(name, _frame_values(name, view))
                if features
                else np.empty((len(text), 0))
            )
            return Table(name, values, ids, features, text)
        view = _frame_values(name, view)
    elif hasattr(view, "obs_names") and hasattr(view, "X"):
        ids, features, view = (
            view.obs_names,
            [str(var) for var in view.var_names],
            _main_matrix(name, view),
        )
    return Table(name, _checked_values(name, view), ids, features)


def _main_matrix(name: str, cells: Any) -> object:
    if cells.X is not None or not cells.layers:
        return cells.X
    layer = main_layer(list(cells.layers))
    message = f"View {name!r} has no X, so its layer {layer!r} was used."
    warnings.warn(message, MvtensorWarning, stacklevel=2)
    return cells.layers[layer]


def _numbers_and_text(name: str, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Numbers that were read as text, or have a word among them, are refused."""
    is_text = np.array([dtype.kind not in "biufc" for dtype in frame.dtypes], dtype=bool)
    for position in np.flatnonzero(is_text):
        column = frame.iloc[:, position]
        if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "mM":
            continue
        cells = column.dropna()
        is_text[position] = not _holds_numbers(column) and all(map(pd.api.types.is_scalar, cells))
        if (
            is_text[position]
            and pd.to_numeric(pd.Series(cells.unique()), "coerce").count() > _MOST_NUMERALS
        ):
            is_text[position] = False
    if not is_text.any():
        return frame, pd.DataFrame()
    text = frame.loc[:, is_text].rename(columns=str).reset_index(drop=True)
    if text.columns.has_duplicates:
        repeated = name_some(text.columns[text.columns.duplicated()].unique())
        raise InputError(f"View {name!r} repeats the columns {repeated}. Name each once.")
    return frame.loc[:, ~is_text], text


def _id_column(text: pd.DataFrame) -> str | None:
    """The IDs of a table that `pandas.read_csv` left without an index."""
    name, column = next(iter(text.items()))
    is_distinct = column.dtype.kind == "O" and column.is_unique and column.notna().all()
    is_named = re.search(r"\b(id|sample|barcode|name|unnamed)\b", words(str(name)))
    return str(name) if is_distinct and (is_named or len(text) > _MOST_NUMERALS) else None


def _frame_values(name: str, frame: pd.DataFrame) -> Matrix:
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in dtypes):
        return frame.sparse.to_coo()
    if dtypes <= {np.dtype(np.float32)}:
        return frame.to_numpy()
    if not all(t.kind in "biuf" for t in dtypes):
        text = [column for column, values in frame.items() if not _holds_numbers(values)]
        if text:
            raise InputError(
                f"View {name!r} has text or other non-numbers in the columns {name_some(text)}. "
                "Convert them with pandas.to_numeric, or levels with astype('category')."
            )
        frame = frame.astype("Float64")
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _holds_numbers(column: pd.Series) -> bool:
    numbers = {"integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty"}
    return pd.api.types.infer_dtype(column, skipna=True) in numbers


def _checked_values(name: str, view: Any) -> View:
    if isinstance(view, str | os.PathLike):
        raise InputError(f"View {name!r} is text, not a table. Read files with read_views.")
    if isinstance(view, np.ma.MaskedArray):
        view = np.ma.filled(view.astype(np.float64), np.nan)
    if isinstance(view, np.matrix) or not hasattr(view, "shape") or not hasattr(view, "dtype"):
        try:
            view = np.asarray(view)
        except ValueError as error:
            raise InputError(f"View {name!r} has rows of different lengths.") from error
    if len(view.shape) != 2:
        raise InputError(
            f"View {name!r} must be a table of samples × features, but its shape is "
            f"{tuple(view.shape)}. A single feature is a column: reshape(-1, 1)."
        )
    if array_api_compat.is_dask_array(view) and np.isnan(view.shape).any():
        raise InputError(
            f"View {name!r} has unknown chunk sizes. Call compute_chunk_sizes() on it."
        )
    if 0 in view.shape:
        raise InputError(f"View {name!r} is empty: its shape is {tuple(view.shape)}.")
    if isinstance(view, np.ndarray) and view.dtype == object:
        view = _frame_values(name, pd.DataFrame(view))
    if not _has_real_dtype(view):
        kind = "text" if getattr(view.dtype, "kind", "") in ("U", "S", "T") else view.dtype
        raise InputError(f"View {name!r} holds {kind} values, and features must be real numbers.")
    if array_api_compat.is_torch_array(view):
        if "sparse" in str(view.layout):
            raise InputError(f"View {name!r} is a sparse tensor. Pass a SciPy sparse matrix.")
        view = view.detach()
    if not has_float64(view):  # Sums over many rows need it, so such a fit runs on the host.
        return to_host(view)
    return _canonical_csr(view) if sparse.issparse(view) else view


def _has_real_dtype(view: Matrix) -> bool:
    if isinstance(view.dtype, np.dtype):
        return view.dtype.kind in "biuf"
    return bool(namespace(view).isdtype(view.dtype, ("bool", "integral", "real floating")))


def _canonical_csr(view: sparse.sparray) -> sparse.csr_array:
    view = sparse.csr_array(view)
    if not view.has_canonical_format:
        view = view.copy()
        view.sum_duplicates()
    return view
