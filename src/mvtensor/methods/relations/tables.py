"""The way from checked views to the plain tables that every solver takes."""

import warnings
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import MvtensorWarning
from mvtensor.methods.relations.covariates import Covariates, fitted_covariates
from mvtensor.methods.relations.kinds import RELATION_KINDS, view_kinds
from mvtensor.methods.relations.learning import Learner
from mvtensor.methods.relations.steps import Relations, Steps
from mvtensor.ops.scaling import ScalingSetting, choose_scalings


@dataclass(eq=False, repr=False, kw_only=True)
class Tables(MultiViewData):
    """Tables that stand for the views of `source`, as `relations` made them."""

    source: MultiViewData
    relations: Relations
    n_filled_cells: int


def fitted_tables(
    data: MultiViewData,
    scaling: ScalingSetting,
    compute: Compute | None,
    *,
    n_clusters: int | None,
    batches: pd.Categorical | None,
    regress_out: Covariates,
    takes_gaps: bool,
    takes_constants: bool,
) -> tuple[MultiViewData, list[str | None]]:
    """The data itself if it is all plain tables, and else `Tables`; and each table's scaling."""
    kinds = view_kinds(data)
    table_kinds = ["auto" if kind in RELATION_KINDS else kind for kind in kinds]
    scalings = choose_scalings(scaling, data.view_names, table_kinds)
    covariates, design = fitted_covariates(data, regress_out)
    if kinds == table_kinds and not design.size:
        return data, scalings
    sections = np.zeros(data.n_samples, np.int32) if batches is None else np.array(batches.codes)
    steps, n_sections = [Steps() for _ in kinds], int(sections.max()) + 1
    relations = Relations(
        kinds, steps, covariates, design, sections, n_sections, takes_gaps, takes_constants
    )
    learner = Learner(relations, data, scalings, compute)
    tables = learner.tables(n_clusters)
    for notice in learner.notices:
        warnings.warn(notice, MvtensorWarning, stacklevel=4)
    plain = {field.name: getattr(tables, field.name) for field in fields(MultiViewData)}
    made = Tables(**plain, source=data, relations=relations, n_filled_cells=learner.n_filled_cells)
    return made, learner.scalings
