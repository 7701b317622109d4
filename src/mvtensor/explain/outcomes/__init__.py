"""Survival by cluster."""

from mvtensor.explain.outcomes.analysis import Survival, survival

__all__ = ["Survival", "survival"]
