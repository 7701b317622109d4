"""The map of the samples."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from mvtensor import explain
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.plots.style import MUTED, category_colors, group_colors, plain, prepare

_MAX_LEGEND_ENTRIES = 20
_MAX_NUMBERED_CLUSTERS = 150


def sample_map(
    model: FittedModel, *, color: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Samples on a plane, near those with a similar embedding.

    Parameters
    ----------
    model : fitted estimator
    color : array-like of shape (n_samples,), optional
        A Series is matched by ID. Numbers get a colour scale, unless they are up to 20 whole ones;
        those and all other values get a colour each. By default, the colour of the cluster.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> len(mvt.plots.sample_map(model, color=data.labels).get_legend().get_texts())
    3
    """
    fit, places = Clustering.of(model), explain.sample_map(model)
    if color is None:
        return draw_clusters(places, fit.groups, ax)
    values = values_on_map(fit, places, color)
    classes = pd.Series(values).dropna().unique()
    # Counts are whole numbers too, and classes turn into floats where a sample has none.
    is_numeric = values.dtype.kind in "iuf" and str(getattr(color, "dtype", "")) != "category"
    if is_numeric and (len(classes) > _MAX_LEGEND_ENTRIES or (classes % 1).any()):
        return draw_numbers(places, values, ax)
    colors = pd.Series(category_colors(len(classes)), index=classes)
    return draw_classes(places, values, colors, ax)


def values_on_map(fit: Clustering, places: pd.DataFrame, values: ArrayLike) -> np.ndarray:
    values = fit.per_sample(values, "color")
    if fit.sample_ids_ is None:
        return values[places.index]
    # The map's rows keep the fitted order.
    return values[pd.Index(fit.sample_ids_).isin(places.index)]


def draw_clusters(places: pd.DataFrame, groups: np.ndarray, ax: Axes | None) -> Axes:
    ax = _points(places, group_colors(groups)[places["cluster"]].to_numpy(dtype=str), ax)
    if len(groups) <= _MAX_NUMBERED_CLUSTERS:
        size, halo = 12 if len(groups) <= 25 else 6.5, withStroke(linewidth=2.5, foreground="white")
        for cluster, members in places.groupby("cluster"):
            points = members[["x", "y"]].to_numpy()
            x, y = points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
            text = ax.annotate(str(cluster), (x, y), (2, 2), textcoords="offset points", size=size)
            text.set(weight="bold", path_effects=[halo])
    return ax


def draw_numbers(places: pd.DataFrame, values: np.ndarray, ax: Axes | None) -> Axes:
    ax = _points(places, values, ax)
    scale = ax.figure.colorbar(ax.collections[-1], cax=ax.inset_axes((1.02, 0.25, 0.03, 0.5)))
    scale.outline.set_visible(False)
    return ax


def draw_classes(
    places: pd.DataFrame, values: np.ndarray, colors: pd.Series, ax: Axes | None
) -> Axes:
    """`colors` is indexed by class. Samples of unknown class are grey."""
    ax = _points(places, pd.Series(values).map(colors).fillna(MUTED).to_numpy(dtype=str), ax)
    if len(colors) <= _MAX_LEGEND_ENTRIES:
        ax.legend(
            [Line2D([], [], marker="o", linestyle="", color=color) for color in colors],
            [plain(name) for name in colors.index],
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            handletextpad=0.1,
            borderaxespad=0,
        )
    return ax


def _points(places: pd.DataFrame, colors: np.ndarray, ax: Axes | None) -> Axes:
    ax = prepare(ax, (6.4, 5.6))
    # In random order, so that no group is drawn wholly over another.
    order = np.random.default_rng(0).permutation(len(places))
    x, y = places[["x", "y"]].to_numpy()[order].T
    size = float(np.clip(20_000 / len(places), 3, 36))
    ax.scatter(x, y, s=size, c=np.asarray(colors)[order], linewidths=0, alpha=0.85, rasterized=True)
    method = places.attrs["method"]
    ax.set(xticks=[], yticks=[], xlabel=f"{method} 1", ylabel=f"{method} 2")
    ax.set_aspect("equal", adjustable="datalim")
    return ax
