"""The files that `cluster` and `predict` write, and the lines that they print at the end."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from mvtensor import explain
from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError
from mvtensor.core.progress import report
from mvtensor.explain.clustering import UNCLUSTERED, Clustering, FittedModel
from mvtensor.explain.report.provenance import versions
from mvtensor.io.models import save
from mvtensor.io.results import output_folder, write_csv
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.traits import row_order_notices
from mvtensor.ops import metrics

LABELS, EMBEDDING, SUMMARY = PREDICT_FILES = ("labels.csv", "embedding.csv", "summary.json")
MODEL, REPORT = "model.npz", "report.html"
CLUSTER_FILES = (*PREDICT_FILES, MODEL, REPORT)
_MAX_SIZES_SHOWN = 12


@dataclass(frozen=True)
class RunRecord:
    """What the command knows about a fit and the model does not."""

    command: str
    seconds: float
    warned: list[str]
    compute: Compute


@contextmanager
def results_folder(folder: Path, names: Sequence[str], inputs: Sequence[Path]) -> Iterator[Path]:
    """`output_folder`, which beside the inputs replaces only what an earlier run wrote."""
    with output_folder(folder, names, inputs=inputs) as staging:
        is_beside = folder.resolve() in [path.expanduser().parent.resolve() for path in inputs]
        found = [name for name in names if (folder / name).exists()]
        if is_beside and found and not earlier_command(folder):
            raise InputError(
                f"{folder / found[0]} lies beside the inputs and is no earlier result, and the "
                "results would replace it. Choose another output folder."
            )
        yield staging


def earlier_command(folder: Path) -> str:
    """The command whose results are in the folder; empty if there are none."""
    try:
        return str(json.loads((folder / SUMMARY).read_bytes())["command"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def write_fit(
    folder: Path,
    model: FittedModel,
    data: MultiViewData,
    run: RunRecord,
    *,
    n_resamples: int | None,
) -> dict[str, object]:
    """Write the tables, the model and, unless `n_resamples` is None, the report.

    Returns what belongs in the summary.
    """
    fit = Clustering.of(model, data)
    if len(fit.labels_) != data.n_samples:
        raise InputError(
            f"The method gave {len(fit.labels_):,} labels for {data.n_samples:,} samples."
        )
    write_tables(folder, fit.sample_ids_, fit.labels_, fit.confidence_, fit.embedding_)
    if isinstance(model, MultiViewEstimator):
        report(f"Writing {MODEL}", 0, 1)
        save(model, folder / MODEL)
    stability = None
    if n_resamples is not None:
        from mvtensor.explain.report.findings import Findings
        from mvtensor.explain.report.page import render

        # The fits on subsets are too small to gain from a cluster or a device.
        local = Compute(memory=run.compute.memory, scratch=run.compute.scratch)
        findings = Findings(fit, data, n_resamples=n_resamples, compute=local)
        (folder / REPORT).write_bytes(render(findings, run.warned, run.command))
        if findings.n_refits:
            stability = [None if np.isnan(s) else s for s in findings.clusters["stability"]]
    views = explain.view_weights(fit).assign(n_features=fit.n_features_)
    if fit.view_weights_ is None and not fit._scalers_:
        views["weight"] = None
    return summarise(fit.labels_, fit.n_clusters, data.labels) | {
        "stability": stability,
        "candidate_scores": explain.candidate_scores(fit)["score"].dropna().to_dict(),
        "has_clusters": fit.has_clusters_,
        "views": views.reset_index(names="name").to_dict("records"),
        "n_filled_cells": fit.n_filled_cells_,
        "n_iter": fit.n_iter_,
        "converged": fit.converged_,
        "seconds": round(run.seconds, 3),
        "notices": [*data.notices, *row_order_notices(model), *run.warned],
        "settings": fit.settings,
        "command": run.command,
    }


def write_tables(
    folder: Path,
    sample_ids: np.ndarray | None,
    labels: np.ndarray,
    confidence: np.ndarray | None,
    embedding: np.ndarray | None,
) -> None:
    samples = {"sample": range(len(labels)) if sample_ids is None else sample_ids}
    certainty = {} if confidence is None else {"confidence": confidence}
    write_csv(folder / LABELS, samples | {"cluster": labels} | certainty)
    if embedding is not None:
        axes = {f"dim{j + 1}": embedding[:, j] for j in range(embedding.shape[1])}
        write_csv(folder / EMBEDDING, samples | axes)


def summarise(labels: np.ndarray, n_clusters: int, truth: np.ndarray | None) -> dict[str, object]:
    n_scored = 0 if truth is None else int(pd.notna(truth).sum())
    sizes = pd.Series(labels[labels != UNCLUSTERED]).value_counts().sort_index()
    if len(sizes) < n_clusters:
        sizes = sizes.reindex(range(n_clusters), fill_value=0)
    return {
        "n_samples": len(labels),
        "n_clusters": n_clusters,
        "cluster_sizes": sizes.tolist(),
        "n_scored": n_scored,
        "scores": metrics.score(truth, labels) if truth is not None and n_scored else None,
    }


def write_summary(folder: Path, summary: Mapping[str, object]) -> None:
    text = json.dumps({**summary, "versions": versions()}, indent=2, default=_as_json)
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def _as_json(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)


def print_fit(console: Console, summary: dict[str, Any]) -> None:
    chosen = " (number chosen from the data)" if summary["candidate_scores"] else ""
    line = "\n{n_samples:,} samples in {n_clusters:,} clusters{chosen}, fitted in {seconds:.1f} s"
    console.print(line.format(chosen=chosen, **summary), style="bold")
    _print_sizes(console, summary)
    if views := [view for view in summary["views"] if view["scaling"]]:
        shown = (f"{view['name']} {view['weight']:.0%} ({view['scaling']})" for view in views)
        _print_row(console, "Views", ", ".join(shown))
    if summary["n_filled_cells"]:
        _print_row(console, "Filled", f"{summary['n_filled_cells']:,} missing cells")
    if known := [value for value in summary["stability"] or [] if value is not None]:
        _print_row(console, "Stability", f"{np.mean(known):.2f} of 1; the lowest {min(known):.2f}")
    _print_scores(console, summary)


def print_prediction(console: Console, summary: dict[str, Any]) -> None:
    line = "\n{n_samples:,} samples assigned to {n_clusters:,} clusters"
    console.print(line.format_map(summary), style="bold")
    _print_sizes(console, summary)
    _print_scores(console, summary)


def print_files(console: Console, folder: Path, names: Sequence[str]) -> None:
    written = ", ".join(name for name in names if (folder / name).exists())
    _print_row(console, "Results", f"{folder}: {written}")


def _print_sizes(console: Console, summary: dict[str, Any]) -> None:
    sizes = summary["cluster_sizes"]
    if len(sizes) <= _MAX_SIZES_SHOWN:
        _print_row(console, "Sizes", "  ".join(f"{size:,}" for size in sizes))
    else:
        _print_row(console, "Sizes", f"from {min(sizes):,} to {max(sizes):,}")
    if n_left_out := summary["n_samples"] - sum(sizes):
        _print_row(console, "No cluster", f"{n_left_out:,} samples, labelled {UNCLUSTERED}")


def _print_scores(console: Console, summary: dict[str, Any]) -> None:
    if scores := summary["scores"]:
        shown = ", ".join(f"{name.upper()} {scores[name]:.1%}" for name in ("acc", "nmi", "ari"))
        _print_row(console, "Scores", f"{shown} on {summary['n_scored']:,} samples of known class")


def _print_row(console: Console, name: str, text: str) -> None:
    console.print(f"  {name:<10} {text}")
