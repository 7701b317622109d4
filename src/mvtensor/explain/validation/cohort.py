"""A second cohort in the clusters of a model: a bounded sample of it, read once."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.extmath import randomized_svd

from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.data.coercion import as_tables
from mvtensor.core.data.columns import kinds_by_name
from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix, ViewsLike
from mvtensor.explain.clustering import Clustering
from mvtensor.explain.resampling import quietly
from mvtensor.explain.sampling import scalers_by_kind
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.facts import batches_of
from mvtensor.methods.host_rows import host_rows
from mvtensor.methods.relations import RELATION_KINDS
from mvtensor.ops.linalg import CentredSparse, dense
from mvtensor.ops.scaling import Scaler, choose_scalings

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 500, 1_500, 20_000_000
_N_COMPONENTS = 30


class NewCohort:
    """`views` and `labels` are of the sampled `rows`, with the views on the model's scale.

    `placed` is the whole cohort, as `model.assign(views, **options)` labelled it.
    """

    def __init__(
        self, model: MultiViewEstimator, views: ViewsLike, placed: Clustering, **options: Any
    ) -> None:
        with quietly():  # Placing the samples has given these warnings.
            tables = model._new_tables(views, options.pop("compute", None), **options)
        self.model, self.placed, self.alignment = model, placed, tables.notices
        width = sum(getattr(view, "nnz", np.prod(view.shape)) for view in tables.views)
        n_rows = np.clip(_MOST_CELLS * tables.n_samples // max(width, 1), _FEWEST_ROWS, _MOST_ROWS)
        self.rows = np.sort(np.random.default_rng(0).permutation(tables.n_samples)[:n_rows])
        self.labels = placed.labels_[self.rows]
        self.views = picked = [host_rows(view, self.rows) for view in tables.views]
        self.view_names, self.feature_names = tables.view_names, tables.feature_names
        self.present = np.column_stack([~absent_rows(view) for view in picked])
        batch = options.get("batch")
        batches = np.zeros(tables.n_samples) if batch is None else batches_of(tables, batch).codes
        self.batches = batches[self.rows]
        relations = model._relations_
        self.is_derived = [bool(relations and relations.is_replaced(i)) for i in range(len(picked))]
        self.measured = _measured(tables, views, model.kinds_)
        weights = getattr(model, "view_weights_", None)
        weights = np.ones(len(picked)) if weights is None else weights
        self.weights = weights * (self.present.sum(axis=0) > 1)

    @classmethod
    def placed_by(cls, model: MultiViewEstimator, views: ViewsLike, **options: Any) -> Self:
        if not isinstance(model, MultiViewEstimator):
            raise InputError(
                "A second cohort is judged by a fitted model that can place new samples, such as "
                f"the default method's, and this is a {type(model).__name__}."
            )
        given = {name: v for name, v in options.items() if v is not None and v is not False}
        return cls(model, views, Clustering.of_new(model.assign(views, **given), model), **given)

    @property
    def n_shared(self) -> int:
        """How many of the samples have the ID of a fitted one."""
        fitted, new = self.model.sample_ids_, self.placed.sample_ids_
        if fitted is None or new is None or pd.Index(new).dtype.kind in "iu":
            return 0
        return int(pd.Index(new).astype(str).isin(pd.Index(fitted).astype(str)).sum())

    @cached_property
    def strata(self) -> np.ndarray:
        """One number for the rows that have the same views and batch."""
        keys = np.column_stack([self.present[:, self.weights > 0], self.batches])
        return np.unique(keys, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def points(self) -> np.ndarray:
        """The cohort's own principal components. Of the model they use only the views' weights."""
        scores = np.hstack([np.zeros((len(self.rows), 0)), *self._scores_by_view()])
        left, spreads, _ = np.linalg.svd(scores, full_matrices=False)
        return (left * spreads)[:, :_N_COMPONENTS]

    def z_scores(self, index: int, columns: np.ndarray) -> pd.DataFrame:
        """Some of a view's features, scaled as in the fit. What was not measured is NaN."""
        raw = self.views[index]
        scaled = dense(_scaled(self.model._scalers_[index], raw)[:, columns])
        is_known = ~np.isnan(dense(raw[:, columns])) & self.measured[index][columns]
        values = pd.DataFrame(scaled, columns=columns, dtype=float)
        values = values.where(is_known & self.present[:, [index]])
        spreads = values.std(ddof=0)
        return (values - values.mean()) / spreads.where(spreads > 1e-6 * values.abs().max())

    def fresh_labels(self, n_clusters: int) -> np.ndarray | None:
        """The same method's clusters of these samples alone; None if it cannot fit them."""
        used = np.flatnonzero(self.weights)
        names = [self.view_names[index] for index in used]
        views = [self.views[index][:, self.measured[index]] for index in used]
        again = self._unfitted(used, n_clusters)
        takes_batch = self.batches.any() and "batch" in signature(again.fit).parameters
        rows = self.present[:, used].any(axis=1)
        batch: dict[str, Any] = {"batch": self.batches[rows]} if takes_batch else {}
        labels = np.full(len(self.rows), n_clusters)
        with suppress(ValueError), quietly():
            labels[rows] = again.fit(MultiViewData(views, names)[rows], **batch).labels_
            return labels
        return None

    def _unfitted(self, used: np.ndarray, n_clusters: int) -> MultiViewEstimator:
        """A copy of the model whose settings for each view are cut down to the `used` ones."""
        again, names = clone(self.model), self.view_names
        own = again.get_params()
        scalings = choose_scalings(own.get("scaling", "auto"), names)
        kinds = kinds_by_name(own.get("kinds"), names)
        settings = {
            "n_clusters": n_clusters,
            "random_state": 0,
            "scaling": [None if self.is_derived[i] else scalings[i] for i in used],
            "kinds": [None if self.is_derived[i] else kinds.get(names[i]) for i in used],
        }
        if own.get("view_weights") is not None:
            settings["view_weights"] = {names[i]: self.weights[i] for i in used}
        return again.set_params(**{name: settings[name] for name in settings.keys() & own})

    def _scores_by_view(self) -> Iterator[np.ndarray]:
        for index in np.flatnonzero(self.weights):
            rows = np.flatnonzero(self.present[:, index])
            raw, scaler = self.views[index][rows], self.model._scalers_[index]
            if not self.is_derived[index]:
                raw = raw if self.measured[index].all() else raw[:, self.measured[index]]
                scaler = scalers_by_kind(MultiViewData([raw], ["view"]))[0]
            scaled = _scaled(scaler, raw)
            left, spreads, _ = randomized_svd(scaled, _N_COMPONENTS, n_iter=2, random_state=0)
            own = pd.DataFrame(left * spreads, dtype=float)
            own -= own.groupby(self.batches[rows]).transform("mean")
            if energy := np.sum(own.to_numpy() ** 2) / len(rows):
                scores = np.zeros((len(self.rows), own.shape[1]))
                scores[rows] = own * np.sqrt(self.weights[index] / energy)
                yield scores


def _scaled(scaler: Scaler, raw: Matrix) -> Matrix:
    scaled = scaler.apply(raw)
    return scaled.matrix if isinstance(scaled, CentredSparse) else scaled


def _measured(tables: MultiViewData, views: ViewsLike, kinds: list[str | None]) -> list[np.ndarray]:
    """Mark each view's features that the cohort has. The model filled in the others."""
    if any(kind in RELATION_KINDS for kind in kinds):
        return [np.ones(view.shape[1], bool) for view in tables.views]
    with quietly():
        given = {table.name: table.feature_names or () for table in as_tables(views)}
    anywhere, marks = [name for names in given.values() for name in names], []
    for view, names, values in zip(
        tables.view_names, tables.feature_names, tables.views, strict=True
    ):
        has = pd.Index(names or range(values.shape[1])).isin(given.get(view, anywhere))
        marks.append(has if has.any() else ~has)
    return marks
