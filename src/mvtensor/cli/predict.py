"""`mvtensor predict`: put new samples into the clusters of a saved model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from mvtensor.cli.console import make_console, warnings_as_notices
from mvtensor.cli.options import (
    ComputeFlags,
    OutputFolder,
    changed_flags,
    command_line,
    laziness,
    make_compute,
)
from mvtensor.cli.reading import ReadingFlags, print_summary, read
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.progress import progress_bar, report

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from mvtensor.core.data import MultiViewData


def predict(
    model: Path,
    /,
    *files: Annotated[Path, Parameter(required=True)],
    output: OutputFolder,
    truth: Path | None = None,
    reading: ReadingFlags | None = None,
    computing: ComputeFlags | None = None,
) -> None:
    """Put new samples into the clusters of a saved model.

    Parameters
    ----------
    model
        A model.npz, or the folder in which `mvtensor cluster` wrote one.
    files
        The new samples, with the features that the model was fitted on.
    output
        The folder for labels.csv, embedding.csv and summary.json.
    truth
        A file of known classes, to score against.
    """
    from mvtensor.cli import results
    from mvtensor.io.models import load

    model = model.expanduser()
    model = model / results.MODEL if model.is_dir() else model
    estimator = load(model)
    if (output / results.MODEL).exists() and (output / results.LABELS).exists():
        raise InputError(
            f"{output} holds the results of a fit, and these would replace its {results.LABELS}. "
            "Choose another output folder."
        )
    compute = make_compute(computing)
    flags = {"--truth": truth} | changed_flags(reading) | changed_flags(computing) | {"-o": output}
    console = make_console()
    inputs = [model, *files, *filter(None, [truth, getattr(reading, "annotations", None)])]
    with results.results_folder(output, results.PREDICT_FILES, inputs) as staging:
        with progress_bar():
            report("Reading the files", 0, 1)
            data = read(files, reading, truth=truth, lazy=laziness(compute), model=estimator)
        data = _with_fitted_view_names(data, estimator)
        data.notices += _forgotten_flags(results.earlier_command(model.parent), data)
        print_summary(data, console, kinds=False)
        with progress_bar(), warnings_as_notices() as warned:
            found = estimator.assign(data, compute=compute)
            results.write_tables(
                staging, found.sample_ids, found.labels, found.confidence, found.embedding
            )
        summary = results.summarise(found.labels, estimator.n_clusters_, data.labels) | {
            "notices": [*data.notices, *warned],
            "command": command_line("predict", [model, *files], flags),
        }
        results.write_summary(staging, summary)
    results.print_prediction(console, summary)
    results.print_files(console, output, results.PREDICT_FILES)


def _with_fitted_view_names(data: "MultiViewData", model: "BaseEstimator") -> "MultiViewData":
    """New files rarely have the fitted ones' names, so know each view by its columns."""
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
    return replace(data, views=list(data.views), view_names=names, notices=notices)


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
