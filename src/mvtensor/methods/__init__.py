"""The clustering methods by name, and what a new one builds on.

Importing this loads no method, and no numerical library.
"""

from importlib import import_module

from mvtensor.methods.registry import get, names
from mvtensor.methods.traits import Traits

__all__ = ["MultiViewEstimator", "Traits", "get", "names"]


def __getattr__(name: str) -> type:
    if name != "MultiViewEstimator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.base").MultiViewEstimator
