"""What a fitted model found, as DataFrames.

Each function takes a fitted estimator. Those that also take `views` want the data that it was
fitted on, and read only a bounded sample of the rows, so they are quick at any size.
"""

from mvtensor.explain.annotation import annotate
from mvtensor.explain.association import associations
from mvtensor.explain.co_clustering import Consensus, consensus
from mvtensor.explain.features import marker_effects, markers
from mvtensor.explain.levels import hierarchy
from mvtensor.explain.maps import sample_map
from mvtensor.explain.outcomes import Survival, survival
from mvtensor.explain.paragraph import methods_paragraph
from mvtensor.explain.patients import patient_table
from mvtensor.explain.profiles import top_features
from mvtensor.explain.resampling import stability
from mvtensor.explain.tables import (
    assignments,
    candidate_scores,
    cluster_sizes,
    composition,
    confusion,
    convergence,
    view_weights,
)
from mvtensor.explain.validation import replication
from mvtensor.explain.verdicts import least_certain, view_agreement

__all__ = [
    "Consensus",
    "Survival",
    "annotate",
    "assignments",
    "associations",
    "candidate_scores",
    "cluster_sizes",
    "composition",
    "confusion",
    "consensus",
    "convergence",
    "hierarchy",
    "least_certain",
    "marker_effects",
    "markers",
    "methods_paragraph",
    "patient_table",
    "replication",
    "sample_map",
    "stability",
    "survival",
    "top_features",
    "view_agreement",
    "view_weights",
]
