"""Plots of a fitted model. Each draws on `ax`, or on a new figure, and returns the axes.

The numbers behind them are in `mvtensor.explain`.
"""

from mvtensor.explain.plots.charts import (
    candidate_scores,
    cluster_sizes,
    convergence,
    stability,
    view_weights,
)
from mvtensor.explain.plots.heatmaps import confusion, markers, view_agreement
from mvtensor.explain.plots.scatter import sample_map

__all__ = [
    "candidate_scores",
    "cluster_sizes",
    "confusion",
    "convergence",
    "markers",
    "sample_map",
    "stability",
    "view_agreement",
    "view_weights",
]
