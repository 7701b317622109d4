"""The methods that a benchmark compares, and their grids of settings."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mvtensor.core.errors import InputError
from mvtensor.methods.registry import import_paths
from mvtensor.methods.traits import Grid

CONTROL = "control:"
_BASELINES = "mvtensor.bench.baselines"
EACH_VIEW = f"{_BASELINES}:EachView"
ROW_NUMBER = f"{__name__}:RowNumber"

# What a benchmark offers beside the registry: a path, and the settings that the name implies.
_EXTRAS: dict[str, tuple[str, dict[str, object]]] = {
    "slrmvtc-graph": ("mvtensor:SLRMVTC", {"basis": "graph"}),
    "slrmvtc-fourier": ("mvtensor:SLRMVTC", {"basis": "fourier"}),
    "kmeans": (f"{_BASELINES}:JoinedKMeans", {}),
    "spectral": (f"{_BASELINES}:JoinedSpectral", {}),
    "best-view": (EACH_VIEW, {}),
}


@dataclass(frozen=True)
class Method:
    """A method under a name of your own, with its settings.

    Parameters
    ----------
    name : str
        What results call it.
    estimator : str, optional
        One of `mvtensor.methods.names`, ``slrmvtc-graph``, ``slrmvtc-fourier``, ``kmeans``,
        ``spectral``, ``best-view``, or an import path such as ``"my_package.module:MyMethod"``.
        By default, `name`.
    settings : dict
        Arguments of the estimator: numbers, text, booleans, None or lists of these.
    grid : dict of lists, or a list of them
        Values to try. Every combination within a dict is run.

    Examples
    --------
    A benchmark then has rows for "rbf", picked from three ranks.

    >>> Method("rbf", "dtcmvsc", settings={"kernel": "rbf"}, grid={"rank": [4, 7, 14]}).estimator
    'dtcmvsc'
    """

    name: str
    estimator: str = ""
    settings: Mapping[str, object] = field(default_factory=dict)
    grid: Grid = ()


@dataclass
class RowNumber:
    """A control: cuts the rows into equal runs, without a look at their values."""

    n_clusters: int

    def fit_predict(self, views: list[np.ndarray]) -> np.ndarray:
        n_samples = views[0].shape[0]
        return np.arange(n_samples) * self.n_clusters // n_samples


def as_methods(methods: Iterable[str | Method]) -> list[Method]:
    """Check a list of methods. Text is a method's name, an import path, or ``label=`` either."""
    checked: list[Method] = []
    for method in [methods] if isinstance(methods, str | Method) else methods:
        if isinstance(method, str):
            name, _, estimator = method.partition("=")
            method = Method(name, estimator)
        if not isinstance(method, Method):
            raise InputError(
                f"Give {method!r} by its import path, as in 'my_module:MyMethod': "
                "each run takes place in another process."
            )
        if not method.name or method.name.startswith(CONTROL):
            raise InputError(f"A method cannot be called {method.name!r}.")
        if method.name in (earlier.name for earlier in checked):
            raise InputError(f"The method {method.name!r} is given twice.")
        import_path(method)
        checked.append(method)
    if not checked:
        raise InputError("Give at least one method.")
    return checked


def import_path(method: Method) -> str:
    estimator = method.estimator or method.name
    paths = import_paths() | {name: path for name, (path, _) in _EXTRAS.items()}
    if estimator not in paths and not {":", "."} & set(estimator):
        raise InputError(
            f"There is no method {estimator!r}. Choose from {', '.join(paths)}, "
            "or give an import path such as my_module:MyMethod."
        )
    return paths.get(estimator, estimator)


def settings_to_try(method: Method) -> list[dict[str, object]]:
    _, implied = _EXTRAS.get(method.estimator or method.name, ("", {}))
    return [{**implied, **method.settings, **point} for point in grid_points(method.grid)]


def grid_points(grid: Grid) -> list[dict[str, object]]:
    """Every combination of a grid's values, once each; an empty grid has one, with no values."""
    points = []
    for part in [grid] if isinstance(grid, Mapping) else grid or [{}]:
        axes = [_axis(name, values) for name, values in part.items()]
        points += [dict(zip(part, values, strict=True)) for values in itertools.product(*axes)]
    return [point for position, point in enumerate(points) if point not in points[:position]]


def _axis(name: str, values: object) -> list[object]:
    if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray) or not len(values):
        raise InputError(f"A grid needs a list of values for {name!r}, not {values!r}.")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)
