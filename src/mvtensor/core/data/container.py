"""The container that readers return and estimators take."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.arrays import off_device
from mvtensor.core.data.annotations import by_sample, column_named
from mvtensor.core.data.guesses import Guess
from mvtensor.core.data.pairwise import as_pairwise, select_samples
from mvtensor.core.data.rows import select_rows
from mvtensor.core.data.table import Table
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
    kinds : dict
        The kinds that were declared for some of the views, by name.
    other_columns : dict of DataFrame
        For each view, its table's text, outcomes and sample tags as they were given. Each of these
        columns is either an annotation, or a category that features such as ``colour=red`` encode.
    pairwise : list of str
        The views whose columns are the samples, in the order of the rows: graphs and distances.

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
    kinds: dict[str, str] = field(default_factory=dict)
    other_columns: dict[str, pd.DataFrame] = field(default_factory=dict)
    pairwise: list[str] = field(default_factory=list)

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
        if isinstance(values, str) and values not in self.annotations:
            found = (own[values] for own in self.other_columns.values() if values in own)
            values = next((column.set_axis(self._samples()) for column in found), values)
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
        tables = [as_pairwise(t, self.kinds.get(t.name, "auto")) or t for t in tables_of(self)]
        facts = facts.reset_index(drop=True) if ids is None else facts
        return replace(
            self,
            views=[
                (select_samples if t.is_pairwise else select_rows)(t.values, rows) for t in tables
            ],
            sample_ids=ids,
            labels=labels,
            feature_names=[table.feature_names for table in tables],
            annotations=facts,
            other_columns={
                table.name: table.other_columns.reindex(rows).reset_index(drop=True)
                for table in tables
                if table.is_sorted
            },
            pairwise=[table.name for table in tables if table.is_pairwise],
        )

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


def tables_of(data: MultiViewData) -> list[Table]:
    """The views, each with what is known of it."""
    tables = []
    for name, view, features in zip(data.view_names, data.views, data.feature_names, strict=True):
        table = Table(name, view, data.sample_ids, features, is_pairwise=name in data.pairwise)
        if (others := data.other_columns.get(name)) is not None:
            # The views may have been replaced since.
            others = others if len(others) == np.shape(view)[0] else pd.DataFrame()
            table = replace(table, other_columns=others, is_sorted=True)
        tables.append(table)
    return tables


def renamed(data: MultiViewData, names: list[str]) -> MultiViewData:
    """The data with other names for its views."""
    new = dict(zip(data.view_names, names, strict=True))
    return replace(
        data,
        views=list(data.views),
        view_names=names,
        kinds={new[name]: kind for name, kind in data.kinds.items()},
        other_columns={new[name]: own for name, own in data.other_columns.items()},
        pairwise=[new[name] for name in data.pairwise],
    )


class NamedViews(list[View]):
    """A list of views that knows their names, so that ``fit(data.views)`` keeps the IDs."""

    def remember(self, data: MultiViewData) -> None:
        self._original = tuple(self)
        self._names = {k: v for k, v in vars(data).items() if k not in ("views", "labels")}

    def names(self) -> dict[str, Any]:
        """The names, as arguments of MultiViewData; none once the list has been changed."""
        unchanged = list(map(id, self)) == list(map(id, self._original))
        return self._names if unchanged else {}
