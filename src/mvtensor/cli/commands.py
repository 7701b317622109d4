"""The commands, and how their flags are parsed."""

from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from mvtensor import __version__
from mvtensor.cli.benchmark import benchmark
from mvtensor.cli.cluster import cluster
from mvtensor.cli.console import print_error, warnings_as_notices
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


def run(arguments: Sequence[str]) -> int:
    """Run a command, and turn what can go wrong into a message and a status."""
    try:
        with warnings_as_notices():
            app(
                arguments,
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
    return 0
