"""The default estimator."""

import warnings
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from mvtensor.core.arrays import namespace
from mvtensor.core.blocks import Blocks, Compute, open_blocks
from mvtensor.core.data import as_data
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.types import Seed, ViewsLike
from mvtensor.core.validation import check_integer, check_n_clusters, random_generator
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.default.selection import choose_n_clusters
from mvtensor.methods.default.solver import Stages, reducer, solve
from mvtensor.methods.default.state import STATE
from mvtensor.methods.traits import Traits
from mvtensor.ops.scaling import ViewStatistics, choose_scalings
from mvtensor.ops.scaling.scalers import ScalingSetting


class MultiViewClustering(MultiViewEstimator):
    """Multi-view clustering that needs no tuning.

    Each view is scaled by its kind and reduced. Its directions are weighed by how far the other
    views' neighbours confirm them, and all views are smoothed on one fused neighbour graph.
    Several partitions of the result are compared on the views' own graphs. Row order does not
    matter, samples may lack views, and views of noise are left out.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the best of `candidate_scores_`, and warns if the data shows no clusters.
    scaling : str, None, or a list or dict with one a view
        "auto" chooses by each view's kind among "standard" (z-scores), "sqrt" (intensities and
        histograms), "centre" (yes or no), "tfidf" (words), "log" (sequencing counts) and "clr"
        (antibody counts). "unit" gives rows of length 1, and None keeps the values.
    n_landmarks : int
        The most samples that the graphs are built on. With more, the clusters of that many random
        ones are extended to the rest, in time linear in the samples. The graphs' time grows with
        the square of this number.
    stages : Stages, optional
        The steps of the fit, from `mvtensor.methods.default`, with any of them changed or replaced.
    random_state : int, generator or None

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    confidence_ : ndarray of shape (n_samples,)
        From 0 to 1: the share of a sample's neighbourhood that is in its cluster or, with more
        samples than landmarks, the probability of its cluster.
    embedding_ : ndarray of shape (n_samples, max(n_clusters_, 2))
        The principal components of the smoothed views.
    view_weights_ : ndarray of shape (n_views,)
        They sum to 1. A view that was left out has 0.
    candidate_scores_ : dict
        The score of each number of clusters that was tried; higher is better. Empty when
        `n_clusters` was given.
    has_clusters_ : bool or None
        False if even the best candidate is no clearer than a split of one shapeless cloud. None
        when `n_clusters` was given.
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

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        scaling: ScalingSetting = "auto",
        n_landmarks: int = 10_000,
        stages: Stages | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.scaling = scaling
        self.n_landmarks = n_landmarks
        self.stages = stages
        self.random_state = random_state

    def fit(self, views: ViewsLike, y: None = None, *, compute: Compute | None = None) -> Self:
        """Cluster the samples, in at most four passes over the views.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
            Arrays, sparse matrices or DataFrames of shape (n_samples, n_features). DataFrames
            are matched by index. A row of NaN, or an absent ID, is a sample that lacks the view.
        y : ignored
        compute : Compute, optional
            A memory limit, a GPU or a Dask cluster.
        """
        data, stages = as_data(views), self.stages or Stages()
        n_landmarks = check_integer("n_landmarks", self.n_landmarks, 10)
        n_clusters = self._given_n_clusters(data.n_samples, n_landmarks)
        scalings = choose_scalings(self.scaling, data.view_names)
        # Each step has a stream of its own, so "auto" gives the labels that its choice would.
        seeds = random_generator(self.random_state).integers(2**63, size=4)
        sampling, selecting, solving = map(np.random.default_rng, seeds[:3])

        with open_blocks(data.views, compute) as blocks:
            if namespace(blocks.layout.model) is not np:
                blocks = blocks.cached()
            statistics = self._survey(blocks, data)
            sample = stages.scale(blocks, statistics, scalings, n_landmarks, sampling)
            reduced_for = reducer(stages, sample, int(seeds[3]))
            choice = None
            if n_clusters is None:
                choice = choose_n_clusters(
                    lambda k: stages.fuse(
                        reduced_for(k), sample.n_landmarks, stages.link.at_most(0)
                    ),
                    sample.n_landmarks,
                    selecting,
                )
                n_clusters = choice.n_clusters
            result = solve(stages, blocks, sample, reduced_for(n_clusters), n_clusters, solving)

        self._remember_input(data, statistics, sample.scalers)
        self.labels_, self.confidence_, self.embedding_ = result.placement
        self.n_clusters_, self.view_weights_ = n_clusters, result.view_weights
        self.candidate_scores_ = {} if choice is None else choice.scores
        self.has_clusters_ = None if choice is None else choice.has_clusters
        self._placer_ = result.placer
        if self.has_clusters_ is False:
            _warn(
                f"The data shows no clusters: its best split, into {n_clusters}, is little "
                "cleaner than a split of one shapeless cloud. Treat the labels as arbitrary."
            )
        if apart := _views_apart(sample.present, data.view_names):
            _warn(
                f"No sample that the fit learnt from links the views {name_some(apart)} to the "
                "others, so their clusters cannot be matched. Cluster the two groups separately."
            )
        if (n_found := np.count_nonzero(np.bincount(self.labels_))) < n_clusters:
            _warn(f"Only {n_found} of the {n_clusters} clusters have samples: too few differ.")
        return self

    def _given_n_clusters(self, n_samples: int, n_landmarks: int) -> int | None:
        if isinstance(self.n_clusters, str):
            if self.n_clusters != "auto":
                raise InputError(
                    f"n_clusters must be a whole number or 'auto', not {self.n_clusters!r}."
                )
            return None
        n_clusters = check_n_clusters(self.n_clusters, n_samples)
        if n_clusters > n_landmarks:
            raise InputError(
                f"n_clusters is {n_clusters:,}, but n_landmarks is only {n_landmarks:,}. "
                "Raise n_landmarks to ten or more a cluster."
            )
        return n_clusters

    def _assign(self, blocks: Blocks, statistics: list[ViewStatistics]) -> tuple[np.ndarray, ...]:
        return self._placer_.assign(blocks, self._scalers_)


def _views_apart(present: list[np.ndarray], names: Sequence[str]) -> list[str]:
    """The views that no chain of shared samples joins to the first."""
    masks = np.array(present)
    groups = connected_components(masks @ masks.T)[1]
    return [name for name, group in zip(names, groups, strict=True) if group != groups[0]]


def _warn(message: str) -> None:
    warnings.warn(message, MvtensorWarning, stacklevel=3)
