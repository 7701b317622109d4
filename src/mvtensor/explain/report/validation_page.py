"""The page of a second cohort, with the verdict first."""

from collections.abc import Mapping, Sequence

from mvtensor.explain.report.page import MAX_CLUSTERS_LISTED, filled
from mvtensor.explain.validation.study import Validation


def render_validation(
    study: Validation, drawn: Mapping[str, Mapping[str, bytes]], warned: Sequence[str], command: str
) -> bytes:
    """The page as UTF-8, with the figures, the run's warnings and its shell command."""
    table, model = study.replication, study.cohort.model
    return filled(
        "validation.html",
        study.placed,
        study.compared,
        drawn,
        study=study,
        method=type(model),
        has_clusters=getattr(model, "has_clusters_", None),
        table=table,
        clusters=table.nlargest(MAX_CLUSTERS_LISTED, "n").sort_index(),
        cautions=list(dict.fromkeys([*study.notices, *warned])),
        n_novel=study.placed.n_novel,
        command=command,
    )
