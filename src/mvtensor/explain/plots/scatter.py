"""The map of the samples."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from mvtensor import explain
from mvtensor.explain.plots.style import MUTED, category_colors, plain, prepare
from mvtensor.explain.tables import aligned

_MAX_LEGEND_ENTRIES = 20
_MAX_NUMBERED_CLUSTERS = 150


def sample_map(model: Any, *, color: Any = None, ax: Axes | None = None) -> Axes:
    """Samples on a plane, near those with a similar embedding.

    `color` has a value for each sample, and a Series is matched by ID. Numbers get a colour
    scale, unless they are up to 20 whole ones; those and all other values get a colour each. By
    default, samples have the colour of their cluster.
    """
    places = explain.sample_map(model)
    if color is None:
        return draw_clusters(places, model.n_clusters_, ax)
    values = values_on_map(model, places, color)
    classes = pd.Series(values).dropna().unique()
    # Counts are whole numbers too, and classes turn into floats where a sample has none.
    is_numeric = values.dtype.kind in "iuf" and str(getattr(color, "dtype", "")) != "category"
    if is_numeric and (len(classes) > _MAX_LEGEND_ENTRIES or (classes % 1).any()):
        return draw_numbers(places, values, ax)
    colors = pd.Series(category_colors(len(classes)), index=classes)
    return draw_classes(places, values, colors, ax)


def values_on_map(model: Any, places: pd.DataFrame, values: Any) -> np.ndarray:
    values = aligned(model, values, "color")
    if model.sample_ids_ is None:
        return values[places.index]
    # The map's rows keep the fitted order.
    return values[pd.Index(model.sample_ids_).isin(places.index)]


def draw_clusters(places: pd.DataFrame, n_clusters: int, ax: Axes | None) -> Axes:
    colors = np.array(category_colors(n_clusters))
    ax = _points(places, colors[places["cluster"]], ax)
    if n_clusters <= _MAX_NUMBERED_CLUSTERS:
        style: dict[str, Any] = {
            "size": 12 if n_clusters <= 25 else 6.5,
            "weight": "bold",
            "path_effects": [withStroke(linewidth=2.5, foreground="white")],
        }
        for cluster, members in places.groupby("cluster"):
            points = members[["x", "y"]].to_numpy()
            x, y = points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
            ax.annotate(str(cluster), (x, y), (2, 2), textcoords="offset points", **style)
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
    ax.scatter(x, y, s=size, c=colors[order], linewidths=0, alpha=0.85, rasterized=True)
    method = places.attrs["method"]
    ax.set(xticks=[], yticks=[], xlabel=f"{method} 1", ylabel=f"{method} 2")
    ax.set_aspect("equal", adjustable="datalim")
    return ax
