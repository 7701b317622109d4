"""The default method, which docs/default-method.md describes step by step."""

from mvtensor.methods.default.fusion import Fusion, fuse
from mvtensor.methods.default.labelling import small_pieces
from mvtensor.methods.default.placing import Mixture, Neighbourhood, Placement, Placer
from mvtensor.methods.default.reduction import ReducedView, ViewMap
from mvtensor.methods.default.solver import reducer, scaled_sample, solve

__all__ = [
    "Fusion",
    "Mixture",
    "Neighbourhood",
    "Placement",
    "Placer",
    "ReducedView",
    "ViewMap",
    "fuse",
    "reducer",
    "scaled_sample",
    "small_pieces",
    "solve",
]
