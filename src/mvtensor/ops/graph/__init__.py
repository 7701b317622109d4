"""Neighbours, the graphs made from them, and those graphs' smoothest signals."""

from mvtensor.ops.graph.affinity import (
    adaptive_graph,
    directed_graph,
    locally_scaled_graph,
    random_walk,
    scaled_graph,
    symmetric_graph,
)
from mvtensor.ops.graph.connectivities import connectivities
from mvtensor.ops.graph.neighbours import Neighbours, choose_landmarks, nearest_neighbours
from mvtensor.ops.graph.spectrum import smoothest_vectors

__all__ = [
    "Neighbours",
    "adaptive_graph",
    "choose_landmarks",
    "connectivities",
    "directed_graph",
    "locally_scaled_graph",
    "nearest_neighbours",
    "random_walk",
    "scaled_graph",
    "smoothest_vectors",
    "symmetric_graph",
]
