"""A benchmark as one HTML page that needs no network."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mvtensor.bench.labelled import LabelledSet
from mvtensor.bench.summary import mean_ranks, order_effects, ranked_order
from mvtensor.bench.tables import Best, TextTable, method_labels, warnings_of
from mvtensor.explain.plots.style import ACCENT, MUTED, prepare, set_ticks
from mvtensor.explain.report.figures import as_addresses
from mvtensor.explain.report.page import template

_FLAGGED = "#c8452f"
_WIDTH = 9.0


def render_page(
    results: pd.DataFrame, summary: pd.DataFrame, tables: list[TextTable], sets: list[LabelledSet]
) -> str:
    failed = results[results["status"] != "ok"]
    return template("benchmark.html", "mvtensor.bench").render(
        is_best=lambda cell: isinstance(cell, Best),
        warnings=warnings_of(summary),
        figures=_figures(summary),
        tables=tables[::-1],
        failures=failed[["dataset", "method", "status", "message"]].drop_duplicates(),
        sets=sets,
        seeds=results["seed"].unique(),
        versions=results.groupby("versions", sort=False)["method"].unique(),
    )


def _figures(summary: pd.DataFrame) -> dict[str, str]:
    order = ranked_order(summary)
    shown = summary[summary["order"] == order]
    ranks, effects = mean_ranks(summary, order), order_effects(summary).dropna(subset="gap")
    n_methods = len(shown.drop_duplicates(["method", "picked_by"]))
    grid_width = min(12.0, 5 + 0.6 * shown["dataset"].nunique())
    caption = f"Mean ACC in percent, rows {order}. The shade is relative to the best on each set."
    drawings = {caption: (partial(draw_accuracy, shown), (grid_width, 1.6 + 0.32 * n_methods))}
    if len(ranks) > 1:
        caption = "Mean rank by ACC, and the time of one run summed over the sets finished."
        drawings[caption] = partial(_draw_ranks, ranks), (_WIDTH, 0.9 + 0.3 * len(ranks))
    if len(effects):
        caption = "ACC with rows as filed and shuffled. Red lines depend on the order."
        drawings[caption] = partial(_draw_order, effects), (_WIDTH, 1.2 + 0.25 * len(effects))
    return as_addresses(drawings)


def draw_accuracy(summary: pd.DataFrame, ax: Axes) -> Axes:
    """Methods against data sets."""
    labelled = summary.assign(label=method_labels)
    grid = labelled.pivot(index="label", columns="dataset", values="acc")
    grid = grid.loc[labelled["label"].unique(), labelled["dataset"].unique()]
    shade = (grid / grid.max()).to_numpy()
    ax.imshow(shade, cmap="Blues", vmin=0.3, vmax=1.15, aspect="auto")
    for (row, column), value in np.ndenumerate(grid.to_numpy()):
        text = "–" if np.isnan(value) else f"{100 * value:.1f}"
        color = "white" if shade[row, column] > 0.85 else "black"
        ax.text(column, row, text, ha="center", va="center", color=color, fontsize="small")
    set_ticks(ax.xaxis, list(grid.columns), most=grid.shape[1], rotation=35, ha="right")
    _name_rows(ax, list(grid.index))
    ax.spines[:].set_visible(False)
    return ax


def _draw_ranks(ranks: pd.DataFrame, ax: Axes) -> Axes:
    bars = prepare(ax).barh(range(len(ranks)), ranks["mean_rank"], color=ACCENT)
    note = "{0.mean_rank:.2f}  ({0.seconds:,.1f} s on {0.sets_finished})"
    notes = [*map(note.format, ranks.itertuples())]
    ax.bar_label(bars, notes, padding=4, fontsize="small")
    ax.set(xlabel="Mean rank (1 is best)", xlim=(0, 1.3 * len(ranks)))
    ax.set_xticks(range(1, len(ranks) + 1, 1 + len(ranks) // 20))
    _name_rows(ax, list(method_labels(ranks)))
    return ax


def _draw_order(effects: pd.DataFrame, ax: Axes) -> Axes:
    places = range(len(effects))
    colors = [_FLAGGED if flagged else MUTED for flagged in effects["depends_on_order"]]
    filed, shuffled = 100 * effects["acc_filed"], 100 * effects["acc_shuffled"]
    prepare(ax).hlines(places, shuffled, filed, colors=colors)
    marks: list[Line2D] = ax.plot(filed, places, "o", color=ACCENT, markerfacecolor="white")
    marks += ax.plot(shuffled, places, ".", color=ACCENT, markersize=9)
    ax.legend(marks, ["filed", "shuffled"], frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xlabel="ACC", xlim=(0, 102))
    _name_rows(ax, list(effects["dataset"] + ": " + method_labels(effects)))
    return ax


def _name_rows(ax: Axes, names: list[str]) -> None:
    # Not `set_ticks`, whose shortening would cut off how a setting was chosen.
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
