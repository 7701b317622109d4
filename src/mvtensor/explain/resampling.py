"""Whether the clusters come back when the method is run again on part of the samples."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData, select_rows
from mvtensor.core.progress import listening, report
from mvtensor.core.types import ViewsLike
from mvtensor.core.validation import check_integer
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.sampling import Subsample, draw_sample
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.default import Stages, Verify
from mvtensor.methods.default.estimator import MultiViewClustering

_SHARE = 0.8
_SMALL_FIT = 2_000


class _Untested(Verify):
    """Only a refit's labels are read, and its p-value would take a quarter of its time."""

    def __call__(self, *_: object) -> float:
        return 1.0


def stability(
    model: FittedModel, views: ViewsLike, *, n_resamples: int = 5, compute: Compute | None = None
) -> pd.DataFrame:
    """Fit again from the start on random subsets, and see how well each cluster comes back.

    A subset is 80% of the samples; on large data it is a tenth, from 2,000 to 5,000. It is drawn
    without replacement and kept in order. Each fit has the model's settings, batches and number of
    clusters, and its own seed. It sees no known labels.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    n_resamples : int, default=5
    compute : Compute, optional

    Returns
    -------
    DataFrame with a row a cluster
        ``stability`` is the mean, and ``lowest`` the least, of the Jaccard overlap between the
        cluster and the new cluster most like it (Hennig's measure). ``attrs`` has the number of
        fits, ``n_resamples``, and their size, ``n_samples``. A subset that the method cannot fit
        is not counted.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.stability(model, data, n_resamples=2)["stability"].tolist()
    [1.0, 1.0, 1.0]
    """
    sample = draw_sample(model, views)
    runs = refits(sample, check_integer("n_resamples", n_resamples, 0), compute)
    return stability_table(sample, [(rows, Clustering.of(again).codes) for rows, again in runs])


def stability_table(sample: Subsample, runs: list[tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
    """`runs` has the places in the sample, and the labels from 0, of each new fit."""
    fit, fitted = sample.fit, sample.fit.codes[sample.rows]
    overlaps = [best_overlaps(fitted[rows], labels, len(fit.groups)) for rows, labels in runs]
    found = pd.DataFrame(overlaps, columns=fit.groups, dtype=float)
    table = pd.DataFrame({"stability": found.mean(), "lowest": found.min()}).rename_axis("cluster")
    table.attrs = {"n_resamples": len(runs), "n_samples": subset_size(sample)}
    return table


def subset_size(sample: Subsample) -> int:
    enough = max(_SMALL_FIT, len(sample.fit.labels_) // 10, 20 * sample.fit.n_clusters)
    return min(int(_SHARE * len(sample.rows)), enough)


def refits(
    sample: Subsample, n_resamples: int, compute: Compute | None, n_clusters: int | None = None
) -> Iterator[tuple[np.ndarray, FittedModel]]:
    """New fits on random subsets, each with its places in the sample. Failures are left out."""
    for seed in range(n_resamples):
        report("Fitting subsets", seed, n_resamples)
        order = np.random.default_rng(seed).permutation(len(sample.rows))
        rows = np.sort(order[: subset_size(sample)])
        settings = {"n_clusters": n_clusters or sample.fit.n_clusters, "random_state": seed}
        if (again := refit(sample, rows, settings, compute)) is not None:
            yield rows, again


def refit(
    sample: Subsample, rows: np.ndarray, settings: Mapping[str, int], compute: Compute | None
) -> FittedModel | None:
    """A new fit on some of the sample, with those of the settings that the method has."""
    fit, views = sample.fit, [select_rows(view, rows) for view in sample.tables.views]
    again = sample.unfitted()
    for name in settings.keys() & fit.settings.keys():
        again.set_params(**{name: settings[name]})
    if isinstance(again, MultiViewClustering) and not isinstance(again.stages, str):
        again.set_params(stages=replace(again.stages or Stages(), verify=_Untested()))
    batch = batch_of(fit, sample.rows[rows])
    with suppress(ValueError), quietly():
        if isinstance(fit.estimator, MultiViewEstimator):
            again.fit(MultiViewData(views, sample.data.view_names), compute=compute, **batch)
        else:
            again.fit(views, **batch)
        return again
    return None


def batch_of(fit: Clustering, rows: np.ndarray | slice) -> dict[str, Any]:
    """The argument that gives these fitted samples' batches, if the fit had any."""
    return {} if fit.batch_ is None else {"batch": np.asarray(fit.batch_)[rows]}


@contextmanager
def quietly() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), listening(lambda *_: None):
        yield


def best_overlaps(labels: np.ndarray, new_labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each cluster's highest Jaccard overlap with a new one; NaN where it has no member."""
    shared = np.zeros((n_clusters, new_labels.max() + 1))
    np.add.at(shared, (labels, new_labels), 1)
    sizes = shared.sum(axis=1)
    either = np.add.outer(sizes, shared.sum(axis=0)) - shared
    return np.where(sizes > 0, (shared / np.maximum(either, 1)).max(axis=1), np.nan)
