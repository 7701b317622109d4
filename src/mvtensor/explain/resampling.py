"""Whether the clusters come back when the method is run again on part of the samples."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.base import clone

from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData, select_rows
from mvtensor.core.progress import listening, report
from mvtensor.core.types import ViewsLike
from mvtensor.core.validation import check_integer
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.sampling import Subsample, draw_sample
from mvtensor.methods.base import MultiViewEstimator

_SHARE = 0.8
_SMALL_FIT = 2_000


def stability(
    model: FittedModel, views: ViewsLike, *, n_resamples: int = 5, compute: Compute | None = None
) -> pd.DataFrame:
    """Fit again from the start on random subsets, and see how well each cluster comes back.

    A subset is 80% of the samples; on large data it is a tenth, from 2,000 to 5,000. It is drawn
    without replacement and kept in order. Each fit has the model's settings and number of
    clusters, and its own seed.

    Returns
    -------
    DataFrame with a row a cluster
        ``stability`` is the mean, and ``lowest`` the least, of the Jaccard overlap between the
        cluster and the new cluster most like it (Hennig's measure). ``attrs`` has the number of
        fits, ``n_resamples``, and their size, ``n_samples``. A subset that the method cannot fit
        is not counted.
    """
    check_integer("n_resamples", n_resamples, 0)
    sample = draw_sample(model, views)
    fit, fitted = sample.fit, sample.fit.codes[sample.rows]
    enough = max(_SMALL_FIT, len(fit.labels_) // 10, 20 * fit.n_clusters)
    n_rows = min(int(_SHARE * len(fitted)), enough)
    overlaps = []
    for seed in range(n_resamples):
        report("Testing stability", seed, n_resamples)
        rows = np.sort(np.random.default_rng(seed).permutation(len(fitted))[:n_rows])
        if (labels := _refit(sample, rows, seed, compute)) is not None:
            overlaps.append(best_overlaps(fitted[rows], labels, len(fit.groups)))
    runs = pd.DataFrame(overlaps, columns=fit.groups, dtype=float)
    table = pd.DataFrame({"stability": runs.mean(), "lowest": runs.min()}).rename_axis("cluster")
    table.attrs = {"n_resamples": len(overlaps), "n_samples": n_rows}
    return table


def _refit(
    sample: Subsample, rows: np.ndarray, seed: int, compute: Compute | None
) -> np.ndarray | None:
    """The groups, numbered from 0, of a new fit on some rows; None if it cannot be made."""
    fit, views = sample.fit, [select_rows(view, rows) for view in sample.data.views]
    again = clone(fit.estimator, safe=False)
    for name, value in {"n_clusters": fit.n_clusters, "random_state": seed}.items():
        if name in fit.settings:
            again.set_params(**{name: value})
    with suppress(ValueError), warnings.catch_warnings(action="ignore"), listening(lambda *_: None):
        if isinstance(again, MultiViewEstimator):
            again.fit(MultiViewData(views, sample.data.view_names), compute=compute)
        else:
            again.fit(views)
        return Clustering.of(again).codes
    return None


def best_overlaps(labels: np.ndarray, new_labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each cluster's highest Jaccard overlap with a new one; NaN where it has no member."""
    shared = np.zeros((n_clusters, new_labels.max() + 1))
    np.add.at(shared, (labels, new_labels), 1)
    sizes = shared.sum(axis=1)
    either = np.add.outer(sizes, shared.sum(axis=0)) - shared
    return np.where(sizes > 0, (shared / np.maximum(either, 1)).max(axis=1), np.nan)
