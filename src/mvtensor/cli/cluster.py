"""`mvtensor cluster`: from files to labels, a saved model and a report."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter, validators

from mvtensor.cli.console import make_console, print_notice, warnings_as_notices
from mvtensor.cli.options import (
    ComputeFlags,
    OutputFolder,
    changed_flags,
    command_line,
    laziness,
    make_compute,
    parse_scaling,
    parse_settings,
)
from mvtensor.cli.reading import ReadingFlags, print_summary, read
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.progress import progress_bar, report
from mvtensor.methods import get, names
from mvtensor.methods.traits import has_trait, row_order_notices

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_OWN_FLAGS = {"n_clusters": "-k", "random_state": "--seed", "scaling": "--scaling"}
_N_RESAMPLES = 5
_METHOD = Group("Method", sort_key=1)
_NOT_NEGATIVE = validators.Number(gte=0)


def _check_method(_: object, name: str) -> None:
    if name not in names():
        raise ValueError(f"Choose from {', '.join(names())}.")


def cluster(
    *files: Annotated[Path, Parameter(required=True)],
    output: OutputFolder,
    n_clusters: Annotated[str, Parameter(alias="-k", metavar="N", group=_METHOD)] = "auto",
    method: Annotated[str, Parameter(validator=_check_method, group=_METHOD)] = "auto",
    scaling: Annotated[str | None, Parameter(group=_METHOD)] = None,
    settings: Annotated[
        list[str] | None, Parameter(name="--set", metavar="NAME=VALUE", group=_METHOD)
    ] = None,
    seed: Annotated[int, Parameter(validator=_NOT_NEGATIVE, group=_METHOD)] = 0,
    truth: Path | None = None,
    resamples: Annotated[int, Parameter(validator=_NOT_NEGATIVE)] = _N_RESAMPLES,
    no_report: bool = False,
    reading: ReadingFlags | None = None,
    computing: ComputeFlags | None = None,
) -> None:
    """Cluster the samples, and write labels, a model and a report.

    Parameters
    ----------
    files
        A table for each view, or one file that holds several views.
    output
        The folder for labels.csv, embedding.csv, summary.json, model.npz and report.html.
    n_clusters
        The number of clusters. With "auto", the default method chooses it.
    method
        "auto" needs no tuning. `mvtensor methods` lists the others, which need -k.
    scaling
        Such as standard, unit or none: one for all views, one for each separated by commas, or
        VIEW=SCALING for some. By default each view is scaled by its kind.
    settings
        Any argument of the method's estimator, as in --set basis=graph. May be repeated.
    seed
        The same seed gives the same result.
    truth
        A file of known classes, to score against. The fit never sees them.
    resamples
        How many more fits, each on a subset, measure stability for the report; 0 for none.
    no_report
        Leave out report.html and the fits that measure stability.
    """
    from mvtensor.cli import results
    from mvtensor.methods.fitting import fit_on

    model = _make_estimator(method, n_clusters, seed, parse_settings(settings or []))
    if scaling is not None and "scaling" not in model.get_params():
        raise InputError(f"--method {method} has no scaling to set, so leave out --scaling.")
    compute = make_compute(computing)
    flags: dict[str, object] = {"-k": n_clusters, "--method": method, "--scaling": scaling}
    flags |= {"--set": settings, "--seed": seed, "--truth": truth, "--no-report": no_report}
    flags |= {"--resamples": None if resamples == _N_RESAMPLES else resamples}
    flags |= changed_flags(reading) | changed_flags(computing) | {"-o": output}
    console = make_console()
    inputs = [*files, *filter(None, [truth, getattr(reading, "annotations", None)])]
    with results.results_folder(output, results.CLUSTER_FILES, inputs) as staging:
        with progress_bar():
            report("Reading the files", 0, 1)
            data = read(files, reading, truth=truth, lazy=laziness(compute))
        if scaling is not None:
            model.set_params(scaling=parse_scaling(scaling, data.view_names))
        print_summary(data, console)
        for notice in row_order_notices(model):
            print_notice(notice)
        with progress_bar():
            with warnings_as_notices() as warned:
                start = time.perf_counter()
                fit_on(model, data, compute)
            run = results.RunRecord(
                command=command_line("cluster", files, flags),
                seconds=time.perf_counter() - start,
                warned=warned,
                compute=compute,
            )
            summary = {"method": method} | results.write_fit(
                staging, model, data, run, n_resamples=None if no_report else resamples
            )
            results.write_summary(staging, summary)
    results.print_fit(console, summary)
    results.print_files(console, output, results.CLUSTER_FILES)


def _make_estimator(method: str, k: str, seed: int, settings: dict[str, object]) -> "BaseEstimator":
    if k != "auto" and not (k.isdecimal() and int(k) > 0):
        raise InputError(f'-k takes a positive whole number or "auto", not {k!r}.')
    model = get(method)(n_clusters=k if k == "auto" else int(k))
    if k == "auto" and not has_trait(model, "chooses_k"):
        raise InputError(
            f"--method {method} needs the number of clusters: add -k N. "
            "The default method can choose it."
        )
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    known = [name for name in model.get_params() if name not in _OWN_FLAGS]
    for name in settings:
        if name in _OWN_FLAGS:
            raise InputError(f"Give {name} with {_OWN_FLAGS[name]}, not with --set.")
        if name not in known:
            offered = name_some(known, len(known)) or "none"
            raise InputError(f"--method {method} has no setting {name!r}. It has {offered}.")
    return model.set_params(**settings)
