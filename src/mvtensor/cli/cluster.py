"""`mvtensor cluster`: from files to labels, a saved model and a report."""

import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter, validators

from mvtensor.cli.console import make_console, warnings_as_notices
from mvtensor.cli.options import (
    Column,
    Columns,
    ComputeFlags,
    Kinds,
    Names,
    OutputFolder,
    TableFormat,
    changed_flags,
    check_takes,
    columns_named,
    command_line,
    laziness,
    make_compute,
    parse_kinds,
    parse_scaling,
    parse_settings,
    parse_weights,
    possible_columns,
)
from mvtensor.cli.reading import ReadingFlags, print_summary, read
from mvtensor.cli.study import STUDY, StudyFlags, annotation_names
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.progress import progress_bar, report
from mvtensor.methods import get, names
from mvtensor.methods.traits import has_trait, row_order_notices

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from mvtensor.core.blocks import Compute
    from mvtensor.core.data import MultiViewData
    from mvtensor.explain.clustering import Clustering

_OWN_FLAGS = {"n_clusters": "-k", "random_state": "--seed", "scaling": "--scaling"}
_FLAG_OF = {"batch": "--batch", "known": "--known", "regress_out": "--regress-out"}
_N_RESAMPLES, _N_STUDY_RESAMPLES = 5, 20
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
    kinds: Annotated[Kinds, Parameter(group=_METHOD)] = None,
    scaling: Annotated[str | None, Parameter(group=_METHOD)] = None,
    view_weights: Annotated[str | None, Parameter(metavar="WEIGHTS", group=_METHOD)] = None,
    settings: Annotated[
        list[str] | None, Parameter(name="--set", metavar="NAME=VALUE", group=_METHOD)
    ] = None,
    seed: Annotated[int, Parameter(validator=_NOT_NEGATIVE, group=_METHOD)] = 0,
    batch: Annotated[Columns, Parameter(group=_METHOD)] = None,
    regress_out: Annotated[Columns, Parameter(group=_METHOD)] = None,
    known: Annotated[Column, Parameter(group=_METHOD)] = None,
    truth: Path | None = None,
    resamples: Annotated[int | None, Parameter(validator=_NOT_NEGATIVE)] = None,
    no_report: bool = False,
    table_format: TableFormat = "csv",
    slim_model: bool = False,
    overwrite: bool = False,
    study: Annotated[bool, Parameter(group=STUDY)] = False,
    tracks: Annotated[Names, Parameter(group=STUDY)] = None,
    testing: StudyFlags | None = None,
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
    kinds
        What a view holds, in place of the guess, such as xy=coordinates, links=graph,
        bray=distances or form=mixed. May be repeated.
    scaling
        Such as standard, unit or none: one for all views, one for each separated by commas, or
        VIEW=SCALING for some. By default each view is scaled by its kind.
    view_weights
        Weights in place of the learnt ones, such as rna=2,protein=1.
    settings
        Any argument of the method's estimator, as in --set max_iter=50. May be repeated.
    seed
        The same seed gives the same result.
    batch
        The annotations that hold each sample's batch, separated by commas. Their effect is removed.
    regress_out
        Annotations of amounts, such as age or purity, whose effect is removed.
    known
        The annotation that labels some of the samples. The clusters take those names.
    truth
        A file of known classes, to score against. The fit never sees them.
    resamples
        How many more fits, each on a subset, measure stability: 5, or 20 in a study; 0 for none.
    no_report
        Leave out report.html and the fits that measure stability.
    table_format
        Of the labels and the embedding. Parquet suits large results.
    slim_model
        Keep in model.npz only summaries of the clusters: no sample's values, no IDs and no paths.
    overwrite
        Replace files in the folder even if no run wrote them, or they were changed since.
    study
        Also write the consensus, the markers, the heat map and each annotation's test, as tables
        and figures. --annotations and --survival imply it.
    tracks
        The annotations above the heat map. By default, the eight most related to the clusters.
    """
    from mvtensor.cli import printing, results
    from mvtensor.core.blocks import Compute
    from mvtensor.explain.study import Plan
    from mvtensor.io.options import as_names

    model = _make_estimator(method, n_clusters, seed, parse_settings(settings or []))
    declared = parse_kinds(kinds)
    by_view = {"kinds": kinds, "scaling": scaling, "view_weights": view_weights}
    for name, flag in zip(by_view, ("--kind", "--scaling", "--view-weights"), strict=True):
        if by_view[name] is not None and name not in model.get_params():
            raise InputError(f"--method {method} has no {name} to set, so leave out {flag}.")
    named = {"batch": batch, "regress_out": regress_out, "known": known and [known]}
    asked = {name: list(texts) for name, texts in named.items() if texts}
    for name in asked:
        check_takes(model.fit, name, _FLAG_OF[name], f"--method {method}")
    testing, compute = testing or StudyFlags(), make_compute(computing)
    testing.check_alone()
    flags: dict[str, object] = {"-k": n_clusters, "--method": method, "--scaling": scaling}
    flags |= {"--kind": kinds, "--view-weights": view_weights, "--set": settings, "--seed": seed}
    flags |= {_FLAG_OF[name]: texts for name, texts in asked.items()}
    flags |= {"--truth": truth, "--no-report": no_report, "--resamples": resamples}
    flags |= {"--format": None if table_format == "csv" else table_format}
    flags |= {"--slim-model": slim_model}
    flags |= {"--study": study, "--tracks": tracks and ",".join(tracks)} | changed_flags(testing)
    flags |= changed_flags(reading) | changed_flags(computing) | {"-o": output}

    annotations = getattr(reading, "annotations", None)
    in_depth = bool(study or tracks or annotations or testing != StudyFlags())
    if resamples is None:
        resamples = 0 if no_report else _N_STUDY_RESAMPLES if in_depth else _N_RESAMPLES
    outputs = results.Outputs(table_format, testing.figures, not no_report, slim_model)
    parts = [results.SURVIVAL] * bool(testing.survival) + [results.STUDY] * in_depth
    written_names = outputs.names(*parts)
    written_names[3:3] = [results.MODEL] + [results.REPORT] * outputs.report
    console = make_console()
    inputs = [*files, *filter(None, [truth, annotations])]
    with results.results_folder(output, written_names, inputs, overwrite) as staging:
        with progress_bar():
            report("Reading the files", 0, 1)
            facts, lazy = possible_columns(*asked.values()), laziness(compute)
            data = read(files, reading, truth=truth, kinds=declared, facts=facts, lazy=lazy)
        if declared:
            model.set_params(kinds=data.kinds)
        if scaling is not None:
            model.set_params(scaling=parse_scaling(scaling, data.view_names))
        if view_weights is not None:
            model.set_params(view_weights=parse_weights(view_weights, data.view_names))
        print_summary(data, console)
        testing.check(data)
        given = {name: columns_named(data, texts, _FLAG_OF[name]) for name, texts in asked.items()}
        # The fits on subsets are too small to gain from a cluster or a device.
        local = Compute(memory=compute.memory, scratch=compute.scratch)
        shown = tracks and annotation_names(data, tracks, "--tracks")
        seen = [name for names in given.values() for name in as_names(names)]
        plan = Plan(in_depth, resamples, shown, seen, local)
        with progress_bar():
            with warnings_as_notices() as warned:
                fit, seconds = _fit(model, data, compute, given)
                survival = testing.analyse(fit, data, is_fitted=True)
            command = command_line("cluster", files, flags)
            written = results.write_fit(
                staging, fit, data, plan, outputs, command=command, warned=warned, survival=survival
            )
            columns = {name: ",".join(asked.get(name, ())) or None for name in _FLAG_OF}
            summary = {"method": method, **columns, **written.summary}
            summary["seconds"] = round(seconds, 3)
            written_names = results.write_summary(staging, summary, written_names)
    printing.print_fit(console, written, seconds)
    printing.print_files(console, output, written_names)


def _fit(
    model: "BaseEstimator", data: "MultiViewData", compute: "Compute", given: dict[str, Any]
) -> "tuple[Clustering, float]":
    """The fit and its seconds. Any method gets the warnings that ours give themselves."""
    from mvtensor.explain.clustering import Clustering
    from mvtensor.methods.facts import batches_of
    from mvtensor.methods.fitting import fit_on
    from mvtensor.methods.pitfalls import batch_notices, outcome_notices

    _warn(row_order_notices(model))
    _warn(outcome_notices(data.view_names, data.feature_names, data.annotations))
    start = time.perf_counter()
    fit_on(model, data, compute, **given)
    seconds, fit = time.perf_counter() - start, Clustering.of(model, data)
    if len(fit.labels_) != data.n_samples:
        raise InputError(
            f"The method gave {len(fit.labels_):,} labels for {data.n_samples:,} samples."
        )
    if "batch" not in given:
        _warn(batch_notices(fit.labels_, data.annotations))
    elif fit.batch_ is None:
        fit = replace(fit, batch_=batches_of(data, given["batch"]))
    return fit, seconds


def _warn(notices: list[str]) -> None:
    for notice in notices:
        warnings.warn(notice, MvtensorWarning, stacklevel=2)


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
