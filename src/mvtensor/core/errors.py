"""The errors and warnings that mvtensor raises, and helpers for wording them."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class MvtensorError(Exception):
    """A problem that the user can put right. The command prints it without a traceback."""


class InputError(MvtensorError, ValueError):
    """Data, a file or a setting that cannot be used."""


class MissingDependencyError(MvtensorError, ImportError):
    """An optional part is needed and is not installed."""


class MvtensorWarning(UserWarning):
    """The result stands, but there is something to know about it."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or fail with the line that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"This needs the package {module.partition('.')[0]!r}. "
            f'Install it with: pip install "mvtensor[{extra}]"'
        ) from error


def name_some(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names and count the rest: ``'a', 'b' and 7 more``."""
    names = list(names)
    shown = ", ".join(repr(str(name)) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"
