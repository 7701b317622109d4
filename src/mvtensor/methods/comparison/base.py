"""What the comparison methods share, so that each one's file holds only its mathematics."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import partial
from typing import Annotated, ClassVar, Self

import numpy as np
import psutil
from scipy import sparse

from mvtensor.core import progress
from mvtensor.core.blocks import Blocks, Compute, open_blocks, parse_memory
from mvtensor.core.data import MultiViewData, as_data
from mvtensor.core.data.rows import densified
from mvtensor.core.errors import InputError, MvtensorWarning
from mvtensor.core.types import Seed, View, ViewsLike
from mvtensor.core.validation import check_integer, check_n_clusters, check_number, random_generator
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.fitting import in_memory
from mvtensor.methods.papers import ScalingChoice, require_every_view
from mvtensor.methods.relations import Covariates, KindsSetting
from mvtensor.methods.state import ListOf, MapOf, Maybe, Scalar
from mvtensor.methods.traits import Grid
from mvtensor.ops.anchors import group_means
from mvtensor.ops.partition import Prototypes, kmeans
from mvtensor.ops.scaling import ViewStatistics, fit_scalers

_SMALLEST_POSITIVE = 1e-12
_DEFAULT = "The default method, MultiViewClustering (--method auto),"


def _check_size(name: str, value: object) -> None:
    if value is not None:
        check_integer(name, value, 1)


def _check_switch(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")


# A setting's type carries its check.
Count = Annotated[int, partial(check_integer, minimum=1)]
Size = Annotated[int | None, _check_size]
Weight = Annotated[float, check_number]
Positive = Annotated[float, partial(check_number, minimum=_SMALLEST_POSITIVE)]
Switch = Annotated[bool, _check_switch]


@dataclass
class Loop:
    """A solver's iterations: it counts them, keeps their record and says when to stop."""

    max_iter: int
    tol: float
    history: list[dict[str, float]] = field(default_factory=list)
    converged: bool = False

    def __iter__(self) -> Iterator[int]:
        while len(self.history) < self.max_iter and not self.converged:
            progress.report("Iterating", len(self.history), self.max_iter)
            yield len(self.history)

    def record(self, settled: bool = False, **figures: float) -> None:
        self.history.append({name: float(value) for name, value in figures.items()})
        self.converged = bool(settled)

    def record_objective(self, value: float, min_iter: int = 2) -> None:
        """Stop, from iteration `min_iter` on, at a relative change below `tol`."""
        earlier = self.history[-1]["objective"] if len(self.history) + 1 >= min_iter else np.inf
        change = abs(value - earlier) / (abs(value) or 1)
        self.record(change < self.tol, objective=value)

    def record_residuals(self, **residuals: float) -> None:
        """Stop when every constraint holds to within `tol`."""
        self.record(max(residuals.values()) < self.tol, **residuals)


@dataclass(frozen=True)
class Factors:
    """A solver's result. Without `labels`, they come from k-means on the `embedding`.

    `variables` holds the final value of each variable, under its symbol in the docstring.
    """

    embedding: np.ndarray
    variables: Mapping[str, object]
    labels: np.ndarray | None = None

    def labelled(self, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
        progress.report("Labelling", 0, 1)
        if self.labels is None:
            return kmeans(self.embedding, n_clusters, rng).labels
        return self.labels


@dataclass(eq=False, repr=False)
class ComparisonMethod(MultiViewEstimator):
    """A published method that holds its views as dense float64 arrays.

    Parameters
    ----------
    n_clusters : int
    scaling : str, None, or a list or dict with one a view
        As for `MultiViewClustering`. Each method's default is its authors' preprocessing.
    random_state : int, generator or None
    kinds : str, or a list or dict with one a view, optional
        As for `MultiViewClustering`.

    Attributes
    ----------
    labels_, confidence_ : ndarray of shape (n_samples,)
        Confidence compares the distances to the nearest two cluster means in `embedding_`.
    embedding_ : ndarray of shape (n_samples, n_dimensions)
    history_ : list of dict
        Each iteration's objective, or the residuals of its constraints.
    converged_ : bool, or None for a method without a stopping rule
        The authors' cap on the iterations is part of each method, so reaching it gives no warning.
    n_clusters_, n_iter_, n_filled_cells_ : int
    """

    n_clusters: int
    _: KW_ONLY
    scaling: ScalingChoice = None
    random_state: Seed = None
    kinds: KindsSetting = None

    _grid: ClassVar[Grid] = {}
    saved_state = MultiViewEstimator.saved_state | {
        "n_iter_": Scalar(int, size="iterations"),
        "converged_": Maybe(Scalar(bool)),
        "history_": ListOf(MapOf(str, Scalar(float)), "iterations"),
    }

    @abstractmethod
    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        """The method itself. It leaves the scaled `views` unchanged."""

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        """How many numbers the solver holds at its peak, beyond four copies of the views."""
        return 12 * n_samples * len(widths) * self.n_clusters

    def search_grid(self) -> Grid:
        """The settings that `LabelFreeSearch` tries.

        Returns
        -------
        dict of lists
        """
        return self._grid

    def fit(
        self,
        views: ViewsLike,
        y: None = None,
        *,
        regress_out: Covariates = None,
        compute: Compute | None = None,
        variables: dict[str, object] | None = None,
    ) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
            Tables of shape (n_samples, n_features). Every sample needs every view.
        y : ignored
        regress_out : str, list of str or DataFrame, optional
            Continuous covariates, or the names of such annotations, whose linear effect is removed.
        compute : Compute, optional
            Only its `memory` applies: a fit that would need more is refused before it starts.
        variables : dict, optional
            Receives the solver's final variables, by their symbols in the class's docstring.

        Returns
        -------
        self
        """
        data, name = as_data(views, getattr(self, "kinds", None)), type(self).__name__
        n_clusters = check_n_clusters(self.n_clusters, data.n_samples)
        self._check_settings()
        rng = random_generator(self.random_state)
        room = self._room(compute)
        data, scalings = self._tables(data, compute, regress_out=regress_out)
        self._require_room(data, room)
        arrays = [_as_array(view) for view in data.views]
        with open_blocks(arrays) as blocks:
            statistics = self._survey(blocks, data)
            require_every_view(self, data.view_names, statistics, data.n_samples)
            scalers = fit_scalers(blocks, statistics, scalings)
        arrays = [scaler.apply(view) for scaler, view in zip(scalers, arrays, strict=True)]

        loop = Loop(getattr(self, "max_iter", 0), getattr(self, "tol", 0))
        found = Factors(np.zeros((data.n_samples, 1)), {}, np.zeros(data.n_samples, int))
        if n_clusters > 1:
            found = self._solve(arrays, loop, rng)
        used, labels = np.unique(found.labelled(n_clusters, rng), return_inverse=True)
        centres = Prototypes(group_means(found.embedding, labels, len(used)), np.arange(len(used)))

        self._remember_input(data, statistics, scalers)
        self.labels_, self.confidence_ = centres.assign(found.embedding, labels)
        self.embedding_, self.n_clusters_ = found.embedding, n_clusters
        self.history_, self.n_iter_ = loop.history, len(loop.history)
        self.converged_ = loop.converged if loop.tol or loop.converged else None
        if variables is not None:
            variables.update(found.variables)
        if len(used) < n_clusters:
            message = f"{name} filled only {len(used)} of the {n_clusters} clusters."
            warnings.warn(message, MvtensorWarning, stacklevel=2)
        return self

    def _check_settings(self) -> None:
        for setting in fields(self):
            for check in getattr(setting.type, "__metadata__", ()):
                check(setting.name, getattr(self, setting.name))

    def _room(self, compute: Compute | None) -> int:
        name = type(self).__name__
        compute = Compute() if compute is None else compute
        if not isinstance(compute, Compute):
            raise InputError(f"compute must be a mvtensor.Compute, not {compute!r}.")
        if compute.device or compute.scheduler or compute.workers:
            raise InputError(
                f"{name} runs in this process's memory alone. {_DEFAULT} runs on a GPU or on Dask."
            )
        return parse_memory(compute.memory) if compute.memory else psutil.virtual_memory().available

    def _require_room(self, data: MultiViewData, room: int) -> None:
        """Refuse from the shapes alone, before a value is read."""
        name, n_samples = type(self).__name__, data.n_samples
        widths = [int(view.shape[1]) for view in data.views]
        needed = 8 * (4 * n_samples * sum(widths) + self._working_cells(n_samples, widths))
        if needed > room:
            raise InputError(
                f"{name} needs about {needed / 1e9:,.2f} GB of memory for {n_samples:,} samples of "
                f"{sum(widths):,} features, and has {room / 1e9:,.2f} GB. {_DEFAULT} works in "
                "blocks and takes this size, and so does dtcmvsc."
            )
        if n_samples > (most := getattr(self, "max_samples", n_samples)):
            raise InputError(
                f"{name} compares every pair of samples, and {n_samples:,} samples are more than "
                f"its max_samples, {most:,}. Raise that if you have the time and the memory. "
                f"{_DEFAULT} takes this size, and so does fastmice."
            )

    def _assign(self, blocks: Blocks, statistics: list[ViewStatistics]) -> tuple[np.ndarray, ...]:
        raise InputError(
            f"{type(self).__name__} labels only the samples that it was fitted on. "
            f"{_DEFAULT} places new samples."
        )


def _as_array(view: View) -> np.ndarray:
    rows = in_memory(view)
    return np.ascontiguousarray(densified(rows) if sparse.issparse(rows) else rows, np.float64)
