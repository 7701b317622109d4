"""The default estimator."""

import warnings
from functools import cached_property, partial
from itertools import count
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import expit, logit
from sklearn.utils.validation import check_is_fitted

from mvtensor.core.arrays import namespace
from mvtensor.core.blocks import Compute, open_blocks
from mvtensor.core.data import MultiViewData, as_data
from mvtensor.core.errors import InputError, MvtensorWarning
from mvtensor.core.types import Seed, ViewsLike
from mvtensor.core.validation import check_integer, check_n_clusters, random_generator
from mvtensor.methods.alignment import FEWEST_TO_ALIGN, recentred
from mvtensor.methods.base import (
    Assignment,
    MultiViewEstimator,
    count_filled_cells,
    require_samples,
)
from mvtensor.methods.batch_faults import (
    BatchScores,
    confounding_notices,
    failure_notices,
    failures_of,
    without_failed,
)
from mvtensor.methods.default.constants import SIGNIFICANCE
from mvtensor.methods.default.correct import UNKNOWN
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.notices import fit_notices
from mvtensor.methods.default.placer import SAME, Placed, Placer, Request, RowPlacer
from mvtensor.methods.default.results import Solution, Task
from mvtensor.methods.default.solver import Stages, solve
from mvtensor.methods.default.splits import grow, level_support, split_support
from mvtensor.methods.default.state import STATE
from mvtensor.methods.default.weighing import WeightsSetting, checked_weights
from mvtensor.methods.facts import Batch, batches_of, factors_of, fitted_batches, known_classes
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.methods.migrations.format_2 import Format2Placer
from mvtensor.methods.pitfalls import batch_notices, outcome_notices
from mvtensor.methods.relations import Covariates, KindsSetting
from mvtensor.methods.state import NotSlimError
from mvtensor.methods.traits import Traits
from mvtensor.ops.graph import connectivities
from mvtensor.ops.partition import cuts
from mvtensor.ops.scaling import ScalingSetting
from mvtensor.ops.scaling.gaps import Gaps


class MultiViewClustering(MultiViewEstimator):
    """Multi-view clustering that needs no tuning.

    Each view is scaled by its kind and reduced. Its directions are weighed by how far the other
    views' neighbours confirm them, and all views are smoothed on one fused neighbour graph.
    Eight cheap clusterings then vote, and the one that agrees best with all gives the clusters.
    Row order does not matter, samples may lack views, and wild values, repeated rows,
    outliers and views of noise are set aside with a warning.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the best of `candidate_scores_`, or with `known`, its classes and new types.
    scaling : str, None, or a list or dict with one a view
        "auto" chooses by each view's kind. A name such as "standard" (z-scores), "log" or "tfidf"
        fixes the transform, and None keeps the values; docs/views.md lists them all.
    kinds : str, or a list or dict with one a view, optional
        What a view holds, in place of the guess: "binary", "counts", "log-counts", "words",
        "one-unit", "mixed" or "measurements". "graph" and "distances" are square matrices over
        the samples. "coordinates" are positions in a tissue, and are never guessed.
    view_weights : list or dict of numbers, optional
        In place of the learnt ones. Only their ratios matter, 0 leaves a view out, and a view that
        a dict omits has 1.
    n_landmarks : int
        The most samples that the graphs are built on. With more, the clusters of that many random
        ones are extended to the rest, in time linear in the samples. The graphs' time grows with
        the square of this number.
    stages : Stages, optional
        The steps of the fit, from `mvtensor.methods.default`, with any of them changed or replaced.
    random_state : int, generator or None
        It plays a part only with more samples than `n_landmarks`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    confidence_ : ndarray of shape (n_samples,)
        From 0 to 1: how firmly a sample's neighbours, and a mixture of Gaussians, put it in its
        cluster. It falls for a sample that is far from all clusters.
    embedding_ : ndarray of shape (n_samples, max(n_clusters_, 2))
        The principal components of the smoothed views.
    representation_ : ndarray of shape (n_samples, at most 50)
        The joined views before smoothing, for other tools. Beyond 600,000 samples it is
        `embedding_`, and `represent` gives the wide one.
    graph_ : sparse array of shape (n_samples, n_samples)
        The weights between neighbours in `representation_`. It is built on first use.
    view_weights_ : ndarray of shape (n_views,)
        They sum to 1. A view that was left out has 0.
    sample_view_weights_ : ndarray of shape (n_samples, n_views)
        Rows sum to 1. A view that failed for a sample counts less for it.
    novelty_ : ndarray of shape (n_samples,)
        The share of ordinary samples that fit their cluster better than this one.
    max_cut_ : int
        The most clusters that `cut` can give.
    level_support_ : dict
        From 0 to 1 for each of the upper levels of `cut`: how clean and how distinct it is.
    batch_ : pandas.Categorical or None
    cluster_names_ : list of str or None
        With `known`, the name of each cluster. Types that nobody labelled are "new 1" and so on.
    candidate_scores_ : dict
        For each number of clusters that was tried, up to 1: how well it agrees with the partitions
        that score best. Empty when `n_clusters` was given.
    p_value_ : float
        Against the null hypothesis that the data is one Gaussian cloud or a continuum.
    has_clusters_ : bool
        Whether `p_value_` is under 0.05. If not, the labels are a partition of a continuum.
    split_support_ : dict
        For each number of clusters up to `n_clusters_`, an array with a value a view, from 0 to 1:
        how well that view alone keeps apart the two sides of the split that `cut` makes there.
    n_clusters_, n_filled_cells_ : int
    sample_ids_ : ndarray of shape (n_samples,), or None
        The order of the results.
    view_names_, feature_names_, scaling_ : list with an entry a view

    Examples
    --------
    >>> from mvtensor.datasets import make_views
    >>> data = make_views(300, n_clusters=3, random_state=0)
    >>> MultiViewClustering(random_state=0).fit(data.views).n_clusters_
    3
    """

    traits = Traits(
        source="mvtensor's own, which needs no tuning",
        cost="linear",
        missing_views=True,
        new_samples=True,
        chooses_k=True,
        on_disk=True,
    )
    saved_state = MultiViewEstimator.saved_state | STATE
    _leaves_out_constant_views = True
    _corrects_batches = True

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        scaling: ScalingSetting = "auto",
        kinds: KindsSetting = None,
        view_weights: WeightsSetting = None,
        n_landmarks: int = 10_000,
        stages: Stages | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.scaling = scaling
        self.kinds = kinds
        self.view_weights = view_weights
        self.n_landmarks = n_landmarks
        self.stages = stages
        self.random_state = random_state

    def fit(
        self,
        views: ViewsLike,
        y: None = None,
        *,
        batch: Batch | None = None,
        known: str | ArrayLike | None = None,
        regress_out: Covariates = None,
        compute: Compute | None = None,
    ) -> Self:
        """Cluster the samples, in two passes over the views, or twice that if rare clusters show.

        Parameters
        ----------
        views : list or dict of tables, AnnData, MuData or MultiViewData
            Arrays, sparse matrices or DataFrames of shape (n_samples, n_features). DataFrames
            are matched by index. A row of NaN, or an absent ID, is a sample that lacks the view.
        y : ignored
        batch : str, list of str, DataFrame, or array or Series of shape (n_samples,), optional
            The names of annotations, or each sample's batch. The effect of each column is removed
            within clusters, and a view that is noise in a batch counts for nothing there.
        known : str, or array or Series of shape (n_samples,), optional
            Labels of some samples, with None or NaN for the rest. The clusters follow them.
        regress_out : str, list of str or DataFrame, optional
            Continuous covariates, or the names of such annotations, whose linear effect is removed.
        compute : Compute, optional
            A memory limit, a GPU or a Dask cluster.

        Returns
        -------
        self
        """
        data, stages = as_data(views, self.kinds), self._checked_stages()
        n_landmarks = check_integer("n_landmarks", self.n_landmarks, 10)
        batches = None if batch is None else fitted_batches(data, batch)
        classes = None if known is None else known_classes(data, known)
        n_classes = 0 if classes is None else len(classes.categories)
        n_clusters = self._given_n_clusters(data.n_samples, n_landmarks, n_classes)
        data, scalings = self._tables(data, compute, batches=batches, regress_out=regress_out)
        seed = int(random_generator(self.random_state).integers(2**63))
        seed *= data.n_samples > n_landmarks
        for notice in outcome_notices(data.view_names, data.feature_names, data.annotations):
            warnings.warn(notice, MvtensorWarning, stacklevel=2)

        levels = factors_of([""] if batches is None else batches.categories)
        weights = checked_weights(self.view_weights, data.view_names)
        codes = _codes(batches)
        asked = scalings, n_clusters, n_landmarks, codes, _codes(classes), seed, levels, weights

        def solved(data: MultiViewData) -> tuple[Solution, list[Gaps], BatchScores | None]:
            with open_blocks(data.views, compute) as blocks:
                rows = blocks if namespace(blocks.layout.model) is np else blocks.cached()
                found, gaps = solve(stages, Task(rows, data, *asked))
            views, first = found.learnt.views, found.learnt.landmarks
            return found, gaps, None if codes is None else BatchScores.of(views, codes[first])

        solution, gaps, batch_scores = solved(data)
        if any(failures := failures_of(batch_scores, batches)):
            solution, gaps, batch_scores = solved(data := without_failed(data, batches, failures))

        self._remember_input(data, gaps, solution.learnt.sample.scalers)
        self._failed_batches_ = failures
        self._remember(solution, batches, classes)
        self._summarise(data, codes)
        notices = list(fit_notices(data, solution))
        if batches is None or batch_scores is None:
            notices += batch_notices(self.labels_, data.annotations)
        else:
            were_erased = batch_scores.are_far_apart and not self.has_clusters_
            notices += failure_notices(data.view_names, failures)
            notices += confounding_notices(batches, self.labels_, were_erased)
        for notice in notices:
            warnings.warn(notice, MvtensorWarning, stacklevel=2)
        return self

    def cut(self, n_clusters: int) -> np.ndarray:
        """The fitted samples' labels at another number of clusters, without a new fit.

        The cuts nest: fewer clusters merge the fitted ones, and more split them.

        Parameters
        ----------
        n_clusters : int
            From 1 to `max_cut_`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        check_is_fitted(self, "labels_")
        require_samples(self.labels_)
        if check_integer("n_clusters", n_clusters, 1) == self.n_clusters_:
            return self.labels_.copy()
        if self._hierarchy_ is None:
            raise InputError("This model was saved without its hierarchy. Fit it again to cut it.")
        if n_clusters > self.max_cut_:
            raise InputError(
                f"n_clusters is {n_clusters:,}, but the hierarchy ends at {self.max_cut_:,}. "
                "Fit again with n_clusters set, for a finer one."
            )
        return self._hierarchy_.cut(n_clusters)

    def assign(
        self,
        views: ViewsLike,
        *,
        align: bool = False,
        batch: Batch | None = None,
        regress_out: Covariates = None,
        compute: Compute | None = None,
    ) -> Assignment:
        ids, placed = self._place(
            views, compute, True, align=align, batch=batch, regress_out=regress_out
        )
        assignment = Assignment(ids, placed.labels, placed.confidence, placed.outputs)
        assignment.novelty = None if placed.log_odds is None else expit(placed.log_odds)
        assignment.cluster_names = self.cluster_names_
        assignment.fitted_sizes = self._fitted_sizes()
        return assignment

    def predict(
        self, views: ViewsLike, *, compute: Compute | None = None, **options: Any
    ) -> np.ndarray:
        return self._place(views, compute, False, 0, **options)[1].labels

    def represent(
        self, views: ViewsLike, *, compute: Compute | None = None, **options: Any
    ) -> np.ndarray:
        """Samples in the wide coordinates of `representation_`, which a very large fit leaves out.

        Parameters
        ----------
        views : list or dict of tables, AnnData, MuData or MultiViewData
        compute : Compute, optional
        **options
            As for `assign`.

        Returns
        -------
        ndarray of shape (n_samples, at most 50)
        """
        check_is_fitted(self, "labels_")
        if not isinstance(self._placer_, Placer):
            raise InputError("This model was saved without its wide coordinates. Fit it again.")
        placed = self._place(views, compute, False, self._placer_.projection.shape[1], **options)[1]
        return placed.outputs[:, self.embedding_.shape[1] :]

    @cached_property
    def _hierarchy_(self) -> Hierarchy | None:
        return self.__dict__.pop("_grow_hierarchy")()

    @property
    def representation_(self) -> np.ndarray:
        wide = self._wide_representation_
        return self.embedding_ if wide is None else wide

    @property
    def graph_(self) -> sparse.csr_array:
        points = self.representation_
        require_samples(self.labels_)
        if getattr(self, "_graph", None) is None:
            self._graph = connectivities(points)
        return self._graph

    @property
    def batch_(self) -> pd.Categorical | None:
        codes = self._batch_codes_
        return None if codes is None else pd.Categorical.from_codes(codes, self._batch_names_)

    def _remember(
        self, solution: Solution, batches: pd.Categorical | None, classes: pd.Categorical | None
    ) -> None:
        learnt, placed, ensemble = solution.learnt, solution.placed, solution.learnt.ensemble
        tree = grow(ensemble, labels := cuts.consecutive(placed.labels[learnt.landmarks]))
        self.labels_, outputs, self.confidence_, log_odds, self.sample_view_weights_ = placed
        self.n_clusters_, self.novelty_ = learnt.n_clusters, expit(log_odds, out=log_odds)
        self.embedding_, wide = np.split(outputs, [max(self.n_clusters_, 2)], axis=1)
        self._wide_representation_ = wide if wide.size else None
        self.view_weights_ = ensemble.fusion.view_weights
        self.candidate_scores_, self.p_value_ = learnt.candidate_scores, learnt.p_value
        self.level_support_ = level_support(ensemble, tree, labels.max() + 1)
        self.split_support_ = split_support(ensemble, tree, labels.max() + 1)
        self.has_clusters_, self.max_cut_ = self.p_value_ < SIGNIFICANCE, len(tree.merges) + 1
        self._grow_hierarchy = partial(tree.extended, learnt.landmarks, outputs, self.labels_)
        self._placer_: RowPlacer = solution.placer
        self._fingerprints_ = solution.fingerprints
        for outdated in ("_graph", "_hierarchy_"):
            self.__dict__.pop(outdated, None)
        self._batch_names_ = [] if batches is None else list(batches.categories)
        self._batch_codes_ = None if batches is None else np.array(batches.codes)
        self.cluster_names_ = None
        if classes is not None:
            names = list(classes.categories)
            spare = (name for i in count(1) if (name := f"new {i}") not in names)
            order = np.argsort(solution.numbers)
            self.cluster_names_ = [names[i] if i < len(names) else next(spare) for i in order]

    def _batches_to_assign(
        self, data: MultiViewData, batch: Batch | None
    ) -> tuple[np.ndarray | None, list[np.ndarray]]:
        """Each row's number among the fitted batches, and the rows of each batch to align."""
        if batch is None:
            return None, []
        batches = batches_of(data, batch)
        numbers = pd.Index(self._batch_names_, dtype=object).get_indexer(batches.categories)
        unseen = [np.flatnonzero(batches.codes == c) for c in np.flatnonzero(numbers == UNKNOWN)]
        if n_few := sum(len(rows) for rows in unseen if len(rows) < FEWEST_TO_ALIGN):
            message = f"{n_few:,} samples were not aligned: a new batch needs {FEWEST_TO_ALIGN}."
            warnings.warn(message, MvtensorWarning, stacklevel=3)
        return numbers[batches.codes], [rows for rows in unseen if len(rows) >= FEWEST_TO_ALIGN]

    def _place(
        self,
        views: ViewsLike,
        compute: Compute | None,
        with_details: bool,
        n_outputs: int | None = None,
        **options: Any,
    ) -> tuple[np.ndarray | None, Placed]:
        check_is_fitted(self, "labels_")
        data, placer = self._new_tables(views, compute, **options), self._placer_
        cohorts = options.get("batch")
        if isinstance(placer, Format2Placer):
            cohorts = placer.cohorts_to_map(data, cohorts, options.get("align", False))
        codes, unseen = self._batches_to_assign(data, cohorts)
        n_outputs = self.embedding_.shape[1] if n_outputs is None else n_outputs
        request = Request(n_outputs, with_details, self._fingerprints_ is not None)
        with open_blocks(data.views, compute) as blocks:
            placed, gaps, _ = placer.assign(blocks, data, self._scalers_, codes, request)
        for rows in unseen:
            batch = data[rows]
            scalers = self._scalers_ if self._profiles_ else recentred(batch, self._scalers_)
            with open_blocks(batch.views, compute) as blocks:
                found = placer.assign_new_batch(blocks, batch, scalers, request)
            for whole, part in zip(placed, found, strict=True):
                if whole is not None:
                    whole[rows] = part
        count_filled_cells(gaps)
        if isinstance(placer, Format2Placer) and not unseen:
            placer.warn_if_unlike(data, self._scalers_, codes)
        if self._fingerprints_ is not None:
            self._recognise(placed, n_outputs)
        return data.sample_ids, placed._replace(outputs=placed.outputs[:, :n_outputs])

    def _recognise(self, placed: Placed, n_outputs: int) -> None:
        """A sample that was a landmark gets its fitted results back."""
        tree, given = KDTree(self._fingerprints_), placed.outputs[:, n_outputs:]
        nearest = tree.query(given, p=np.inf, distance_upper_bound=SAME)[1]
        fitted = nearest[rows := np.flatnonzero(nearest < tree.n)]
        outputs = np.hstack([self.embedding_[fitted], self.representation_[fitted]])
        placed.labels[rows] = self.labels_[fitted]
        placed.outputs[rows, :n_outputs] = outputs[:, :n_outputs]
        if placed.confidence is not None:
            placed.confidence[rows] = self.confidence_[fitted]
            placed.log_odds[rows] = logit(self.novelty_[fitted])

    def _check_slim(self) -> None:
        if not isinstance(placer := self._placer_, Placer):
            raise NotSlimError("it was saved before slim models were anonymous", "Fit it again")
        sizes, codes = placer.mixture.sizes.round(), self._batch_codes_
        groups = {"cluster": sizes.max(axis=1), "view": sizes.sum(axis=0)}
        groups["batch"] = np.unique([] if codes is None else codes, return_counts=True)[1]
        for group, counts in groups.items():
            if (fewest := counts.min(initial=FEWEST_MEMBERS)) < FEWEST_MEMBERS:
                raise NotSlimError(f"it learnt one {group} from only {fewest:.0f} samples")

    def _checked_stages(self) -> Stages:
        if isinstance(stages := self.stages, str):
            raise InputError(
                "stages is text, as in a loaded model, whose file keeps only a description of "
                "them. Give them again with set_params(stages=Stages(...))."
            )
        if not isinstance(stages, Stages | None):
            raise InputError(f"stages must be a mvtensor.methods.default.Stages, not {stages!r}.")
        return stages or Stages()

    def _given_n_clusters(self, n_samples: int, n_landmarks: int, n_classes: int) -> int | None:
        if isinstance(asked := self.n_clusters, str):
            if asked != "auto":
                raise InputError(f"n_clusters must be a whole number or 'auto', not {asked!r}.")
            return None
        n_clusters = check_n_clusters(asked, n_samples)
        if n_clusters > n_landmarks:
            raise InputError(
                f"n_clusters is {n_clusters:,}, but n_landmarks is only {n_landmarks:,}. "
                "Raise n_landmarks to ten or more a cluster."
            )
        if n_clusters < n_classes:
            raise InputError(
                f"n_clusters is {n_clusters:,}, but known has {n_classes:,} different labels."
            )
        return n_clusters


def _codes(values: pd.Categorical | None) -> np.ndarray | None:
    return None if values is None else values.codes.astype(np.int32)
