"""`survival`: curves, tests and hazard ratios for the clusters of a fit."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.types import Seed, ViewsLike
from mvtensor.core.validation import check_integer, random_generator
from mvtensor.explain.clustering import UNCLUSTERED, Clustering, FittedModel
from mvtensor.explain.outcomes import circularity, coding, cox, logrank
from mvtensor.explain.sampling import draw_sample
from mvtensor.methods.pitfalls import outcome_columns

_FEWEST_SHUFFLES, _MOST_SHUFFLES, _MOST_SHUFFLED_LABELS = 199, 9_999, 20_000_000
_FEW_EVENTS = 5
_EVENTS_A_TERM = 5


@dataclass(frozen=True, eq=False)
class Survival:
    """How survival differs between the clusters, as `survival` returns it.

    Attributes
    ----------
    p_value, statistic : float
        Of the log-rank test, by the chi-square law. NaN with fewer than two clusters to compare.
    degrees_of_freedom : int
    permutation_p_value : float
        The share of `n_permutations` shuffles of the labels that give as large a statistic. It
        holds for small clusters too, but is never below 1 / (1 + `n_permutations`).
    n_permutations : int
    curves : DataFrame with a row for each cluster and time, from 0
        The Kaplan–Meier estimate ``survival``, its 95% log–log interval ``lower`` and ``upper``,
        the number ``at_risk`` just before that ``time``, and the ``events`` and ``censored`` at it.
    clusters : DataFrame with a row a cluster
        ``n``, ``events`` and the ``median`` survival, which is NaN where it was not reached.
    hazard_ratios : DataFrame with a row for each cluster, and each term that was adjusted for
        From one Cox model with Efron's rule for ties: ``variable``, ``level``, ``hazard_ratio``,
        its 95% interval ``lower`` and ``upper``, Wald's ``p``, ``n`` and ``events``. The ratio
        of a number is for each unit. ``note`` marks the "reference", and says why a ratio is NaN:
        "no events", "unbounded" (the term splits the events perfectly), "redundant" (other terms
        determine it) or "confounded" (the adjustments determine a cluster).
    notices : list of str
        Who was left out, and what to be careful of.
    time_name, event_name : str
    names : dict
        What to call each cluster.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from mvtensor.explain import survival
    >>> model = SimpleNamespace(labels_=[0, 0, 0, 1, 1, 1])
    >>> survival(model, [2, 4, 9, 3, 8, 12], [1, 1, 0, 1, 0, 1]).at_risk([0, 5]).to_numpy()
    array([[3, 1],
           [3, 2]])
    """

    p_value: float
    statistic: float
    degrees_of_freedom: int
    permutation_p_value: float
    n_permutations: int
    curves: pd.DataFrame = field(repr=False)
    clusters: pd.DataFrame = field(repr=False)
    hazard_ratios: pd.DataFrame = field(repr=False)
    notices: list[str] = field(repr=False)
    time_name: str = field(repr=False)
    event_name: str = field(repr=False)
    names: dict[int, str] = field(repr=False)

    def at_risk(self, times: ArrayLike) -> pd.DataFrame:
        """How many samples are still followed at each time.

        Parameters
        ----------
        times : array-like of shape (n_times,)

        Returns
        -------
        DataFrame of shape (n_clusters, n_times)
        """
        moments = np.ravel(times)
        counts = [
            np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], moments)]
            for _, curve in self.curves.groupby("cluster")
        ]
        return pd.DataFrame(counts, self.clusters.index, pd.Index(moments, name="time"))


def survival(
    model: FittedModel,
    time: ArrayLike,
    event: ArrayLike,
    *,
    adjust: pd.DataFrame | pd.Series | None = None,
    event_value: object = None,
    reference: int | None = None,
    n_permutations: int | None = None,
    views: ViewsLike = None,
    random_state: Seed = 0,
) -> Survival:
    """Compare survival between the clusters: Kaplan–Meier, the log-rank test and Cox's model.

    Parameters
    ----------
    model : fitted estimator, or the result of its `assign` for another cohort
    time : array-like of shape (n_samples,)
        How long each sample was followed. A Series is matched by ID. Samples whose time or event
        is unknown are left out.
    event : array-like of shape (n_samples,)
        Whether that time ended in the event: 1 or 0, True or False, words such as "dead" and
        "alive", or cBioPortal's "1:DECEASED" and "0:LIVING".
    adjust : DataFrame or Series, optional
        Annotations for the Cox model to hold constant. The curves and the log-rank test are not
        adjusted.
    event_value : optional
        The value that marks the event, for any other coding. All other values are censored.
    reference : int, optional
        The cluster that hazard ratios compare with. By default, the largest that has events.
    n_permutations : int, optional
        The most shuffles for the permutation p-value; 0 for none. By default 9,999, and fewer
        beyond 2,000 samples. Shuffling stops early once 100 do as well as the clusters.
    views : the data that the model was fitted on, optional
        With it, an outcome among the features is known by its values, and not by its name alone.
    random_state : int, generator or None, default=0

    Returns
    -------
    Survival

    Raises
    ------
    InputError
        If the coding of the event is unclear, or the time or the event was also a feature.

    Examples
    --------
    >>> import numpy as np
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(120, n_clusters=2, random_state=0)
    >>> model = mvt.MultiViewClustering(2, random_state=0).fit(data)
    >>> days = np.random.default_rng(0).exponential(np.where(data.labels, 300, 1500))
    >>> result = mvt.explain.survival(model, days.clip(max=1000), days < 1000)
    >>> result.p_value < 0.001
    True
    """
    sample = None if views is None else draw_sample(model, views)
    fit = Clustering.of(model) if sample is None else sample.fit
    given = [values.name for values in (time, event) if isinstance(values, pd.Series)]
    circularity.refuse_named_features(given, fit.view_names_, fit.feature_names_)
    times, events = _column(fit, time, "time"), _column(fit, event, "event")
    table = coding.follow_up(times, events, event_value)
    if sample is not None:
        circularity.refuse_copied_features(times.name, table["time"], sample)
        circularity.refuse_copied_features(events.name, table["event"], sample)
    terms = cox.covariates(table[[]] if adjust is None else fit.facts(adjust, "adjust"))

    followed = table["time"].notna().to_numpy() & (fit.labels_ != UNCLUSTERED)
    table, terms, labels = table[followed], terms[followed], fit.labels_[followed]
    if not table["event"].any():
        raise InputError(f"No sample in a cluster has an event in {events.name!r}.")
    observed = table["time"].to_numpy(), table["event"].to_numpy(), labels
    statistic, freedom, p_value = logrank.log_rank(*observed)
    if n_permutations is None:
        n_permutations = min(
            max(_MOST_SHUFFLED_LABELS // len(table), _FEWEST_SHUFFLES), _MOST_SHUFFLES
        )
    shuffled, rng = (np.nan, 0), random_generator(random_state)
    if check_integer("n_permutations", n_permutations, 0) and freedom:
        shuffled = logrank.permutation_p(*observed, n_permutations, rng)
    complete = terms.notna().all(axis=1).to_numpy()
    ratios = cox.hazard_ratios(table[complete], labels[complete], terms[complete], reference)
    curves = pd.concat(
        [_curve(part).assign(cluster=cluster) for cluster, part in table.groupby(labels)],
        ignore_index=True,
    )
    curves = curves[["cluster", *curves.columns[:-1]]]
    clusters = curves.groupby("cluster").agg(n=("at_risk", "first"), events=("events", "sum"))
    clusters["median"] = curves[curves["survival"] <= 0.5 + 1e-9].groupby("cluster")["time"].first()

    names = {cluster: fit.title(cluster) for cluster in fit.groups.tolist()}
    notices = _left_out(followed, complete, terms) + _cautions(clusters, ratios, freedom, names)
    for notice in _outcomes_among_features(fit):
        warnings.warn(notice, MvtensorWarning, stacklevel=2)
        notices.append(notice)
    tests, columns = (p_value, statistic, freedom, *shuffled), (str(times.name), str(events.name))
    return Survival(*tests, curves, clusters, ratios, notices, *columns, names)


def _column(fit: Clustering, values: ArrayLike, name: str) -> pd.Series:
    table = fit.facts(values, name)
    if table.shape[1] != 1:
        raise InputError(f"{name} must be one column, not {name_some(table.columns)}.")
    return table.iloc[:, 0]


def _curve(table: pd.DataFrame) -> pd.DataFrame:
    from statsmodels.duration.survfunc import SurvfuncRight

    counts = table.groupby("time")["event"].agg(["sum", "size"]).astype(int)
    counts = counts.reindex(counts.index.union([0.0]), fill_value=0)
    estimate = SurvfuncRight(table["time"].to_numpy(), table["event"].to_numpy())
    step = np.searchsorted(estimate.surv_times, counts.index, side="right")
    share, error = np.append(1, estimate.surv_prob)[step], np.append(0, estimate.surv_prob_se)[step]
    with np.errstate(divide="ignore", invalid="ignore"):
        power = np.exp(stats.norm.ppf(0.975) * error / np.abs(share * np.log(share)))
    return pd.DataFrame(
        {
            "time": counts.index,
            "survival": share,
            "lower": share**power,
            "upper": share ** (1 / power),
            "at_risk": counts["size"].to_numpy()[::-1].cumsum()[::-1],
            "events": counts["sum"].to_numpy(),
            "censored": (counts["size"] - counts["sum"]).to_numpy(),
        }
    )


def _left_out(followed: np.ndarray, complete: np.ndarray, terms: pd.DataFrame) -> list[str]:
    notices = []
    if n_unknown := np.sum(~followed):
        notices.append(
            f"Survival leaves out {n_unknown:,} of the {len(followed):,} samples, for an unknown "
            "time, event or cluster."
        )
    if n_unknown := np.sum(~complete):
        lacking = name_some(terms.columns[terms.isna().any()])
        notices.append(f"The Cox model leaves out {n_unknown:,} more, for an unknown {lacking}.")
    return notices


def _cautions(
    clusters: pd.DataFrame, ratios: pd.DataFrame, freedom: int, names: dict[int, str]
) -> list[str]:
    notices = []
    if not freedom:
        notices.append("Fewer than two clusters are at risk, so there is nothing to compare.")
    elif len(few := clusters.index[clusters["events"] < _FEW_EVENTS]):
        small = name_some(names[cluster] for cluster in few)
        notices.append(
            f"There are fewer than {_FEW_EVENTS} events in {small}. The log-rank "
            "test's usual p-value flatters small clusters, so go by the permutation p-value."
        )
    if (ratios["note"] == "confounded").any():
        notices.append(
            "The adjustments determine a cluster, so the Cox model cannot tell the clusters from "
            "them. Adjust for less."
        )
    n_events, n_terms = (
        ratios["events"][ratios["variable"] == cox.CLUSTER].sum(),
        ratios["p"].count(),
    )
    if n_events < _EVENTS_A_TERM * n_terms:
        notices.append(
            f"The Cox model has {n_events:,} events for {n_terms:,} terms, so its ratios are rough."
        )
    return notices


def _outcomes_among_features(fit: Clustering) -> list[str]:
    return [
        f"The clusters were made from {name_some(columns)} in the view {view!r}, which look like "
        "outcomes. If they are, these p-values mean nothing: give that table with --annotations."
        for view, names in zip(fit.view_names_, fit.feature_names_, strict=True)
        if (columns := outcome_columns(names or [], view))
    ]


def p_text(p: float) -> str:
    """Two significant digits. A float holds nothing much smaller than 1e-300."""
    if pd.isna(p):
        return "–"
    return "< 1e-300" if p < 1e-300 else format(p, "#.2g" if p >= 1e-3 else ".1e")
