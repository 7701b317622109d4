"""Agreement between a clustering and known classes."""

from mvtensor.ops.metrics import *  # noqa: F403
from mvtensor.ops.metrics import __all__ as __all__
