"""What the two papers' estimators share."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mvtensor.core.blocks import Blocks, Compute, open_blocks
from mvtensor.core.data import MultiViewData, as_data
from mvtensor.core.errors import InputError
from mvtensor.core.types import Seed, ViewsLike
from mvtensor.core.validation import check_n_clusters, random_generator
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.state import ListOf, MapOf, Scalar
from mvtensor.ops.scaling import ViewStatistics, choose_scalings, fit_scalers, scaled

Callback = Callable[[int, np.ndarray], object]
ScalingChoice = str | Sequence[str | None] | Mapping[str, str | None] | None


class Labeller(Protocol):
    def assign(self, blocks: Blocks) -> tuple[np.ndarray, ...]:
        """Labels, confidence and embedding of scaled blocks."""


@dataclass(frozen=True)
class Solution:
    """What a solver found. `attributes` are the fitted ones that only its method has."""

    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray
    history: list[dict[str, float]]
    converged: bool
    labeller: Labeller | None
    attributes: dict[str, object] = field(default_factory=dict)


Solver = Callable[[Blocks, np.random.Generator, Callback | None], Solution]


class PaperEstimator(MultiViewEstimator):
    n_clusters: int
    scaling: ScalingChoice
    max_iter: int
    tol: float
    random_state: Seed
    saved_state = MultiViewEstimator.saved_state | {
        "n_iter_": Scalar(int, size="iterations"),
        "converged_": Scalar(bool),
        "history_": ListOf(MapOf(str, Scalar(float)), "iterations"),
    }
    _keeps_a_state_as_wide_as_the_views = False

    @abstractmethod
    def _solver(self, n_clusters: int, data: MultiViewData) -> Solver:
        """The solver with its settings, which are checked before any pass over the data."""

    def fit(
        self,
        views: ViewsLike,
        y: None = None,
        *,
        compute: Compute | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
            Arrays, sparse matrices or DataFrames of shape (n_samples, n_features). DataFrames
            are matched by index. Every sample needs every view.
        y : ignored
        compute : Compute, optional
            A memory limit, a GPU or a Dask cluster.
        callback : callable, optional
            Called as ``callback(iteration, embedding)``, from iteration 1. On tall data each call
            costs DTCMVSC a pass over it.
        """
        data = as_data(views)
        n_clusters = check_n_clusters(self.n_clusters, data.n_samples)
        solve, rng = self._solver(n_clusters, data), random_generator(self.random_state)
        scalings = choose_scalings(self.scaling, data.view_names)
        width = sum(v.shape[1] for v in data.views) * self._keeps_a_state_as_wide_as_the_views
        with open_blocks(data.views, compute, state_width=width) as blocks:
            statistics = self._survey(blocks, data)
            require_every_view(type(self).__name__, data.view_names, statistics, blocks.n_rows)
            scalers = fit_scalers(blocks, statistics, scalings)
            solution = solve(scaled(blocks, scalers), rng, callback)
        self._remember_input(data, statistics, scalers)
        self.labels_, self.confidence_ = solution.labels, solution.confidence
        self.embedding_, self.n_clusters_ = solution.embedding, n_clusters
        self.history_, self.n_iter_ = solution.history, len(solution.history)
        self.converged_, self._labeller_ = solution.converged, solution.labeller
        self.__dict__.update(solution.attributes)
        if self.tol > 0 and self.max_iter > 0 and not solution.converged:
            warnings.warn(
                f"{type(self).__name__} stopped unconverged after {self.max_iter} iterations. "
                "Raise max_iter or tol; history_ shows how far it had come.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _assign(self, blocks: Blocks, statistics: list[ViewStatistics]) -> tuple[np.ndarray, ...]:
        require_every_view(type(self).__name__, self.view_names_, statistics, blocks.n_rows)
        assert self._labeller_ is not None
        return self._labeller_.assign(scaled(blocks, self._scalers_))


def require_every_view(
    method: str, names: Sequence[str], statistics: Sequence[ViewStatistics], n_samples: int
) -> None:
    for name, view in zip(names, statistics, strict=True):
        if view.n_present < n_samples:
            raise InputError(
                f"View {name!r} is missing for {n_samples - view.n_present:,} of {n_samples:,} "
                f"samples, and {method} needs every view of every sample. The default method, "
                "MultiViewClustering (--method auto), takes missing views."
            )
