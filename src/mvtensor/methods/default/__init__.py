"""The default method's stages, which `MultiViewClustering` takes as ``stages=Stages(...)``."""

from mvtensor.methods.default.correct import Correct
from mvtensor.methods.default.count import Count
from mvtensor.methods.default.fusion import Fuse, Link
from mvtensor.methods.default.guide import Guide
from mvtensor.methods.default.partition import Partition
from mvtensor.methods.default.place import Place
from mvtensor.methods.default.reduction import Reduce
from mvtensor.methods.default.scaling import Scale
from mvtensor.methods.default.solver import Stages
from mvtensor.methods.default.verify import Verify

__all__ = [
    "Correct",
    "Count",
    "Fuse",
    "Guide",
    "Link",
    "Partition",
    "Place",
    "Reduce",
    "Scale",
    "Stages",
    "Verify",
]
