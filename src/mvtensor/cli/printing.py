"""The lines that `cluster` and `predict` print at the end."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich.console import Console

from mvtensor import explain
from mvtensor.cli.reading import count
from mvtensor.cli.results import Counts, Written
from mvtensor.core.errors import name_some
from mvtensor.explain import Survival
from mvtensor.explain.clustering import UNCLUSTERED, Clustering
from mvtensor.explain.validation.study import Validation
from mvtensor.explain.wording import p_text

_MAX_SIZES_SHOWN = 12
_SIGNIFICANT = 0.05
_NO_CLUSTERS = (
    "There is no evidence of clusters. The labels are a partition of a continuum, not subtypes."
)


def print_fit(console: Console, written: Written, seconds: float) -> None:
    fit, study, counts = written.fit, written.study, written.counts
    has_none = fit.has_clusters_ is False
    chosen = " (number chosen from the data)" * (fit.settings.get("n_clusters") == "auto")
    found = f"{count(len(fit.labels_), 'sample')} in {count(fit.n_clusters, 'cluster')}{chosen}"
    if has_none:
        console.print(f"\n{_NO_CLUSTERS}", style="bold yellow", end="")
        found = f"{count(len(fit.labels_), 'sample')} cut into {count(fit.n_clusters, 'part')}"
    console.print(f"\n{found}, fitted in {seconds:.1f} s", style="bold")
    if fit.p_value_ is not None:
        _print_row(console, "Evidence", f"p {p_text(fit.p_value_)} against data with no clusters")
    _print_sizes(console, counts)
    if fit._scalers_:
        views = explain.view_weights(fit).itertuples()
        _print_row(
            console, "Views", ", ".join(f"{v.Index} {v.weight:.0%} ({v.scaling})" for v in views)
        )
    if fit.n_filled_cells_:
        _print_row(console, "Filled", f"{fit.n_filled_cells_:,} missing cells")
    if study and len(known := study.stability["stability"].dropna()):
        _print_row(console, "Stability", f"{known.mean():.2f} of 1; the lowest {known.min():.2f}")
    _print_scores(console, counts, ", some of which the fit was given" if fit.names else "")
    if study and len(tested := study.associations.dropna(subset="q")):
        related = tested.index[tested["q"] <= _SIGNIFICANT].drop(study.plan.given, errors="ignore")
        _print_row(
            console, "Related", f"{name_some(related) or 'no annotation'} (q ≤ {_SIGNIFICANT})"
        )
    _print_survival(console, study.survival if study else None)


def print_prediction(
    console: Console,
    placed: Clustering,
    counts: Counts,
    study: Validation | None,
    survival: Survival | None,
) -> None:
    assigned = count(int(np.sum(placed.labels_ != UNCLUSTERED)), "sample")
    console.print(f"\n{assigned} assigned to {count(counts.n_clusters, 'cluster')}", style="bold")
    if study is not None:
        _print_verdict(console, study)
    _print_sizes(console, counts)
    if n_novel := placed.n_novel:
        share = n_novel / counts.n_samples
        novel = f"{count(n_novel, 'sample')} ({share:.0%}) over 0.99, where 1% is usual"
        _print_row(console, "Novel", novel)
    _print_scores(console, counts)
    _print_survival(console, survival)


def print_files(console: Console, folder: Path, names: Sequence[str]) -> None:
    _print_row(console, "Results", f"{folder}: {', '.join(names)}")


def _print_verdict(console: Console, study: Validation) -> None:
    replicates = study.replication["replicates"]
    others = name_some(map(study.placed.title, replicates.index[~replicates]))
    _print_row(console, "Verdict", study.verdict + f"; not {others}" * (replicates.nunique() > 1))
    for notice in study.notices:
        _print_row(console, "", notice)


def _print_sizes(console: Console, counts: Counts) -> None:
    sizes = counts.cluster_sizes
    if len(sizes) > _MAX_SIZES_SHOWN:
        _print_row(console, "Sizes", f"from {min(sizes):,} to {max(sizes):,}")
    elif counts.cluster_names:
        named = zip(counts.cluster_names, sizes, strict=True)
        _print_row(console, "Sizes", ", ".join(f"{name} ({size:,})" for name, size in named))
    else:
        _print_row(console, "Sizes", "  ".join(f"{size:,}" for size in sizes))
    if n_left_out := counts.n_samples - sum(sizes):
        _print_row(console, "No cluster", f"{count(n_left_out, 'sample')}, labelled {UNCLUSTERED}")


def _print_scores(console: Console, counts: Counts, caveat: str = "") -> None:
    if scores := counts.scores:
        shown = ", ".join(f"{name.upper()} {scores[name]:.1%}" for name in ("acc", "nmi", "ari"))
        _print_row(
            console, "Scores", f"{shown} on {counts.n_scored:,} samples of known class{caveat}"
        )


def _print_survival(console: Console, result: Survival | None) -> None:
    if result is None:
        return
    tests = [f"log-rank p {p_text(result.p_value)}"] * bool(result.degrees_of_freedom)
    if result.n_permutations:
        tests.append(
            f"{p_text(result.permutation_p_value)} from {result.n_permutations:,} permutations"
        )
    n_samples, n_events = result.clusters[["n", "events"]].sum()
    _print_row(
        console, "Survival", "; ".join([*tests, f"{n_events:,} events in {n_samples:,} samples"])
    )
    for notice in result.notices:
        _print_row(console, "", notice)


def _print_row(console: Console, name: str, text: str) -> None:
    console.print(f"  {name:<10} {text}")
