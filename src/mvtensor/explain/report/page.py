"""Filling the template. Jinja escapes every value, so a user's text is never markup."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from mvtensor import explain
from mvtensor.explain.columns import typed
from mvtensor.explain.outcomes.analysis import p_text
from mvtensor.explain.plots.style import class_name, feature_labels, group_colors, shortened
from mvtensor.explain.report.figures import as_address, draw_figures
from mvtensor.explain.report.findings import Findings
from mvtensor.explain.report.provenance import versions
from mvtensor.explain.study import Study

# Hennig's rules of thumb for a cluster's mean Jaccard overlap.
_STABLE, _DISSOLVED = 0.75, 0.5
_MAX_CLUSTERS_LISTED = 300
_MAX_CONFUSION_SIDE = 25
_MAX_DISPUTES = 8
_DISPUTED_SHARE = 0.05
_MAX_ALTERNATIVES = 3
_MAX_ANNOTATIONS = 60
_SCORE_NAMES = {
    "acc": "Accuracy",
    "nmi": "NMI",
    "ari": "Adjusted Rand",
    "macro_f1": "Macro F1",
    "pair_f": "Pair F",
    "pair_precision": "Pair precision",
    "pair_recall": "Pair recall",
    "purity": "Purity",
}


def render(
    findings: Findings,
    drawn: Mapping[str, Mapping[str, bytes]],
    warned: Sequence[str] = (),
    command: str | None = None,
) -> bytes:
    """The page as UTF-8, with the study's figures, the fit's warnings and its shell command."""
    fit, confusion, study = findings.fit, findings.confusion, findings.study
    figures = {name: as_address(formats["svg"]) for name, formats in drawn.items()}
    tested = study.associations[:_MAX_ANNOTATIONS]
    listed = findings.clusters.nlargest(_MAX_CLUSTERS_LISTED, "size").sort_index()
    is_large = confusion is not None and max(confusion.shape) > _MAX_CONFUSION_SIDE
    agreement = findings.agreement.pivot(index="cluster", columns="view", values="agreement")
    disputed = findings.agreement[findings.agreement["confused_share"] >= _DISPUTED_SHARE]
    others = explain.candidate_scores(fit)["score"].drop(fit.n_clusters, errors="ignore")
    labels = feature_labels(fit, findings.markers[["view", "feature"]].to_numpy())
    text = template("report.html").render(
        findings=findings,
        fit=fit,
        method=type(fit.estimator),
        n_samples=len(fit.labels_),
        clusters=listed,
        colors=group_colors(fit.groups).to_dict(),
        stable=_STABLE,
        dissolved=_DISSOLVED,
        cautions=list(dict.fromkeys([*study.cautions, *warned])),
        study=study,
        tested=tested,
        breakdowns=_breakdowns(study, tested.dropna(subset="p").index),
        figures=figures | draw_figures(findings, with_confusion=is_large),
        agreement=agreement.loc[listed.index, findings.views.index],
        disputes=disputed.nlargest(_MAX_DISPUTES, "confused_share"),
        markers=dict(iter(findings.markers.assign(label=labels).groupby("cluster"))),
        alternatives=list(others.nlargest(_MAX_ALTERNATIVES).index),
        mix_ups=_mix_ups(confusion).to_dict() if is_large else {},
        confusion=confusion,
        score_names=_SCORE_NAMES,
        command=command,
        versions=versions(),
    )
    return text.encode("utf-8", errors="backslashreplace")


def _breakdowns(study: Study, names: pd.Index) -> dict[str, tuple[str, pd.DataFrame]]:
    """For each annotation its kind, and by cluster its quartiles or its commonest categories."""
    fit = study.sample.fit
    tables: dict[str, tuple[str, pd.DataFrame]] = {}
    for name in names if len(fit.groups) <= _MAX_CONFUSION_SIDE else ():
        kind, values = typed(study.annotations[name])
        if kind == "amounts":
            table = values.groupby(fit.labels_).quantile([0.25, 0.5, 0.75]).unstack(0)
            tables[name] = kind, table.set_axis(["lower quartile", "median", "upper quartile"])
        else:
            counts = explain.composition(fit, values).T
            commonest = counts.sum(axis=1).nlargest(_MAX_CONFUSION_SIDE).index
            tables[name] = kind, counts[counts.index.isin(commonest)]
    return tables


def _mix_ups(confusion: pd.DataFrame) -> pd.Series:
    """The largest counts off the diagonal, by class and cluster."""
    counts = confusion.mask(np.eye(*confusion.shape) > 0, 0).stack()
    return counts[counts > 0].nlargest(_MAX_DISPUTES)


def template(name: str, *packages: str) -> Template:
    """A template of the report, or of another of `packages` that shares its parts."""
    loader = ChoiceLoader([PackageLoader(each) for each in (*packages, __package__)])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    styles = {"count": ",", "percent": ".0%", "score": ".1%", "fixed": ".2f", "signed": "+.1f"}
    environment.filters |= {name: _formatter(style) for name, style in styles.items()}
    environment.filters.update(amount=_amount, repr=repr, class_name=class_name, short=shortened)
    environment.filters.update(p=p_text)
    environment.tests["known"] = pd.notna
    return environment.get_template(name)


def _formatter(style: str) -> Callable[[float], str]:
    return lambda value: "–" if pd.isna(value) else format(value, style)


def _amount(value: float) -> str:
    """Three significant digits, but whole counts in full."""
    return _formatter(",.0f" if 100 <= abs(value) < 1e7 else "#.3g")(value).rstrip(".")
