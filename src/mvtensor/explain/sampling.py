"""A bounded sample of the fitted rows, read into memory once and shared by the explanations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import array_api_compat
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from mvtensor.core.arrays import to_host
from mvtensor.core.blocks import open_blocks
from mvtensor.core.data import MultiViewData, absent_rows, as_data, is_stored, select_rows
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import Matrix, View, ViewsLike
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.methods.new_samples import line_up
from mvtensor.ops.linalg import CentredSparse
from mvtensor.ops.scaling import Scaler, fit_scalers, survey

N_UNCERTAIN = 20
_MAX_ROWS = 6_250
_FEWEST_WIDE_ROWS = 500
_MAX_CELLS = 20_000_000
_SPARSE_DENSITY = 0.1
_MIN_MEMBERS = 20


@dataclass(frozen=True)
class SampledView:
    """The sampled `rows` that have one view: as given, as the model scaled them, their groups."""

    name: str
    features: list[str]
    rows: np.ndarray
    raw: Matrix
    scaled: Matrix
    codes: np.ndarray


@dataclass(frozen=True)
class Subsample:
    """The fitted samples in `rows`, which is sorted. The least certain ones are always there.

    `whole` is the data that they were drawn from, and `order` each fitted sample's row in it.
    """

    fit: Clustering
    rows: np.ndarray
    data: MultiViewData
    whole: MultiViewData
    order: np.ndarray

    @property
    def tables(self) -> MultiViewData:
        """The sampled rows as the solver saw them, for new fits on some of them."""
        return self.data

    @property
    def whole_tables(self) -> MultiViewData:
        return self.whole

    def unfitted(self) -> Any:
        """A copy of the estimator, set to take `tables`."""
        return clone(self.fit.estimator, safe=False)

    def views(self) -> Iterator[SampledView]:
        """Where the model keeps no scalers, each view is scaled by its kind."""
        data, scalers = self.data, self.fit._scalers_ or scalers_by_kind(self.data)
        for name, values, features, scaler in zip(
            data.view_names, data.views, data.feature_names, scalers, strict=True
        ):
            present = np.flatnonzero(~absent_rows(values))
            rows, raw = self.rows[present], _read(values, present)
            scaled = scaler.apply(raw)
            # Neither effects nor distances change with centring.
            scaled = scaled.matrix if isinstance(scaled, CentredSparse) else scaled
            features = features or [f"column {j + 1}" for j in range(raw.shape[1])]
            yield SampledView(name, features, rows, raw, scaled, self.fit.codes[rows])


def scalers_by_kind(data: MultiViewData) -> list[Scaler]:
    with open_blocks(data.views) as blocks:
        return fit_scalers(blocks, survey(blocks, data), ["auto"] * len(data.views))


def choose_rows(labels: np.ndarray, n_rows: int) -> np.ndarray:
    """About `n_rows` random rows, topped up so that no small cluster goes unseen."""
    if len(labels) <= n_rows:
        return np.arange(len(labels))
    rng = np.random.default_rng(0)
    chosen = [rng.choice(len(labels), n_rows, replace=False)]
    sizes = np.bincount(labels)
    enough = min(_MIN_MEMBERS, max(2, n_rows // len(sizes)))
    seen = np.bincount(labels[chosen[0]], minlength=len(sizes))
    for cluster in np.flatnonzero(seen < np.minimum(enough, sizes)):
        others = np.setdiff1d(np.flatnonzero(labels == cluster), chosen[0], assume_unique=True)
        chosen.append(rng.permutation(others)[: enough - seen[cluster]])
    return np.sort(np.concatenate(chosen))


def draw_sample(model: FittedModel, views: ViewsLike, n_uncertain: int = N_UNCERTAIN) -> Subsample:
    if isinstance(views, Subsample):
        return views
    data = as_data(views)
    fit = Clustering.of(model, data)
    if len(data.views) != len(fit.view_names_):
        raise InputError(
            f"The model was fitted on the views {name_some(fit.view_names_)}, but these are "
            f"{name_some(data.view_names)}. Pass the data that it was fitted on."
        )
    data = line_up(data, fit.view_names_, fit.feature_names_, fit.n_features_, least_share=1)
    heads = [_read(view, np.arange(min(100, data.n_samples))) for view in data.views]
    affordable = max(_MAX_CELLS // sum(map(_cells_per_row, heads)), _FEWEST_WIDE_ROWS)
    n_rows = min(affordable, _MAX_ROWS)
    rows = np.union1d(choose_rows(fit.codes, n_rows), fit.least_certain(n_uncertain))
    order = _order(fit, data)
    positions = order[rows]
    picked = [
        _read_sparse(view, positions) if _is_mostly_zero(head) else _read(view, positions)
        for view, head in zip(data.views, heads, strict=True)
    ]
    drawn = MultiViewData(picked, data.view_names, feature_names=data.feature_names)
    return Subsample(fit, rows, drawn, data, order)


def _order(fit: Clustering, data: MultiViewData) -> np.ndarray:
    ids, fitted_ids = data.sample_ids, fit.sample_ids_
    if data.n_samples == len(fit.labels_):
        if ids is None or fitted_ids is None or np.array_equal(ids, fitted_ids):
            return np.arange(data.n_samples)
        positions = pd.Index(ids).astype(str).get_indexer(pd.Index(fitted_ids).astype(str))
        if (positions >= 0).all():
            return positions
    raise InputError(
        f"These {data.n_samples:,} samples are not the {len(fit.labels_):,} that the model was "
        "fitted on. Pass the data that it was fitted on."
    )


def _is_mostly_zero(head: Matrix) -> bool:
    """Whether a dense view, such as gene counts from a table, is better sampled as a sparse one."""
    return not sparse.issparse(head) and int(np.count_nonzero(head)) < _SPARSE_DENSITY * head.size


def _cells_per_row(head: Matrix) -> int:
    if sparse.issparse(head) or _is_mostly_zero(head):
        # A stored value takes room for its column number too.
        return int(1 + 2 * sparse.csr_array(head).nnz // head.shape[0])
    return int(head.shape[1])


def _read_sparse(view: View, rows: np.ndarray) -> sparse.csr_array:
    parts = np.array_split(rows, 1 + len(rows) * view.shape[1] // _MAX_CELLS)
    return sparse.vstack([sparse.csr_array(_read(view, part)) for part in parts], format="csr")


def _read(view: View, rows: np.ndarray) -> Matrix:
    picked = select_rows(view, rows)
    if is_stored(picked):
        picked = picked[0 : len(rows)]
    if array_api_compat.is_dask_array(picked):
        picked = picked.compute()
    picked = sparse.csr_array(picked) if sparse.issparse(picked) else to_host(picked)
    return picked.astype(np.result_type(picked.dtype, np.float32), copy=False)
