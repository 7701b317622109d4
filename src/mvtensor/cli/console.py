"""Printing for the commands."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from mvtensor.core.errors import MvtensorError


class _Output(Console):
    """Standard output, which is named when it fails: else a results folder would get the blame."""

    def __exit__(self, *failure: object) -> None:
        try:
            super().__exit__(*failure)  # Each print ends here, by writing its text.
        except OSError as error:
            # Python would try the unwritten text again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise MvtensorError(f"Cannot write to standard output: {error.strerror}.") from error


def make_console(*, stderr: bool = False) -> Console:
    """A console that prints text as it is: an ID such as ``[red]`` is never read as markup."""
    kind = Console if stderr else _Output
    return kind(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_notice(message: object) -> None:
    console = make_console(stderr=True)
    with console.capture() as captured:
        console.print(Text.assemble(("Notice: ", "yellow"), str(message)))
    # A progress bar keeps clear of what goes through sys.stderr, but not of another console.
    sys.stderr.write(captured.get())


def print_error(message: object) -> None:
    make_console(stderr=True).print(Text.assemble(("Error: ", "bold red"), str(message)))


@contextmanager
def warnings_as_notices() -> Iterator[list[str]]:
    """Print each warning made inside the block once, as a notice, and list them."""
    notices: list[str] = []

    def show(message: object, *_: object, **__: object) -> None:
        if str(message) not in notices:
            notices.append(str(message))
            print_notice(message)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield notices
