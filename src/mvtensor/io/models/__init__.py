"""Saving a fitted estimator, without pickle. docs/model-format.md describes the file."""

from mvtensor.io.models.archive import load, save

__all__ = ["load", "save"]
