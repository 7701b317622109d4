"""The container that readers return and estimators take."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.arrays import off_device
from mvtensor.core.data.annotations import by_sample, column_named
from mvtensor.core.data.guesses import Guess
from mvtensor.core.data.rows import select_rows
from mvtensor.core.errors import InputError
from mvtensor.core.types import Json, View


@dataclass(eq=False, repr=False)
class MultiViewData:
    """Several feature tables of the same samples, in the same row order.

    Attributes
    ----------
    views : list of arrays or sparse matrices of shape (n_samples, n_features)
        A row of NaN is a sample that lacks the view. In a sparse view, a row that stores
        nothing but a NaN in its first column means the same.
    view_names : list of str
    sample_ids : ndarray of shape (n_samples,), or None when rows have no IDs
    labels : ndarray of shape (n_samples,), or None
        True classes, for scoring; no fit reads them. None or NaN marks an unknown class.
    feature_names : list with, for each view, a list of str or None
    notices : list of str
        What a reader assumed or left out.
    annotations : DataFrame with a row for each sample, indexed by `sample_ids`
        Facts such as batch or survival. They are matched by ID, and never become features.
    reading_options : dict
        The arguments of `read_views` that were not at their defaults. A model keeps them.
    guesses : list of Guess
        What a reader decided where the files left it open, each with its `place`, `flag`, `value`,
        `reason` and `is_weak`. A model keeps them too.

    Examples
    --------
    >>> data = MultiViewData([np.eye(3)], annotations=pd.DataFrame({"site": ["a", "b", "a"]}))
    >>> data[data.annotations["site"] == "a"]
    <MultiViewData of 2 samples; features in view1: 3>
    """

    views: list[View]
    view_names: list[str] = field(default_factory=list)
    sample_ids: np.ndarray | None = None
    labels: np.ndarray | None = None
    feature_names: list[list[str] | None] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    reading_options: dict[str, Json] = field(default_factory=dict)
    guesses: list[Guess] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.view_names = self.view_names or [f"view{i + 1}" for i in range(len(self.views))]
        self.feature_names = self.feature_names or [None] * len(self.views)
        if self.annotations is None or not self.annotations.shape[1]:
            self.annotations = pd.DataFrame(index=self._samples())
        elif self.sample_ids is not None:
            self.annotations = by_sample(self.annotations, self._samples(), "annotations")
        self.views = NamedViews(self.views)
        self.views.remember(self)

    def _samples(self) -> pd.Index:
        if self.sample_ids is not None:
            return pd.Index(self.sample_ids, tupleize_cols=False)
        has_rows = self.views and hasattr(self.views[0], "shape")
        return pd.RangeIndex(self.n_samples if has_rows else 0)

    def per_sample(self, values: str | ArrayLike, name: str) -> pd.Series:
        """An annotation's name, a Series matched by ID, or a value a sample, in the views' order.

        Parameters
        ----------
        values : str, Series or array-like of shape (n_samples,)
        name : str
            What errors call the values, such as "batch".

        Returns
        -------
        Series
            With the annotation's name, or else `name`, and NaN for samples that the values lack.
        """
        values = off_device(values)
        if isinstance(values, str):
            facts = self.annotations[[column_named(self.annotations, values, name)]]
        elif np.ndim(values) == 1:
            facts = pd.Series(values).to_frame(getattr(values, "name", None) or name)
        else:
            raise InputError(f"{name} must be an annotation's name, or one value for each sample.")
        return by_sample(facts, self._samples(), name).iloc[:, 0]

    def __getitem__(self, samples: slice | list[int] | np.ndarray | pd.Series) -> "MultiViewData":
        """The samples that a mask, a slice or positions pick. Views on disk stay there."""
        if isinstance(samples, pd.Series) and pd.api.types.infer_dtype(samples) == "boolean":
            samples = self.per_sample(samples, "The mask").isin([True])
        try:
            rows = np.arange(self.n_samples)[samples].reshape(-1)
        except IndexError as error:
            raise InputError(f"Pick samples by a mask, a slice or positions: {error}") from None
        facts = by_sample(self.annotations, self._samples(), "annotations").iloc[rows]
        ids = None if self.sample_ids is None else np.asarray(self.sample_ids)[rows]
        labels = None if self.labels is None else np.asarray(self.labels)[rows]
        views = [select_rows(view, rows) for view in self.views]
        facts = facts.reset_index(drop=True) if ids is None else facts
        return replace(self, views=views, sample_ids=ids, labels=labels, annotations=facts)

    __iter__ = None  # Indexing would otherwise make it a sequence of single samples.

    @property
    def n_samples(self) -> int:
        """The number of rows, which is the same in every view."""
        return int(self.views[0].shape[0])

    def __repr__(self) -> str:
        widths = ", ".join(
            f"{name}: {view.shape[1]:,}"
            for name, view in zip(self.view_names, self.views, strict=True)
        )
        return f"<MultiViewData of {self.n_samples:,} samples; features in {widths}>"


class NamedViews(list[View]):
    """A list of views that knows their names, so that ``fit(data.views)`` keeps the IDs."""

    def remember(self, data: MultiViewData) -> None:
        self._original = tuple(self)
        self._names = {k: v for k, v in vars(data).items() if k not in ("views", "labels")}

    def names(self) -> dict[str, Any]:
        """The names, as arguments of MultiViewData; none once the list has been changed."""
        unchanged = list(map(id, self)) == list(map(id, self._original))
        return self._names if unchanged else {}
