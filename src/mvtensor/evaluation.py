"""Comparing methods against true classes, and choosing settings without them."""

from mvtensor.bench import *  # noqa: F403
from mvtensor.bench import __all__ as __all__
