"""All that follows the labels in a cohort study, worked out once for the report and the files."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mvtensor import explain
from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError
from mvtensor.core.progress import report
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.co_clustering import Consensus
from mvtensor.explain.outcomes import Survival
from mvtensor.explain.patients import as_latex, tabulated
from mvtensor.explain.profiles import MOST_TRACKS, as_table, profile
from mvtensor.explain.sampling import draw_sample
from mvtensor.methods.pitfalls import batch_like, batch_notices, outcome_notices
from mvtensor.methods.traits import row_order_notices

_MARKERS_IN_A_FILE, _MOST_MARKER_ROWS = 25, 2_000
_HEATMAP_ROWS, _MOST_ROWS_A_VIEW, _FEWEST_ROWS_A_VIEW = 60, 20, 6
_TIMES_AT_RISK = 11
_COX = (
    *("likelihood_ratio", "likelihood_ratio_degrees_of_freedom", "likelihood_ratio_p_value"),
    *("concordance", "concordance_without_clusters"),
)
_LOG_RANK = "statistic", "degrees_of_freedom", "p_value", "permutation_p_value", "n_permutations"


@dataclass(frozen=True)
class Plan:
    """`in_depth` adds the consensus and the heat map, under the annotations named in `tracks`.

    `given` names the annotations that the fit saw.
    """

    in_depth: bool
    n_resamples: int
    tracks: Sequence[str] | None = None
    given: Sequence[str] = ()
    compute: Compute | None = None


@dataclass(frozen=True)
class Comparisons:
    """The annotations against the clusters, strongest first, and the table of patients."""

    associations: pd.DataFrame
    patients: pd.DataFrame

    @classmethod
    def of(
        cls,
        fit: Clustering,
        facts: pd.DataFrame,
        survival: Survival | None,
        given: Sequence[str] = (),
    ) -> "Comparisons":
        """The columns of `survival` are left out, because these tests ignore censoring."""
        outcomes = [] if survival is None else [survival.time_name, survival.event_name]
        facts = facts.drop(columns=outcomes, errors="ignore")
        tests = explain.associations(fit, facts).sort_values("rank")
        patients = tabulated(fit, facts, tests)
        tests.loc[tests.index.isin(given), "note"] = "The fit was given this column."
        return cls(tests, patients)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"associations": self.associations, "patients_by_cluster": self.patients}
        return {name: t.reset_index() for name, t in tables.items() if len(self.associations)}

    def texts(self) -> dict[str, str]:
        return (
            {"patients_by_cluster.tex": as_latex(self.patients)} if len(self.associations) else {}
        )


class Study:
    """Results from `mvtensor.explain`. A part that does not apply is None."""

    def __init__(
        self,
        model: FittedModel,
        data: MultiViewData,
        plan: Plan,
        annotations: pd.DataFrame | None = None,
        survival: Survival | None = None,
    ) -> None:
        report("Sampling for the report", 0, 1)
        self.sample = sample = draw_sample(model, data)
        self.data, self.plan, self.survival, fit = data, plan, survival, sample.fit
        own = data.annotations.iloc[sample.order].set_axis(fit.samples)
        self.annotations = facts = (
            own if annotations is None else fit.facts(annotations, "annotations")
        )
        self.cautions = row_order_notices(fit.estimator)
        self.cautions += outcome_notices(fit.view_names_, fit.feature_names_, facts)
        self.batches = None if fit.batch_ is None else explain.composition(fit)
        if fit.batch_ is None and len(suspects := batch_like(fit.labels_, facts)):
            self.cautions += batch_notices(fit.labels_, facts)
            self.batches = explain.composition(fit, facts[suspects.index[0]])

        self.compared = Comparisons.of(fit, facts, survival, plan.given)
        self.associations = self.compared.associations
        strongest = self.associations.dropna(subset="p").index[:MOST_TRACKS]
        chosen = (
            facts.columns[facts.columns.isin(strongest)] if plan.tracks is None else plan.tracks
        )
        self.tracks = facts[list(chosen)]
        self.tree = explain.hierarchy(fit) if fit.max_cut_ > 1 else None
        self.profile = profile(sample, rows_a_view(len(data.views))) if plan.in_depth else None
        self.consensus = self._consensus() if plan.in_depth and plan.n_resamples else None
        self.stability = (
            explain.stability(fit, sample, n_resamples=plan.n_resamples, compute=plan.compute)
            if self.consensus is None
            else self.consensus.stability
        )
        self.paragraph = explain.methods_paragraph(
            fit, stability=self.stability, survival=survival, associations=self.associations
        )

    def _consensus(self) -> Consensus | None:
        sample, plan = self.sample, self.plan
        if sample.fit.n_clusters < 2:
            return None
        try:
            return explain.consensus(
                sample.fit, sample, n_resamples=plan.n_resamples, compute=plan.compute
            )
        except InputError as error:
            self.cautions.append(f"There is no consensus. {error}")
            return None

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table by the name of its file. No index carries anything."""
        fit = self.sample.fit
        affordable = _MOST_MARKER_ROWS // (len(fit.groups) * len(fit.view_names_))
        n_features = min(max(affordable, 5), _MARKERS_IN_A_FILE)
        tables = {"markers": fit.named(explain.markers(fit, self.sample, n_features=n_features))}
        tables |= self.compared.tables()
        if self.survival is not None:
            tables |= survival_tables(fit, self.survival)
        if (agreed := self.consensus) is not None:
            samples = agreed.labels.add_prefix("cluster_at_")
            samples.insert(0, "cluster", fit.labels_)
            samples.insert(1, "consensus", agreed.scores.to_numpy())
            tables["consensus_samples"] = samples.reset_index()
            tables["consensus_by_k"] = agreed.by_k.reset_index()
            tables["consensus_matrix"] = agreed.matrix.round(3).reset_index(allow_duplicates=True)
        if self.profile is not None:
            values = as_table(self.profile).round(4)
            values.columns = [f"{view}:{feature}" for view, feature in values.columns]
            values.insert(0, "cluster", fit.labels_[self.profile.rows])
            tables["heatmap"] = values.reset_index()
        if self.tree is not None:
            tables["tree"] = self.tree
        if self.batches is not None:
            tables["batches"] = self.batches.reset_index(allow_duplicates=True)
        return tables

    def texts(self) -> dict[str, str]:
        return {"methods.txt": self.paragraph} | self.compared.texts()


def rows_a_view(n_views: int) -> int:
    """How many features of each view a heat map has room for."""
    return min(max(_HEATMAP_ROWS // n_views, _FEWEST_ROWS_A_VIEW), _MOST_ROWS_A_VIEW)


def log_rank(result: Survival) -> dict[str, float]:
    return {name: getattr(result, name) for name in _LOG_RANK}


def cox_model(result: Survival) -> dict[str, float]:
    return {name: getattr(result, name) for name in _COX}


def survival_tables(fit: Clustering, result: Survival) -> dict[str, pd.DataFrame]:
    times = np.unique(np.linspace(0, result.curves["time"].max(), _TIMES_AT_RISK).round(2))
    return {
        "survival_curves": result.curves,
        "survival_clusters": fit.named(result.clusters).reset_index(),
        "survival_at_risk": result.at_risk(times).reset_index(),
        "survival_log_rank": pd.DataFrame([log_rank(result)]),
        "survival_pairwise": result.pairwise,
        "survival_cox": pd.DataFrame([cox_model(result)]),
        "proportional_hazards": result.proportional_hazards.reset_index(),
        "hazard_ratios": result.hazard_ratios,
    }
