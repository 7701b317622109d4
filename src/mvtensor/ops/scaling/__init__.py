"""Checking views, telling their kinds, and scaling them."""

from mvtensor.ops.scaling.fitting import (
    ScalingSetting,
    choose_scalings,
    fit_scaler,
    fit_scalers,
    scaled,
)
from mvtensor.ops.scaling.kinds import TABLE_KINDS
from mvtensor.ops.scaling.scalers import SCALINGS, Scaler
from mvtensor.ops.scaling.statistics import CACHED_CELLS, ViewStatistics, statistics_of, survey
from mvtensor.ops.scaling.summary import ViewSummary, describe_views

__all__ = [
    "CACHED_CELLS",
    "SCALINGS",
    "TABLE_KINDS",
    "Scaler",
    "ScalingSetting",
    "ViewStatistics",
    "ViewSummary",
    "choose_scalings",
    "describe_views",
    "fit_scaler",
    "fit_scalers",
    "scaled",
    "statistics_of",
    "survey",
]
