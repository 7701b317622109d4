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
from mvtensor.explain.plots.cohorts import two_cohorts
from mvtensor.explain.plots.heatmaps import confusion, markers, view_agreement
from mvtensor.explain.plots.outcomes import associations, hazard_ratios, survival
from mvtensor.explain.plots.overview import heatmap, oncoprint
from mvtensor.explain.plots.scatter import sample_map
from mvtensor.explain.plots.structure import composition, consensus, consensus_by_k, hierarchy
from mvtensor.explain.plots.tissue import tissue

__all__ = [
    "associations",
    "candidate_scores",
    "cluster_sizes",
    "composition",
    "confusion",
    "consensus",
    "consensus_by_k",
    "convergence",
    "hazard_ratios",
    "heatmap",
    "hierarchy",
    "markers",
    "oncoprint",
    "sample_map",
    "stability",
    "survival",
    "tissue",
    "two_cohorts",
    "view_agreement",
    "view_weights",
]
