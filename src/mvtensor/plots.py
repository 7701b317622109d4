"""Plots of a fitted model. Each draws on `ax`, or on a new figure, and returns the axes."""

from mvtensor.explain.plots import *  # noqa: F403
from mvtensor.explain.plots import __all__ as __all__

__path__: list[str] = []  # A package, so that `_moved` is asked for the modules below it.
