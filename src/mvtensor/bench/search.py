"""Choosing an estimator's settings without true classes."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils.validation import check_is_fitted

from mvtensor.bench.criterion import Neighborhoods
from mvtensor.bench.methods import grid_points
from mvtensor.core.blocks import Compute
from mvtensor.core.data import as_data
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.progress import listening, report
from mvtensor.core.types import ViewsLike
from mvtensor.core.validation import check_n_clusters
from mvtensor.methods.traits import Grid


class LabelFreeSearch(ClusterMixin, BaseEstimator):
    """Fit every setting of a grid, and keep the fit with the best `neighbor_agreement`.

    Parameters
    ----------
    estimator : estimator
        Its other arguments, ``n_clusters`` and ``random_state`` among them, stay as they are.
    grid : dict of lists, or a list of them, optional
        Every combination within a dict is tried. By default the estimator's `search_grid`.

    Attributes
    ----------
    best_estimator_ : estimator
        The fit that was kept, to save, explain or plot.
    best_params_ : dict
    best_score_ : float
    labels_ : ndarray of shape (n_samples,)
        In the order of ``best_estimator_.sample_ids_``, if the views have IDs.
    results_ : DataFrame
        A row a setting, with its ``score``, or the ``error`` with which it was refused.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> search = LabelFreeSearch(mvt.DTCMVSC(3, random_state=0), {"rank": [1, 3]}).fit(data)
    >>> search.results_["rank"].tolist(), search.labels_.shape
    ([1, 3], (90,))
    """

    def __init__(self, estimator: BaseEstimator, grid: Grid | None = None) -> None:
        self.estimator = estimator
        self.grid = grid

    def fit(self, views: ViewsLike, y: None = None, *, compute: Compute | None = None) -> Self:
        """Fit and score each setting.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        y : ignored
        compute : Compute, optional
            Passed to each fit.

        Returns
        -------
        self
        """
        data = as_data(views)
        points = self._points(data.n_samples)
        neighborhoods = Neighborhoods.of(data)
        options = {} if compute is None else {"compute": compute}
        rows, best = [], None
        for done, point in enumerate(points):
            report("Trying settings", done, len(points))
            model = clone(self.estimator).set_params(**point)
            with listening(lambda *_: None), warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    model.fit(views, **options)
                except InputError as error:
                    rows.append({**point, "score": np.nan, "error": str(error)})
                    continue
            score = neighborhoods.agreement(model.labels_)
            rows.append({**point, "score": score, "error": ""})
            if best is None or score > best[0]:
                best = score, point, model, caught
        if best is None:
            raise InputError(f"No setting could be fitted. The first said: {rows[0]['error']}")
        self.best_score_, self.best_params_, self.best_estimator_, caught = best
        self.labels_, self.results_ = self.best_estimator_.labels_, pd.DataFrame(rows)
        for warning in caught:
            warnings.warn(warning.message, stacklevel=2)
        return self

    def predict(self, views: ViewsLike, **options: object) -> np.ndarray:
        """The clusters of new samples, by the fit that was kept.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        **options
            Passed to the estimator's own `predict`.

        Returns
        -------
        ndarray of shape (n_new,)
        """
        check_is_fitted(self)
        return self.best_estimator_.predict(views, **options)

    def transform(self, views: ViewsLike, **options: object) -> np.ndarray:
        """The embedding of new samples, by the fit that was kept.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        **options
            Passed to the estimator's own `transform`.

        Returns
        -------
        ndarray of shape (n_new, n_dimensions)
        """
        check_is_fitted(self)
        return self.best_estimator_.transform(views, **options)

    def _points(self, n_samples: int) -> list[dict[str, object]]:
        grid, name = self.grid, type(self.estimator).__name__
        if grid is None and not hasattr(self.estimator, "search_grid"):
            raise InputError(f"There is no built-in grid for {name}: give one.")
        if grid is None:
            check_n_clusters(self.estimator.n_clusters, n_samples)
            grid = self.estimator.search_grid()
        points = grid_points(grid)
        names = {name for point in points for name in point}
        if unknown := sorted(names.difference(self.estimator.get_params())):
            raise InputError(f"{name} has no setting {name_some(unknown)}.")
        return points
