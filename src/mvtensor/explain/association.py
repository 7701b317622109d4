"""Each annotation against the clusters."""

import numpy as np
import pandas as pd
from scipy import stats

from mvtensor.core.data.vocabulary import looks_technical, outcome_columns
from mvtensor.core.errors import name_some
from mvtensor.core.types import Seed
from mvtensor.core.validation import random_generator
from mvtensor.explain.clustering import UNCLUSTERED
from mvtensor.explain.columns import Column, read_column
from mvtensor.explain.labels import Clusters, clustering_of

_COLUMNS = ["test", "effect", "p", "q", "measure", "n", "note", "rank"]
_UNTESTED = {"constant": "It has only one value.", "identifiers": "Most of its values occur once."}
_FEWEST_TABLES, _MOST_TABLES, _MOST_CELLS = 199, 9_999, 2_000_000
SIGNIFICANT = 0.05
AT_FLOOR = "No random table was as extreme, so p may be far smaller."

Test = dict[str, str | float]


def associations(
    model: Clusters, annotations: pd.DataFrame | pd.Series, *, random_state: Seed = 0
) -> pd.DataFrame:
    """Test each annotation against the clusters, with a test that suits its type.

    Numbers, dates and ordered categories get the Kruskal–Wallis test. Other categories get the
    chi-square test. Where expected counts are too small for that (Cochran's rule), its p-value
    comes from up to 9,999 random tables with the same margins, and so is never below 0.0001.

    Parameters
    ----------
    model : fitted estimator, the result of its `assign` for another cohort, or a Series of labels
    annotations : DataFrame or Series with a row for each sample
        Matched by ID. Each test leaves out the samples whose value is unknown.
    random_state : int, generator or None, default=0
        For the random tables.

    Returns
    -------
    DataFrame with a row an annotation, in the given order
        ``test`` names the test, and ``p`` is its p-value. ``q`` is that corrected for the number
        of annotations, by Benjamini and Hochberg's rule. ``effect`` runs from 0 to 1, and
        ``measure`` names it: Cramér's V with Bergsma's correction, or epsilon, the root of the
        share of the ranks' variance that lies between the clusters beyond chance. ``n`` counts
        the samples. ``note`` says why a column was not tested, or why its test may mislead.
        ``rank`` counts from 1. The significant annotations come first, in order of effect, so
        that the floor of a Monte Carlo p-value cannot bury one. The others follow in order of p.

    Examples
    --------
    >>> import pandas as pd
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> facts = pd.DataFrame({"grade": data.labels.astype(str), "age": range(90)})
    >>> facts["grade"] = "G" + facts["grade"]
    >>> mvt.explain.associations(model, facts).query("q < 0.001").index.tolist()
    ['grade']
    """
    fit, rng = clustering_of(model, annotations)[0], random_generator(random_state)
    facts = fit.facts(annotations, "annotations")[fit.labels_ != UNCLUSTERED]
    labels = fit.labels_[fit.labels_ != UNCLUSTERED]
    features = {name for names in fit.feature_names_ for name in names or ()}
    outcomes = outcome_columns(list(facts))
    rows = []
    for name, column in facts.items():
        found = read_column(column)
        row = {"test": "none", "measure": "", "note": ""} | _test(found, labels, rng)
        notes = [row["note"], *found.notes]
        if found.unread:
            notes.append(f"{name_some(found.unread)} is no number, and was left out.")
        if "p" in row and name in features:
            notes.append("It was also a feature, so it helped to make the clusters.")
        elif "p" in row and name in outcomes:
            notes.append("This test ignores censoring. Compare survival with the log-rank test.")
        rows.append(row | {"note": " ".join(map(str, notes)).strip()})
    table = pd.DataFrame(rows, pd.Index(facts.columns, name="annotation"), _COLUMNS)
    table = table.astype({"effect": float, "p": float, "q": float})
    tested = table["p"].notna()
    table.loc[tested, "q"] = stats.false_discovery_control(table.loc[tested, "p"])
    is_at_floor = np.array([AT_FLOOR in note for note in table["note"]], bool)
    is_clear = (table["q"] <= SIGNIFICANT) | is_at_floor
    order = np.lexsort((table["p"], -table["effect"].where(is_clear, -1)))
    return table.assign(rank=np.argsort(order) + 1)


def _test(column: Column, labels: np.ndarray, rng: np.random.Generator) -> Test:
    kind, values = column.kind, column.values
    known = values.notna().to_numpy()
    values, (clusters, codes) = values[known], np.unique(labels[known], return_inverse=True)
    count: Test = {"n": len(values)}
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered
    if kind in _UNTESTED and not (is_ordered and kind == "identifiers"):
        return count | {"note": _UNTESTED[kind] if len(values) else "It has no value."}
    if not 1 < len(clusters) < len(values):
        return count | {"note": "Too few clusters and samples have a value."}
    if is_ordered:
        return count | _of_ranks(values.cat.codes.to_numpy(), codes)
    if kind == "amounts" and not _numbers_batches(values):
        return count | _of_ranks(values.to_numpy(), codes)
    return count | _of_counts(stats.contingency.crosstab(pd.factorize(values)[0], codes).count, rng)


def _numbers_batches(values: pd.Series) -> bool:
    """Plate 7 is no more than plate 3."""
    is_few = values.nunique() <= len(values) / 5
    return looks_technical(values.name) and is_few and not (values % 1).any()


def _of_ranks(values: np.ndarray, codes: np.ndarray) -> Test:
    n_clusters = codes.max() + 1
    statistic, p = stats.kruskal(*(values[codes == code] for code in range(n_clusters)))
    share = (statistic - n_clusters + 1) / (len(values) - n_clusters)
    effect = np.sqrt(np.clip(share, 0, 1))
    return {"test": "Kruskal-Wallis", "effect": effect, "p": p, "measure": "epsilon"}


def _of_counts(counts: np.ndarray, rng: np.random.Generator) -> Test:
    statistic, p, freedom, expected = stats.chi2_contingency(counts, correction=False)
    test, note, n = "chi-square", "", counts.sum()
    if expected.min() < 1 or np.mean(expected < 5) > 0.2:
        n_tables = int(np.clip(_MOST_CELLS // counts.size, _FEWEST_TABLES, _MOST_TABLES))
        tables = stats.random_table.rvs(
            counts.sum(1), counts.sum(0), size=n_tables, random_state=rng
        )
        by_chance = np.sum((tables - expected) ** 2 / expected, axis=(1, 2))
        n_as_large = np.sum(by_chance >= statistic * (1 - 1e-9))
        p = (1 + n_as_large) / (1 + n_tables)
        test, note = "chi-square, Monte Carlo", "" if n_as_large else AT_FLOOR
    side = min(counts.shape) - 1
    share = (statistic / n - freedom / (n - 1)) / (side - side**2 / (n - 1))
    effect = np.sqrt(np.clip(share, 0, 1))
    return {"test": test, "effect": effect, "p": p, "measure": "Cramér's V", "note": note}
