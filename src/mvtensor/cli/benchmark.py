"""`mvtensor benchmark`: methods against true classes, over data sets and seeds."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from mvtensor.cli.console import make_console, print_notice
from mvtensor.cli.options import OutputFolder, parse_value
from mvtensor.cli.reading import ReadingFlags, read
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

    from mvtensor.bench import Method
    from mvtensor.bench.tables import TextTable

_LEFT_TO_THE_FILES = {"ARI", "Macro F1", "Pair F", "Peak MB"}


def benchmark(
    *datasets: Annotated[str, Parameter(required=True, name="FILE_OR_NAME")],
    output: OutputFolder,
    methods: Annotated[list[str] | None, Parameter(metavar="NAMES")] = None,
    order: Literal["shuffled", "filed", "both"] = "shuffled",
    runs: int = 3,
    seed: int = 0,
    settings: Annotated[list[str] | None, Parameter(name="--set", metavar="M.NAME=VALUE")] = None,
    grid: Annotated[list[str] | None, Parameter(metavar="M.NAME=V1,V2")] = None,
    time_limit: Annotated[float, Parameter(metavar="SECONDS")] = 600,
    clock: Literal["wall", "cpu"] = "wall",
    memory_limit: Annotated[str | None, Parameter(metavar="SIZE")] = None,
    skip_larger: bool = False,
    retry: bool = False,
    overwrite: bool = False,
    join: bool = False,
    truth: Path | None = None,
    reading: ReadingFlags | None = None,
) -> None:
    """Compare methods on data whose classes are known. Run it again to resume.

    Parameters
    ----------
    datasets
        Files, each a data set with its classes; names of public sets, such as MSRCV1; or "all".
    output
        The folder for results.csv, summary.csv, the tables and the page.
    methods
        Separated by commas: any that `mvtensor methods` lists, slrmvtc-graph, kmeans, spectral,
        best-view or module:Class. LABEL=METHOD renames one. By default auto, kmeans, spectral.
    order
        Most public files are sorted by class. "both" flags the methods that profit from it.
    runs
        How many seeds to run.
    seed
        The first seed.
    settings
        An argument of method M, as in --set dtcmvsc.rank=7. May be repeated.
    grid
        Values to try, as in --grid dtcmvsc.n_neighbors=10,15. Repeat it to try all combinations.
    time_limit
        For one fit.
    clock
        What --time-limit counts. "cpu" gives the same outcomes on a busy machine.
    memory_limit
        For one fit, beyond its input, such as 4GB. By default 80% of what is free.
    skip_larger
        After a time-out, skip that method on later sets with more samples.
    retry
        When resuming, run again what failed.
    overwrite
        Replace files in the folder even if no run wrote them, or they were changed since.
    join
        Read all the files as views of one data set.
    truth
        A file of true classes. Implies --join.
    """
    from mvtensor import bench
    from mvtensor.bench.labelled import LabelledSet, load_sets
    from mvtensor.bench.publish import FILES, destination
    from mvtensor.bench.runner import DEFAULT_METHODS
    from mvtensor.core.blocks import parse_memory

    names = [name.strip() for text in methods or DEFAULT_METHODS for name in text.split(",")]
    chosen = _methods(list(filter(None, names)), settings or [], grid or [])
    if memory_limit is not None:
        parse_memory(memory_limit)
    files = [Path(name) for name in datasets]
    # Reading may take long, so the folder is checked first.
    with destination(output, [*files, truth] if truth else files, overwrite):
        earlier = [name for name in FILES if (output / name).exists()]
    if join or truth:
        name = "+".join(path.name.partition(".")[0] for path in files)
        sets = [LabelledSet(name, read(files, reading, truth=truth))]
    else:
        sets = load_sets(datasets, lambda path: read([path], reading))
    console = make_console()
    for each in sets:
        console.print(f"{each.name}: {each.data.n_samples:,} samples, {each.n_classes} classes")
        for notice in each.data.notices:
            console.print(f"  {notice}", style="dim")
    console.print(f"Finished runs are kept in {output}, and the same command resumes from them.")
    with progress_bar():
        results = bench.benchmark(
            sets,
            chosen,
            order=order,
            runs=runs,
            seed=seed,
            time_limit=time_limit,
            clock=clock,
            memory_limit=memory_limit,
            skip_larger=skip_larger,
            retry=retry,
            output=output,
            overwrite=overwrite,
        )
    if earlier:
        console.print(f"Replaced the earlier {', '.join(earlier)}.")
    _print_results(console, results)
    console.print(f"Open {output / 'results.html'}; every run is in {output / 'results.csv'}.")


def _methods(names: list[str], settings: list[str], grids: list[str]) -> list["Method"]:
    from mvtensor.bench.methods import as_methods

    methods = as_methods(names)
    owners = [method.name for method in methods]
    fixed, varied = _by_method("--set", settings, owners), _by_method("--grid", grids, owners)
    return [
        replace(
            method,
            settings={name: parse_value(text.strip()) for name, text in fixed[method.name].items()},
            grid={
                name: [parse_value(part.strip()) for part in text.split(",") if part.strip()]
                for name, text in varied[method.name].items()
            },
        )
        for method in methods
    ]


def _by_method(flag: str, assignments: list[str], owners: list[str]) -> dict[str, dict[str, str]]:
    texts: dict[str, dict[str, str]] = {owner: {} for owner in owners}
    for assignment in assignments:
        target, _, text = assignment.partition("=")
        owner, _, name = target.rpartition(".")
        if owner not in owners or not name or not text.strip(", "):
            raise InputError(
                f"{flag} takes METHOD.NAME=VALUE, with METHOD one of "
                f"{name_some(owners, len(owners))}, not {assignment!r}."
            )
        texts[owner][name.replace("-", "_")] = text
    return texts


def _print_results(console: "Console", results: "pd.DataFrame") -> None:
    from mvtensor.bench import summarize
    from mvtensor.bench.tables import tables_of, warnings_of

    summary = summarize(results)
    for table in tables_of(summary):
        console.print(f"\n{table.title}", style="bold")
        console.print(_for_a_terminal(table).laid_out("plain"))
    console.print()
    for warning in warnings_of(summary):
        print_notice(warning)
    failed = results[~results["status"].isin(["ok", "skipped"])]
    for row in failed.drop_duplicates("method").itertuples():
        print_notice(f"{row.method} on {row.dataset}, {row.status}: {row.message}")


def _for_a_terminal(table: "TextTable") -> "TextTable":
    columns = zip(table.header, *table.rows, strict=True)
    kept = [cells for cells in columns if cells[0] not in _LEFT_TO_THE_FILES and any(cells[1:])]
    header, *rows = map(list, zip(*kept, strict=True))
    return replace(table, header=header, rows=rows)
