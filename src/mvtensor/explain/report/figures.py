"""The pictures of the page and of a study, drawn in one style."""

import base64
import io
import warnings
from collections.abc import Callable, Collection, Mapping
from functools import partial

import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from mvtensor.core.errors import MvtensorWarning
from mvtensor.explain import Survival, plots
from mvtensor.explain.plots import cohorts, heatmaps, outcomes, overview, scatter, structure
from mvtensor.explain.plots.style import category_colors, group_colors
from mvtensor.explain.plots.tissue import TISSUE_SIZE, draw_tissue
from mvtensor.explain.report.findings import Findings
from mvtensor.explain.study import Study, rows_a_view
from mvtensor.explain.validation.study import Validation

Drawing = tuple[Callable[..., Axes], tuple[float, float]]

# Text stays text, so that the browser's fonts can show names in any script.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mvtensor",
    "pdf.fonttype": 42,
    "font.size": 10.5,
    "axes.edgecolor": "#8a94a3",
}
_DATE_FIELDS = {"svg": "Date", "pdf": "CreationDate"}
_NO_FONT = (
    "The font of the PDF figures lacks some characters of your names, which show as boxes. With "
    "--figures svg, the viewer's fonts are used."
)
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
    if "coordinates" in fit.kinds_:
        drawings["tissue"] = partial(draw_tissue, findings.study.sample), TISSUE_SIZE
    if not (effects := findings.effects).empty:
        size = heatmaps.effects_size(effects)
        drawings["effects"] = partial(heatmaps.draw_effects, fit, effects), size
    if with_confusion and findings.truth is not None:
        drawings["confusion"] = partial(plots.confusion, fit, findings.truth), (6.6, 5.8)
    if len(findings.candidates):
        drawings["candidates"] = partial(plots.candidate_scores, fit), _CHART_SIZE
    if len(fit.history_):
        drawings["convergence"] = partial(plots.convergence, fit), _CHART_SIZE
    return as_addresses(drawings)


def draw_study(study: Study, formats: Collection[str] = ("svg",)) -> dict[str, dict[str, bytes]]:
    """The study's figures by name, each in each format."""
    fit = study.sample.fit
    drawings: dict[str, Drawing] = {}
    if study.plan.in_depth and (table := study.associations)["q"].notna().any():
        size = outcomes.associations_size(table)
        drawings["associations"] = partial(outcomes.draw_associations, table), size
    if (agreed := study.consensus) is not None:
        drawings["consensus"] = partial(plots.consensus, agreed), structure.MATRIX_SIZE
        drawings["consensus_by_k"] = partial(plots.consensus_by_k, agreed), structure.BY_K_SIZE
    if (found := study.profile) is not None:
        draw = partial(overview.draw_overview, fit, found, study.tracks)
        drawings["heatmap"] = draw, overview.overview_size(found, study.tracks)
    if (tree := study.tree) is not None:
        drawings["tree"] = partial(structure.draw_tree, fit, tree), structure.tree_size(tree)
    if study.batches is not None:
        drawings["batches"] = partial(structure.draw_composition, study.batches), _CHART_SIZE
    drawn = {name: _saved(drawing, formats) for name, drawing in drawings.items()}
    return drawn if study.survival is None else draw_survival(study.survival, formats) | drawn


def draw_validation(study: Validation, formats: Collection[str]) -> dict[str, dict[str, bytes]]:
    """The figures of a second cohort by name, each in each format."""
    drawn = {} if study.survival is None else draw_survival(study.survival, formats)
    if markers := cohorts.top_markers(study.markers, rows_a_view(len(study.markers) or 1)):
        draw = partial(cohorts.draw_two_cohorts, study.cohort, markers)
        drawn["heatmap"] = _saved((draw, cohorts.two_cohorts_size(markers)), formats)
    return drawn


def draw_survival(result: Survival, formats: Collection[str]) -> dict[str, dict[str, bytes]]:
    curves, forest = partial(plots.survival, result), partial(plots.hazard_ratios, result)
    drawn = {"survival": _saved((curves, outcomes.survival_size(result)), formats)}
    if result.hazard_ratios["p"].notna().any():
        drawn["hazard_ratios"] = _saved((forest, outcomes.forest_size(result)), formats)
    return drawn


def as_addresses(drawings: Mapping[str, Drawing]) -> dict[str, str]:
    """Call each drawing's function with new axes of its size in inches, and give the SVG."""
    return {name: as_address(_saved(each, ["svg"])["svg"]) for name, each in drawings.items()}


def as_address(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _class_colors(confusion: pd.DataFrame) -> pd.Series:
    """A class takes the colour of its matching cluster, which is on the diagonal."""
    n_classes, n_clusters = confusion.shape
    colors = list(group_colors(confusion.columns.sort_values())[confusion.columns])
    colors += category_colors(n_classes)[n_clusters:]
    return pd.Series(colors[:n_classes], index=confusion.index)


def _saved(drawing: Drawing, formats: Collection[str]) -> dict[str, bytes]:
    (draw, size), files = drawing, {}
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        figure = FigureCanvasSVG(Figure(figsize=size, dpi=72, layout="constrained")).figure
        draw(ax=figure.add_subplot())
        # With a layout engine still set, each saving would draw the figure twice.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        for ending in formats:
            picture, undated = io.BytesIO(), dict.fromkeys([_DATE_FIELDS[ending], "Creator"])
            figure.savefig(picture, format=ending, dpi=150, metadata=undated)
            files[ending] = picture.getvalue()
        if "pdf" in formats and not _font_has_all_text(figure):
            warnings.warn(_NO_FONT, MvtensorWarning, stacklevel=2)
    return files


def _font_has_all_text(figure: Figure) -> bool:
    font = get_font(findfont(FontProperties()))
    texts = (text.get_text() for text in figure.findobj(Text))
    return all(font.get_char_index(ord(letter)) for letter in {*"".join(texts)} - {"\n"})
