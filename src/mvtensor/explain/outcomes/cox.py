"""Hazard ratios from Cox's model, with a reason in place of each one that the data cannot give."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, stats

from mvtensor.core.errors import InputError
from mvtensor.explain.columns import typed

CLUSTER = "cluster"
_COLUMNS = ["variable", "level", "hazard_ratio", "lower", "upper", "p", "n", "events", "note"]
# In standard deviations of a term. An estimate this vague is on its way to infinity.
_RUNAWAY_ERROR = 20
_SPARE_SPREAD = 1e-7


@dataclass
class _Term:
    """One row of the table. It is estimated unless it has a `note`."""

    variable: str
    level: object
    values: np.ndarray
    note: str = ""


def covariates(adjust: pd.DataFrame) -> pd.DataFrame:
    """Each column as floats or as categories."""
    columns = {}
    for name, column in adjust.items():
        kind, values = typed(column)
        if kind in ("constant", "identifiers"):
            why = "has fewer than two values" if kind == "constant" else "is mostly unique text"
            raise InputError(f"Survival cannot be adjusted for {name!r}, which {why}.")
        columns[f"{name} (annotation)" if name == CLUSTER else str(name)] = values.array
    return pd.DataFrame(columns, adjust.index)


def hazard_ratios(
    follow_up: pd.DataFrame, clusters: np.ndarray, adjust: pd.DataFrame, reference: int | None
) -> pd.DataFrame:
    """A row for each cluster, then for each number or category in `adjust`. No value is unknown."""
    time, event = follow_up["time"].to_numpy(), follow_up["event"].to_numpy() > 0
    of_clusters = _levels(CLUSTER, pd.Series(clusters, dtype="category"), event, reference)
    others = [
        term
        for name, column in adjust.items()
        for term in (
            [_Term(str(name), None, column.to_numpy())]
            if column.dtype == float
            else _levels(str(name), column, event, None)
        )
    ]
    terms = of_clusters + others
    # The likelihood is highest where a group without events has no hazard, which leaves it out.
    used = time >= time[event].min(initial=np.inf)
    for term in terms:
        used &= ~((term.note == "no events") & (term.values > 0))
    _mark_redundant(others + of_clusters, used)
    if any(term.note == "redundant" for term in of_clusters):
        for term in terms:
            term.note = "confounded"
    estimates = iter(_fit(time, event, used, [term for term in terms if not term.note]))
    rows = []
    for term in terms:
        members = np.ones_like(event) if term.level is None else term.values > 0
        row = {"variable": term.variable, "level": term.level, "note": term.note}
        row |= {"n": members.sum(), "events": event[members].sum()}
        if term.note == "reference":
            row["hazard_ratio"] = 1.0
        rows.append(row if term.note else row | next(estimates))
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    return table.astype(dict.fromkeys(_COLUMNS[2:6], float) | {"n": int, "events": int})


def _levels(name: str, column: pd.Series, event: np.ndarray, reference: object) -> list[_Term]:
    """Among the groups with events, the default reference is the first in order, or the largest."""
    levels = column.cat.remove_unused_categories().cat.categories.tolist()
    terms = [_Term(name, level, (column == level).to_numpy(float)) for level in levels]
    for term in terms:
        term.note = "" if event[term.values > 0].any() else "no events"
    usable = [term for term in terms if not term.note]
    if reference is not None:
        usable = [term for term in usable if term.level == reference]
        if not usable:
            raise InputError(f"The reference must be a cluster with events, not {reference!r}.")
    if usable:
        has_order = name != CLUSTER and (column.cat.ordered or not isinstance(levels[0], str))
        largest = max(usable, key=lambda term: term.values.sum())
        (usable[0] if has_order else largest).note = "reference"
    return terms


def _mark_redundant(terms: list[_Term], used: np.ndarray) -> None:
    """Note each term that the earlier ones already determine."""
    basis = np.ones((used.sum(), 1)) / np.sqrt(max(used.sum(), 1))
    for term in (term for term in terms if not term.note):
        values = term.values[used]
        rest = values - basis @ (basis.T @ values)
        if np.linalg.norm(rest) <= _SPARE_SPREAD * np.linalg.norm(values):
            term.note = "redundant"
        else:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])


def _fit(
    time: np.ndarray, event: np.ndarray, used: np.ndarray, terms: list[_Term]
) -> list[dict[str, float | str]]:
    from statsmodels.duration.hazard_regression import PHReg

    if not terms:
        return []
    design = np.column_stack([term.values[used] for term in terms])
    spreads = design.std(axis=0)
    # Only the order of the times matters, and statsmodels takes 0 for the time of entry.
    ranks = stats.rankdata(time[used], "dense")
    model = PHReg(ranks, (design - design.mean(axis=0)) / spreads, event[used], ties="efron")
    with warnings.catch_warnings(action="ignore"):
        # Unlike statsmodels' Newton steps, a trust region cannot overshoot for a rare group.
        best = optimize.minimize(
            lambda beta: -model.loglike(beta),
            np.zeros(len(terms)),
            jac=lambda beta: -model.score(beta),
            hess=lambda beta: -model.hessian(beta),
            method="trust-exact",
            options={"gtol": 1e-6},
        )
        errors = np.sqrt(np.diag(np.linalg.inv(best.hess + 1e-12 * np.eye(len(terms)))))
    return [
        _estimate(beta / spread, error / spread)
        if error < _RUNAWAY_ERROR
        else {"note": "unbounded"}
        for beta, error, spread in zip(best.x, errors, spreads, strict=True)
    ]


def _estimate(log_ratio: float, error: float) -> dict[str, float | str]:
    reach = stats.norm.ppf(0.975) * error
    with np.errstate(over="ignore"):
        ratio, lower, upper = np.exp([log_ratio, log_ratio - reach, log_ratio + reach])
    p = 2 * stats.norm.sf(abs(log_ratio) / error)
    return {"hazard_ratio": ratio, "lower": lower, "upper": upper, "p": p}
