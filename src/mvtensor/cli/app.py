"""The entry point: finds the command, and turns what can go wrong into a message and a status."""

import io
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from mvtensor import __version__
from mvtensor.cli.benchmark import benchmark
from mvtensor.cli.cluster import cluster
from mvtensor.cli.console import make_console, print_error, warnings_as_notices
from mvtensor.cli.demo import demo
from mvtensor.cli.inspect import inspect
from mvtensor.cli.methods import methods
from mvtensor.cli.predict import predict
from mvtensor.core.errors import MvtensorError

app = App(
    name="mvtensor",
    help="Multi-view clustering: one grouping from several feature tables of the same samples.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)
_COMMANDS: list[Callable[..., None]] = [demo, inspect, cluster, predict, benchmark, methods]
for position, command in enumerate(_COMMANDS):
    app.command(command, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, or 1 for bad input, 2 for bad flags and 130 for Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings_as_notices(), _unwinding_on_terminate():
            app(
                sys.argv[1:] if arguments is None else arguments,
                print_error=False,
                exit_on_error=False,
                result_action="return_none",
            )
    except CycloptsError as error:
        might_be_setting = isinstance(error, UnknownOptionError) and error.target is cluster
        hint = " A method's own settings are given as --set NAME=VALUE." * might_be_setting
        print_error(f"{error}{hint} See --help.")
        return 2
    except MvtensorError as error:
        print_error(error)
        return 1
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}." if error.filename else error)
        return 1
    except MemoryError:
        print_error("Out of memory. Pass --memory (such as --memory 2GB) to work in blocks.")
        return 1
    except KeyboardInterrupt:
        make_console(stderr=True).print("Interrupted.")
        return 128 + signal.SIGINT
    return 0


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
