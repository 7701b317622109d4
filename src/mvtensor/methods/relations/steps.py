"""What a fit learnt about making each view a table, and how new samples go the same way."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.data.pairwise import PAIRWISE_KINDS
from mvtensor.core.errors import MvtensorWarning
from mvtensor.core.types import View
from mvtensor.methods.host_rows import host_rows
from mvtensor.methods.relations.components import Components
from mvtensor.methods.relations.covariates import Covariate
from mvtensor.methods.relations.distances import PrincipalCoordinates
from mvtensor.methods.relations.graphs import GraphTable
from mvtensor.methods.relations.kinds import COORDINATES, GRAPH, RELATION_KINDS
from mvtensor.methods.relations.new_relations import new_distance_table, new_graph_table
from mvtensor.methods.relations.regression import Regression
from mvtensor.methods.relations.tissue import Neighbourhoods, TissueProfile
from mvtensor.ops.scaling import Scaler


@dataclass
class Steps:
    """Those of one view, in the order in which they apply. None skips a step."""

    embedding: PrincipalCoordinates | None = None
    graph: GraphTable | None = None
    regression: Regression | None = None
    components: Components | None = None
    """For the graphs and the tissue to smooth."""
    profile: TissueProfile | None = None

    @property
    def scaler(self) -> Scaler | None:
        """That of the view as it was given, if the solver gets another table in its place."""
        if self.regression is not None:
            return self.regression.scaler
        return None if self.profile is None or self.components is None else self.components.scaler


@dataclass
class Relations:
    """`design` and `sections` are the fitted samples'.

    The method may take samples that lack a view, and a view that does not vary at all.
    """

    kinds: list[str]
    steps: list[Steps]
    covariates: list[Covariate]
    design: np.ndarray
    sections: np.ndarray
    n_sections: int
    takes_gaps: bool
    takes_constants: bool
    widths: list[int] = field(default_factory=list)
    """Of the tables."""

    def is_replaced(self, index: int) -> bool:
        return self.kinds[index] in RELATION_KINDS or self.steps[index].scaler is not None

    def over_samples(self, view_names: Sequence[str]) -> list[str]:
        """The views whose columns are samples."""
        pairs = zip(view_names, self.kinds, strict=True)
        return [name for name, kind in pairs if kind in PAIRWISE_KINDS]

    def is_empty(self, index: int) -> bool:
        """Coordinates have no table of their own, and nor has a graph that tells nothing."""
        is_graph = self.kinds[index] == GRAPH
        return self.kinds[index] == COORDINATES or (is_graph and self.steps[index].graph is None)

    def tables(
        self,
        data: MultiViewData,
        design: np.ndarray,
        sections: np.ndarray | None,
        fitted_ids: np.ndarray | None,
        compute: Compute | None,
    ) -> MultiViewData:
        """For samples whose views are lined up with the fitted ones."""
        views, scores = list(data.views), {}
        for index, steps in enumerate(self.steps):
            if self.kinds[index] in (GRAPH, COORDINATES):
                continue
            if steps.embedding is not None:
                views[index] = new_distance_table(steps.embedding, data, index, fitted_ids)
            if steps.regression is not None:
                views[index] = steps.regression.residuals(views[index], design, compute)
            if steps.components is not None:
                scores[index] = steps.components.of_view(views[index], compute)
        for index, steps in enumerate(self.steps):
            if steps.graph is not None:
                rows = new_graph_table(steps.graph, data, index, fitted_ids, [*scores.values()])
                views[index] = self.with_gaps(rows, views)
                if steps.regression is not None:
                    views[index] = steps.regression.residuals(views[index], design, compute)
        profiles = {i: steps.profile for i, steps in enumerate(self.steps) if steps.profile}
        if profiles:
            index = self.kinds.index(COORDINATES)
            near = Neighbourhoods.of(data.view_names[index], data.views[index], sections)
            for index, profile in profiles.items():
                views[index] = profile.of(scores[index], near)
            for notice in self._tissue_notices(near, profiles, scores, sections is None):
                warnings.warn(notice, MvtensorWarning, stacklevel=4)
        return self.assembled(data, views, scores)

    def with_gaps(self, rows: np.ndarray, views: Sequence[View]) -> np.ndarray:
        """A sample without links lacks the graph, as long as it has some table to be placed by."""
        unlinked = np.flatnonzero(~rows.any(axis=1))
        if not self.takes_gaps or not len(unlinked):
            return rows
        rows = rows.copy()
        for kind, view in zip(self.kinds, views, strict=True):
            if kind not in (GRAPH, COORDINATES):
                rows[unlinked[~absent_rows(host_rows(view, unlinked))]] = np.nan
        return rows

    def assembled(
        self, data: MultiViewData, views: Sequence[View], scores: dict[int, np.ndarray]
    ) -> MultiViewData:
        """An empty view becomes zeros or, if the method would take those for data, the others."""
        indices = range(len(views))
        stand_in = np.zeros((data.n_samples, 1), np.float32)
        if not self.takes_constants and any(map(self.is_empty, indices)):
            is_table = [not (s.profile or s.graph) for s in self.steps]
            parts = [
                scores[i] if is_table[i] else views[i] for i in indices if not self.is_empty(i)
            ]
            stand_in = np.nan_to_num(np.hstack([np.asarray(part) for part in parts]))
        views = [stand_in if self.is_empty(index) else views[index] for index in indices]
        names = [
            data.feature_names[index]
            if self._keeps_columns(index)
            else [f"component {j + 1}" for j in range(views[index].shape[1])]
            for index in indices
        ]
        return replace(data, views=views, feature_names=names, pairwise=[], kinds={})

    def _keeps_columns(self, index: int) -> bool:
        steps = self.steps[index]
        is_reduced = steps.profile or (steps.regression and steps.regression.components)
        return self.kinds[index] not in RELATION_KINDS and not is_reduced

    def _tissue_notices(
        self,
        near: Neighbourhoods,
        profiles: dict[int, TissueProfile],
        scores: dict[int, np.ndarray],
        lacks_sections: bool,
    ) -> Iterator[str]:
        if lacks_sections and self.n_sections > 1:
            yield (
                f"The fit had {self.n_sections} sections, and these samples were taken as one. If "
                "they are from several, give those as the batch."
            )
        if all(profile.is_scattered(scores[index], near) for index, profile in profiles.items()):
            yield (
                "These samples are far less like their neighbours than the fitted ones were, so "
                "their labels may be wrong. Give whole sections, each as a batch of its own."
            )
