"""What the two papers' estimators share."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mvtensor.core.blocks import Blocks
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError
from mvtensor.methods import dtcmvsc, slrmvtc
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.state import ListOf, MapOf, Scalar
from mvtensor.ops.scaling import Scaler, ViewStatistics, choose_scalings, fit_scalers, scaled

Callback = Callable[[int, np.ndarray], object]


class PaperEstimator(MultiViewEstimator):
    scaling: Any
    max_iter: int
    tol: float
    saved_state = MultiViewEstimator.saved_state | {
        "n_iter_": Scalar(int, size="iterations"),
        "converged_": Scalar(bool),
        "history_": ListOf(MapOf(str, Scalar(float)), "iterations"),
    }

    def _fit_scalers(
        self, blocks: Blocks, data: MultiViewData
    ) -> tuple[list[ViewStatistics], list[Scaler]]:
        scalings = choose_scalings(self.scaling, data.view_names)
        statistics = self._survey(blocks, data)
        self._require_every_view(data.view_names, statistics, blocks.n_rows)
        return statistics, fit_scalers(blocks, statistics, scalings)

    def _require_every_view(
        self, names: Sequence[str], statistics: Sequence[ViewStatistics], n_samples: int
    ) -> None:
        for name, view in zip(names, statistics, strict=True):
            if view.n_present < n_samples:
                raise InputError(
                    f"View {name!r} is missing for {n_samples - view.n_present:,} of {n_samples:,} "
                    f"samples, and {type(self).__name__} needs every view of every sample. The "
                    "default method, MultiViewClustering (--method auto), takes missing views."
                )

    def _remember_result(self, result: dtcmvsc.Result | slrmvtc.Result, n_clusters: int) -> None:
        self.labels_, self.confidence_ = result.labels, result.confidence
        self.embedding_, self.n_clusters_ = result.embedding, n_clusters
        self.history_, self.n_iter_ = result.history, len(result.history)
        self.converged_, self._labeller_ = result.converged, result.labeller
        if self.tol > 0 and self.max_iter > 0 and not result.converged:
            warnings.warn(
                f"{type(self).__name__} stopped unconverged after {self.max_iter} iterations. "
                "Raise max_iter or tol; history_ shows how far it had come.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _assign(self, blocks: Blocks, statistics: list[ViewStatistics]) -> tuple[np.ndarray, ...]:
        self._require_every_view(self.view_names_, statistics, blocks.n_rows)
        assert self._labeller_ is not None
        return self._labeller_.assign(scaled(blocks, self._scalers_))
