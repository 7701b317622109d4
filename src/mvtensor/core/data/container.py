"""The container that readers return and estimators take."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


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
    """

    views: list[Any]
    view_names: list[str] = field(default_factory=list)
    sample_ids: np.ndarray | None = None
    labels: np.ndarray | None = None
    feature_names: list[list[str] | None] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.view_names = self.view_names or [f"view{i + 1}" for i in range(len(self.views))]
        self.feature_names = self.feature_names or [None] * len(self.views)
        self.views = NamedViews(self.views)
        self.views.remember(self)

    @property
    def n_samples(self) -> int:
        return int(self.views[0].shape[0])

    def __repr__(self) -> str:
        widths = ", ".join(
            f"{name}: {view.shape[1]:,}"
            for name, view in zip(self.view_names, self.views, strict=True)
        )
        return f"<MultiViewData of {self.n_samples:,} samples; features in {widths}>"


class NamedViews(list[Any]):
    """A list of views that knows their names, so that ``fit(data.views)`` keeps the IDs."""

    def remember(self, data: MultiViewData) -> None:
        self._original = tuple(self)
        self._names = {
            "view_names": data.view_names,
            "sample_ids": data.sample_ids,
            "feature_names": data.feature_names,
        }

    def names(self) -> dict[str, Any]:
        """The names, as arguments of MultiViewData; none once the list has been changed."""
        unchanged = list(map(id, self)) == list(map(id, self._original))
        return self._names if unchanged else {}
