"""Comparing methods against true classes, and choosing settings without them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mvtensor.bench.criterion import neighbor_agreement
    from mvtensor.bench.methods import Method
    from mvtensor.bench.runner import benchmark
    from mvtensor.bench.search import LabelFreeSearch
    from mvtensor.bench.summary import summarize

__all__ = ["LabelFreeSearch", "Method", "benchmark", "neighbor_agreement", "summarize"]

# Loaded on first use, so that a worker process starts with only what its method needs.
_MODULE_OF = {
    "LabelFreeSearch": "search",
    "Method": "methods",
    "benchmark": "runner",
    "neighbor_agreement": "criterion",
    "summarize": "summary",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
