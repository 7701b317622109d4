"""Whether the clusters of a fit come back in another cohort."""

from mvtensor.explain.validation.verdict import replication

__all__ = ["replication"]
