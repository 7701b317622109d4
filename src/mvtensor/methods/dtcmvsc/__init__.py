"""DTCMVSC: dual-tensor constrained multi-view subspace clustering."""

from mvtensor.methods.dtcmvsc.admm import Settings
from mvtensor.methods.dtcmvsc.labelling import Labeller
from mvtensor.methods.dtcmvsc.solve import Result, solve

__all__ = ["Labeller", "Result", "Settings", "solve"]
