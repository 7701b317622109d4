"""Checking views, telling their kinds, and scaling them."""

from mvtensor.ops.scaling.robust import robust_scaler
from mvtensor.ops.scaling.scalers import (
    SCALINGS,
    TABLE_KINDS,
    Scaler,
    choose_scalings,
    fit_scalers,
    name_scalings,
    scaled,
)
from mvtensor.ops.scaling.statistics import CACHED_CELLS, ViewStatistics, statistics_of, survey
from mvtensor.ops.scaling.summary import ViewSummary, describe_views

__all__ = [
    "CACHED_CELLS",
    "SCALINGS",
    "TABLE_KINDS",
    "Scaler",
    "ViewStatistics",
    "ViewSummary",
    "choose_scalings",
    "describe_views",
    "fit_scalers",
    "name_scalings",
    "robust_scaler",
    "scaled",
    "statistics_of",
    "survey",
]
