"""Plots of a fitted model. Each draws on `ax`, or on a new figure, and returns the axes."""

from mvtensor.explain.plots import *  # noqa: F403
from mvtensor.explain.plots import __all__ as __all__
