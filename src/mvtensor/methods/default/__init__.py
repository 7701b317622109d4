"""The default method's stages, which docs/default-method.md describes step by step."""

from mvtensor.methods.default.solver import Fuse, Link, Partition, Place, Reduce, Scale, Stages

__all__ = ["Fuse", "Link", "Partition", "Place", "Reduce", "Scale", "Stages"]
