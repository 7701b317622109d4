"""Hazard ratios from Cox's model, with a reason in place of each one that the data cannot give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from mvtensor.core.errors import InputError, name_some
from mvtensor.explain.columns import read_column
from mvtensor.explain.outcomes.likelihood import PartialLikelihood, concordance

CLUSTER, ALL_TERMS = "cluster", "all terms"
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


@dataclass(frozen=True)
class Cox:
    """The tables and statistics that `Survival` describes, and the cluster of reference."""

    hazard_ratios: pd.DataFrame
    proportional_hazards: pd.DataFrame
    likelihood_ratio: tuple[float, int, float]
    concordance: tuple[float, float]
    reference: int


class _Fit:
    """The maximum of the likelihood over the terms that have no note, in standard units."""

    def __init__(self, time: np.ndarray, event: np.ndarray, terms: list[_Term]) -> None:
        self.terms, used = [term for term in terms if not term.note], _at_risk(time, event, terms)
        design = np.array([term.values for term in self.terms]).reshape(-1, len(time)).T
        self.spreads = design[used].std(axis=0)
        design = (design - design[used].mean(axis=0)) / self.spreads
        self.likelihood = PartialLikelihood(time[used], event[used], design[used])
        self.beta = self.likelihood.maximise()
        self.log_likelihood = self.likelihood.value(self.beta)
        information = self.likelihood.derivatives(self.beta)[1] + 1e-12 * np.eye(len(self.beta))
        with np.errstate(invalid="ignore"):
            self.errors = np.sqrt(np.diag(np.linalg.inv(information)))
        self.concordance = concordance(time, event, np.where(used, design @ self.beta, -np.inf))


def covariates(adjust: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Each column as floats or as categories, and notices of how cells were read."""
    columns, notices = {}, []
    for name, column in adjust.items():
        found = read_column(column)
        if found.unread:
            raise InputError(
                f"Survival cannot be adjusted for {name!r}, which has {name_some(found.unread)} "
                "among its numbers. Correct those cells, or name them with --missing."
            )
        if found.kind in ("constant", "identifiers"):
            why = (
                "has fewer than two values" if found.kind == "constant" else "is mostly unique text"
            )
            raise InputError(f"Survival cannot be adjusted for {name!r}, which {why}.")
        is_taken = name in (CLUSTER, ALL_TERMS)
        columns[f"{name} (annotation)" if is_taken else str(name)] = found.values.array
        notices += [f"In {name!r}, {note}" for note in found.notes]
    return pd.DataFrame(columns, adjust.index), notices


def fit(
    follow_up: pd.DataFrame, clusters: np.ndarray, adjust: pd.DataFrame, preferred: Sequence[int]
) -> Cox:
    """No value is unknown. The reference is the first cluster of `preferred` that has events."""
    time, event = follow_up["time"].to_numpy(), follow_up["event"].to_numpy() > 0
    of_clusters = _levels(CLUSTER, pd.Series(clusters, dtype="category"), event, preferred)
    reference = next(int(str(term.level)) for term in of_clusters if term.note == "reference")
    others, alone = _covariate_terms(adjust, event), _covariate_terms(adjust, event)
    terms = of_clusters + others
    _mark_redundant(others + of_clusters, _at_risk(time, event, terms))
    _mark_redundant(alone, _at_risk(time, event, alone))
    full, without = _Fit(time, event, terms), _Fit(time, event, alone)
    freedom = sum(term.note in ("", "no events") for term in of_clusters)
    gain = max(2 * (full.log_likelihood - without.log_likelihood), 0) if freedom else np.nan
    if any(term.note == "redundant" for term in of_clusters):
        for term in terms:
            term.note = "confounded"
    return Cox(
        _hazard_ratios(terms, full, event),
        _proportional_hazards(full),
        (gain, freedom, float(stats.chi2.sf(gain, freedom))),
        (full.concordance, without.concordance),
        reference,
    )


def _covariate_terms(adjust: pd.DataFrame, event: np.ndarray) -> list[_Term]:
    """A category's reference is its first level if they have an order, and else its largest."""
    terms = []
    for name, column in adjust.items():
        if column.dtype == float:
            terms.append(_Term(str(name), None, column.to_numpy()))
            continue
        sizes = column.value_counts(sort=False)
        if not column.cat.ordered and isinstance(sizes.index[0], str):
            sizes = sizes.sort_values(ascending=False, kind="stable")
        terms += _levels(str(name), column, event, sizes.index.tolist())
    return terms


def _levels(
    name: str, column: pd.Series, event: np.ndarray, preferred: Sequence[object]
) -> list[_Term]:
    levels = column.cat.remove_unused_categories().cat.categories.tolist()
    terms = [_Term(name, level, (column == level).to_numpy(float)) for level in levels]
    for term in terms:
        term.note = "" if event[term.values > 0].any() else "no events"
    usable = (term for term in terms if not term.note)
    min(usable, key=lambda term: preferred.index(term.level)).note = "reference"
    return terms


def _at_risk(time: np.ndarray, event: np.ndarray, terms: list[_Term]) -> np.ndarray:
    """The likelihood is highest where a group without events has no hazard, which leaves it out."""
    used = time >= time[event].min()
    for term in terms:
        used &= ~((term.note == "no events") & (term.values > 0))
    return used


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


def _hazard_ratios(terms: list[_Term], fit: _Fit, event: np.ndarray) -> pd.DataFrame:
    """A row for each cluster, then for each number or category that was adjusted for."""
    estimates = (
        _estimate(beta / spread, error / spread)
        if error < _RUNAWAY_ERROR
        else {"note": "unbounded"}
        for beta, error, spread in zip(fit.beta, fit.errors, fit.spreads, strict=True)
    )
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


def _proportional_hazards(fit: _Fit) -> pd.DataFrame:
    """A row for each variable that has a ratio, and one for them all."""
    columns: dict[str, list[int]] = {}
    estimated = [
        i for i, t in enumerate(fit.terms) if not t.note and fit.errors[i] < _RUNAWAY_ERROR
    ]
    for position in estimated:
        columns.setdefault(fit.terms[position].variable, []).append(position)
    columns |= {ALL_TERMS: estimated} if estimated else {}
    statistics = fit.likelihood.trend_statistics(fit.beta, list(columns.values()))
    freedoms = [len(each) for each in columns.values()]
    table = {"statistic": statistics, "degrees_of_freedom": freedoms}
    table["p"] = stats.chi2.sf(statistics, freedoms)
    return pd.DataFrame(table, pd.Index(list(columns), name="variable"))


def _estimate(log_ratio: float, error: float) -> dict[str, float | str]:
    reach = stats.norm.ppf(0.975) * error
    with np.errstate(over="ignore"):
        ratio, lower, upper = np.exp([log_ratio, log_ratio - reach, log_ratio + reach])
    p = 2 * stats.norm.sf(abs(log_ratio) / error)
    return {"hazard_ratio": ratio, "lower": lower, "upper": upper, "p": p}
