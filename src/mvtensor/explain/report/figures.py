"""The page's pictures, as data addresses."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mvtensor import explain
from mvtensor.explain import plots
from mvtensor.explain.plots import heatmaps, scatter
from mvtensor.explain.plots.style import category_colors
from mvtensor.explain.report.findings import Findings

Drawing = tuple[Callable[..., Axes], tuple[float, float]]

# Text stays text, so that the browser's fonts can show names in any script.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mvtensor",
    "font.size": 10.5,
    "axes.edgecolor": "#8a94a3",
}
_MAP_SIZE = (5.4, 4.8)
_CHART_SIZE = (7.5, 2.8)


def draw_figures(findings: Findings, *, with_confusion: bool) -> dict[str, str]:
    """The pictures that this fit has, by name."""
    model, places = findings.model, findings.places
    confidence = places["confidence"].to_numpy()
    drawings: dict[str, Drawing] = {
        "clusters": (partial(scatter.draw_clusters, places, model.n_clusters_), _MAP_SIZE),
        "confidence": (partial(scatter.draw_numbers, places, confidence), _MAP_SIZE),
    }
    if findings.confusion is not None:
        classes = scatter.values_on_map(model, places, findings.truth)
        colors = _class_colors(findings.confusion)
        drawings["classes"] = partial(scatter.draw_classes, places, classes, colors), (6.6, 4.8)
    if not (effects := findings.effects).empty:
        drawings["effects"] = (
            partial(heatmaps.draw_effects, model, effects),
            heatmaps.effects_size(effects),
        )
    if with_confusion:
        drawings["confusion"] = partial(plots.confusion, model, findings.truth), (6.6, 5.8)
    if not explain.candidate_scores(model).empty:
        drawings["candidates"] = partial(plots.candidate_scores, model), _CHART_SIZE
    if not explain.convergence(model).empty:
        drawings["convergence"] = partial(plots.convergence, model), _CHART_SIZE
    return as_addresses(drawings)


def as_addresses(drawings: Mapping[str, Drawing]) -> dict[str, str]:
    """Call each drawing's function with new axes of its size in inches, and give the SVG."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        return {name: _as_address(draw, size) for name, (draw, size) in drawings.items()}


def _class_colors(confusion: pd.DataFrame) -> pd.Series:
    """A class takes the colour of its matching cluster, which is on the diagonal."""
    n_classes, n_clusters = confusion.shape
    own = category_colors(n_clusters)
    colors = [own[cluster] for cluster in confusion.columns]
    colors += category_colors(n_classes)[n_clusters:]
    return pd.Series(colors[:n_classes], index=confusion.index)


def _as_address(draw: Callable[..., Axes], size: tuple[float, float]) -> str:
    figure = Figure(figsize=size, layout="constrained")
    draw(ax=figure.add_subplot())
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=150, metadata=dict.fromkeys(["Date", "Creator"]))
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
