"""Tables drawn as coloured grids."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from mvtensor import explain
from mvtensor.core.errors import InputError
from mvtensor.core.types import ViewsLike
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.plots.style import feature_labels, prepare, set_ticks
from mvtensor.explain.sampling import draw_sample

_MAX_WRITTEN_SIDE = 20
_MAX_SIDE = 1_000
_STRONG_EFFECT = 3


def confusion(model: FittedModel, truth: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Known classes against clusters. The shade is the share of the class, the number a count.

    Parameters
    ----------
    model : fitted estimator
    truth : array-like of shape (n_samples,)
        A Series is matched by ID.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.plots.confusion(model, data.labels).get_ylabel()
    'Known class'
    """
    counts = explain.confusion(model, truth).iloc[:_MAX_SIDE, :_MAX_SIDE]
    ax = _grid(counts.div(counts.sum(axis=1), axis=0), "Share of the class", ax, counts, "{:,}")
    ax.set_ylabel("Known class")
    return ax


def view_agreement(model: FittedModel, views: ViewsLike, *, ax: Axes | None = None) -> Axes:
    """How well each view alone recognises each cluster.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.plots.view_agreement(model, data).images[0].get_array().shape
    (3, 3)
    """
    table = explain.view_agreement(model, views).set_index(["view", "cluster"])["agreement"]
    shares = table.unstack().loc[table.index.unique("view")]
    return _grid(shares, "Agreement", ax, shares, "{:.0%}")


def markers(
    model: FittedModel, views: ViewsLike, *, n_features: int = 5, ax: Axes | None = None
) -> Axes:
    """The `n_features` features that are highest in each cluster, shaded by their effect.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    n_features : int, default=5
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.plots.markers(model, data, n_features=2).images[0].get_array().shape
    (3, 6)
    """
    sample = draw_sample(model, views)
    effects = explain.marker_effects(model, sample, n_features=n_features)
    return draw_effects(sample.fit, effects, ax)


def effects_size(effects: pd.DataFrame) -> tuple[float, float]:
    return 3 + 0.24 * max(effects.shape[1], 20), 2 + 0.24 * max(len(effects), 5)


def draw_effects(fit: Clustering, effects: pd.DataFrame, ax: Axes | None) -> Axes:
    if effects.empty:
        raise InputError("No feature is higher in one cluster than in the other samples.")
    ax = prepare(ax, effects_size(effects))
    reach = min(np.abs(effects.to_numpy()).max(), _STRONG_EFFECT)
    _shade(ax, effects, "Effect", "RdBu_r", -reach, reach)
    names = feature_labels(fit, effects.columns)
    for tick in ax.set_xticks(range(len(names)), names, parse_math=False, size=9.5):
        tick.label1.set(rotation=50, ha="right", rotation_mode="anchor")
    set_ticks(ax.yaxis, list(effects.index))
    ax.set_ylabel("Cluster")
    return ax


def _shade(ax: Axes, table: pd.DataFrame, meaning: str, cmap: str, low: float, high: float) -> None:
    values = table.to_numpy(dtype=float)
    image = ax.imshow(values, cmap, vmin=low, vmax=high, aspect="auto", interpolation="none")
    scale = ax.figure.colorbar(image, ax=ax, label=meaning, fraction=0.03, pad=0.02)
    scale.outline.set_visible(False)
    ax.spines[:].set_visible(False)


def _grid(
    shares: pd.DataFrame, meaning: str, ax: Axes | None, numbers: pd.DataFrame, style: str
) -> Axes:
    ax = prepare(ax, (7, min(7, 1.6 + 0.35 * len(shares))))
    values = shares.to_numpy(dtype=float)
    _shade(ax, shares, meaning, "Blues", 0, 1)
    set_ticks(ax.xaxis, list(shares.columns), most=20)
    set_ticks(ax.yaxis, list(shares.index), most=30)
    ax.set_xlabel("Cluster")
    if max(shares.shape) <= _MAX_WRITTEN_SIDE:
        size = "medium" if shares.shape[1] <= 10 else "xx-small"
        for row, column in np.argwhere(values > 0):
            color = "white" if values[row, column] > 0.55 else "black"
            text = style.format(numbers.iat[row, column])
            ax.text(column, row, text, color=color, ha="center", va="center", size=size)
    return ax
