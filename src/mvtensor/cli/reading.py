"""The flags that say how to read files, shared by every command that takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mvtensor.cli.options import Names
from mvtensor.core.errors import name_some

if TYPE_CHECKING:
    from rich.console import Console
    from sklearn.base import BaseEstimator

    from mvtensor.core.data import MultiViewData
    from mvtensor.ops.scaling import ViewSummary

_GROUP = Group("Reading files", sort_key=10)


@Parameter(name="*", group=_GROUP, negative=())
@dataclass(frozen=True)
class ReadingFlags:
    """How to read the files. Each flag overrides a guess.

    Parameters
    ----------
    annotations
        A table of facts about the samples, such as batch or survival. They are never features.
    views
        The variables, sheets or modalities that are views, separated by commas.
    labels
        The column or variable that holds the true classes, or "none". It is never a feature.
    id_column
        The column or variable that holds the sample IDs, or "none".
    ignore
        Columns, variables or sheets to leave out, separated by commas.
    samples_in
        "rows" or "columns": one for all views, or one for each, separated by commas.
    header_row
        The line that holds the column names, counted from 1; 0 when there is none.
    separator
        The character between the cells of a text table; also "tab" or "space".
    decimal
        The decimal mark of a text table.
    missing
        More spellings of a missing value, separated by commas.
    encoding
        The encoding of text files, such as cp1252 or utf-16.
    mask
        The samples × views variable that marks which views each sample has, or "none".
    layer
        The layer of an .h5ad, .h5mu, Loom or R file to read, or a report's quantity, such as iBAQ.
    min_overlap
        The share of its IDs that the smaller of two tables must have in the other.
    id_pattern
        A regular expression for the part of an ID that the tables share, or "none" to match IDs
        only as they are spelt.
    long
        The columns of a long table, as SAMPLE,FEATURE,VALUE[,VIEW], or "none".
    keep
        Rows, columns or views that are data, whatever they look like, such as outcomes.
    """

    annotations: Annotated[Path | None, Parameter(metavar="FILE")] = None
    views: Names = None
    labels: str | None = None
    id_column: str | None = None
    ignore: Names = None
    samples_in: Names = None
    header_row: int | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: Names = None
    encoding: str = "utf-8"
    mask: str | None = None
    layer: str | None = None
    min_overlap: float = 0.25
    id_pattern: Annotated[str | None, Parameter(metavar="REGEX")] = None
    long: Names = None
    keep: Names = None


def read(
    files: Sequence[Path],
    flags: ReadingFlags | None = None,
    *,
    truth: Path | None = None,
    kinds: Mapping[str, str] | None = None,
    facts: Sequence[str] = (),
    lazy: bool | Literal["auto"] = False,
    model: "BaseEstimator | None" = None,
) -> "MultiViewData":
    """Read the files as the flags say. `model` is the fitted estimator that they are meant for.

    `facts` names the columns that are annotations, even if they stand in a view's table.
    """
    from mvtensor.io import read_views

    options = asdict(flags or ReadingFlags())
    return read_views(
        *files, truth=truth, kinds=kinds, facts=facts, lazy=lazy, model=model, **options
    )


def describe(data: "MultiViewData") -> "list[ViewSummary]":
    """Each view as a fit will take it."""
    from mvtensor.methods.relations import view_kinds
    from mvtensor.ops.scaling import describe_views

    return describe_views(data, kinds=view_kinds(data))


def print_summary(data: "MultiViewData", console: "Console", *, kinds: bool = True) -> None:
    """Show in a few lines what was read. Views on disk are not worth a pass for this."""
    import pandas as pd

    from mvtensor.core.data import is_stored

    heading = f"{count(data.n_samples, 'sample')} in {count(len(data.views), 'view')}"
    if data.labels is not None:
        heading += f", with {count(pd.Series(data.labels).nunique(), 'known class', 'es')}"
    console.print(heading)
    details = [["on disk"] if is_stored(view) else [] for view in data.views]
    if not any(details):
        for detail, view in zip(details, describe(data), strict=True):
            detail += [view.kind] * kinds
            if view.n_missing_samples:
                detail.append(f"{count(view.n_missing_samples, 'sample')} missing")
            if view.n_missing_cells:
                detail.append(f"{count(view.n_missing_cells, 'cell')} missing")
    for name, values, detail in zip(data.view_names, data.views, details, strict=True):
        console.print(f"  {name}: {', '.join([count(values.shape[1], 'feature'), *detail])}")
    if len(names := data.annotations.columns):
        console.print(f"Annotations: {name_some(names, 12)}")
    print_notices(data, console)


def print_notices(data: "MultiViewData", console: "Console") -> None:
    for notice in data.notices:
        console.print(f"Notice: {notice}")


def count(number: int, noun: str, plural_ending: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural_ending}"
