"""All that follows the labels of a second cohort, worked out once for the report and the files."""

import numpy as np
import pandas as pd

from mvtensor.explain.clustering import Clustering
from mvtensor.explain.outcomes import Survival
from mvtensor.explain.paragraph import methods_paragraph
from mvtensor.explain.study import Comparisons, survival_tables
from mvtensor.explain.validation.cohort import NewCohort
from mvtensor.explain.validation.markers import shared_markers
from mvtensor.explain.validation.verdict import judge


class Validation:
    """`placed` has the labels to report, in which novel samples may be in no cluster.

    The verdict is on the whole `cohort`, since leaving those out would flatter it.
    """

    def __init__(
        self,
        cohort: NewCohort,
        placed: Clustering,
        annotations: pd.DataFrame,
        survival: Survival | None,
    ) -> None:
        self.cohort, self.placed, self.survival = cohort, placed, survival
        self.markers = shared_markers(cohort)
        self.replication = judge(cohort, self.markers, None, np.random.default_rng(0))
        self.notices: list[str] = self.replication.attrs["notices"]
        self.compared = Comparisons.of(placed, placed.facts(annotations, "annotations"), survival)
        self.paragraph = methods_paragraph(
            cohort.model,
            replication=self.replication,
            survival=survival,
            associations=self.compared.associations,
        )

    @property
    def verdict(self) -> str:
        table = self.replication
        n_good, n_all = int(table["replicates"].sum()), len(table)
        if table["igp"].isna().all():
            return "Replication cannot be judged on these samples"
        if n_good in (0, n_all):
            return f"{'Every' if n_good else 'No'} cluster replicates"
        return f"{n_good:,} of the {n_all:,} clusters replicate{'s' * (n_good == 1)}"

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table by the name of its file. No index carries anything."""
        tables = {"replication": self.replication.reset_index()} | self.compared.tables()
        return tables | (survival_tables(self.placed, self.survival) if self.survival else {})

    def texts(self) -> dict[str, str]:
        return {"methods.txt": self.paragraph} | self.compared.texts()
