"""Learning each view's steps, and making the fitted samples' tables on the way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import View
from mvtensor.methods.relations.components import (
    ScaledRows,
    has_structure,
    leading_components,
    scaled_rows,
)
from mvtensor.methods.relations.distances import full_distances, principal_coordinates
from mvtensor.methods.relations.graphs import graph_tables
from mvtensor.methods.relations.kinds import (
    COORDINATES,
    DISTANCES,
    GRAPH,
    check_graph,
    has_few_distances,
    is_symmetric,
)
from mvtensor.methods.relations.links import strongest_links
from mvtensor.methods.relations.regression import coinciding, regression_of
from mvtensor.methods.relations.steps import Relations
from mvtensor.methods.relations.tissue import Neighbourhoods, tissue_profile

_N_COMPONENTS = 50
# Sections that were laid over each other share positions, which one section seldom does.
_REPEATED_POSITIONS = 0.1


class Learner:
    """Fills in the steps of `relations`, and sets `scalings` to None where it replaces a view."""

    def __init__(
        self,
        relations: Relations,
        data: MultiViewData,
        scalings: Sequence[str | None],
        compute: Compute | None,
    ) -> None:
        self.relations, self.compute = relations, compute
        self.data, self.scalings = replace(data, views=list(data.views)), list(scalings)
        self.scores: dict[int, np.ndarray] = {}
        self.notices: list[str] = []
        self.n_filled_cells = 0
        self._n_missing_cells: dict[int, int] = {}

    def tables(self, n_clusters: int | None) -> MultiViewData:
        relations, names, views = self.relations, self.data.view_names, self.data.views
        kinds = relations.kinds
        of_distances = {i for i in self._of_kind(DISTANCES) if has_few_distances(views[i])}
        for index in of_distances:
            kinds[index] = GRAPH
        graphs, places = self._of_kind(GRAPH), self._of_kind(COORDINATES)
        features = [index for index in range(len(kinds)) if index not in graphs + places]
        if len(places) > 1:
            raise InputError(
                f"The views {name_some(names[i] for i in places)} are all declared as coordinates. "
                "Join sections into one table of positions, and give them as the batch."
            )
        if places and not features:
            raise InputError(
                f"The coordinates {names[places[0]]!r} give each sample its neighbours' features, "
                "but there is no view of features. To cluster the positions, do not declare them."
            )
        for index in places:  # First, since it checks them.
            near = Neighbourhoods.of(names[index], views[index], relations.sections)
        for index in self._of_kind(DISTANCES):
            distances = full_distances(names[index], views[index])
            embedding = relations.steps[index].embedding = principal_coordinates(
                names[index], distances
            )
            self._replace(index, embedding.of(names[index], distances[:, embedding.landmarks]))
        for index in features:
            self._regress(index)
        have_structure = [self._reduce(index) for index in features if graphs or places]
        if graphs:
            self._graphs(graphs, of_distances, have_structure, n_clusters)
        if places:
            self._tissue(names[places[0]], near)
        tables = relations.assembled(self.data, views, self.scores)
        relations.widths = [view.shape[1] for view in tables.views]
        replaced = [index for index in features if relations.is_replaced(index)]
        self.n_filled_cells = sum(self._n_missing_cells.get(index, 0) for index in replaced)
        for index in places + graphs:
            self.scalings[index] = None
        return tables

    def _of_kind(self, kind: str) -> list[int]:
        return [index for index, own in enumerate(self.relations.kinds) if own == kind]

    def _sample(self, index: int) -> ScaledRows:
        sample = scaled_rows(self.data, index, self.scalings[index], self.compute)
        self._n_missing_cells.setdefault(index, sample.n_missing_cells)
        return sample

    def _replace(self, index: int, table: View) -> None:
        self.data.views[index], self.scalings[index] = table, None

    def _regress(self, index: int) -> None:
        design, name = self.relations.design, self.data.view_names[index]
        if not design.size:
            return
        sample = self._sample(index)
        if named := list(coinciding(sample, self.relations.covariates, design)):
            self.notices.append(
                f"The covariate{'s' * (len(named) > 1)} {name_some(named)} "
                f"coincide{'s' * (len(named) == 1)} with clusters in view {name!r}, so removing "
                "the effect erases them. No method can tell such an effect from a real difference. "
                "Fit without regress_out too, and compare."
            )
        regression = self.relations.steps[index].regression = regression_of(sample, design)
        self._replace(index, regression.residuals(self.data.views[index], design, self.compute))

    def _reduce(self, index: int) -> bool:
        """Find the view's components, and tell whether they show any structure."""
        sample = self._sample(index)
        components = leading_components(sample, _N_COMPONENTS)
        self.relations.steps[index].components = components
        self.scores[index] = components.of_view(self.data.views[index], self.compute)
        return has_structure(sample, components)

    def _graphs(
        self,
        indices: list[int],
        of_distances: set[int],
        have_structure: list[bool],
        n_clusters: int | None,
    ) -> None:
        names, views, scores = self.data.view_names, self.data.views, [*self.scores.values()]
        graphs = []
        for i in indices:
            check_graph(names[i], views[i])
            graphs.append(strongest_links(names[i], views[i], are_distances=i in of_distances))
        found = list(graph_tables(graphs, scores, have_structure, n_clusters))
        if not scores and not any(table for table, _ in found):
            raise InputError(
                f"The graph {names[indices[0]]!r} has no links, or links all samples alike, so "
                "there is nothing to cluster."
            )
        for index, (table, remark) in zip(indices, found, strict=True):
            if remark:
                self.notices.append(f"The graph {names[index]!r} {remark}")
            if table is None:
                continue
            self.relations.steps[index].graph = replace(
                table, of_distances=index in of_distances, is_symmetric=is_symmetric(views[index])
            )
            self._replace(index, self.relations.with_gaps(table.rows, views))
            self._regress(index)

    def _tissue(self, name: str, near: Neighbourhoods) -> None:
        if near.repeated_share > _REPEATED_POSITIONS:
            self.notices.append(
                f"In the coordinates {name!r}, {near.repeated_share:.0%} of the samples share "
                "their position with another. If they are from several sections, give those as the "
                "batch, or samples of different sections count as neighbours."
            )
        for index, scores in self.scores.items():
            if profile := tissue_profile(scores, near):
                self.relations.steps[index].profile = profile
                self._replace(index, profile.of(scores, near))
            else:
                self.notices.append(
                    f"In view {self.data.view_names[index]!r}, neighbours in {name!r} are no more "
                    "alike than any two samples, so it shows no domains and was not smoothed."
                )
