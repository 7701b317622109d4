"""What any fitted estimator found, in the one form that tables, plots and files are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from mvtensor.core.arrays import off_device
from mvtensor.core.data import MultiViewData
from mvtensor.core.data.annotations import by_sample
from mvtensor.core.errors import InputError, name_some
from mvtensor.methods.base import Assignment, require_samples
from mvtensor.methods.relations.steps import Relations
from mvtensor.ops.scaling import Scaler

# scikit-learn's label for a sample that is in no cluster.
UNCLUSTERED = -1
_NOVEL = 0.99


class FittedModel(Protocol):
    """One of our estimators after `fit`, or any other that gives each sample a whole number."""

    @property
    def labels_(self) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Clustering:
    """An estimator's fitted attributes. Where it lacks one, the default stands in.

    `groups` are the labels in rising order: the clusters, and `UNCLUSTERED` if it occurs.
    """

    estimator: FittedModel
    groups: np.ndarray
    labels_: np.ndarray
    sample_ids_: np.ndarray | None = None
    view_names_: Sequence[str] = ()
    feature_names_: Sequence[list[str] | None] = ()
    n_features_: Sequence[int] = ()
    confidence_: np.ndarray | None = None
    embedding_: np.ndarray | None = None
    view_weights_: np.ndarray | None = None
    scaling_: Sequence[str | None] = ()
    _scalers_: Sequence[Scaler] = ()
    _relations_: Relations | None = None
    candidate_scores_: Mapping[int, float] = field(default_factory=dict)
    has_clusters_: bool | None = None
    p_value_: float | None = None
    split_support_: Mapping[int, np.ndarray] | None = None
    kinds_: Sequence[str | None] = ()
    n_filled_cells_: int = 0
    history_: Sequence[Mapping[str, float]] = ()
    n_iter_: int | None = None
    converged_: bool | None = None
    level_support_: Mapping[int, float] = field(default_factory=dict)
    max_cut_: int = 0
    novelty_: np.ndarray | None = None
    batch_: pd.Categorical | None = None
    cluster_names_: Sequence[str] | None = None
    fitted_sizes_: np.ndarray | None = None
    hazard_reference_: int | None = None

    @classmethod
    def of(cls, model: FittedModel, data: MultiViewData | None = None) -> "Clustering":
        """`data` is what it was fitted on, and names the samples and views if the model cannot."""
        if isinstance(model, Clustering):
            return model
        if isinstance(model, Assignment):
            return cls.of_new(model)
        fit = cls._from_attributes(model, data)
        require_samples(fit.labels_)
        return fit

    @classmethod
    def _from_attributes(cls, model: object, data: MultiViewData | None = None) -> "Clustering":
        name = type(model).__name__
        if not hasattr(model, "labels_"):
            raise NotFittedError(f"This {name} has no labels_. Call fit first.")
        labels = np.ravel(model.labels_)
        if labels.dtype.kind not in "biuf" or (labels.dtype.kind == "f" and (labels % 1).any()):
            raise InputError(f"The labels_ of {name} must be whole numbers.")
        names = [each.name for each in fields(cls) if each.name.endswith("_")]
        found = {name: value for name in names if (value := getattr(model, name, None)) is not None}
        found["labels_"] = labels = labels.astype(np.intp, copy=False)
        if data is not None and "view_names_" not in found:
            found |= {"sample_ids_": data.sample_ids, "view_names_": data.view_names}
            found["feature_names_"] = data.feature_names
            found["n_features_"] = [view.shape[1] for view in data.views]
        # Our estimators number their clusters from 0, and one may have stayed empty.
        n_numbered = getattr(model, "n_clusters_", 0) if "_scalers_" in found else 0
        return cls(model, np.union1d(pd.unique(labels), np.arange(n_numbered)), **found)

    @classmethod
    def of_new(cls, found: Assignment, model: FittedModel | None = None) -> "Clustering":
        """New samples, in the clusters of the `model` that placed them."""
        placed = SimpleNamespace(
            labels_=found.labels,
            sample_ids_=found.sample_ids,
            confidence_=found.confidence,
            embedding_=found.embedding,
            novelty_=found.novelty,
            cluster_names_=found.cluster_names,
            fitted_sizes_=found.fitted_sizes,
        )
        if model is None:
            return cls.of(placed)
        fit, new = cls._from_attributes(model), cls.of(placed)
        return replace(
            new, groups=np.union1d(fit.groups, new.groups), cluster_names_=fit.cluster_names_
        )

    @cached_property
    def codes(self) -> np.ndarray:
        """Each sample's place in `groups`."""
        return np.searchsorted(self.groups, self.labels_)

    @property
    def n_clusters(self) -> int:
        return int(np.sum(self.groups != UNCLUSTERED))

    @property
    def n_novel(self) -> int | None:
        return None if self.novelty_ is None else int(np.sum(self.novelty_ > _NOVEL))

    @property
    def settings(self) -> dict[str, object]:
        return dict(getattr(self.estimator, "get_params", dict)())

    @property
    def samples(self) -> pd.Index:
        """The samples' IDs, or else their row numbers."""
        if self.sample_ids_ is None:
            return pd.RangeIndex(len(self.labels_), name="sample")
        return pd.Index(self.sample_ids_, name="sample", tupleize_cols=False)

    @property
    def names(self) -> dict[int, str]:
        """The name of each cluster, where the fit was given some."""
        return {} if self.cluster_names_ is None else dict(enumerate(map(str, self.cluster_names_)))

    def title(self, cluster: int) -> str:
        return "none" if cluster == UNCLUSTERED else self.names.get(cluster, f"Cluster {cluster}")

    def cut(self, n_clusters: int) -> np.ndarray:
        """The labels at another number of clusters, which must be at most `max_cut_`."""
        if n_clusters == self.n_clusters:
            return self.labels_
        return np.asarray(self.estimator.cut(n_clusters))  # type: ignore[attr-defined]

    def facts(self, values: ArrayLike | pd.Series | pd.DataFrame, name: str) -> pd.DataFrame:
        """A table or a column, with a row for each fitted sample. An index is matched by ID."""
        if not isinstance(values, pd.Series | pd.DataFrame):
            if np.ndim(values) != 1:
                raise InputError(
                    f"{name} must hold a value for each sample, as data.annotations[COLUMN] does."
                )
            values = pd.Series(values)
        if isinstance(values, pd.Series):
            values = values.to_frame(name if values.name is None else values.name)
        if not values.columns.is_unique:
            repeated = values.columns[values.columns.duplicated()].unique()
            raise InputError(f"{name} repeats the columns {name_some(repeated)}.")
        return by_sample(values, self.samples, name)

    def per_sample(self, values: ArrayLike | pd.Series, name: str) -> np.ndarray:
        """One value for each fitted sample, in the model's order."""
        values = off_device(values)
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        if isinstance(values, pd.Series) and self.sample_ids_ is not None:
            if not values.index.is_unique or not values.index.isin(self.sample_ids_).any():
                raise InputError(f"{name} must be indexed by the fitted samples' IDs, once each.")
            values = values.reindex(self.sample_ids_)
        values = np.ravel(pd.Series(values) if isinstance(values, list | tuple) else values)
        if len(values) != len(self.labels_):
            raise InputError(
                f"{name} has {len(values):,} values, but the model was fitted on "
                f"{len(self.labels_):,} samples."
            )
        return values

    def least_certain(self, n_rows: int) -> np.ndarray:
        """The rows of lowest confidence, lowest first; none if the method gives no confidence."""
        if self.confidence_ is None:
            return np.arange(0)
        n_rows = min(n_rows, len(self.labels_))
        rows = np.sort(np.argpartition(self.confidence_, n_rows - 1)[:n_rows])
        return rows[np.argsort(self.confidence_[rows], kind="stable")]

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        """The cluster and any confidence of the samples in `rows`, by ID or else by row."""
        ids = rows if self.sample_ids_ is None else self.sample_ids_[rows]
        table = pd.DataFrame({"cluster": self.labels_[rows]}, pd.Index(ids, name="sample"))
        known = self.confidence_
        return table if known is None else table.assign(confidence=known[rows])

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table, which has the clusters as a column or as its index, with any ``name``."""
        clusters = table.get("cluster", table.index)
        return table.assign(name=clusters.map(self.names)) if self.names else table
