"""The table of patients by cluster that a subtype paper prints first."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from tabulate import tabulate

from mvtensor.explain.association import AT_FLOOR, associations
from mvtensor.explain.clustering import UNCLUSTERED, Clustering
from mvtensor.explain.columns import typed
from mvtensor.explain.labels import Clusters, clustering_of
from mvtensor.explain.wording import amount_text, class_name, p_text
from mvtensor.io.results.tables import latex_text

_MOST_LEVELS = 12
_CAPTION = (
    "The samples by cluster. Numbers are given as median (quartiles), and categories as count "
    "(percent of the known values). p is from the Kruskal--Wallis or the chi-square test."
)


def patient_table(model: Clusters, annotations: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """Each annotation by cluster, as text for the first table of a paper.

    Parameters
    ----------
    model : fitted estimator, the result of its `assign` for another cohort, or a Series of labels
    annotations : DataFrame or Series with a row for each sample
        Matched by ID. Dates, IDs and constants are left out.

    Returns
    -------
    DataFrame with a row for each variable and level, and a column for all samples and each cluster
        Numbers are given as median (quartiles), and categories as count (percent of the known
        values). The last column has the p-value of `associations`.

    Examples
    --------
    >>> import pandas as pd
    >>> from mvtensor.explain import patient_table
    >>> facts = pd.DataFrame({"age": [50, 60, 70, 71, 80, 90], "sex": [*"FFMMMM"]})
    >>> patient_table(pd.Series([*"aaabbb"]), facts)["a"].tolist()
    ['3', '60 (55–65)', '2 (67%)', '1 (33%)']
    """
    fit = clustering_of(model, annotations)[0]
    facts = fit.facts(annotations, "annotations")
    return tabulated(fit, facts, associations(fit, facts))


def tabulated(fit: Clustering, facts: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """`facts` has a row for each of the fit's samples, and `tests` are its `associations`."""
    is_placed = fit.labels_ != UNCLUSTERED
    clusters, labels = np.unique(fit.labels_[is_placed]).tolist(), fit.labels_[is_placed]
    groups = [np.arange(len(labels)), *pd.Series(labels).groupby(labels).indices.values()]
    keys, rows = [("Samples", "")], [[*(f"{len(group):,}" for group in groups), ""]]
    for name, column in facts[is_placed].items():
        if cells := _cells(column, groups):
            bound = "≤ " * (AT_FLOOR in tests.at[name, "note"])
            p = [bound + p_text(tests.at[name, "p"])] + [""] * len(cells)
            keys += [(str(name), level) for level, _ in cells]
            rows += [[*texts, last] for (_, texts), last in zip(cells, p, strict=False)]
    index = pd.MultiIndex.from_tuples(keys, names=["variable", "level"])
    # A cluster may be named "All" or "p" too.
    titles = [fit.title(cluster) for cluster in clusters]
    titles = [f"Cluster {t}" if t in ("All", "p", *index.names) else t for t in titles]
    return pd.DataFrame(rows, index, ["All", *titles, "p"])


def _cells(column: pd.Series, groups: list[np.ndarray]) -> list[tuple[str, list[str]]]:
    """The name and the texts of each of an annotation's rows."""
    kind, values = typed(column)
    if kind not in ("amounts", "categories") or column.dtype.kind == "M":
        return []
    known = values.notna().to_numpy()

    def row(name: str, text: Callable[[np.ndarray], str]) -> tuple[str, list[str]]:
        return name, [text(rows[known[rows]]) if known[rows].any() else "–" for rows in groups]

    def share(name: str, has: np.ndarray) -> tuple[str, list[str]]:
        return row(name, lambda rows: f"{has[rows].sum():,} ({has[rows].mean():.0%})")

    if kind == "amounts":
        cells = [row("median (quartiles)", lambda rows: _quartiles(values.to_numpy()[rows]))]
    else:
        codes = values.cat.codes.to_numpy()
        shown = np.sort(np.argsort(-np.bincount(codes[known]), kind="stable")[:_MOST_LEVELS])
        cells = [share(class_name(values.cat.categories[code]), codes == code) for code in shown]
        if (is_rare := known & ~np.isin(codes, shown)).any():
            cells.append(share("all others", is_rare))
    if not known.all():
        cells.append(("unknown", [f"{np.sum(~known[rows]):,}" for rows in groups]))
    return cells


def _quartiles(values: np.ndarray) -> str:
    lower, median, upper = (
        f"{value:,.0f}" if value.is_integer() else amount_text(value)
        for value in np.quantile(values, [0.25, 0.5, 0.75])
    )
    return f"{median} ({lower}{' to ' if lower.startswith('-') else '–'}{upper})"


def as_latex(table: pd.DataFrame) -> str:
    """A `patient_table` as a LaTeX table that needs no package."""
    variables = table.index.get_level_values("variable")
    cells = [
        [latex_text(text) for text in ("" if repeats else variable, level, *row)]
        for (variable, level), row, repeats in zip(
            table.index, table.to_numpy(), variables.duplicated(), strict=True
        )
    ]
    header = ["", "", *map(latex_text, table.columns)]
    sides = ["left"] * 2 + ["right"] * table.shape[1]
    body = tabulate(cells, header, "latex_raw", colalign=sides, disable_numparse=True)
    return "\n".join([r"\begin{table}", rf"\caption{{{_CAPTION}}}", body, r"\end{table}", ""])
