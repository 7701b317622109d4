"""From whatever a user passes as `views` to checked, matched tables."""

import os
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
from mvtensor.core.data.container import MultiViewData, NamedViews
from mvtensor.core.data.matching import Table, join_tables
from mvtensor.core.data.single_cell import assay_types, is_measured, main_layer
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.types import Matrix, View, ViewsLike


def as_data(views: ViewsLike) -> MultiViewData:
    """Check and line up a list or dict of views, an AnnData, a MuData or a MultiViewData."""
    views = _whole(views)
    data = join_tables(as_tables(views), annotations_of(views))
    if not isinstance(views, MultiViewData):
        return data
    kept = ("labels", "notices", "reading_options", "guesses")
    return replace(data, **{name: getattr(views, name) for name in kept})


def _whole(views: ViewsLike) -> ViewsLike:
    if isinstance(views, NamedViews):
        return MultiViewData(views, **views.names())
    return list(views) if isinstance(views, Iterator) else views


def annotations_of(views: Any) -> list[Facts]:
    """The tables of facts that come with the views, each with the name of its source."""
    if isinstance(views := _whole(views), MultiViewData):
        return [("annotations", views.annotations)]
    parts = getattr(views, "mod", views)
    if isinstance(parts, list | tuple):
        parts = {f"view{i}": part for i, part in enumerate(parts, 1)}
    named: list[tuple[str, Any]] = [
        ("obs", views),
        *(parts.items() if isinstance(parts, Mapping) else ()),
    ]
    return [(str(name), part.obs) for name, part in named if hasattr(part, "obs_names")]


def as_tables(views: Any) -> list[Table]:
    """Check each view on its own. A view given as None is left out."""
    if isinstance(views := _whole(views), MultiViewData):
        if len(views.view_names) != len(views.views):
            return as_tables(list(views.views))
        named = zip(views.view_names, views.views, views.feature_names, strict=True)
        return [_as_table(name, view, views.sample_ids, features) for name, view, features in named]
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
        features = [str(column) for column in view.columns]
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
                "Move sample IDs to the index, and drop or encode the other columns."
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
