"""Graphs, distances, coordinates and covariates, turned into the plain tables that solvers take."""

from mvtensor.core.data.columns import KindsSetting
from mvtensor.methods.relations.covariates import Covariates
from mvtensor.methods.relations.kinds import RELATION_KINDS, view_kinds

__all__ = ["RELATION_KINDS", "Covariates", "KindsSetting", "view_kinds"]
