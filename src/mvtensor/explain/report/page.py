"""Filling the template. Jinja escapes every value, so a user's text is never markup."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from mvtensor.explain.clustering import Clustering
from mvtensor.explain.plots.style import feature_labels, group_colors, shortened
from mvtensor.explain.provenance import versions
from mvtensor.explain.report.figures import as_address, draw_figures
from mvtensor.explain.report.findings import SUPPORTING, Findings
from mvtensor.explain.study import Comparisons
from mvtensor.explain.wording import amount_text, class_name, p_text

# Hennig's rules of thumb for a cluster's mean Jaccard overlap.
_STABLE, _DISSOLVED = 0.75, 0.5
MAX_CLUSTERS_LISTED = 300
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
    listed = findings.clusters.nlargest(MAX_CLUSTERS_LISTED, "size").sort_index()
    is_large = confusion is not None and max(confusion.shape) > _MAX_CONFUSION_SIDE
    agreement = findings.agreement.pivot(index="cluster", columns="view", values="agreement")
    disputed = findings.agreement[findings.agreement["confused_share"] >= _DISPUTED_SHARE]
    others = findings.candidates.drop(fit.n_clusters, errors="ignore")
    labels = feature_labels(fit, findings.markers[["view", "feature"]].to_numpy())
    return filled(
        "report.html",
        fit,
        study.compared,
        drawn,
        draw_figures(findings, with_confusion=is_large),
        findings=findings,
        method=type(fit.estimator),
        clusters=listed,
        supporting=SUPPORTING,
        stable=_STABLE,
        dissolved=_DISSOLVED,
        cautions=list(dict.fromkeys([*study.cautions, *warned])),
        study=study,
        agreement=agreement.loc[listed.index, findings.views.index],
        disputes=disputed.nlargest(_MAX_DISPUTES, "confused_share"),
        markers=dict(iter(findings.markers.assign(label=labels).groupby("cluster"))),
        alternatives=list(others.nlargest(_MAX_ALTERNATIVES).index),
        mix_ups=_mix_ups(confusion).to_dict() if is_large else {},
        confusion=confusion,
        score_names=_SCORE_NAMES,
        command=command,
    )


def filled(
    name: str,
    fit: Clustering,
    compared: Comparisons,
    drawn: Mapping[str, Mapping[str, bytes]],
    addresses: Mapping[str, str] | None = None,
    **context: object,
) -> bytes:
    """A template with what the pages of a fit and of a second cohort share, as UTF-8."""
    figures = {name: as_address(formats["svg"]) for name, formats in drawn.items()}
    tested, patients = compared.associations[:_MAX_ANNOTATIONS], compared.patients
    is_listed = patients.index.isin(tested.index.map(str), level="variable")
    is_listed[0] = True
    text = template(name).render(
        fit=fit,
        n_samples=len(fit.labels_),
        colors=group_colors(fit.groups).to_dict(),
        figures=figures | dict(addresses or {}),
        tested=tested,
        n_annotations=len(compared.associations),
        patients=patients[is_listed] if fit.n_clusters <= _MAX_CONFUSION_SIDE else patients[:0],
        versions=versions(),
        **context,
    )
    return text.encode("utf-8", errors="backslashreplace")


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
    environment.filters.update(
        amount=amount_text, repr=repr, class_name=class_name, short=shortened
    )
    environment.filters.update(p=p_text)
    environment.tests["known"] = pd.notna
    return environment.get_template(name)


def _formatter(style: str) -> Callable[[float], str]:
    return lambda value: "–" if pd.isna(value) else format(value, style)
