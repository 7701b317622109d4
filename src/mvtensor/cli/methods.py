"""`mvtensor methods`: what `--method` can name."""

from mvtensor.cli.console import make_console, print_notice
from mvtensor.core.errors import MvtensorError
from mvtensor.methods.registry import get, import_paths
from mvtensor.methods.traits import Condition, Traits


def methods() -> None:
    """List the built-in and installed methods, and what each can do."""
    console = make_console()
    for name, path in import_paths().items():
        try:
            traits = getattr(get(name), "traits", None)
        except MvtensorError as error:
            print_notice(error)
            continue
        if not isinstance(traits, Traits):
            console.print(f"{name:<11} {path}\n{'':<11} It does not state its cost or abilities.")
            continue
        abilities = {"missing views": traits.missing_views, "new samples": traits.new_samples}
        abilities |= {"choosing k": traits.chooses_k, "data on disk": traits.on_disk}
        can = ", ".join(what + _when(holds) for what, holds in abilities.items() if holds)
        order = f"yes{_when(traits.reads_row_order)}" if traits.reads_row_order else "no"
        console.print(f"{name:<11} {traits.source or path}", style="bold")
        console.print(f"{'':<11} Cost in n: {traits.cost or 'unstated'}. Reads row order: {order}.")
        console.print(f"{'':<11} Can do: {can or 'complete views in memory, with k given'}.")


def _when(holds: Condition) -> str:
    return "" if isinstance(holds, bool) else "".join(f" ({k}={v})" for k, v in holds.items())
