"""Tables that come from the fitted attributes alone."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.ops.metrics import match_clusters


def assignments(model: FittedModel) -> pd.DataFrame:
    """The ``cluster`` and ``confidence`` of every sample, indexed by ID or else by row number."""
    fit = Clustering.of(model)
    return fit.table(np.arange(len(fit.labels_)))


def cluster_sizes(model: FittedModel) -> pd.DataFrame:
    """For each cluster its ``size``, its ``share`` of the samples and its mean ``confidence``."""
    fit = Clustering.of(model)
    sizes = np.bincount(fit.codes, minlength=len(fit.groups))
    table = pd.DataFrame({"size": sizes, "share": sizes / sizes.sum()}, fit.groups)
    if fit.confidence_ is not None:
        table["confidence"] = np.bincount(fit.codes, fit.confidence_, len(sizes)) / table["size"]
    return table.rename_axis("cluster")


def candidate_scores(model: FittedModel) -> pd.DataFrame:
    """The ``score`` of each number of clusters that was tried; empty when it was given."""
    scores = pd.Series(Clustering.of(model).candidate_scores_, dtype=float)
    return scores.sort_index().rename_axis("n_clusters").to_frame("score")


def view_weights(model: FittedModel) -> pd.DataFrame:
    """Each view's ``weight``, as a share of 1, and its ``scaling``. SLRMVTC weighs all alike."""
    fit = Clustering.of(model)
    weights = np.ones(len(fit.view_names_)) if fit.view_weights_ is None else fit.view_weights_
    table = pd.DataFrame({"weight": weights / np.sum(weights)}, list(fit.view_names_) or None)
    scalings = [scaler.name or "none" for scaler in fit._scalers_]
    return table.assign(scaling=scalings or None).rename_axis("view")


def convergence(model: FittedModel) -> pd.DataFrame:
    """``history_`` with a row an iteration; empty for a method that does not iterate."""
    table = pd.DataFrame(Clustering.of(model).history_)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="iteration"))


def confusion(model: FittedModel, truth: ArrayLike) -> pd.DataFrame:
    """Counts of samples, classes × clusters, with each class's matching cluster on the diagonal.

    `truth` has shape (n_samples,); a Series is matched by ID. Unknown classes are left out.
    """
    fit = Clustering.of(model)
    truth = fit.per_sample(truth, "truth")
    class_of = match_clusters(truth, fit.labels_)
    codes, classes = pd.factorize(truth)
    counts = np.zeros((len(classes), len(fit.groups)), int)
    np.add.at(counts, (codes[codes >= 0], fit.codes[codes >= 0]), 1)
    table = pd.DataFrame(counts, classes, fit.groups).rename_axis(index="class", columns="cluster")
    matched = sorted(class_of)
    rows = [class_of[cluster] for cluster in matched]
    return table.loc[
        [*rows, *table.index[~table.index.isin(rows)]],
        [*matched, *table.columns.difference(matched)],
    ]
