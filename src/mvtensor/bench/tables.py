"""A benchmark's summary as tables of text, and those tables in Markdown and LaTeX."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from tabulate import tabulate

from mvtensor.bench.summary import (
    BY_CRITERION,
    BY_LABELS,
    is_fair,
    mean_ranks,
    order_effects,
    ranked_order,
)
from mvtensor.core.errors import name_some
from mvtensor.io.results.tables import latex_text

_SHOWN = {"acc": "ACC", "nmi": "NMI", "ari": "ARI", "macro_f1": "Macro F1", "pair_f": "Pair F"}
_PICKS = {"": "", BY_LABELS: " (chosen with labels)", BY_CRITERION: " (chosen without labels)"}
_ABOUT_SCORES = (
    "Percent, mean ± deviation over the runs. Bold is the best that no label helped to choose."
)


class Best(str):
    """A cell to show in bold."""


@dataclass(frozen=True)
class TextTable:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    # Columns of words, which align left.
    worded: set[str] = field(default_factory=lambda: {"Data set", "Method", "Order", "Note"})

    def laid_out(self, style: str, cell: Callable[[str], str] = str) -> str:
        """The table in one of tabulate's formats, with `cell` applied to each text."""
        header, *rows = ([*map(cell, row)] for row in [self.header, *self.rows])
        sides = ["left" if name in self.worded else "right" for name in self.header]
        return tabulate(
            rows, header, style, disable_numparse=True, colalign=sides if rows else None
        )


def tables_of(summary: pd.DataFrame) -> list[TextTable]:
    """The scores; the effect of order if both were run; ranks if there is a choice of methods."""
    tables = [_scores(summary), _order_effects(summary), _ranks(summary, ranked_order(summary))]
    return [table for table in tables if table.rows]


def warnings_of(summary: pd.DataFrame) -> list[str]:
    """What a reader must know before quoting a figure."""
    warnings, effects = [], order_effects(summary)
    if ranked_order(summary) == "filed":
        warnings.append(
            "Rows were used only as filed. If a file is sorted by class, a method can score on "
            "that alone: compare with the controls, or run both orders."
        )
    for method, flagged in effects[effects["depends_on_order"]].groupby("method", sort=False):
        sets = name_some(flagged["dataset"].unique())
        warnings.append(f"The score of {method} depends on the row order on {sets}.")
    fits = summary.drop_duplicates(["dataset", "method", "order"])
    if n_failed := fits["failed"].sum():
        warnings.append(
            f"{n_failed:,} of {fits['fits'].sum():,} fits did not finish. "
            "The columns status and message of results.csv say why."
        )
    return warnings


def method_labels(summary: pd.DataFrame) -> pd.Series:
    return summary["method"] + summary["picked_by"].map(_PICKS)


def percent(mean: float, deviation: float = np.nan) -> str:
    if np.isnan(mean):
        return ""
    return f"{100 * mean:z.1f}" + ("" if np.isnan(deviation) else f" ± {100 * deviation:.1f}")


def accuracy_matrix(summary: pd.DataFrame) -> TextTable:
    """Data sets against methods, as a paper prints them."""
    order = ranked_order(summary)
    shown = summary[summary["order"] == order]
    by_set: dict[str, dict[str, str]] = {}
    columns = shown["dataset"], method_labels(shown), _cells(shown, "acc"), shown["failure"]
    for dataset, method, cell, failure in zip(*columns, strict=True):
        by_set.setdefault(dataset, {})[method] = cell or failure
    methods = list(dict.fromkeys(method for cells in by_set.values() for method in cells))
    rows = [[name, *(cells.get(m, "") for m in methods)] for name, cells in by_set.items()]
    header = ["Data set", *methods]
    return TextTable(f"ACC, rows {order}", _ABOUT_SCORES, header, rows, {"Data set"})


def _cells(summary: pd.DataFrame, score: str) -> list[str]:
    fair = summary[score].round(3).where(is_fair(summary))
    rivals = fair.groupby([summary["dataset"], summary["order"]])
    is_best = (fair == rivals.transform("max")) & (rivals.transform("count") > 1)
    texts = map(percent, summary[score], summary[f"{score}_std"])
    return [Best(text) if best else text for text, best in zip(texts, is_best, strict=True)]


def _scores(summary: pd.DataFrame) -> TextTable:
    ran = summary["finished"] > 0
    columns = {
        "Data set": summary["dataset"],
        "Method": method_labels(summary),
        "Order": summary["order"],
        **{name: _cells(summary, score) for score, name in _SHOWN.items()},
        "Seconds": summary["seconds"].map("{:,.2f}".format).where(ran, ""),
        "Peak MB": summary["peak_memory_mb"].map("{:,.0f}".format).where(ran, ""),
        "Note": map(_note, *(summary[name] for name in ("picked", "failure", "failed", "fits"))),
    }
    rows = [[*row] for row in zip(*columns.values(), strict=True)]
    return TextTable("Scores", _ABOUT_SCORES, [*columns], rows)


def _note(picked: str, failure: str, n_failed: int, n_fits: int) -> str:
    return "; ".join(filter(None, [picked, failure and f"{failure}: {n_failed} of {n_fits} fits"]))


def _order_effects(summary: pd.DataFrame) -> TextTable:
    effects = order_effects(summary).dropna(subset="gap").assign(label=method_labels)
    rows = [
        [row.dataset, row.label, *map(percent, (row.acc_filed, row.acc_shuffled, row.gap)), note]
        for row in effects.itertuples()
        for note in [Best("depends on row order") if row.depends_on_order else ""]
    ]
    return TextTable(
        "Row order",
        "Mean ACC. A gap is flagged if it is over 25 points, or over 5 and beyond what the seeds "
        "explain (a t-test at 1%).",
        ["Data set", "Method", "Filed", "Shuffled", "Gap", "Note"],
        rows,
    )


def _ranks(summary: pd.DataFrame, order: str) -> TextTable:
    ranks, n_sets = mean_ranks(summary, order), summary["dataset"].nunique()
    rows = [
        [row.label, f"{row.mean_rank:.2f}", f"{row.sets_finished} of {n_sets}"]
        for row in ranks.assign(label=method_labels).itertuples()
    ]
    return TextTable(
        f"Mean rank, rows {order}",
        "By ACC; 1 is best. A method comes last on a set that it did not finish. Controls and "
        "figures chosen with labels are not ranked.",
        ["Method", "Mean rank", "Sets finished"],
        rows if len(rows) > 1 else [],
    )


def as_markdown(table: TextTable) -> str:
    def cell(text: str) -> str:
        # An underscore inside a word has no meaning in Markdown, and names are full of them.
        escaped = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))
        return f"**{escaped}**" if isinstance(text, Best) else escaped

    return f"## {table.title}\n\n{table.note}\n\n{table.laid_out('pipe', cell)}\n"


def as_latex(table: TextTable) -> str:
    def cell(text: str) -> str:
        escaped = latex_text(text)
        return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped

    caption = rf"\caption{{{cell(table.title)}. {cell(table.note)}}}"
    body = table.laid_out("latex_raw", cell)
    return "\n".join([r"\begin{table}", caption, body, r"\end{table}", ""])


def _one_line(text: str) -> str:
    return " ".join(text.split())
