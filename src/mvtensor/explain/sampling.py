"""A bounded sample of the fitted rows, read into memory once and shared by the explanations."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import array_api_compat
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from mvtensor.core.arrays import to_host
from mvtensor.core.blocks import open_blocks
from mvtensor.core.data import MultiViewData, absent_rows, as_data, is_stored, select_rows
from mvtensor.core.data.container import NamedViews
from mvtensor.core.data.rows import absent_view
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.types import Matrix, View, ViewsLike
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.new_samples import line_up
from mvtensor.methods.relations import RELATION_KINDS
from mvtensor.ops.linalg import CentredSparse
from mvtensor.ops.scaling import Scaler, choose_scalings, fit_scalers, survey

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
    In `data`, a graph or distances are the table that the fit made of them.
    """

    fit: Clustering
    rows: np.ndarray
    data: MultiViewData
    whole: MultiViewData
    order: np.ndarray

    @cached_property
    def whole_tables(self) -> MultiViewData:
        """The whole data as the solver saw it: smoothed, embedded and without the covariates."""
        if (relations := self.fit._relations_) is None:
            return self.whole
        rows, ids = self.order.argsort(), self.fit.sample_ids_
        with warnings.catch_warnings(action="ignore", category=MvtensorWarning):
            return relations.tables(
                self.whole, relations.design[rows], relations.sections[rows], ids, None
            )

    @cached_property
    def tables(self) -> MultiViewData:
        """The sampled rows of `whole_tables`, for new fits on some of them."""
        if (relations := self.fit._relations_) is None:
            return self.data
        whole, positions = self.whole_tables, self.order[self.rows]
        views = [
            _read(whole.views[index], positions) if relations.is_replaced(index) else view
            for index, view in enumerate(self.data.views)
        ]
        return MultiViewData(views, whole.view_names, feature_names=whole.feature_names)

    def unfitted(self) -> Any:
        """A copy of the estimator, set to take `tables`."""
        estimator, names = clone(self.fit.estimator, safe=False), self.data.view_names
        if not isinstance(estimator, MultiViewEstimator) or "kinds" not in self.fit.settings:
            return estimator
        relations, kinds = self.fit._relations_, self.whole.kinds
        replaced = [n for i, n in enumerate(names) if relations and relations.is_replaced(i)]
        estimator.set_params(kinds={n: k for n, k in kinds.items() if n not in replaced} or None)
        if replaced:
            scalings = zip(names, choose_scalings(estimator.scaling, names), strict=True)
            estimator.set_params(scaling=[None if n in replaced else own for n, own in scalings])
        return estimator

    def views(self, all_kinds: bool = False) -> Iterator[SampledView]:
        """The views of features, or with `all_kinds` also the tables of the other kinds.

        Where the model keeps no scalers, each view is scaled by its kind.
        """
        data, relations = self.data, self.fit._relations_
        for index, scaler in enumerate(self.fit._scalers_ or scalers_by_kind(data)):
            is_relation = relations is not None and relations.kinds[index] in RELATION_KINDS
            if is_relation and not all_kinds:
                continue
            present = np.flatnonzero(~absent_rows(data.views[index]))
            rows, raw = self.rows[present], _read(data.views[index], present)
            scaled = raw if is_relation else self._scaled(index, scaler, raw, rows)
            features = data.feature_names[index] or [f"column {j + 1}" for j in range(raw.shape[1])]
            name = data.view_names[index]
            yield SampledView(name, features, rows, raw, scaled, self.fit.codes[rows])

    def _scaled(self, index: int, scaler: Scaler, raw: Matrix, rows: np.ndarray) -> Matrix:
        """Feature by feature, and without the covariates unless that would make the view dense."""
        if (relations := self.fit._relations_) is not None:
            steps = relations.steps[index]
            if steps.regression is not None and steps.regression.components is None:
                return np.nan_to_num(steps.regression.of_rows(raw, relations.design[rows]))
            scaler = steps.scaler or scaler
        scaled = scaler.apply(raw)
        # Neither effects nor distances change with centring.
        return scaled.matrix if isinstance(scaled, CentredSparse) else scaled


def fitted_data(model: FittedModel, views: ViewsLike) -> MultiViewData:
    """The views as the fit took them: its kinds may name tables in an AnnData's obsm and obsp."""
    estimator = model.estimator if isinstance(model, Clustering) else model
    kinds = getattr(estimator, "kinds", None) if isinstance(estimator, MultiViewEstimator) else None
    is_unnamed = isinstance(views, list | tuple) and not isinstance(views, NamedViews)
    return as_data(views, None if is_unnamed and isinstance(kinds, Mapping) else kinds)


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
    data = fitted_data(model, views)
    fit = Clustering.of(model, data)
    if len(data.views) != len(fit.view_names_):
        raise InputError(
            f"The model was fitted on the views {name_some(fit.view_names_)}, but these are "
            f"{name_some(data.view_names)}. Pass the data that it was fitted on."
        )
    names, relations = fit.view_names_, fit._relations_
    square = relations.over_samples(names) if relations else []
    columns = fit.feature_names_, fit.n_features_
    kinds = {name: kind for name, kind in data.kinds.items() if name in names}
    data = replace(line_up(data, names, *columns, least_share=1, over_samples=square), kinds=kinds)
    narrow = [
        absent_view(data.n_samples, 1) if name in square else view
        for name, view in zip(names, data.views, strict=True)
    ]
    heads = [_read(view, np.arange(min(100, data.n_samples))) for view in narrow]
    affordable = max(_MAX_CELLS // sum(map(_cells_per_row, heads)), _FEWEST_WIDE_ROWS)
    n_rows = min(affordable, _MAX_ROWS)
    rows = np.union1d(choose_rows(fit.codes, n_rows), fit.least_certain(n_uncertain))
    order = _order(fit, data)
    positions = order[rows]
    picked = [
        _read_sparse(view, positions) if _is_mostly_zero(head) else _read(view, positions)
        for view, head in zip(narrow, heads, strict=True)
    ]
    drawn = MultiViewData(picked, data.view_names, feature_names=data.feature_names)
    sample = Subsample(fit, rows, drawn, data, order)
    for index in map(names.index, square):
        if relations and not relations.is_empty(index):
            drawn.views[index] = _read(sample.whole_tables.views[index], positions)
    return sample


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
