"""What all our estimators share: names and IDs, new samples, and scikit-learn's conventions."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mvtensor.core.blocks import Blocks, Compute, open_blocks
from mvtensor.core.data import Guess, MultiViewData
from mvtensor.core.errors import InputError, MvtensorWarning
from mvtensor.core.types import ViewsLike
from mvtensor.methods.alignment import PROFILES, ViewProfile, aligned, profiles_of
from mvtensor.methods.batch_faults import without_failed
from mvtensor.methods.facts import Batch, batches_of
from mvtensor.methods.marker_means import SUMMARY, ClusterSummary, summarise
from mvtensor.methods.new_samples import line_up
from mvtensor.methods.pitfalls import outcome_notices
from mvtensor.methods.relations import RELATION_KINDS, Covariates
from mvtensor.methods.relations.covariates import new_design
from mvtensor.methods.relations.state import RELATIONS
from mvtensor.methods.relations.steps import Relations
from mvtensor.methods.relations.tables import Tables, fitted_tables
from mvtensor.methods.scaler_state import SCALER, SCALING
from mvtensor.methods.scikit_learn import ClusteringTransformer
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
from mvtensor.methods.traits import Traits, has_trait
from mvtensor.ops.scaling import Scaler, ViewStatistics, survey
from mvtensor.ops.scaling.gaps import Gaps, check_none_is_empty
from mvtensor.ops.scaling.kept_rows import Kept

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


class MultiViewEstimator(ClusteringTransformer, ABC):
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
    _corrects_batches: ClassVar[bool] = False
    _failed_batches_: Sequence[Sequence[str]] = ()
    _summary_: ClusterSummary | None = None
    _relations_: Relations | None = None
    _leaves_out_constant_views: ClassVar[bool] = False
    _profiles_: list[ViewProfile | None] | None = None
    saved_state: ClassVar[dict[str, Kind]] = {
        "n_clusters_": Scalar(int, size="clusters"),
        "labels_": clusters_of("samples"),
        "confidence_": floats("samples"),
        "embedding_": floats("samples", "dimensions"),
        "sample_ids_": Maybe(SampleIds("samples")),
        "view_names_": for_each_view(Scalar(str)),
        "n_features_": for_each_view(Scalar(int, size="features[]")),
        "feature_names_": for_each_view(Maybe(ListOf(Scalar(str), "features[]"))),
        "_relations_": RELATIONS,
        "scaling_": for_each_view(SCALING),
        "_scalers_": for_each_view(SCALER),
        "n_filled_cells_": Scalar(int),
        "reading_options_": Since(2, Scalar(dict), default={}),
        "guesses_": Since(2, ListOf(_GUESS), default=[]),
        "_summary_": SUMMARY,
        "_profiles_": PROFILES,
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

    def _assign(self, blocks: Blocks, statistics: list[ViewStatistics]) -> tuple[np.ndarray, ...]:
        """Labels, confidence and embedding, for checked and unscaled blocks of new samples."""
        raise InputError(f"{type(self).__name__} cannot place new samples.")

    def assign(
        self,
        views: ViewsLike,
        *,
        align: bool = False,
        batch: Batch | None = None,
        regress_out: Covariates = None,
        compute: Compute | None = None,
    ) -> Assignment:
        """Place new samples in the fitted clusters.

        Parameters
        ----------
        views : list or dict of tables, AnnData, MuData or MultiViewData
            As for `fit`. Named columns may come in any order, and a quarter of a view's is
            enough. A view that is left out of a dict, or is None in a list, is one that all these
            samples lack.
        align : bool
            Bring a cohort from another platform to the fitted scale. One that is plainly on
            another scale is aligned anyway, with a warning.
        batch : str, list of str, DataFrame, or array or Series of shape (n_samples,), optional
            Each sample's cohort, to align each by itself. For the default method it is as in `fit`:
            a batch that the fit did not see is aligned with the fitted samples, if it has ten or
            more, and other samples count as of the fitted batch that suits them best.
        regress_out : str, list of str or DataFrame, optional
            The new samples' covariates, if the fit removed some. By default, their annotations of
            the same names.
        compute : Compute, optional

        Returns
        -------
        Assignment
            A named tuple of `sample_ids`, `labels`, `confidence` and `embedding`. From the default
            method it has `novelty` too.
        """
        check_is_fitted(self, "labels_")
        data = self._new_tables(views, compute, align=align, batch=batch, regress_out=regress_out)
        with open_blocks(data.views, compute) as blocks:
            statistics = survey(blocks, data)
            assignment = Assignment(data.sample_ids, *self._assign(blocks, statistics))
        count_filled_cells(statistics)
        assignment.fitted_sizes = self._fitted_sizes()
        return assignment

    def predict(
        self, views: ViewsLike, *, compute: Compute | None = None, **options: Any
    ) -> np.ndarray:
        """The cluster of each new sample. `assign` also gives the IDs and the confidence.

        The default method is quicker without them.

        Parameters
        ----------
        views : list or dict of tables, AnnData, MuData or MultiViewData
        compute : Compute, optional
        **options
            Passed on to `assign`, such as `align` or `regress_out`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.assign(views, compute=compute, **options).labels

    def transform(
        self, views: ViewsLike, *, compute: Compute | None = None, **options: Any
    ) -> np.ndarray:
        """New samples in the coordinates of `embedding_`.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        compute : Compute, optional
        **options
            Passed on to `assign`, such as `align` or `regress_out`.

        Returns
        -------
        ndarray of shape (n_samples, n_dimensions)
        """
        found = self.assign(views, compute=compute, **options)
        return self._as_output(found.embedding, found.sample_ids)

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
        self.fit(views, **options)
        return self._as_output(self.embedding_, self.sample_ids_)

    def _tables(
        self,
        data: MultiViewData,
        compute: Compute | None,
        *,
        batches: pd.Categorical | None = None,
        regress_out: Covariates = None,
    ) -> tuple[MultiViewData, list[Any]]:
        """A plain table for each view, and the scaling that each table is to get."""
        n_clusters = getattr(self, "n_clusters", None)
        return fitted_tables(
            data,
            getattr(self, "scaling", "auto"),
            compute,
            n_clusters=int(n_clusters) if isinstance(n_clusters, Integral) else None,
            batches=batches,
            regress_out=regress_out,
            takes_gaps=has_trait(self, "missing_views"),
            takes_constants=self._leaves_out_constant_views,
        )

    def _new_tables(
        self,
        views: ViewsLike,
        compute: Compute | None,
        *,
        align: bool = False,
        batch: Batch | None = None,
        regress_out: Covariates = None,
    ) -> MultiViewData:
        """New samples, brought to the fitted scale and made into tables as the fitted ones were."""
        data, relations = self._lined_up(views, 0.25 if self._profiles_ else 0.5), self._relations_
        cohorts = None if batch is None else batches_of(data, batch)
        data = aligned(
            without_failed(data, cohorts, self._failed_batches_),
            self._profiles_,
            self._given_scalers(),
            cohorts,
            is_asked=align or batch is not None,
            is_corrected_later=self._corrects_batches
            and (batch is not None or not self._profiles_),
        )
        if regress_out is not None and not (relations and relations.covariates):
            raise InputError("regress_out was given, but the fit removed no covariates.")
        if relations is None:
            return data
        design = new_design(relations.covariates, data, regress_out)
        sections = None if cohorts is None else np.array(cohorts.codes)
        tables = relations.tables(data, design, sections, self.sample_ids_, compute)
        return replace(tables, notices=data.notices)

    def _given_scalers(self) -> list[Scaler | None]:
        """For the views as they were given. Graphs, distances and coordinates have none."""
        if (relations := self._relations_) is None:
            return list(self._scalers_)
        return [
            None if kind in RELATION_KINDS else steps.scaler or scaler
            for kind, steps, scaler in zip(
                relations.kinds, relations.steps, self._scalers_, strict=True
            )
        ]

    def _lined_up(self, views: ViewsLike, least_share: float = 0.5) -> MultiViewData:
        names, relations = self.view_names_, self._relations_
        return line_up(
            views,
            names,
            self.feature_names_,
            self.n_features_,
            least_share=least_share,
            over_samples=relations.over_samples(names) if relations else (),
        )

    @property
    def kinds_(self) -> list[str | None]:
        """Each view's kind. None where its scaling was asked for by name."""
        if (relations := self._relations_) is None:
            return [scaler.kind for scaler in self._scalers_]
        views = zip(relations.kinds, relations.steps, self._scalers_, strict=True)
        return [
            kind if kind in RELATION_KINDS else (s.scaler or own).kind for kind, s, own in views
        ]

    def _survey(
        self, blocks: Blocks, data: MultiViewData, kept: Kept | None = None
    ) -> list[ViewStatistics]:
        statistics = survey(blocks, data, kept)
        check_none_is_empty([view.n_present for view in statistics], data.view_names)
        for notice in outcome_notices(data.view_names, data.feature_names, data.annotations):
            warnings.warn(notice, MvtensorWarning, stacklevel=3)
        return statistics

    def _remember_input(
        self,
        data: MultiViewData,
        statistics: Sequence[ViewStatistics | Gaps],
        scalers: list[Scaler],
    ) -> None:
        """Call once the solver has succeeded, so that a failed fit leaves the earlier one whole."""
        n_filled_before, self._relations_ = 0, None
        sources = scalers
        if isinstance(data, Tables):
            n_filled_before, self._relations_ = data.n_filled_cells, data.relations
            sources = [
                s.scaler or own for s, own in zip(data.relations.steps, scalers, strict=True)
            ]
            data = data.source
        self.n_filled_cells_ = count_filled_cells(statistics, n_filled_before)
        warn_of_non_detects(data.view_names, sources)
        self.sample_ids_ = data.sample_ids
        self.reading_options_ = dict(getattr(data, "reading_options", {}))
        self.guesses_ = list(data.guesses)
        self.view_names_ = list(data.view_names)
        self.feature_names_ = list(data.feature_names)
        self.scaling_ = [scaler.name for scaler in sources]
        self.n_features_ = [int(view.shape[1]) for view in data.views]
        self._scalers_ = scalers

    def _summarise(
        self, data: MultiViewData, batches: np.ndarray | None = None, kept: Kept | None = None
    ) -> None:
        """Call once `labels_` is set, with the data that `_remember_input` was given.

        Rows that the survey `kept` stand in for the views, which are then not read again.
        """
        sizes = np.bincount(self.labels_, minlength=self.n_clusters_)
        views, labels = (
            (kept.views, self.labels_[kept.rows]) if kept else (data.views, self.labels_)
        )
        self._summary_ = summarise(views, self._scalers_, labels, sizes)
        if isinstance(data, Tables):
            views, labels = data.source.views, self.labels_
        self._profiles_ = profiles_of(views, self._given_scalers(), labels, len(sizes), batches)

    def _check_slim(self) -> None:
        """Raise `NotSlimError` if a saved summary is of so few samples that it tells of each."""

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


def warn_of_non_detects(names: Sequence[str], scalers: Sequence[Scaler]) -> None:
    for name, scaler in zip(names, scalers, strict=True):
        if scaler.has_non_detects:
            warnings.warn(
                f"View {name!r} was taken for intensities with non-detects. Zeros and gaps were "
                "set just below their column's readings, or to its mean where they fall at random. "
                "If the zeros are real, or the gaps were never measured (as between plexes), set "
                f"this view's scaling to {scaler.name!r}.",
                MvtensorWarning,
                stacklevel=4,
            )


def count_filled_cells(statistics: Sequence[ViewStatistics | Gaps], n_before: int = 0) -> int:
    if count := n_before + sum(view.n_missing_cells for view in statistics):
        filler = "their column's mean, a low value if they are non-detects, or 0 under TF-IDF"
        message = f"Missing cells were filled with {filler}: {count:,} in all."
        warnings.warn(message, MvtensorWarning, stacklevel=4)
    return count
