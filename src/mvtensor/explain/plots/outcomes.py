"""Survival curves, hazard ratios and associations."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter
from numpy.typing import ArrayLike

from mvtensor import explain
from mvtensor.core.errors import InputError
from mvtensor.explain.labels import Clusters
from mvtensor.explain.outcomes import Survival
from mvtensor.explain.outcomes.cox import CLUSTER
from mvtensor.explain.plots.style import ACCENT, INK, MUTED, group_colors, plain, prepare
from mvtensor.explain.wording import p_text

MOST_CURVES = 20
_MOST_BANDS, _MOST_ROWS, _MOST_CENSOR_MARKS = 3, 40, 500
_LINE_POINTS = 13
_SIGNIFICANT = 0.05


def survival(
    result: Survival | Clusters,
    time: ArrayLike | None = None,
    event: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Kaplan–Meier curves with the log-rank test, over a table of the numbers at risk.

    Ticks mark censored samples. Up to three curves get 95% bands, and the 20 largest are drawn.

    Parameters
    ----------
    result : Survival, or a fitted estimator
        The result of `explain.survival`, or a model to call that on.
    time, event : array-like of shape (n_samples,), optional
        Only with a model.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> result = mvt.explain.survival(model, range(1, 91), [1, 1, 0] * 30, n_permutations=0)
    >>> mvt.plots.survival(result).get_ylabel()
    'Survival'
    """
    result = _analysed(result, time, event)
    shown = result.clusters.index[
        result.clusters["n"].rank(method="first", ascending=False) <= MOST_CURVES
    ]
    colors, ax = group_colors(pd.Index(result.names)), prepare(ax, survival_size(result))
    for cluster in shown:
        curve, color = result.curves[result.curves["cluster"] == cluster], colors[cluster]
        label = plain(result.names[cluster])
        ax.step(curve["time"], curve["survival"], where="post", color=color, lw=1.6, label=label)
        if len(lost := curve[curve["censored"] > 0]) <= _MOST_CENSOR_MARKS:
            ax.plot(lost["time"], lost["survival"], "|", color=color, ms=5, mew=0.7)
        if len(shown) <= _MOST_BANDS:
            band = curve["time"], curve["lower"], curve["upper"]
            ax.fill_between(*band, step="post", color=color, alpha=0.12, lw=0)
    end = result.curves["time"].max() or 1
    steps = [1, 1.2, 2.4, 3, 6, 10] if result.unit == "months" else [1, 2, 5, 10]
    ticks = np.array([t for t in MaxNLocator(7, steps=steps).tick_values(0, end) if t <= end])
    ax.set(xticks=ticks, xlim=(0, 1.02 * end), ylim=(0, 1.02), ylabel="Survival")
    ax.set_xlabel(result.unit.capitalize() if result.unit else plain(result.time_name))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    tests = {"Log-rank": result.p_value, "permutation": result.permutation_p_value}
    title = ", ".join(f"{name} p = {p_text(p)}" for name, p in tests.items() if pd.notna(p))
    ax.set_title(title.replace("= <", "<"), loc="left", size="medium")

    def write(text: str, at: float, line: int, color: str, *, is_name: bool = False) -> None:
        offset = -20 * is_name, -40 - _LINE_POINTS * line
        anchor = ax.get_xaxis_transform()
        note = ax.annotate(text, (at, 0), offset, anchor, "offset points", annotation_clip=False)
        note.set(ha="right" if is_name else "center", va="top", size="small", color=color)
        note.set_fontweight("bold" if is_name else "normal")

    write("At risk", 0, 0, INK, is_name=True)
    for line, (cluster, counts) in enumerate(result.at_risk(ticks).loc[shown].iterrows(), 1):
        write(plain(result.names[cluster]), 0, line, colors[cluster], is_name=True)
        for tick, count in counts.items():
            write(f"{count:,}", tick, line, INK)
    return ax


def survival_size(result: Survival) -> tuple[float, float]:
    return 6.6, 4.2 + _LINE_POINTS / 72 * min(len(result.clusters), MOST_CURVES)


def hazard_ratios(
    result: Survival | Clusters,
    time: ArrayLike | None = None,
    event: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """A forest plot of the Cox model's ratios and their 95% intervals, for up to 40 terms.

    Parameters
    ----------
    result : Survival, or a fitted estimator
        The result of `explain.survival`, or a model to call that on.
    time, event : array-like of shape (n_samples,), optional
        Only with a model.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> result = mvt.explain.survival(model, range(1, 91), [1, 1, 0] * 30, n_permutations=0)
    >>> mvt.plots.hazard_ratios(result).get_xscale()
    'log'
    """
    result = _analysed(result, time, event)
    table = result.hazard_ratios[:_MOST_ROWS]
    ax, rows = prepare(ax, forest_size(result)), np.arange(len(table))
    colors = group_colors(pd.Index(result.names))
    shades = [colors[r.level] if r.variable == CLUSTER else INK for r in table.itertuples()]
    ax.axvline(1, color=MUTED, lw=1, zorder=0)
    ax.hlines(rows, table["lower"], table["upper"], colors=shades, lw=1.6)
    ax.scatter(table["hazard_ratio"], rows, s=30, c=shades, marker="s")
    low, high = np.nanmin([*table["lower"], 0.5]), np.nanmax([*table["upper"], 2])
    low, high = max(low / 1.2, 1e-3), min(high * 1.2, 1e3)
    ax.set(xscale="log", xlim=(low, high), ylim=(len(table) - 0.4, -0.6))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    ax.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    ax.set_xlabel("Hazard ratio (95% interval)")
    _label_rows(ax, *_forest_labels(result))
    return ax


def forest_size(result: Survival) -> tuple[float, float]:
    names, figures = _forest_labels(result)
    return 3.2 + 0.085 * max(map(len, names), default=0) + 0.07 * max(
        map(len, figures), default=0
    ), 0.9 + 0.27 * len(names)


def _forest_labels(result: Survival) -> tuple[list[str], list[str]]:
    names, figures = [], []
    for row in result.hazard_ratios[:_MOST_ROWS].itertuples():
        level = "" if row.level is None else f": {plain(row.level)}"
        is_cluster = row.variable == CLUSTER
        names.append(plain(result.names[row.level]) if is_cluster else plain(row.variable) + level)
        interval = f"({row.lower:.3g}–{row.upper:.3g})"
        figures.append(row.note or f"{row.hazard_ratio:.3g} {interval}, p = {p_text(row.p)}")
    return names, figures


def associations(
    model: Clusters, annotations: pd.DataFrame | pd.Series, *, ax: Axes | None = None
) -> Axes:
    """The effect size and corrected p-value of up to 40 annotations. Grey bars have q over 0.05.

    Parameters
    ----------
    model : fitted estimator
    annotations : DataFrame or Series with a row for each sample
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> import pandas as pd
    >>> len(mvt.plots.associations(model, pd.DataFrame({"age": range(90)})).patches)
    1
    """
    return draw_associations(explain.associations(model, annotations), ax)


def associations_size(table: pd.DataFrame) -> tuple[float, float]:
    return 6.6, 0.9 + 0.27 * min(table["q"].count(), _MOST_ROWS)


def draw_associations(table: pd.DataFrame, ax: Axes | None) -> Axes:
    tested = table.dropna(subset="q").nsmallest(_MOST_ROWS, "rank")
    if tested.empty:
        raise InputError("No annotation could be tested; `explain.associations` says why.")
    ax = prepare(ax, associations_size(table))
    shades = np.where(tested["q"] <= _SIGNIFICANT, ACCENT, MUTED)
    ax.barh(range(len(tested)), tested["effect"], height=0.7, color=shades)
    ax.set(xlim=(0, 1), ylim=(len(tested) - 0.4, -0.6), xlabel="Effect (Cramér's V or epsilon)")
    _label_rows(ax, list(map(plain, tested.index)), [f"q = {p_text(q)}" for q in tested["q"]])
    return ax


def _label_rows(ax: Axes, names: list[str], figures: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(axis="y", length=0)
    for row, text in enumerate(figures):
        text = text.replace("= <", "<")
        ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", size="small")


def _analysed(
    result: Survival | Clusters, time: ArrayLike | None, event: ArrayLike | None
) -> Survival:
    if isinstance(result, Survival):
        return result
    if time is None or event is None:
        raise InputError("Give the result of explain.survival, or a model, times and events.")
    return explain.survival(result, time, event)
