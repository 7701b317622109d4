"""The files that `cluster` and `predict` write."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor import explain
from mvtensor.cli.console import make_console
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import import_extra
from mvtensor.core.progress import report
from mvtensor.explain import Survival
from mvtensor.explain.clustering import UNCLUSTERED, Clustering
from mvtensor.explain.provenance import versions
from mvtensor.explain.study import Plan, Study, cox_model, log_rank, survival_tables
from mvtensor.explain.validation.study import Validation
from mvtensor.io.models import save
from mvtensor.io.results import destinations
from mvtensor.io.results.checksums import read_record, verify_times, write_page
from mvtensor.io.results.tables import write_csv, write_parquet
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.traits import row_order_notices
from mvtensor.ops import metrics

SUMMARY, MODEL, REPORT = "summary.json", "model.npz", "report.html"
# What a run of 0.1.0, whose summary lists no files, may have written.
_FIRST_FILES = "labels.csv", "embedding.csv", SUMMARY, MODEL, REPORT
_SURVIVAL_TABLES = "curves", "clusters", "at_risk", "log_rank", "pairwise", "cox"
# Each part has its tables and its figures. A table is CSV unless its name has an ending.
SURVIVAL = (
    (*(f"survival_{name}" for name in _SURVIVAL_TABLES), "hazard_ratios", "proportional_hazards"),
    ("survival", "hazard_ratios"),
)
_FOR_A_PAPER = "associations", "patients_by_cluster", "patients_by_cluster.tex", "methods.txt"
VALIDATION = (REPORT, "replication", *_FOR_A_PAPER), ("heatmap",)
STUDY = (
    (
        "markers",
        *_FOR_A_PAPER,
        "heatmap",
        "tree",
        "batches",
        "consensus_samples",
        "consensus_by_k",
        "consensus_matrix",
    ),
    ("associations", "heatmap", "tree", "batches", "consensus", "consensus_by_k"),
)


@dataclass(frozen=True)
class Outputs:
    """What to write: the formats of the large tables and figures, a report, and a slim model."""

    tables: str = "csv"
    figures: str = "svg"
    report: bool = True
    slim_model: bool = False

    def __post_init__(self) -> None:
        if self.tables == "parquet":
            import_extra("pyarrow", "parquet")

    def names(self, *parts: tuple[Sequence[str], Sequence[str]]) -> list[str]:
        """The files that a run may write, with those of each part's tables and figures."""
        names = [f"labels.{self.tables}", f"embedding.{self.tables}", SUMMARY]
        for tables, figures in parts:
            names += [name if "." in name else f"{name}.csv" for name in tables]
            names += [f"{name}.{self.figures}" for name in figures]
        return names


@dataclass(frozen=True)
class Counts:
    """The part of the summary that `cluster` and `predict` share."""

    n_samples: int
    n_clusters: int
    cluster_sizes: list[int]
    cluster_names: list[str] | None
    n_scored: int
    scores: Mapping[str, float] | None

    @classmethod
    def of(cls, fit: Clustering, truth: np.ndarray | None) -> "Counts":
        n_scored = 0 if truth is None else int(pd.notna(truth).sum())
        sizes = np.bincount(fit.codes, minlength=len(fit.groups))[fit.groups != UNCLUSTERED]
        scores = metrics.score(truth, fit.labels_) if truth is not None and n_scored else None
        names = list(fit.names.values()) or None
        return cls(len(fit.labels_), fit.n_clusters, sizes.tolist(), names, n_scored, scores)


@dataclass(frozen=True)
class Written:
    fit: Clustering
    counts: Counts
    study: Study | None
    summary: dict[str, object]


@contextmanager
def results_folder(
    folder: Path, names: Sequence[str], inputs: Sequence[Path], overwrite: bool = False
) -> Iterator[Path]:
    """Where to write the results. Once they are in `folder`, this says what they replaced."""
    with destinations.results_folder(
        folder, names, record=SUMMARY, inputs=inputs, overwrite=overwrite, unrecorded=_unrecorded
    ) as staging:
        yield staging.path
    for change in staging.changes:
        make_console().print(change)


def earlier_command(folder: Path) -> str:
    """The command whose results are in the folder; empty if there are none."""
    return str(read_record(folder / SUMMARY).get("command", ""))


def earlier_reference(folder: Path) -> int | None:
    """The cluster that the hazard ratios in the folder compare with."""
    survival = read_record(folder / SUMMARY).get("survival")
    reference = survival.get("reference") if isinstance(survival, dict) else None
    return reference if isinstance(reference, int) else None


def _unrecorded(folder: Path) -> dict[str, bool]:
    """The results of versions up to 0.2.0, whose summaries have no checksums."""
    if not earlier_command(folder).startswith("mvtensor "):
        return {}
    summary = read_record(folder / SUMMARY)
    listed = summary.get("files", _FIRST_FILES if "method" in summary else _FIRST_FILES[:3])
    # Only names that a run can write count, whatever else a summary has come to list.
    ours = {*_FIRST_FILES, "labels.parquet", "embedding.parquet"}
    ours |= {name for f in ("svg", "pdf") for name in Outputs(figures=f).names(SURVIVAL, STUDY)}
    names = [name for name in sorted(ours) if isinstance(listed, list | tuple) and name in listed]
    unchanged = verify_times(folder, names, last=SUMMARY)
    # A copy of the folder may have lost its times, so the file that users edit most is read too.
    if unchanged.get("labels.csv"):
        unchanged["labels.csv"] = _has_sizes(folder / "labels.csv", summary.get("cluster_sizes"))
    return unchanged


def _has_sizes(labels: Path, sizes: object) -> bool:
    """Whether the table has only the columns that a run writes, and clusters of these sizes."""
    try:
        table = pd.read_csv(labels, dtype={"sample": str, "cluster": int, "name": str})
        counts = table["cluster"].value_counts().sort_index().drop(UNCLUSTERED, errors="ignore")
    except (KeyError, ValueError):
        return False
    is_ours = {*table} <= {"sample", "cluster", "confidence", "novelty", "name"}
    return is_ours and isinstance(sizes, list) and counts.tolist() == [n for n in sizes if n]


def write_fit(
    folder: Path,
    fit: Clustering,
    data: MultiViewData,
    plan: Plan,
    outputs: Outputs,
    *,
    command: str,
    warned: Sequence[str] = (),
    survival: Survival | None = None,
) -> Written:
    """Write all but the summary, which is returned."""
    write_samples(folder, fit, outputs)
    if isinstance(fit.estimator, MultiViewEstimator):
        report(f"Writing {MODEL}", 0, 1)
        save(fit.estimator, folder / MODEL, slim=outputs.slim_model)
    study, stability = None, None
    if plan.in_depth or outputs.report:
        from mvtensor.explain.report.figures import draw_study
        from mvtensor.explain.report.findings import Findings
        from mvtensor.explain.report.page import render

        study = Study(fit, data, plan, survival=survival)
        drawn = draw_study(study, {"svg", outputs.figures})
        warned = list(dict.fromkeys([*warned, *study.cautions]))
        if plan.in_depth:
            _write_parts(folder, study.tables() | study.texts(), drawn, outputs)
        if outputs.report:
            write_page(folder / REPORT, render(Findings(study), drawn, warned, command))
        if study.stability.attrs["n_resamples"]:
            stability = [None if np.isnan(s) else s for s in study.stability["stability"]]
    views = explain.view_weights(fit).assign(n_features=fit.n_features_)
    if fit.view_weights_ is None and not fit._scalers_:
        views["weight"] = None
    views["kind"] = getattr(fit.estimator, "kinds_", None) or None
    counts = Counts.of(fit, data.labels)
    summary = {
        "has_clusters": fit.has_clusters_,
        "p_value": fit.p_value_,
        **asdict(counts),
        "stability": stability,
        "survival": survival_summary(survival),
        "candidate_scores": explain.candidate_scores(fit)["score"].dropna().to_dict(),
        "level_support": {int(k): support for k, support in fit.level_support_.items()},
        "views": views.reset_index(names="name").to_dict("records"),
        "n_filled_cells": fit.n_filled_cells_,
        "n_iter": fit.n_iter_,
        "converged": fit.converged_,
        "notices": list(dict.fromkeys([*data.notices, *row_order_notices(fit.estimator), *warned])),
        "settings": fit.settings,
        "command": command,
    }
    return Written(fit, counts, study, summary)


def write_samples(folder: Path, fit: Clustering, outputs: Outputs, are_new: bool = False) -> None:
    """The labels and any embedding, and the novelty of samples that `are_new`."""
    write = write_parquet if outputs.tables == "parquet" else write_csv
    samples = {"sample": range(len(fit.labels_)) if fit.sample_ids_ is None else fit.sample_ids_}
    names = (
        np.array([fit.names.get(group) for group in fit.groups])[fit.codes] if fit.names else None
    )
    columns = {"cluster": fit.labels_, "confidence": fit.confidence_}
    columns |= {"novelty": fit.novelty_ if are_new else None, "name": names}
    write(
        folder / f"labels.{outputs.tables}",
        samples | {n: c for n, c in columns.items() if c is not None},
    )
    if fit.embedding_ is not None:
        axes = {f"dim{j + 1}": column for j, column in enumerate(fit.embedding_.T)}
        write(folder / f"embedding.{outputs.tables}", samples | axes)


def write_survival(folder: Path, fit: Clustering, result: Survival, outputs: Outputs) -> None:
    from mvtensor.explain.report.figures import draw_survival

    drawn = draw_survival(result, [outputs.figures])
    _write_parts(folder, survival_tables(fit, result), drawn, outputs)


def write_validation(
    folder: Path, study: Validation, outputs: Outputs, warned: Sequence[str], command: str
) -> None:
    """The report of a second cohort, and its parts as files."""
    from mvtensor.explain.report.figures import draw_validation
    from mvtensor.explain.report.validation_page import render_validation

    report("Making the report", 0, 1)
    drawn = draw_validation(study, {"svg", outputs.figures})
    _write_parts(folder, study.tables() | study.texts(), drawn, outputs)
    write_page(folder / REPORT, render_validation(study, drawn, warned, command))


def _write_parts(
    folder: Path,
    tables: Mapping[str, pd.DataFrame | str],
    figures: Mapping[str, Mapping[str, bytes]],
    outputs: Outputs,
) -> None:
    for name, table in tables.items():
        if isinstance(table, str):
            (folder / name).write_text(table, encoding="utf-8", errors="backslashreplace")
        else:
            write_csv(folder / f"{name}.csv", table)
    for name, formats in figures.items():
        (folder / f"{name}.{outputs.figures}").write_bytes(formats[outputs.figures])


def survival_summary(result: Survival | None) -> dict[str, object] | None:
    if result is None:
        return None
    tests = log_rank(result) | cox_model(result)
    return {
        "time": result.time_name,
        "event": result.event_name,
        **{name: None if np.isnan(value) else value for name, value in tests.items()},
        "reference": result.reference,
        "notices": result.notices,
    }


def replication_summary(study: Validation | None) -> dict[str, object] | None:
    if study is None:
        return None
    table, fresh_ari = study.replication, study.replication.attrs["fresh_ari"]
    summary = {"verdict": study.verdict, "fresh_ari": None if np.isnan(fresh_ari) else fresh_ari}
    return summary | {name: table[name].tolist() for name in ("replicates", "p")}


def write_summary(folder: Path, summary: Mapping[str, object], names: Iterable[str]) -> list[str]:
    """Write it last, since it lists which of `names` were written. Those are returned."""
    files = [name for name in names if name == SUMMARY or (folder / name).exists()]
    text = json.dumps(
        {**summary, "files": files, "versions": versions()}, indent=2, default=_as_json
    )
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")
    return files


def _as_json(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)
