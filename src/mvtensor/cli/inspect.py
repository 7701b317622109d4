"""`mvtensor inspect`: show what was understood, before any fitting."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from mvtensor.cli.console import make_console
from mvtensor.cli.options import Kinds, parse_kinds
from mvtensor.cli.reading import ReadingFlags, count, describe, print_notices, read
from mvtensor.core.errors import name_some

if TYPE_CHECKING:
    from mvtensor.core.data import MultiViewData
    from mvtensor.ops.scaling import ViewSummary

_NAMES_SHOWN = 3
_CLASSES_SHOWN = 12


def inspect(
    *files: Annotated[Path, Parameter(required=True)],
    kinds: Kinds = None,
    truth: Path | None = None,
    json: bool = False,
    reading: ReadingFlags | None = None,
) -> None:
    """Show the views, samples and labels that the files hold.

    Parameters
    ----------
    files
        A table for each view, or one file that holds several views.
    kinds
        What a view holds, in place of the guess, as for `mvtensor cluster`.
    truth
        A file of known classes.
    json
        Print JSON, for scripts.
    """
    data = read(files, reading, truth=truth, kinds=parse_kinds(kinds), lazy="auto")
    found = _as_json(data)
    if json:
        make_console().print(dumps(found, indent=2))
    else:
        _print(found)
        _print_guesses(data)
        print_notices(data, make_console())


def _as_json(data: "MultiViewData") -> dict[str, Any]:
    import pandas as pd
    from scipy import sparse

    from mvtensor.core.data import is_stored

    summaries = describe(data)
    views = [
        asdict(summary)
        | {
            "sparse": sparse.issparse(view[:1]),
            "on_disk": is_stored(view),
            "first_features": features and features[:_NAMES_SHOWN],
        }
        for summary, view, features in zip(summaries, data.views, data.feature_names, strict=True)
    ]
    sizes = None if data.labels is None else pd.Series(data.labels).value_counts()
    return {
        "n_samples": data.n_samples,
        "n_complete_samples": _count_complete(data, summaries),
        "first_sample_ids": None
        if data.sample_ids is None
        else data.sample_ids[:_NAMES_SHOWN].tolist(),
        "n_classes": None if sizes is None else len(sizes),
        "n_labelled": 0 if sizes is None else int(sizes.sum()),
        "class_sizes": None if sizes is None else {str(c): int(n) for c, n in sizes.items()},
        "views": views,
        "annotations": list(map(str, data.annotations)),
        "guesses": list(map(asdict, data.guesses)),
        "notices": data.notices,
    }


def _count_complete(data: "MultiViewData", summaries: list["ViewSummary"]) -> int:
    """The samples that have every view."""
    import numpy as np

    from mvtensor.core.data import absent_rows

    lacks_one = np.zeros(data.n_samples, dtype=bool)
    for view, summary in zip(data.views, summaries, strict=True):
        step = max(1, 2**22 // view.shape[1])
        for start in range(0, data.n_samples if summary.n_missing_samples else 0, step):
            lacks_one[start : start + step] |= absent_rows(view[start : start + step])
    return int((~lacks_one).sum())


def _print(found: dict[str, Any]) -> None:
    from rich.table import Column, Table

    console = make_console()
    n_samples, ids = found["n_samples"], found["first_sample_ids"]
    console.print(
        f"{count(n_samples, 'sample')}, {found['n_complete_samples']:,} of them in every view. "
        + (f"IDs start {name_some(ids)}." if ids else "No IDs: samples go by position.")
    )
    numbers = ["Samples", "Features", "Missing cells", "Non-zero"]
    table = Table(
        Column("View", overflow="fold"),
        *(Column(heading, justify="right") for heading in numbers),
        "Kind",
        "Scaling",
        box=None,
        pad_edge=False,
    )
    for view in found["views"]:
        table.add_row(
            view["name"],
            f"{n_samples - view['n_missing_samples']:,}",
            f"{view['n_features']:,}",
            f"{view['n_missing_cells']:,}",
            f"{view['density']:.1%}",
            view["kind"],
            view["scaling"],
        )
    console.print("", table, "", sep="\n")
    for view in found["views"]:
        if view["first_features"]:
            console.print(f"Features of {view['name']} start {name_some(view['first_features'])}.")
    if found["annotations"]:
        console.print(f"Annotations: {name_some(found['annotations'], _CLASSES_SHOWN)}")
    if found["class_sizes"] is None:
        console.print("No true classes. --truth or --labels names them.")
        return
    sizes = [f"{name} ({size:,})" for name, size in found["class_sizes"].items()]
    shown = ", ".join(sizes[:_CLASSES_SHOWN]) + ", ..." * (len(sizes) > _CLASSES_SHOWN)
    console.print(
        f"{count(len(sizes), 'class', 'es')} for {count(found['n_labelled'], 'sample')}: {shown}"
    )


def _print_guesses(data: "MultiViewData") -> None:
    console = make_console()
    for place in dict.fromkeys(guess.place for guess in data.guesses):
        console.print(f"\nGuessed for {place}, with the flag that overrides each:")
        for guess in (guess for guess in data.guesses if guess.place == place):
            console.print(
                f"  {guess.flag} {guess.value}{' (weak)' * guess.is_weak}: {guess.reason}"
            )
    console.print(end="\n" * bool(data.guesses and data.notices))
