"""Comparing methods against true classes, and choosing settings without them."""

from mvtensor.bench import *  # noqa: F403
from mvtensor.bench import __all__ as __all__

__path__: list[str] = []  # A package, so that `_moved` is asked for the modules below it.
