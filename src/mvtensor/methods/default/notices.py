"""What a fit tells its user about the data that it set aside, and about its clusters."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from scipy.sparse.csgraph import connected_components

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import name_some
from mvtensor.methods.default.constants import SIGNIFICANCE
from mvtensor.methods.default.results import Solution


def fit_notices(data: MultiViewData, solution: Solution) -> Iterator[str]:
    sample, p_value = solution.learnt.sample, solution.learnt.p_value
    if p_value >= SIGNIFICANCE:
        yield (
            f"The data shows no clusters (p = {p_value:.2g}): one cloud or continuum "
            "would split as cleanly. The labels are a partition of a continuum."
        )
    for name, scaler, view in zip(data.view_names, sample.scalers, sample.views, strict=True):
        if scaler.codes:
            codes = " and ".join(f"{code:g}" for code in scaler.codes)
            yield (
                f"View {name!r} has the wild value {codes}, which repeats far from all others, as "
                "a code for a missing value does. It was treated as missing."
            )
        if len(view.wild_rows):
            yield (
                f"View {name!r} has wild values, far beyond the others in their columns, for "
                f"{_samples(data, view.wild_rows)}. They were clipped, and do not shape "
                "the clusters."
            )
        if len(view.zero_rows):
            yield (
                f"View {name!r} is all zeros for {_samples(data, view.zero_rows)}. "
                "That was taken as a failed measurement, so only other views place them."
            )
    if len(sample.repeats):
        yield (
            f"Repeated rows: exact copies of others in every view were found for "
            f"{_samples(data, sample.repeats)}. Each counted once, and copies share its cluster."
        )
    if len(sample.outliers):
        yield (
            f"Outliers, far from all others: {_samples(data, sample.outliers)}. They did not "
            "shape the clusters, and were put in the nearest; see their confidence."
        )
    masks, n_clusters = np.array([view.present for view in sample.views]), len(solution.numbers)
    groups = connected_components(masks @ masks.T)[1]
    if apart := list(compress(data.view_names, groups != groups[0])):
        yield (
            f"No sample that the fit learnt from links the views {name_some(apart)} to the "
            "others, so their clusters cannot be matched. Cluster the two groups separately."
        )
    if (n_found := np.count_nonzero(np.bincount(solution.placed.labels))) < n_clusters:
        yield f"Only {n_found} of the {n_clusters} clusters have samples: too few differ."


def _samples(data: MultiViewData, rows: np.ndarray) -> str:
    rows = np.sort(rows)
    count = f"{len(rows):,} sample{'s' * (len(rows) > 1)}"
    if data.sample_ids is None:
        numbers = name_some(rows + 1).replace("'", "")
        return f"{count} (row{'s' * (len(rows) > 1)} {numbers}, counting from 1)"
    return f"{count} ({name_some(data.sample_ids[rows])})"
