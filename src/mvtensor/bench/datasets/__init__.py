"""Public multi-view data sets by name, and synthetic ones."""

from mvtensor.bench.datasets.named import cohorts, load, names
from mvtensor.bench.datasets.synthetic import make_views
from mvtensor.bench.datasets.tissue import make_tissue

__all__ = ["cohorts", "load", "make_tissue", "make_views", "names"]
