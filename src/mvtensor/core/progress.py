"""How far a long computation has come. Library code reports; only a listener shows it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def report(stage: str, done: int, total: int) -> None:
    """Tell the current listener, if any, that `done` of a stage's `total` steps are over."""
    if listener := _listener.get():
        listener(stage, done, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the reports made inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the progress of the fits made inside the block, on a terminal or in a notebook.

    The bar goes to standard error, and disappears when the block ends.

    Returns
    -------
    context manager

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(100, random_state=0)
    >>> with mvt.progress_bar():
    ...     model = mvt.MultiViewClustering(5, random_state=0).fit(data)
    """
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def show(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total)

        with listening(show):
            yield
