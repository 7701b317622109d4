"""`mvtensor predict`: put new samples into the clusters of a saved model."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from mvtensor.cli.console import make_console, warnings_as_notices
from mvtensor.cli.options import (
    Columns,
    ComputeFlags,
    OutputFolder,
    TableFormat,
    changed_flags,
    columns_named,
    command_line,
    laziness,
    make_compute,
    possible_columns,
)
from mvtensor.cli.reading import ReadingFlags, print_summary, read
from mvtensor.cli.study import StudyFlags
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.progress import progress_bar, report

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from mvtensor.core.data import MultiViewData
    from mvtensor.explain.clustering import Clustering


def predict(
    model: Path,
    /,
    *files: Annotated[Path, Parameter(required=True)],
    output: OutputFolder,
    batch: Columns = None,
    regress_out: Columns = None,
    align: bool = False,
    max_novelty: Annotated[
        float | None, Parameter(validator=validators.Number(gte=0, lte=1), metavar="LIMIT")
    ] = None,
    truth: Path | None = None,
    no_report: bool = False,
    table_format: TableFormat = "csv",
    overwrite: bool = False,
    testing: StudyFlags | None = None,
    reading: ReadingFlags | None = None,
    computing: ComputeFlags | None = None,
) -> None:
    """Put new samples into the clusters of a saved model, and judge whether those replicate.

    Parameters
    ----------
    model
        A model.npz, or the folder in which `mvtensor cluster` wrote one.
    files
        The new samples, with at least a quarter of each view's fitted features.
    output
        The folder for labels.csv, embedding.csv, summary.json, replication.csv and report.html.
    batch
        The annotations that hold each sample's batch. Each batch is aligned to the fitted samples.
    regress_out
        The covariates that the fit removed, if they have other names here.
    align
        Bring a cohort from another platform to the fitted scale, on its own values.
    max_novelty
        Leave the samples whose novelty is higher, such as 0.99, unassigned, with the label -1.
    truth
        A file of known classes, to score against.
    no_report
        Leave out report.html and the test of replication.
    table_format
        Of the labels and the embedding. Parquet suits large results.
    overwrite
        Replace files in the folder even if no run wrote them, or they were changed since.
    """
    from mvtensor.cli import printing, results
    from mvtensor.explain.clustering import Clustering
    from mvtensor.explain.validation.cohort import NewCohort
    from mvtensor.explain.validation.study import Validation
    from mvtensor.io.models import load

    model = model.expanduser()
    model = model / results.MODEL if model.is_dir() else model
    estimator = load(model)
    if results.earlier_command(output).startswith("mvtensor cluster"):
        raise InputError(
            f"{output} holds the results of a fit, and these would replace its labels. "
            "Choose another output folder."
        )
    if align and batch is not None:
        raise InputError("--batch aligns each batch, so leave out --align.")
    testing, compute = testing or StudyFlags(), make_compute(computing)
    testing.check_alone()
    flags: dict[str, object] = {"--batch": batch, "--regress-out": regress_out, "--align": align}
    flags |= {"--max-novelty": max_novelty, "--truth": truth, "--no-report": no_report}
    flags |= {"--format": None if table_format == "csv" else table_format} | changed_flags(testing)
    flags |= changed_flags(reading) | changed_flags(computing) | {"-o": output}
    console, outputs = make_console(), results.Outputs(table_format, testing.figures)
    parts = [results.VALIDATION] * (not no_report) + [results.SURVIVAL] * bool(testing.survival)
    names, command = outputs.names(*parts), command_line("predict", [model, *files], flags)
    reference = results.earlier_reference(model.parent) if model.name == results.MODEL else None
    inputs = [model, *files, *filter(None, [truth, getattr(reading, "annotations", None)])]
    with results.results_folder(output, names, inputs, overwrite) as staging:
        with progress_bar():
            report("Reading the files", 0, 1)
            facts, lazy = possible_columns(batch, regress_out), laziness(compute)
            data = read(files, reading, truth=truth, lazy=lazy, model=estimator, facts=facts)
        data = _with_fitted_view_names(data, estimator)
        data.notices += _forgotten_flags(results.earlier_command(model.parent), data)
        print_summary(data, console, kinds=False)
        testing.check(data)
        given: dict[str, Any] = {"align": True} if align else {}
        if batch is not None:
            given["batch"] = columns_named(data, batch, "--batch")
        if regress_out is not None:
            given["regress_out"] = columns_named(data, regress_out, "--regress-out")
        with progress_bar(), warnings_as_notices() as warned:
            whole = Clustering.of_new(estimator.assign(data, compute=compute, **given), estimator)
            placed = whole if max_novelty is None else _without_novel(whole, max_novelty)
            placed = replace(placed, hazard_reference_=reference)
            results.write_samples(staging, placed, outputs, are_new=True)
            survival, study = testing.analyse(placed, data, is_fitted=False), None
            if not no_report:
                cohort = NewCohort(estimator, data, whole, compute=compute, **given)
                study = Validation(cohort, placed, data.annotations, survival)
                results.write_validation(staging, study, outputs, warned, command)
            elif survival:
                results.write_survival(staging, placed, survival, outputs)
        counts = results.Counts.of(placed, data.labels)
        summary = asdict(counts) | {
            "n_novel": placed.n_novel,
            "replication": results.replication_summary(study),
            "survival": results.survival_summary(survival),
            "notices": [*data.notices, *warned, *(study.notices if study else [])],
            "command": command,
        }
        names = results.write_summary(staging, summary, names)
    printing.print_prediction(console, placed, counts, study, survival)
    printing.print_files(console, output, names)


def _without_novel(placed: "Clustering", limit: float) -> "Clustering":
    import numpy as np

    from mvtensor.explain.clustering import UNCLUSTERED

    if placed.novelty_ is None or np.isnan(placed.novelty_).all():
        raise InputError(
            "This model gives no novelty, so leave out --max-novelty. A new fit with the default "
            "method does."
        )
    labels = np.where(placed.novelty_ > limit, UNCLUSTERED, placed.labels_)
    return replace(placed, labels_=labels, groups=np.union1d(placed.groups, labels))


def _with_fitted_view_names(data: "MultiViewData", model: "BaseEstimator") -> "MultiViewData":
    """New files rarely have the fitted ones' names, so know each view by its columns."""
    from mvtensor.core.data.container import renamed

    fitted = zip(model.view_names_, model.feature_names_, model.n_features_, strict=True)
    free = [view for view in fitted if view[0] not in data.view_names]
    names, notices = list(data.view_names), list(data.notices)
    for position, (name, features) in enumerate(zip(names, data.feature_names, strict=True)):
        width = data.views[position].shape[1]
        likeness = {
            other: _overlap(features, known) if features and known else width == n_known
            for other, known, n_known in free
        }
        alike = [other for other, value in likeness.items() if 0 < value == max(likeness.values())]
        if name not in model.view_names_ and len(alike) == 1:
            names[position] = alike[0]
            notices.append(f"By its columns, {name!r} is the model's view {alike[0]!r}.")
    if len(set(names)) < len(names) or not {*names} <= {*model.view_names_}:
        if len(names) != len(model.view_names_) or {*data.view_names} & {*model.view_names_}:
            return data
        names = list(model.view_names_)
        notice = (
            "Neither names nor columns tell these views apart, so they were taken in the "
            f"fitted order: {name_some(names, len(names))}."
        )
        notices = [*data.notices, notice]
    return replace(renamed(data, names), notices=notices)


def _forgotten_flags(fit_command: str, data: "MultiViewData") -> list[str]:
    """A model of format 1 keeps no options, and without these new files would hold other values."""
    given = {word.partition("=")[0] for word in fit_command.split()}
    return [
        f"The fit read its files with --{name}, and this run did not. Add it if it applies here."
        for name in ("layer", "missing", "mask")
        if f"--{name}" in given and name not in data.reading_options
    ]


def _overlap(names: list[str], others: list[str]) -> float:
    """Jaccard's index, or 0 unless the shorter list is mostly in the longer."""
    n_shared = len({*names} & {*others})
    is_alike = 2 * n_shared > min(len({*names}), len({*others}))
    return is_alike * n_shared / len({*names} | {*others})
