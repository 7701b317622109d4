"""Public multi-view data sets by name, and synthetic ones."""

from mvtensor.bench.datasets import *  # noqa: F403
from mvtensor.bench.datasets import __all__ as __all__
