"""From an embedding to labels."""

from mvtensor.ops.partition.kmeans import KMeansFit, kmeans
from mvtensor.ops.partition.prototypes import Prototypes, prototypes_of
from mvtensor.ops.partition.tied_mixture import TiedMixture

__all__ = ["KMeansFit", "Prototypes", "TiedMixture", "kmeans", "prototypes_of"]
