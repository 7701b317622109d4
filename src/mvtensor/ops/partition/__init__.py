"""From an embedding to labels."""

from mvtensor.ops.partition.gaussians import Gaussians, Parts, dependence, gaussians_of, refine
from mvtensor.ops.partition.kmeans import KMeansFit, kmeans
from mvtensor.ops.partition.prototypes import Prototypes, prototypes_of

__all__ = [
    "Gaussians",
    "KMeansFit",
    "Parts",
    "Prototypes",
    "dependence",
    "gaussians_of",
    "kmeans",
    "prototypes_of",
    "refine",
]
