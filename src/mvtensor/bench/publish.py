"""The files that a benchmark leaves in its folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from mvtensor.bench import journal
from mvtensor.bench.labelled import LabelledSet
from mvtensor.bench.summary import summarize
from mvtensor.bench.tables import accuracy_matrix, as_latex, as_markdown, tables_of
from mvtensor.core.errors import InputError
from mvtensor.io.results.checksums import verify_times
from mvtensor.io.results.destinations import results_folder
from mvtensor.io.results.staging import Staging
from mvtensor.io.results.tables import write_csv

FILES = ["results.csv", "summary.csv", "results.md", "results.tex", "results.html"]


@contextmanager
def destination(folder: Path, inputs: Iterable[Path], overwrite: bool) -> Iterator[Staging]:
    """Hold the folder for a whole benchmark, which adds to its journal as it goes."""
    with results_folder(
        folder, FILES, inputs=inputs, overwrite=overwrite, unrecorded=_unrecorded
    ) as staging:
        path = folder / journal.FILE_NAME
        if not overwrite and path.exists() and not journal.is_journal(path):
            raise InputError(
                f"{path} is no earlier result, and the runs would be added to it. "
                "Choose another output folder, or add --overwrite."
            )
        yield staging


def _unrecorded(folder: Path) -> dict[str, bool]:
    """The results of versions up to 0.2.0, which kept no checksums."""
    is_ours = journal.is_journal(folder / journal.FILE_NAME)
    return verify_times(folder, FILES, last=FILES[-1]) if is_ours else {}


def write(folder: Path, results: pd.DataFrame, sets: list[LabelledSet]) -> None:
    from mvtensor.bench.page import render_page

    summary = summarize(results)
    tables = tables_of(summary)
    # The page draws this one.
    printed = [accuracy_matrix(summary), *tables]
    texts = {
        "results.md": "\n".join(map(as_markdown, printed)),
        "results.tex": "\n".join(map(as_latex, printed)),
        "results.html": render_page(results, summary, tables, sets),
    }
    write_csv(folder / "results.csv", results)
    write_csv(folder / "summary.csv", summary)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", errors="backslashreplace")
