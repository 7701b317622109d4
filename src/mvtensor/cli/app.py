"""The entry point. It imports the commands late, so that Ctrl-C is caught from the start."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, or 1 for bad input, 2 for bad flags and 130 for Ctrl-C."""
    if arguments is None:
        _spare_the_collector()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _unwinding_on_terminate():
            from mvtensor.cli.commands import run

            return run(sys.argv[1:] if arguments is None else arguments)
    except (KeyboardInterrupt, Exception) as error:
        if not _comes_from_interrupt(error):
            raise
        print("Interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT


def _spare_the_collector() -> None:
    """The libraries' many objects live to the end, and searching them for cycles slows a run."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def _comes_from_interrupt(error: BaseException | None) -> bool:
    """A compiled library that is interrupted as it loads raises an error of its own."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt)
        or _comes_from_interrupt(error.__cause__ or error.__context__)
    )


@contextmanager
def _unwinding_on_terminate() -> Iterator[None]:
    """A job scheduler's SIGTERM, or a closed terminal's SIGHUP, would skip every clean-up."""
    stops = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    # One that is ignored, as under nohup, stays so.
    fatal = [number for number in stops if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
