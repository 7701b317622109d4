"""Graphs, distances, coordinates and covariates, turned into the plain tables that solvers take."""

from mvtensor.methods.relations.covariates import Covariates
from mvtensor.methods.relations.kinds import (
    RELATION_KINDS,
    KindsSetting,
    declared_kinds,
    view_kinds,
)

__all__ = ["RELATION_KINDS", "Covariates", "KindsSetting", "declared_kinds", "view_kinds"]
