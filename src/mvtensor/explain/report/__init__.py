"""A fit as one HTML page that needs no network."""

from mvtensor.explain.report.writer import write_report

__all__ = ["write_report"]
