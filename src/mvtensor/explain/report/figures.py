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

from mvtensor.explain import plots
from mvtensor.explain.plots import heatmaps, scatter
from mvtensor.explain.plots.style import category_colors, group_colors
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
    fit, places = findings.fit, findings.places
    drawings: dict[str, Drawing] = {}
    if places is not None:
        drawings["clusters"] = partial(scatter.draw_clusters, places, fit.groups), _MAP_SIZE
        if (confidence := places.get("confidence")) is not None:
            drawings["confidence"] = partial(scatter.draw_numbers, places, confidence), _MAP_SIZE
        if findings.truth is not None:
            classes = scatter.values_on_map(fit, places, findings.truth)
            colors = _class_colors(findings.confusion)
            drawings["classes"] = partial(scatter.draw_classes, places, classes, colors), (6.6, 4.8)
    if not (effects := findings.effects).empty:
        size = heatmaps.effects_size(effects)
        drawings["effects"] = partial(heatmaps.draw_effects, fit, effects), size
    if with_confusion and findings.truth is not None:
        drawings["confusion"] = partial(plots.confusion, fit, findings.truth), (6.6, 5.8)
    if fit.candidate_scores_:
        drawings["candidates"] = partial(plots.candidate_scores, fit), _CHART_SIZE
    if len(fit.history_):
        drawings["convergence"] = partial(plots.convergence, fit), _CHART_SIZE
    return as_addresses(drawings)


def as_addresses(drawings: Mapping[str, Drawing]) -> dict[str, str]:
    """Call each drawing's function with new axes of its size in inches, and give the SVG."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        return {name: _as_address(draw, size) for name, (draw, size) in drawings.items()}


def _class_colors(confusion: pd.DataFrame) -> pd.Series:
    """A class takes the colour of its matching cluster, which is on the diagonal."""
    n_classes, n_clusters = confusion.shape
    colors = list(group_colors(confusion.columns.sort_values())[confusion.columns])
    colors += category_colors(n_classes)[n_clusters:]
    return pd.Series(colors[:n_classes], index=confusion.index)


def _as_address(draw: Callable[..., Axes], size: tuple[float, float]) -> str:
    figure = Figure(figsize=size, layout="constrained")
    draw(ax=figure.add_subplot())
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=150, metadata=dict.fromkeys(["Date", "Creator"]))
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
