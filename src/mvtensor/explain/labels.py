"""Clusters that come as a plain column of labels, such as another tool's."""

from collections.abc import Hashable
from types import SimpleNamespace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.errors import InputError, name_some
from mvtensor.explain.clustering import UNCLUSTERED, Clustering, FittedModel

Clusters = FittedModel | ArrayLike


def clustering_of(clusters: Clusters, facts: object) -> tuple[Clustering, dict[int, Hashable]]:
    """The clustering to match `facts` with, and the caller's own label of each cluster."""
    if isinstance(clusters, pd.DataFrame) and clusters.shape[1] == 1:
        clusters = clusters.iloc[:, 0]
    if not isinstance(clusters, pd.Series | pd.DataFrame | pd.Categorical | np.ndarray | list):
        fit = Clustering.of(clusters)  # type: ignore[arg-type]
        return fit, {group: group for group in fit.groups.tolist()}
    if np.ndim(clusters) != 1:
        raise InputError("The labels must be one column, with a value for each sample.")
    labels = pd.Series(clusters)
    if labels.index.has_duplicates:
        repeated = name_some(labels.index[labels.index.duplicated()].unique())
        raise InputError(f"The labels repeat the sample IDs {repeated}.")
    codes, levels = pd.factorize(labels, sort=True)
    is_numbered = pd.api.types.is_numeric_dtype(levels) and not (levels.astype(float) % 1).any()
    if is_numbered:
        codes = labels.astype(float).fillna(UNCLUSTERED).to_numpy(int)
    # Row numbers are IDs where the facts are indexed by numbers too, as after sorting one table.
    by_number = isinstance(facts, pd.Series | pd.DataFrame) and facts.index.dtype.kind in "iu"
    has_ids = not isinstance(labels.index, pd.RangeIndex) or (
        by_number and isinstance(clusters, pd.Series)
    )
    fit = Clustering.of(
        SimpleNamespace(
            labels_=codes,
            sample_ids_=labels.index.to_numpy() if has_ids else None,
            cluster_names_=None if is_numbered else list(levels),
        )
    )
    groups = [group for group in fit.groups.tolist() if group != UNCLUSTERED]
    return fit, {group: group if is_numbered else levels[group] for group in groups}
