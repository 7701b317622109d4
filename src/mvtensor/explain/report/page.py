"""Filling the template. Jinja escapes every value, so a user's text is never markup."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from mvtensor import explain
from mvtensor.explain.clustering import Clustering
from mvtensor.explain.plots.style import class_name, feature_labels, group_colors, shortened
from mvtensor.explain.report.figures import draw_figures
from mvtensor.explain.report.findings import Findings
from mvtensor.explain.report.provenance import row_order_notices, versions

# Hennig's rules of thumb for a cluster's mean Jaccard overlap.
_STABLE, _DISSOLVED = 0.75, 0.5
_MAX_CLUSTERS_LISTED = 300
_MAX_CONFUSION_SIDE = 25
_MAX_DISPUTES = 8
_DISPUTED_SHARE = 0.05
_MAX_ALTERNATIVES = 3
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


def render(findings: Findings, warned: Sequence[str] = (), command: str | None = None) -> bytes:
    """The page as UTF-8, with the fit's warnings and the shell command that made it, if known."""
    fit, confusion = findings.fit, findings.confusion
    listed = findings.clusters.nlargest(_MAX_CLUSTERS_LISTED, "size").sort_index()
    is_large = confusion is not None and max(confusion.shape) > _MAX_CONFUSION_SIDE
    agreement = findings.agreement.pivot(index="cluster", columns="view", values="agreement")
    labels = feature_labels(fit, findings.markers[["view", "feature"]].to_numpy())
    page = _environment().get_template("report.html")
    text = page.render(
        findings=findings,
        fit=fit,
        method=type(fit.estimator),
        n_samples=len(fit.labels_),
        clusters=listed,
        colors=group_colors(fit.groups).to_dict(),
        stable=_STABLE,
        dissolved=_DISSOLVED,
        cautions=[*row_order_notices(fit.estimator), *warned],
        figures=draw_figures(findings, with_confusion=is_large),
        agreement=agreement.loc[listed.index, findings.views.index],
        disputes=_disputes(findings),
        markers=dict(iter(findings.markers.assign(label=labels).groupby("cluster"))),
        alternatives=_alternatives(fit),
        mix_ups=_mix_ups(confusion) if is_large else [],
        confusion=confusion,
        score_names=_SCORE_NAMES,
        command=command,
        versions=versions(),
    )
    return text.encode("utf-8", errors="backslashreplace")


def _disputes(findings: Findings) -> pd.DataFrame:
    """Where a view most often takes one cluster for another."""
    table = findings.agreement
    return table[table["confused_share"] >= _DISPUTED_SHARE].nlargest(
        _MAX_DISPUTES, "confused_share"
    )


def _alternatives(fit: Clustering) -> list[int]:
    """The next best numbers of clusters."""
    scores = explain.candidate_scores(fit)["score"].drop(fit.n_clusters, errors="ignore")
    return list(scores.nlargest(_MAX_ALTERNATIVES).index)


def _mix_ups(confusion: pd.DataFrame) -> list[tuple[object, int, int]]:
    """The class, cluster and count of the largest cells off the diagonal."""
    counts = confusion.to_numpy(copy=True)
    np.fill_diagonal(counts, 0)
    cells = np.unravel_index(np.argsort(-counts, None, "stable")[:_MAX_DISPUTES], counts.shape)
    return [
        (confusion.index[row], confusion.columns[column], counts[row, column])
        for row, column in zip(*cells, strict=True)
        if counts[row, column]
    ]


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mvtensor.explain.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    styles = {"count": ",", "percent": ".0%", "score": ".1%", "fixed": ".2f", "signed": "+.1f"}
    environment.filters |= {name: _formatter(style) for name, style in styles.items()}
    environment.filters.update(amount=_amount, repr=repr, class_name=class_name, short=shortened)
    environment.tests["known"] = pd.notna
    return environment


def _formatter(style: str) -> Callable[[float], str]:
    return lambda value: "–" if pd.isna(value) else format(value, style)


def _amount(value: float) -> str:
    """Three significant digits, but whole counts in full."""
    return _formatter(",.0f" if 100 <= abs(value) < 1e7 else "#.3g")(value).rstrip(".")
