"""The errors and warnings that mvtensor raises, and helpers for wording them."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class MvtensorError(Exception):
    """A problem that the user can put right. The command prints it without a traceback.

    Catch it to handle every error that mvtensor raises on purpose.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> try:
    ...     mvt.read_views("absent.csv")
    ... except mvt.MvtensorError as error:
    ...     print("absent.csv" in str(error))
    True
    """


class InputError(MvtensorError, ValueError):
    """Data, a file or a setting that cannot be used. It is also a `ValueError`.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> try:
    ...     mvt.metrics.score([0, 0, 1], [0, 1])
    ... except mvt.InputError as error:
    ...     print(error)
    truth has 3 samples, but labels has 2.
    """


class MissingDependencyError(MvtensorError, ImportError):
    """An optional part is needed and is not installed."""


class MvtensorWarning(UserWarning):
    """The result stands, but there is something to know about it.

    Examples
    --------
    A pipeline that nobody watches can turn these warnings into errors:

    >>> import warnings
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(100, random_state=0)
    >>> data.views[0][0, 0] = float("nan")
    >>> with warnings.catch_warnings(action="error", category=mvt.MvtensorWarning):
    ...     mvt.MultiViewClustering(5).fit(data)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    mvtensor.core.errors.MvtensorWarning: Missing cells were filled ...
    """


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
