"""What any fitted estimator found, in the one form that tables, plots and files are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from mvtensor.core.arrays import off_device
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError
from mvtensor.ops.scaling import Scaler

# scikit-learn's label for a sample that is in no cluster.
UNCLUSTERED = -1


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
    _scalers_: Sequence[Scaler] = ()
    candidate_scores_: Mapping[int, float] = field(default_factory=dict)
    has_clusters_: bool | None = None
    n_filled_cells_: int = 0
    history_: Sequence[Mapping[str, float]] = ()
    n_iter_: int | None = None
    converged_: bool | None = None

    @classmethod
    def of(cls, model: FittedModel, data: MultiViewData | None = None) -> "Clustering":
        """`data` is what it was fitted on, and names the samples and views if the model cannot."""
        if isinstance(model, Clustering):
            return model
        name = type(model).__name__
        if not hasattr(model, "labels_"):
            raise NotFittedError(f"This {name} has no labels_. Call fit first.")
        labels = np.ravel(model.labels_)
        if labels.dtype.kind not in "biuf" or (labels.dtype.kind == "f" and (labels % 1).any()):
            raise InputError(f"The labels_ of {name} must be whole numbers.")
        names = [each.name for each in fields(cls) if each.name.endswith("_")]
        found = {name: getattr(model, name) for name in names if hasattr(model, name)}
        found["labels_"] = labels = labels.astype(np.intp, copy=False)
        if data is not None and "view_names_" not in found:
            found |= {"sample_ids_": data.sample_ids, "view_names_": data.view_names}
            found["feature_names_"] = data.feature_names
            found["n_features_"] = [view.shape[1] for view in data.views]
        # Our estimators number their clusters from 0, and one may have stayed empty.
        n_numbered = getattr(model, "n_clusters_", 0) if "_scalers_" in found else 0
        return cls(model, np.union1d(pd.unique(labels), np.arange(n_numbered)), **found)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each sample's place in `groups`."""
        return np.searchsorted(self.groups, self.labels_)

    @property
    def n_clusters(self) -> int:
        return int(np.sum(self.groups != UNCLUSTERED))

    @property
    def settings(self) -> dict[str, object]:
        return dict(getattr(self.estimator, "get_params", dict)())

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
