"""What all our estimators share: names and IDs, new samples, and scikit-learn's conventions."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from mvtensor.core.blocks import Blocks, Compute, open_blocks
from mvtensor.core.data import Guess, MultiViewData
from mvtensor.core.errors import InputError, MvtensorWarning
from mvtensor.core.types import ViewsLike
from mvtensor.methods.marker_means import SUMMARY, ClusterSummary, summarise
from mvtensor.methods.new_samples import line_up
from mvtensor.methods.pitfalls import outcome_notices
from mvtensor.methods.relations import RELATION_KINDS, Covariates, declared_kinds
from mvtensor.methods.scaler_state import SCALER, SCALING
from mvtensor.methods.state import (
    Kind,
    ListOf,
    Maybe,
    Record,
    SampleIds,
    Scalar,
    Since,
    clusters_of,
    floats,
    for_each_view,
)
from mvtensor.methods.traits import Traits
from mvtensor.ops.scaling import Scaler, ViewStatistics, choose_scalings, survey

_GUESS = Record(
    Guess,
    dict.fromkeys(("place", "flag", "value", "reason"), Scalar(str)) | {"is_weak": Scalar(bool)},
)


class _AssignmentFields(NamedTuple):
    sample_ids: np.ndarray | None
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray


class Assignment(_AssignmentFields):
    """Where new samples belong. It unpacks into its first four attributes.

    Attributes
    ----------
    sample_ids : ndarray of shape (n_samples,), or None
        None when the views have no IDs; rows are then in the order given.
    labels, confidence : ndarray of shape (n_samples,)
    embedding : ndarray of shape (n_samples, n_dimensions)
    novelty : ndarray of shape (n_samples,), or None
        The share of ordinary samples that fit their cluster better. Only the default method
        gives it.
    cluster_names : list of str, or None
        The name of each cluster, if the fit was given `known`.
    fitted_sizes : ndarray of shape (n_clusters,), or None
        How many samples each cluster had in the fit.

    Examples
    --------
    >>> from mvtensor import MultiViewClustering
    >>> from mvtensor.datasets import make_views
    >>> data = make_views(300, n_clusters=3, random_state=0)
    >>> MultiViewClustering(3).fit(data[:200]).assign(data[200:]).novelty.shape
    (100,)
    """

    novelty: np.ndarray | None = None
    cluster_names: list[str] | None = None
    fitted_sizes: np.ndarray | None = None


class MultiViewEstimator(ClusterMixin, BaseEstimator, ABC):
    """The base class of a method that can be saved, and can place new samples.

    A subclass takes `n_clusters`, and writes `fit` and `_assign`. It is usually easier to start
    from one of our estimators. `save` takes a subclass once it is registered as an entry point.

    Attributes
    ----------
    traits : Traits
    saved_state : dict
        The kind of each fitted attribute that `save` stores; see `mvtensor.methods.state`.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> class KernelDTCMVSC(mvt.DTCMVSC):
    ...     def __init__(self, n_clusters, random_state=None):
    ...         super().__init__(n_clusters, kernel="rbf", random_state=random_state)
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> KernelDTCMVSC(3, random_state=0).fit(data[:80]).predict(data[80:]).shape
    (10,)
    """

    traits: ClassVar[Traits] = Traits()
    labels_: np.ndarray
    confidence_: np.ndarray
    embedding_: np.ndarray
    n_clusters_: int
    _summary_: ClusterSummary | None = None
    saved_state: ClassVar[dict[str, Kind]] = {
        "n_clusters_": Scalar(int, size="clusters"),
        "labels_": clusters_of("samples"),
        "confidence_": floats("samples"),
        "embedding_": floats("samples", "dimensions"),
        "sample_ids_": Maybe(SampleIds("samples")),
        "view_names_": for_each_view(Scalar(str)),
        "n_features_": for_each_view(Scalar(int, size="features[]")),
        "feature_names_": for_each_view(Maybe(ListOf(Scalar(str), "features[]"))),
        "scaling_": for_each_view(SCALING),
        "_scalers_": for_each_view(SCALER),
        "n_filled_cells_": Scalar(int),
        "reading_options_": Since(2, Scalar(dict), default={}),
        "guesses_": Since(2, ListOf(_GUESS), default=[]),
        "_summary_": SUMMARY,
    }

    @abstractmethod
    def fit(self, views: ViewsLike, y: None = None, *, compute: Compute | None = None) -> Self:
        """Cluster the samples, and set every attribute in `saved_state`.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        y : ignored
        compute : Compute, optional

        Returns
        -------
        self
        """

    @abstractmethod
    def _assign(self, blocks: Blocks, statistics: list[ViewStatistics]) -> tuple[np.ndarray, ...]:
        """Labels, confidence and embedding, for checked and unscaled blocks of new samples."""

    def assign(
        self, views: ViewsLike, *, regress_out: Covariates = None, compute: Compute | None = None
    ) -> Assignment:
        """Place new samples in the fitted clusters.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
            As for `fit`. Named columns may come in any order, and up to half of a view's may be
            absent. A view that is left out of a dict, or is None in a list, is one that all these
            samples lack.
        regress_out : str, list of str or DataFrame, optional
            The new samples' covariates, if the fit removed some. By default, their annotations of
            the same names.
        compute : Compute, optional

        Returns
        -------
        Assignment
            A named tuple of `sample_ids`, `labels`, `confidence` and `embedding`.
        """
        check_is_fitted(self, "labels_")
        data = self._new_tables(views, compute, regress_out=regress_out)
        with open_blocks(data.views, compute) as blocks:
            statistics = survey(blocks, data)
            assignment = Assignment(data.sample_ids, *self._assign(blocks, statistics))
        count_filled_cells(statistics)
        assignment.fitted_sizes = self._fitted_sizes()
        return assignment

    def predict(self, views: ViewsLike, *, compute: Compute | None = None) -> np.ndarray:
        """The cluster of each new sample. `assign` also gives the IDs and the confidence.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        compute : Compute, optional

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.assign(views, compute=compute).labels

    def transform(self, views: ViewsLike, *, compute: Compute | None = None) -> np.ndarray:
        """New samples in the coordinates of `embedding_`.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        compute : Compute, optional

        Returns
        -------
        ndarray of shape (n_samples, n_dimensions)
        """
        return self.assign(views, compute=compute).embedding

    def fit_transform(self, views: ViewsLike, y: None = None, **options: Any) -> np.ndarray:
        """Fit, and return `embedding_`.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        y : ignored
        **options
            Passed on to `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_dimensions)
        """
        return self.fit(views, **options).embedding_

    def _tables(
        self,
        data: MultiViewData,
        compute: Compute | None,
        *,
        batches: pd.Categorical | None = None,
        regress_out: Covariates = None,
    ) -> tuple[MultiViewData, list[Any]]:
        """A plain table for each view, and the scaling that each table is to get."""
        kinds = declared_kinds(getattr(self, "kinds", None), data.view_names)
        kinds = ["auto" if kind in RELATION_KINDS else kind for kind in kinds]
        return data, choose_scalings(getattr(self, "scaling", "auto"), data.view_names, kinds)

    def _new_tables(
        self,
        views: ViewsLike,
        compute: Compute | None,
        *,
        batch: str | ArrayLike | None = None,
        regress_out: Covariates = None,
    ) -> MultiViewData:
        """New samples, lined up with the fitted views and made into tables as those were."""
        return line_up(views, self.view_names_, self.feature_names_, self.n_features_)

    def _survey(self, blocks: Blocks, data: MultiViewData) -> list[ViewStatistics]:
        statistics = survey(blocks, data)
        for name, view in zip(data.view_names, statistics, strict=True):
            if view.n_present == 0:
                raise InputError(f"View {name!r} is empty: every value in it is missing.")
        for notice in outcome_notices(data.view_names, data.feature_names, data.annotations):
            warnings.warn(notice, MvtensorWarning, stacklevel=3)
        return statistics

    def _remember_input(
        self, data: MultiViewData, statistics: Sequence[ViewStatistics], scalers: list[Scaler]
    ) -> None:
        """Call once the solver has succeeded, so that a failed fit leaves the earlier one whole."""
        self.n_filled_cells_ = count_filled_cells(statistics)
        self.sample_ids_ = data.sample_ids
        self.reading_options_ = dict(getattr(data, "reading_options", {}))
        self.guesses_ = list(data.guesses)
        self.view_names_ = list(data.view_names)
        self.feature_names_ = list(data.feature_names)
        self.scaling_ = [scaler.name for scaler in scalers]
        self.n_features_ = [view.width for view in statistics]
        self._scalers_ = scalers

    def _summarise(self, data: MultiViewData) -> None:
        """Call once `labels_` is set, with the data that `_remember_input` was given."""
        self._summary_ = summarise(data.views, self._scalers_, self.labels_, self.n_clusters_)

    def _fitted_sizes(self) -> np.ndarray | None:
        """A slim model of format 2 kept neither a summary nor labels."""
        if self._summary_ is not None:
            return self._summary_.sizes
        return np.bincount(self.labels_, minlength=self.n_clusters_) if len(self.labels_) else None


def require_samples(labels: np.ndarray) -> None:
    if not len(labels):
        raise InputError(
            "This model holds no fitted samples, as after saving with slim=True or --slim-model. "
            "It can only place new samples."
        )


def count_filled_cells(statistics: Sequence[ViewStatistics]) -> int:
    if count := sum(view.n_missing_cells for view in statistics):
        filler = "their column's mean, or 0 under TF-IDF"
        message = f"Missing cells were filled with {filler}: {count:,} in all."
        warnings.warn(message, MvtensorWarning, stacklevel=4)
    return count
