"""SLR-MVTC: smooth low-rank multi-view tensor clustering."""

from mvtensor.methods.slrmvtc.admm import Settings
from mvtensor.methods.slrmvtc.solve import Labeller, Result, solve

__all__ = ["Labeller", "Result", "Settings", "solve"]
