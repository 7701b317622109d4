"""A benchmark's summary as tables of text, and those tables in Markdown and LaTeX."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mvtensor.bench.summary import (
    BY_CRITERION,
    BY_LABELS,
    is_fair,
    mean_ranks,
    order_effects,
    ranked_order,
)
from mvtensor.core.errors import name_some

_SHOWN = {"acc": "ACC", "nmi": "NMI", "ari": "ARI", "macro_f1": "Macro F1", "pair_f": "Pair F"}
_PICKS = {"": "", BY_LABELS: " (chosen with labels)", BY_CRITERION: " (chosen without labels)"}
_ABOUT_SCORES = (
    "Percent, mean ± deviation over the runs. Bold is the best that no label helped to choose."
)
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
    # After a row's end, LaTeX would read these as options of the line break.
    **{"[": "{[}", "*": "{*}"},
}


class Best(str):
    """A cell to show in bold."""


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    # Columns of words, which align left.
    worded: set[str] = field(default_factory=lambda: {"Data set", "Method", "Order", "Note"})


def tables_of(summary: pd.DataFrame) -> list[Table]:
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


def method_label(row: Any) -> str:
    return f"{row.method}{_PICKS[row.picked_by]}"


def percent(mean: float, deviation: float = np.nan) -> str:
    if np.isnan(mean):
        return ""
    return f"{100 * mean:z.1f}" + ("" if np.isnan(deviation) else f" ± {100 * deviation:.1f}")


def accuracy_matrix(summary: pd.DataFrame) -> Table:
    """Data sets against methods, as a paper prints them."""
    order = ranked_order(summary)
    shown = summary[summary["order"] == order]
    by_set: dict[str, dict[str, str]] = {}
    for row, cell in zip(shown.itertuples(), _cells(shown, "acc"), strict=True):
        by_set.setdefault(row.dataset, {})[method_label(row)] = cell or row.failure
    methods = list(dict.fromkeys(method for cells in by_set.values() for method in cells))
    rows = [[name, *(cells.get(m, "") for m in methods)] for name, cells in by_set.items()]
    return Table(f"ACC, rows {order}", _ABOUT_SCORES, ["Data set", *methods], rows, {"Data set"})


def _cells(summary: pd.DataFrame, score: str) -> list[str]:
    fair = summary[score].round(3).where(is_fair(summary))
    rivals = fair.groupby([summary["dataset"], summary["order"]])
    is_best = (fair == rivals.transform("max")) & (rivals.transform("count") > 1)
    texts = map(percent, summary[score], summary[f"{score}_std"])
    return [Best(text) if best else text for text, best in zip(texts, is_best, strict=True)]


def _scores(summary: pd.DataFrame) -> Table:
    rows = []
    for row, *scores in zip(
        summary.itertuples(), *(_cells(summary, s) for s in _SHOWN), strict=True
    ):
        cells = [row.dataset, method_label(row), row.order, *scores]
        cost = [f"{row.seconds:,.2f}", f"{row.peak_memory_mb:,.0f}"] if row.finished else ["", ""]
        rows.append([*cells, *cost, _note(row)])
    return Table(
        "Scores",
        _ABOUT_SCORES,
        ["Data set", "Method", "Order", *_SHOWN.values(), "Seconds", "Peak MB", "Note"],
        rows,
    )


def _note(row: Any) -> str:
    failure = f"{row.failure}: {row.failed} of {row.fits} fits" if row.failed else ""
    return "; ".join(filter(None, [row.picked, failure]))


def _order_effects(summary: pd.DataFrame) -> Table:
    rows = [
        [
            row.dataset,
            method_label(row),
            *map(percent, (row.acc_filed, row.acc_shuffled, row.gap)),
            Best("depends on row order") if row.depends_on_order else "",
        ]
        for row in order_effects(summary).dropna(subset="gap").itertuples()
    ]
    return Table(
        "Row order",
        "Mean ACC. A gap is flagged if it is over 25 points, or over 5 and beyond what the seeds "
        "explain (a t-test at 1%).",
        ["Data set", "Method", "Filed", "Shuffled", "Gap", "Note"],
        rows,
    )


def _ranks(summary: pd.DataFrame, order: str) -> Table:
    ranks, n_sets = mean_ranks(summary, order), summary["dataset"].nunique()
    rows = [
        [method_label(row), f"{row.mean_rank:.2f}", f"{row.sets_finished} of {n_sets}"]
        for row in ranks.itertuples()
    ]
    return Table(
        f"Mean rank, rows {order}",
        "By ACC; 1 is best. A method comes last on a set that it did not finish. Controls and "
        "figures chosen with labels are not ranked.",
        ["Method", "Mean rank", "Sets finished"],
        rows if len(rows) > 1 else [],
    )


def as_markdown(table: Table) -> str:
    def cell(text: str) -> str:
        # An underscore inside a word has no meaning in Markdown, and names are full of them.
        escaped = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))
        return f"**{escaped}**" if isinstance(text, Best) else escaped

    rule = "|".join("---" if name in table.worded else "--:" for name in table.header)
    header, *rows = (f"| {' | '.join(map(cell, row))} |" for row in [table.header, *table.rows])
    return "\n".join([f"## {table.title}", "", table.note, "", header, f"|{rule}|", *rows, ""])


def as_latex(table: Table) -> str:
    def cell(text: str) -> str:
        escaped = "".join(_LATEX.get(char, char) for char in _one_line(text))
        return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped

    columns = "".join("l" if name in table.worded else "r" for name in table.header)
    header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in [table.header, *table.rows])
    return "\n".join(
        [
            r"\begin{table}",
            rf"\caption{{{cell(table.title)}. {cell(table.note)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
