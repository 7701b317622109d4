"""What the two papers' estimators share."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mvtensor.core.blocks import Block, Blocks, Compute, Partial, open_blocks
from mvtensor.core.data import MultiViewData, absent_rows, as_data
from mvtensor.core.errors import InputError, MvtensorWarning
from mvtensor.core.types import Matrix, Seed, ViewsLike
from mvtensor.core.validation import check_n_clusters, random_generator
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.relations import Covariates, KindsSetting
from mvtensor.methods.state import ListOf, MapOf, Scalar
from mvtensor.methods.traits import has_trait
from mvtensor.ops.graph import choose_landmarks
from mvtensor.ops.linalg import with_zero_rows
from mvtensor.ops.scaling import Scaler, ViewStatistics, fit_scalers, scaled
from mvtensor.ops.scaling.kept_rows import Kept

Callback = Callable[[int, np.ndarray], object]
ScalingChoice = str | Sequence[str | None] | Mapping[str, str | None] | None

WHOLE_GRAPH_LIMIT = 10_000
_LANDMARKS_A_CLUSTER = 20


class Labeller(Protocol):
    def assign(self, blocks: Blocks, present: np.ndarray) -> tuple[np.ndarray, ...]:
        """Labels, confidence and embedding, for blocks and marks as a `Solver` takes them."""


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
    notices: Sequence[str] = ()


# It takes scaled blocks, with zeros for absent rows, and n × V marks of the rows that are present.
Solver = Callable[[Blocks, np.ndarray, np.random.Generator, Callback | None], Solution]


class PaperEstimator(MultiViewEstimator):
    n_clusters: int
    scaling: ScalingChoice
    max_iter: int
    tol: float
    random_state: Seed
    kinds: KindsSetting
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
        regress_out: Covariates = None,
        compute: Compute | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
            Arrays, sparse matrices or DataFrames of shape (n_samples, n_features). DataFrames
            are matched by index. A row of NaN is a sample that lacks the view.
        y : ignored
        regress_out : str, list of str or DataFrame, optional
            Continuous covariates, or the names of such annotations, whose linear effect is removed.
        compute : Compute, optional
            A memory limit, a GPU or a Dask cluster.
        callback : callable, optional
            Called as ``callback(iteration, embedding)``, from iteration 1. On tall data each call
            costs DTCMVSC a pass over it.

        Returns
        -------
        self
        """
        data = as_data(views, getattr(self, "kinds", None))
        n_clusters = check_n_clusters(self.n_clusters, data.n_samples)
        return self._fit(data, self._solver(n_clusters, data), regress_out, compute, callback)

    def _fit(
        self,
        data: MultiViewData,
        solve: Solver,
        regress_out: Covariates,
        compute: Compute | None,
        callback: Callback | None,
    ) -> Self:
        rng = random_generator(self.random_state)
        data, scalings = self._tables(data, compute, regress_out=regress_out)
        width = sum(v.shape[1] for v in data.views) * self._keeps_a_state_as_wide_as_the_views
        with open_blocks(data.views, compute, state_width=width) as blocks:
            # A solver with a state reads the views in every iteration, so once more is nothing.
            kept = None if width else Kept.planned_for(data.views)
            statistics = self._survey(blocks, data, kept)
            if not has_trait(self, "missing_views"):
                require_every_view(self, data.view_names, statistics, blocks.n_rows)
            scalers = fit_scalers(blocks, statistics, scalings)
            solution = solve(*_prepared(blocks, statistics, scalers), rng, callback)
        self._remember_input(data, statistics, scalers)
        self.labels_, self.confidence_ = solution.labels, solution.confidence
        self.embedding_, self.n_clusters_ = solution.embedding, int(self.n_clusters)
        self.history_, self.n_iter_ = solution.history, len(solution.history)
        self.converged_, self._labeller_ = solution.converged, solution.labeller
        self.__dict__.update(solution.attributes)
        self._summarise(data, kept=kept)
        for notice in solution.notices:
            warnings.warn(notice, MvtensorWarning, stacklevel=3)
        if self.tol > 0 and self.max_iter > 0 and not solution.converged:
            warnings.warn(
                f"{type(self).__name__} stopped unconverged after {self.max_iter} iterations. "
                "Raise max_iter or tol; history_ shows how far it had come.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _assign(self, blocks: Blocks, statistics: list[ViewStatistics]) -> tuple[np.ndarray, ...]:
        assert self._labeller_ is not None
        return self._labeller_.assign(*_prepared(blocks, statistics, self._scalers_))


def n_directions(n_clusters: int) -> int:
    """How many of a view's main directions our extensions keep: enough for every cluster."""
    return max(50, 2 * n_clusters)


def n_neighbours(n_samples: int, n_clusters: int) -> int:
    """How many neighbours a sample has in a graph: half a cluster, within 5 to 20."""
    return int(np.clip(n_samples / (2 * n_clusters), 5, 20))


def graph_rows(
    n_samples: int, n_clusters: int, share: float, rng: np.random.Generator
) -> np.ndarray:
    """The landmarks: all samples up to `WHOLE_GRAPH_LIMIT`, and beyond it a `share` as many."""
    count = max(int(share * WHOLE_GRAPH_LIMIT), _LANDMARKS_A_CLUSTER * n_clusters)
    return choose_landmarks(n_samples, n_samples if n_samples <= WHOLE_GRAPH_LIMIT else count, rng)


def _prepared(
    blocks: Blocks, statistics: Sequence[ViewStatistics], scalers: Sequence[Scaler]
) -> tuple[Blocks, np.ndarray]:
    if all(view.n_present == blocks.n_rows for view in statistics):
        return scaled(blocks, scalers), np.broadcast_to(True, (blocks.n_rows, len(scalers)))
    return blocks.map(partial(_scale_present, scalers)), blocks.sweep(_presence).rows[0]


def _scale_present(scalers: Sequence[Scaler], views: list[Matrix]) -> list[Matrix]:
    pairs = zip(scalers, views, strict=True)
    return [with_zero_rows(scaler.apply(view), absent_rows(view)) for scaler, view in pairs]


def _presence(block: Block) -> Partial:
    return Partial(rows=[~np.stack([absent_rows(view) for view in block.views], axis=1)])


def require_every_view(
    method: MultiViewEstimator,
    names: Sequence[str],
    statistics: Sequence[ViewStatistics],
    n_samples: int,
) -> None:
    other = method.traits.unordered if method.traits.missing_views else "DTCMVSC"
    for name, view in zip(names, statistics, strict=True):
        if view.n_present < n_samples:
            raise InputError(
                f"View {name!r} is missing for {n_samples - view.n_present:,} of {n_samples:,} "
                f"samples, and {type(method).__name__} needs every view of every sample. The "
                "default method, MultiViewClustering (--method auto), takes missing views, and so "
                f"does {other}."
            )
