"""Flags that `cluster` and `predict` share, and the parsing of a method's settings."""

import ast
import inspect
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter, Token

from mvtensor.core.errors import InputError, name_some

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from mvtensor.core.blocks import Compute
    from mvtensor.core.data import MultiViewData

_WORDS = {"none": None, "true": True, "false": False}


def _expand_home(_: object, tokens: Sequence[Token]) -> Path:
    """A shell leaves the tilde of ``--output=~/out`` alone."""
    return Path(tokens[0].value).expanduser()


def _split_at_commas(_: object, tokens: Sequence[Token]) -> list[str]:
    return [name.strip() for token in tokens for name in token.value.split(",")]


Names = Annotated[list[str] | None, Parameter(converter=_split_at_commas, metavar="NAMES")]
Column = Annotated[str | None, Parameter(metavar="COLUMN")]
# Not split as they are parsed, since a column's own name may hold a comma.
Columns = Annotated[list[str] | None, Parameter(metavar="COLUMNS")]
Kinds = Annotated[
    list[str] | None, Parameter(name="--kind", converter=_split_at_commas, metavar="VIEW=KIND")
]
TableFormat = Annotated[Literal["csv", "parquet"], Parameter(name="--format")]
OutputFolder = Annotated[Path, Parameter(alias="-o", metavar="DIR", converter=_expand_home)]


@Parameter(name="*", group=Group("Large data", sort_key=20))
@dataclass(frozen=True)
class ComputeFlags:
    """Where the work runs.

    Parameters
    ----------
    memory
        The working memory to stay within, such as 2GB. It sets the size of the row blocks.
    device
        A PyTorch device, such as cuda or cuda:1.
    scheduler
        The address of a running Dask scheduler.
    workers
        Start this many Dask workers on this machine.
    scratch
        The folder for state that does not fit in memory.
    """

    memory: Annotated[str | None, Parameter(metavar="SIZE")] = None
    device: str | None = None
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    workers: int | None = None
    scratch: Annotated[Path | None, Parameter(metavar="DIR")] = None


def make_compute(flags: ComputeFlags | None) -> "Compute":
    from mvtensor.core.blocks import Compute

    return Compute(**asdict(flags or ComputeFlags()))


def laziness(compute: "Compute") -> Literal[True, "auto"]:
    """Under a memory limit every array stays on disk, and otherwise only the large ones."""
    return "auto" if compute.memory is None else True


def check_takes(function: Callable[..., object], argument: str, flag: str, who: str) -> None:
    """Refuse a flag, such as --batch, for which a method lacks the argument."""
    if argument not in inspect.signature(function).parameters:
        raise InputError(f"{who} does not take {flag}. The default method does.")


def parse_settings(assignments: Iterable[str]) -> dict[str, object]:
    """``["rank=7", "basis=graph"]`` as ``{"rank": 7, "basis": "graph"}``."""
    settings = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise InputError(
                f"--set takes NAME=VALUE, as in --set max_iter=50, not {assignment!r}."
            )
        settings[name.replace("-", "_")] = parse_value(text)
    return settings


def parse_value(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)


def parse_scaling(text: str, view_names: Sequence[str]) -> str | list[str | None] | None:
    """One scaling for all views, one for each in order, or ``view=scaling`` for some of them."""
    given = _by_view(text, view_names, "--scaling", "SCALING")
    names = [given.get(view, "auto") for view in view_names] if isinstance(given, dict) else given
    scalings = [None if name.lower() == "none" else name for name in names]
    return scalings[0] if isinstance(given, list) and len(given) == 1 else scalings


def parse_weights(text: str, view_names: Sequence[str]) -> dict[str, float]:
    """One weight for each view in order, or ``view=weight``."""
    given = _by_view(text, view_names, "--view-weights", "WEIGHT")
    try:
        pairs = given.items() if isinstance(given, dict) else zip(view_names, given, strict=True)
        return {view: float(weight) for view, weight in pairs}
    except ValueError:
        raise InputError(
            f"--view-weights takes a number for each of {name_some(view_names, 20)}, as in "
            f"{view_names[0]}=2, not {text!r}."
        ) from None


def _by_view(
    text: str, view_names: Sequence[str], flag: str, what: str
) -> list[str] | dict[str, str]:
    """The values between the commas, by view if they are written ``view=value``."""
    items = [[part.strip() for part in item.rpartition("=")] for item in text.split(",")]
    views, values = [view for view, _, _ in items], [value for _, _, value in items]
    if not any(views):
        return values
    if not all(views):
        raise InputError(f"{flag} {text} names some views and not others. Write VIEW={what}.")
    if unknown := [view for view in views if view not in view_names]:
        raise InputError(
            f"{flag} names {name_some(unknown)}, but the views are {name_some(view_names, 20)}."
        )
    return dict(zip(views, values, strict=True))


def parse_kinds(items: Iterable[str] | None) -> dict[str, str]:
    """The reader checks the views' names, which are not yet known."""
    from mvtensor.methods.relations import RELATION_KINDS
    from mvtensor.ops.scaling import TABLE_KINDS

    known, kinds = [*TABLE_KINDS, *RELATION_KINDS, "auto"], dict[str, str]()
    for item in items or ():
        view, _, kind = (part.strip() for part in item.rpartition("="))
        if not view or kind not in known:
            raise InputError(
                f"--kind takes VIEW=KIND, not {item!r}. The kinds are {', '.join(known)}."
            )
        if kinds.setdefault(view, kind) != kind:
            raise InputError(f"--kind gives the view {view!r} two kinds.")
    return kinds


def possible_columns(*flags: Iterable[str] | None) -> list[str]:
    """All that the values of some `Columns` flags could name."""
    texts = [text for flag in flags for text in flag or ()]
    return list(dict.fromkeys(texts + [name.strip() for text in texts for name in text.split(",")]))


def columns_named(data: "MultiViewData", texts: Iterable[str], flag: str) -> str | list[str]:
    """The annotation that a `Columns` flag means, or a list if it means several."""
    parts = ([text] if text in data.annotations else text.split(",") for text in texts)
    found = (str(data.per_sample(name.strip(), flag).name) for part in parts for name in part)
    names = list(dict.fromkeys(found))
    return names[0] if len(names) == 1 else names


def changed_flags(flags: "DataclassInstance | None") -> dict[str, object]:
    """The fields of a dataclass of flags that are not at their defaults, by flag."""
    if flags is None:
        return {}
    return {
        "--" + field.name.replace("_", "-"): ",".join(value) if isinstance(value, list) else value
        for field in fields(flags)
        if (value := getattr(flags, field.name)) != field.default
    }


def command_line(command: str, files: Iterable[Path], flags: Mapping[str, object]) -> str:
    """The shell command that repeats a run. A list repeats its flag, and None leaves it out."""
    words = ["mvtensor", command, *(f"./{f}" if str(f)[0] == "-" else str(f) for f in files)]
    for flag, values in flags.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, bool):
                words += [flag] * value
            elif value is not None:
                words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return shlex.join(words)
