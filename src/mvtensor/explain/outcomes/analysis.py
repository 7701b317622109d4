"""`survival`: curves, tests and hazard ratios for the clusters of a fit."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.data.vocabulary import outcome_columns
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.types import Seed, ViewsLike
from mvtensor.core.validation import check_integer, random_generator
from mvtensor.explain.clustering import UNCLUSTERED, Clustering
from mvtensor.explain.labels import Clusters, clustering_of
from mvtensor.explain.outcomes import circularity, coding, cox, kaplan_meier, logrank, units
from mvtensor.explain.sampling import draw_sample

_FEWEST_SHUFFLES, _MOST_SHUFFLES, _MOST_SHUFFLED_LABELS = 199, 9_999, 20_000_000
_FEW_EVENTS = 5
_EVENTS_A_TERM = 5
_SIGNIFICANT = 0.05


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
        ``n``, ``events`` and the ``median`` survival, with its 95% interval ``median_lower`` and
        ``median_upper``. Each is NaN where its curve does not fall to a half.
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
    pairwise : DataFrame with a row for each two clusters
        The log-rank ``statistic`` and ``p`` of ``cluster`` against ``other``. ``q`` corrects for
        the number of pairs, by Benjamini and Hochberg's rule.
    proportional_hazards : DataFrame with a row a variable, and one for "all terms"
        Grambsch and Therneau's test. A small ``p`` says that the ratio changes with time.
    likelihood_ratio, likelihood_ratio_p_value : float
        The test of what the clusters add to a Cox model of the adjustments alone.
    likelihood_ratio_degrees_of_freedom : int
    concordance, concordance_without_clusters : float
        Harrell's C of those two models: 0.5 by chance, and 1 if they order all events rightly.
    reference : int or str
        The cluster that the hazard ratios compare with.
    event_values : list of str
        The values that counted as the event.
    unit : str or None
        The unit of every time here, if one was given.
    cutoff : float or None
        The time at which all follow-up was ended.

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
    names: dict[Hashable, str] = field(repr=False)
    pairwise: pd.DataFrame = field(repr=False, default_factory=pd.DataFrame)
    proportional_hazards: pd.DataFrame = field(repr=False, default_factory=pd.DataFrame)
    likelihood_ratio: float = np.nan
    likelihood_ratio_degrees_of_freedom: int = 0
    likelihood_ratio_p_value: float = np.nan
    concordance: float = np.nan
    concordance_without_clusters: float = np.nan
    reference: Hashable = None
    event_values: list[str] = field(repr=False, default_factory=list)
    unit: str | None = None
    cutoff: float | None = None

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
            for _, curve in self.curves.groupby("cluster", sort=False)
        ]
        return pd.DataFrame(counts, self.clusters.index, pd.Index(moments, name="time"))


def survival(
    model: Clusters,
    time: ArrayLike,
    event: ArrayLike,
    *,
    adjust: pd.DataFrame | pd.Series | None = None,
    event_value: object = None,
    reference: Hashable = None,
    time_unit: str | None = None,
    show_in: str | None = None,
    cutoff: float | None = None,
    n_permutations: int | None = None,
    views: ViewsLike = None,
    random_state: Seed = 0,
) -> Survival:
    """Compare survival between the clusters: Kaplan–Meier, the log-rank test and Cox's model.

    Parameters
    ----------
    model : fitted estimator, the result of its `assign` for another cohort, or a Series of labels
    time : array-like of shape (n_samples,)
        How long each sample was followed. A Series is matched by ID. Samples whose time or event
        is unknown are left out.
    event : array-like of shape (n_samples,)
        Whether that time ended in the event: words such as "dead" and "alive", or cBioPortal's
        "1:DECEASED" and "0:LIVING". 1 and 0, or True and False, are read where the column has no
        name, or one that says event, such as "death" or "OS_status".
    adjust : DataFrame or Series, optional
        Annotations for the Cox model to hold constant. The curves and the log-rank test are not
        adjusted.
    event_value : optional
        The value that marks the event, for any other coding. All other values are censored.
    reference : int or str, optional
        The number or name of the cluster that hazard ratios compare with. By default, the largest
        fitted cluster that has events, for another cohort too.
    time_unit, show_in : {"days", "weeks", "months", "years"}, optional
        The unit that `time` is in, and the one for the tables and plots. The first may be left
        out if the column's name gives it.
    cutoff : float, optional
        End all follow-up at this time, in the unit that is shown. Later events count as censored,
        in the tests too.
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
    fit, own_labels = clustering_of(model, time)
    sample = (
        None if views is None else draw_sample(fit if fit.view_names_ else fit.estimator, views)
    )
    fit = fit if sample is None else sample.fit
    given = [values.name for values in (time, event) if isinstance(values, pd.Series)]
    circularity.refuse_named_features(given, fit.view_names_, fit.feature_names_)
    times, events = _column(fit, time, "time"), _column(fit, event, "event")
    table = coding.follow_up(times, events, event_value)
    event_values, notices = table.attrs["event_values"], list(table.attrs["notices"])
    if sample is not None:
        circularity.refuse_copied_features(times.name, table["time"], sample)
        circularity.refuse_copied_features(events.name, table["event"], sample)
    terms, read = cox.covariates(table[[]] if adjust is None else fit.facts(adjust, "adjust"))
    factor, unit, guessed = units.conversion(times.name, table["time"], time_unit, show_in)
    table = _ended_at(table.assign(time=table["time"] * factor), cutoff)

    followed = table["time"].notna().to_numpy() & (fit.labels_ != UNCLUSTERED)
    table, terms, labels = table[followed], terms[followed], fit.labels_[followed]
    complete = terms.notna().all(axis=1).to_numpy()
    if not table["event"][complete].any():
        among = " and a value of every adjustment" * bool(table["event"].any())
        within = " before the cut-off" * (cutoff is not None)
        raise InputError(f"No sample in a cluster has an event in {events.name!r}{within}{among}.")
    observed = table["time"].to_numpy(), table["event"].to_numpy(), labels
    statistic, freedom, p_value = logrank.log_rank(*observed)
    if n_permutations is None:
        n_permutations = min(
            max(_MOST_SHUFFLED_LABELS // len(table), _FEWEST_SHUFFLES), _MOST_SHUFFLES
        )
    shuffled, rng = (np.nan, 0), random_generator(random_state)
    if check_integer("n_permutations", n_permutations, 0) and freedom:
        shuffled = logrank.permutation_p(*observed, n_permutations, rng)
    preferred = _references(fit, reference)
    fitted = cox.fit(table[complete], labels[complete], terms[complete], preferred)
    curves, clusters = _curves(*observed)

    names = {cluster: fit.title(cluster) for cluster in own_labels}
    notices += read + guessed + _left_out(followed, complete, terms)
    notices += _cautions(clusters, fitted, freedom, names)
    if fitted.reference != preferred[0]:
        if reference is not None:
            raise InputError(f"The reference must be a cluster with events, not {reference!r}.")
        notices.append(
            f"The hazard ratios compare with {names[fitted.reference]}, since the usual "
            f"reference, {fit.title(preferred[0])}, has no events here."
        )
    for notice in _outcomes_among_features(fit):
        warnings.warn(notice, MvtensorWarning, stacklevel=2)
        notices.append(notice)
    ratios, pairs = fitted.hazard_ratios, logrank.pairwise(*observed)
    is_cluster = ratios["variable"] == cox.CLUSTER
    ratios.loc[is_cluster, "level"] = [own_labels[c] for c in ratios.loc[is_cluster, "level"]]
    return Survival(
        p_value=p_value,
        statistic=statistic,
        degrees_of_freedom=freedom,
        permutation_p_value=shuffled[0],
        n_permutations=shuffled[1],
        curves=curves.assign(cluster=curves["cluster"].map(own_labels)),
        clusters=clusters.rename(index=own_labels),
        hazard_ratios=ratios,
        notices=notices,
        time_name=str(times.name),
        event_name=str(events.name),
        names={own_labels[cluster]: name for cluster, name in names.items()},
        pairwise=pairs.assign(**{c: pairs[c].map(own_labels) for c in ("cluster", "other")}),
        proportional_hazards=fitted.proportional_hazards,
        likelihood_ratio=fitted.likelihood_ratio[0],
        likelihood_ratio_degrees_of_freedom=fitted.likelihood_ratio[1],
        likelihood_ratio_p_value=fitted.likelihood_ratio[2],
        concordance=fitted.concordance[0],
        concordance_without_clusters=fitted.concordance[1],
        reference=own_labels[fitted.reference],
        event_values=event_values,
        unit=unit,
        cutoff=cutoff,
    )


def _column(fit: Clustering, values: ArrayLike, name: str) -> pd.Series:
    table = fit.facts(values, name)
    if table.shape[1] != 1:
        raise InputError(f"{name} must be one column, not {name_some(table.columns)}.")
    return table.iloc[:, 0]


def _ended_at(table: pd.DataFrame, cutoff: float | None) -> pd.DataFrame:
    if cutoff is None:
        return table
    if not isinstance(cutoff, Real) or not cutoff > 0:
        raise InputError(f"cutoff must be a time above 0, not {cutoff!r}.")
    events = table["event"].mask(table["time"] > cutoff * (1 + 1e-12), 0)
    return table.assign(time=table["time"].clip(upper=cutoff), event=events)


def _references(fit: Clustering, reference: Hashable) -> list[int]:
    """The clusters in the order in which they are wanted as the reference."""
    clusters = [cluster for cluster in fit.groups.tolist() if cluster != UNCLUSTERED]
    sizes = fit.fitted_sizes_
    sizes = pd.Series(fit.labels_).value_counts() if sizes is None else pd.Series(sizes)
    by_size = sorted({*clusters, *sizes.index} - {UNCLUSTERED}, key=lambda c: (-sizes.get(c, 0), c))
    if reference is None:
        return sorted(by_size, key=lambda cluster: cluster != fit.hazard_reference_)
    named = [cluster for cluster, name in fit.names.items() if name == str(reference)]
    if not (named := named or [cluster for cluster in by_size if str(cluster) == str(reference)]):
        offered = name_some(fit.names.values() or clusters, 20)
        raise InputError(f"The reference must be one of the clusters {offered}, not {reference!r}.")
    return named + by_size


def _curves(
    time: np.ndarray, event: np.ndarray, labels: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All the curves in one table, and a row of counts and medians for each."""
    curves, rows = {}, {}
    medians = {"median": "survival", "median_lower": "lower", "median_upper": "upper"}
    for cluster, members in pd.Series(labels).groupby(labels).indices.items():
        curves[cluster] = curve = kaplan_meier.curve(time[members], event[members])
        rows[cluster] = {"n": len(members), "events": curve["events"].sum()} | {
            name: kaplan_meier.median(curve["time"].to_numpy(), curve[column].to_numpy())
            for name, column in medians.items()
        }
    joined = pd.concat(curves, names=["cluster"]).reset_index("cluster").reset_index(drop=True)
    return joined, pd.DataFrame.from_dict(rows, "index").rename_axis("cluster")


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
    clusters: pd.DataFrame, fitted: cox.Cox, freedom: int, names: dict[int, str]
) -> list[str]:
    notices, ratios = [], fitted.hazard_ratios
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
    drift = fitted.proportional_hazards["p"].drop(cox.ALL_TERMS, errors="ignore")
    if len(drifting := drift.index[drift < _SIGNIFICANT]):
        notices.append(
            f"The hazards are not proportional for {name_some(drifting)} (p < {_SIGNIFICANT}), so "
            "each such ratio is an average over the follow-up."
        )
    return notices


def _outcomes_among_features(fit: Clustering) -> list[str]:
    return [
        f"The clusters were made from {name_some(columns)} in the view {view!r}, which look like "
        "outcomes. If they are, these p-values mean nothing: give that table with --annotations."
        for view, names in zip(fit.view_names_, fit.feature_names_, strict=True)
        if (columns := outcome_columns(names or [], view))
    ]
