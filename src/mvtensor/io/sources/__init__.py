"""Where a format meets inference: each kind of file as the views, classes and facts it holds."""

from mvtensor.io.sources.dispatch import read_file

__all__ = ["read_file"]
