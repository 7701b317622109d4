"""The figure of a cohort study: samples by top features, under tracks of annotations.

It is one set of axes, in which x counts samples and y counts rows from the top.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from mvtensor.core.errors import InputError
from mvtensor.core.types import ViewsLike
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.columns import comparable, typed
from mvtensor.explain.plots.style import group_colors, plain, prepare
from mvtensor.explain.profiles import MOST_TRACKS, Profile, profile
from mvtensor.explain.sampling import draw_sample, fitted_data

_MOST_LEVELS, _MOST_NUMBERED = 8, 40
_REACH = 2.5
_ROW_INCHES, _GAP, _TEXT_SIZE = 0.135, 0.7, 8
_ENTRY_INCHES, _OWN_ENTRIES = 0.17, 10
_UNKNOWN, _OTHER, _MUTATED, _UNCHANGED = "#b9bec6", "#5b6675", "#1c2430", "#eceef1"
_RAMPS = "Greens", "Purples", "Oranges"
_PALETTES = "Set2", "Dark2", "Paired", "Accent", "Set1"

Key = list[tuple[str | None, str]]


@dataclass
class _Canvas:
    """Stacks blocks of rows on the axes, and gathers their names and their legend."""

    ax: Axes
    width: int
    top: float = 0
    names: dict[float, str] = field(default_factory=dict)
    keys: list[Key] = field(default_factory=list)

    def add(self, colors: np.ndarray, names: list[str], title: str = "") -> None:
        """`colors` has the shape (rows, samples, 4)."""
        extent = 0, self.width, self.top + len(names), self.top
        self.ax.imshow(colors, extent=extent, aspect="auto", interpolation="none")
        self.names |= {self.top + row + 0.5: name for row, name in enumerate(names)}
        if title:
            middle, is_tall = self.top + len(names) / 2, len(names) > 0.6 * len(title)
            label = self.ax.text(-0.008, middle, title, transform=self.ax.get_yaxis_transform())
            label.set(ha="right", va="center", rotation=90 * is_tall, weight="bold", size=9)
        self.top += len(names)


def heatmap(
    model: FittedModel,
    views: ViewsLike,
    *,
    annotations: pd.DataFrame | pd.Series | None = None,
    n_features: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Samples by each view's top features, ordered by cluster, under tracks of annotations.

    Views of mutations are drawn as an oncoprint. The numbers are `explain.top_features`.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    annotations : DataFrame or Series, optional
        A track for each column, matched by ID. By default, the first 8 of the data's own.
    n_features : int, default=15
        The most rows for each view.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.plots.heatmap(model, data, n_features=3).get_xlabel()
    '90 samples'
    """
    sample = draw_sample(model, views)
    if annotations is None:
        facts = sample.fit.facts(fitted_data(model, views).annotations, "annotations")
        tracks = facts[comparable(facts)[:MOST_TRACKS]]
    else:
        tracks = sample.fit.facts(annotations, "annotations")
    return draw_overview(sample.fit, profile(sample, n_features), tracks, ax)


def oncoprint(
    model: FittedModel,
    views: ViewsLike,
    *,
    annotations: pd.DataFrame | pd.Series | None = None,
    n_features: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """The views of mutations alone, as `heatmap` draws them, with each gene's frequency.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    annotations : DataFrame or Series, optional
        A track for each column, matched by ID.
    n_features : int, default=20
        The most genes for each view.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> views = {"rna": data.views[0], "mutations": data.views[1] > 2}
    >>> mvt.plots.oncoprint(model.fit(views), views, n_features=5).get_xlabel()
    '90 samples'
    """
    sample = draw_sample(model, views)
    found = profile(sample, n_features)
    tables = {name: found.tables[name] for name in found.tables if name in found.mutation_views}
    if not tables:
        raise InputError("No view holds mutations, which are mostly 0 with a few small counts.")
    tracks = pd.DataFrame() if annotations is None else sample.fit.facts(annotations, "annotations")
    return draw_overview(sample.fit, replace(found, tables=tables), tracks, ax)


def overview_size(found: Profile, tracks: pd.DataFrame) -> tuple[float, float]:
    n_rows = sum(table.shape[1] + _GAP for table in found.tables.values()) + 1.2 * tracks.shape[1]
    levels = tracks.nunique().clip(upper=_MOST_LEVELS + 1)
    n_entries = int(levels.sum()) + len(levels) + _OWN_ENTRIES
    # The legend must fit beside the rows in two columns.
    return 11, 1 + max(_ROW_INCHES * n_rows, _ENTRY_INCHES * (n_entries / 2 + _MOST_LEVELS))


def draw_overview(fit: Clustering, found: Profile, tracks: pd.DataFrame, ax: Axes | None) -> Axes:
    ax, labels = prepare(ax, overview_size(found, tracks)), fit.labels_[found.rows]
    canvas, colors = _Canvas(ax, len(labels)), group_colors(fit.groups)
    canvas.add(to_rgba_array(colors[labels].tolist())[None], ["Cluster"])
    if fit.names and fit.n_clusters <= _MOST_LEVELS:
        canvas.keys.append(
            [
                (None, "Cluster"),
                *((colors[c], f"{c} {plain(name)}") for c, name in fit.names.items()),
            ]
        )
    for position, (name, column) in enumerate(tracks.items()):
        shades, key = _track(column, position)
        canvas.top += 0.2
        canvas.add(shades[found.rows][None], [plain(name)])
        canvas.keys.append([(None, plain(name)), *key])
    tables = {name: table for name, table in found.tables.items() if table.shape[1]}
    for name, table in tables.items():
        canvas.top += _GAP
        (_add_mutations if name in found.mutation_views else _add_scores)(
            canvas, table, plain(name)
        )
    shading = colormaps["RdBu_r"]
    if tables.keys() - found.mutation_views:
        steps = [(to_hex(shading(0.5 + z / (2 * _REACH))), f"{z:+g}") for z in (2, 1, -1, -2)]
        canvas.keys.append([(None, "Z-score"), *steps])
    marks: Key = [(_MUTATED, "mutated"), (_UNCHANGED, "not mutated")] * bool(
        tables.keys() & found.mutation_views
    )
    canvas.keys.append([(None, "Cells"), *marks, (_UNKNOWN, "unknown")])

    clusters, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    ax.vlines(first[1:], 0, canvas.top, colors="white", linewidths=min(2, 30 / len(clusters)))
    is_wide = sizes > len(labels) / (2 * _MOST_NUMBERED)
    ax.set_xticks((first + sizes / 2)[is_wide], clusters[is_wide], weight="bold")
    ax.set_yticks(list(canvas.names), canvas.names.values(), size=_TEXT_SIZE)
    ax.tick_params(length=0, labeltop=True, labelbottom=False, labelleft=False, labelright=True)
    drawn = "" if len(labels) == len(fit.labels_) else "random "
    ax.set(xlim=(0, len(labels)), ylim=(canvas.top, 0), xlabel=f"{len(labels):,} {drawn}samples")
    ax.spines[:].set_visible(False)
    _legend(canvas)
    return ax


def _add_scores(canvas: _Canvas, table: pd.DataFrame, title: str) -> None:
    shading = colormaps["RdBu_r"].with_extremes(bad=_UNKNOWN)
    canvas.add(shading(0.5 + table.to_numpy().T / (2 * _REACH)), list(map(plain, table)), title)


def _add_mutations(canvas: _Canvas, table: pd.DataFrame, title: str) -> None:
    top, cells = canvas.top, table.to_numpy().T
    names = [f"{plain(name)} {share:.0%}" for name, share in table.mean().items()]
    canvas.add(to_rgba_array([_UNCHANGED, _UNKNOWN])[np.isnan(cells).astype(int)], names, title)
    # A run of mutated samples is one box.
    steps = np.diff((cells > 0).astype(int), axis=1, prepend=0, append=0)
    boxes = [
        [(start, y), (stop, y), (stop, y + 0.76), (start, y + 0.76)]
        for (row, start), stop in zip(np.argwhere(steps > 0), np.nonzero(steps < 0)[1], strict=True)
        for y in [top + row + 0.12]
    ]
    canvas.ax.add_collection(PolyCollection(boxes, facecolors=_MUTATED, linewidths=0))
    canvas.ax.hlines(top + np.arange(1, len(names)), 0, canvas.width, colors="white", linewidths=1)


def _track(column: pd.Series, position: int) -> tuple[np.ndarray, Key]:
    """The colour of each sample, and what the colours mean."""
    kind, values = typed(column)
    if kind == "amounts":
        ramp = colormaps[_RAMPS[position % len(_RAMPS)]].with_extremes(bad=_UNKNOWN)
        low, high = values.min(), values.max()
        ends: Key = [(to_hex(ramp(0.1)), f"{low:.4g}"), (to_hex(ramp(1.0)), f"{high:.4g}")]
        return ramp(0.1 + 0.9 * (values.to_numpy() - low) / (high - low)), ends
    values = values.astype("category")
    levels = values.value_counts()[:_MOST_LEVELS].sort_index().index.tolist()
    palette = colormaps[_PALETTES[position % len(_PALETTES)]]
    # Grey means unknown, and each of these palettes has one as its eighth colour.
    shades = [*(to_hex(palette(i)) for i in range(_MOST_LEVELS - 1)), "#7a1f3d"][: len(levels)]
    codes = pd.Index(levels).get_indexer(values.astype(object))
    is_other = (codes < 0) & values.notna().to_numpy()
    key: Key = list(zip(shades, map(plain, levels), strict=True))
    colors = to_rgba_array([*shades, _OTHER, _UNKNOWN])[np.where(is_other, -2, codes)]
    return colors, key + [(_OTHER, "other")] * bool(is_other.any())


def _legend(canvas: _Canvas) -> None:
    """One legend beyond the rows' names, in as many columns as the figure's height asks for."""
    ax, inches = canvas.ax, canvas.ax.figure.dpi_scale_trans
    height = max(
        _MOST_LEVELS + 2, int((ax.figure.bbox.height / ax.figure.dpi - 0.8) / _ENTRY_INCHES)
    )
    columns: list[Key] = [[]]
    for key in canvas.keys:
        if columns[-1] and len(columns[-1]) + len(key) > height:
            columns.append([])
        columns[-1] += key
    longest = max(map(len, columns))
    entries = [entry for key in columns for entry in [*key, *[(None, "")] * (longest - len(key))]]
    beyond = ScaledTranslation(0.15 + 0.068 * max(map(len, canvas.names.values())), 0, inches)
    legend = ax.legend(
        [Patch(facecolor=color or "none") for color, _ in entries],
        [text for _, text in entries],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        bbox_transform=ax.transAxes + beyond,
        ncols=len(columns),
        frameon=False,
        fontsize=_TEXT_SIZE,
        borderaxespad=0,
        handlelength=1,
        labelspacing=0.35,
        columnspacing=1,
    )
    for (color, _), text in zip(entries, legend.get_texts(), strict=True):
        text.set_fontweight("normal" if color else "bold")
