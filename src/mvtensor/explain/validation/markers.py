"""The fitted clusters' markers, beside the same features in a second cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mvtensor.explain.validation.cohort import NewCohort
from mvtensor.methods.relations import RELATION_KINDS

_FEWEST_MARKERS = 2


@dataclass(frozen=True)
class SharedMarkers:
    """One view's markers that the cohort has, as z-scores with a column each.

    `fitted` has a row a cluster, and `new` a row for each sampled row of the cohort.
    """

    fitted: pd.DataFrame
    new: pd.DataFrame


def shared_markers(cohort: NewCohort) -> dict[str, SharedMarkers]:
    """By view; empty for a model that kept no markers."""
    summary = cohort.model._summary_
    found: dict[str, SharedMarkers] = {}
    if summary is None:
        return found
    has_features = np.array([kind not in RELATION_KINDS for kind in cohort.model.kinds_])
    for index in np.flatnonzero(cohort.weights * has_features).tolist():
        means, features = summary.views[index], cohort.feature_names[index]
        new = cohort.z_scores(index, means.columns).dropna(axis=1, how="all")
        fitted = pd.DataFrame(means.z_scores, columns=means.columns, dtype=float)[new.columns]
        names = [features[j] if features else f"column {j + 1}" for j in new.columns]
        if names:
            tables = (table.set_axis(names, axis=1) for table in (fitted, new))
            found[cohort.view_names[index]] = SharedMarkers(*tables)
    return found


def marker_agreement(markers: dict[str, SharedMarkers], labels: np.ndarray) -> pd.Series:
    """For each cluster, the correlation about 0 of its markers' effects in the two cohorts.

    An effect is the cluster's mean less the cohort's. The fitted clusters are mixed in the new
    cohort's shares for that, so a cohort that lacks some of them is judged fairly.
    """
    pairs = []
    for view in markers.values():
        has_view = view.new.notna().any(axis=1).to_numpy()
        found = view.new[has_view].groupby(labels[has_view]).mean().reindex(view.fitted.index)
        is_known = view.fitted.notna().all(axis=1).to_numpy()
        counts = np.bincount(labels[has_view], minlength=len(is_known)) * is_known
        effects = np.array([view.fitted, found])
        centres = counts @ np.nan_to_num(effects) / max(counts.sum(), 1)
        pairs.append(effects - centres[:, None])
    if not pairs:
        return pd.Series(dtype=float)
    effects = np.concatenate(pairs, axis=2)
    is_shared = ~np.isnan(effects).any(axis=0)
    fitted, new = np.where(is_shared, effects, 0)
    sizes = pd.Series(np.linalg.norm(fitted, axis=1) * np.linalg.norm(new, axis=1))
    is_enough = (sizes > 1e-9) & (is_shared.sum(axis=1) >= _FEWEST_MARKERS)
    return np.sum(fitted * new, axis=1) / sizes.where(is_enough)
