"""The files that a benchmark leaves in its folder."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from mvtensor.bench.labelled import LabelledSet
from mvtensor.bench.summary import summarize
from mvtensor.bench.tables import accuracy_matrix, as_latex, as_markdown, tables_of
from mvtensor.io.results import output_folder, write_csv

FILES = ["results.csv", "summary.csv", "results.md", "results.tex", "results.html"]


class _OnlyCheckingError(Exception):
    """Leaves `output_folder` before it replaces anything."""


def check_destination(folder: Path, inputs: Iterable[Path] = ()) -> None:
    with suppress(_OnlyCheckingError), output_folder(folder, FILES, inputs=inputs):
        raise _OnlyCheckingError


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
    with output_folder(folder, FILES) as staging:
        write_csv(staging / "results.csv", results)
        write_csv(staging / "summary.csv", summary)
        for name, text in texts.items():
            (staging / name).write_text(text, encoding="utf-8", errors="backslashreplace")
