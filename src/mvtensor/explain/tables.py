"""Tables that come from the fitted attributes alone."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.errors import InputError
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.columns import known_values
from mvtensor.methods.relations import RELATION_KINDS
from mvtensor.ops.metrics import match_clusters


def assignments(model: FittedModel) -> pd.DataFrame:
    """The ``cluster`` and ``confidence`` of every sample, indexed by ID or else by row number.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    DataFrame with a row a sample
        It also has the cluster's ``name``, if the fit was given known labels.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.assignments(model).columns.tolist()
    ['cluster', 'confidence']
    """
    fit = Clustering.of(model)
    return fit.named(fit.table(np.arange(len(fit.labels_))))


def cluster_sizes(model: FittedModel) -> pd.DataFrame:
    """For each cluster its ``size``, its ``share`` of the samples and its mean ``confidence``.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    DataFrame with a row a cluster
        It also has its ``name``, if the fit was given known labels.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> int(mvt.explain.cluster_sizes(model)["size"].sum())
    90
    """
    fit = Clustering.of(model)
    sizes = np.bincount(fit.codes, minlength=len(fit.groups))
    table = pd.DataFrame({"size": sizes, "share": sizes / sizes.sum()}, fit.groups)
    if fit.confidence_ is not None:
        table["confidence"] = np.bincount(fit.codes, fit.confidence_, len(sizes)) / table["size"]
    return fit.named(table.rename_axis("cluster"))


def composition(model: FittedModel, values: ArrayLike | None = None) -> pd.DataFrame:
    """Each cluster's make-up by batch, or by any other categories.

    Parameters
    ----------
    model : fitted estimator
    values : array-like of shape (n_samples,), optional
        A Series is matched by ID. By default, the batches that the fit was given.

    Returns
    -------
    DataFrame of shape (n_clusters, n_categories)
        Counts of samples. Those of unknown category are left out.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.composition(model, ["Leeds", "Oslo"] * 45).sum().tolist()
    [45, 45]
    """
    fit = Clustering.of(model)
    if values is None and fit.batch_ is None:
        raise InputError("The fit was given no batch, so give the values to count.")
    column = fit.facts(fit.batch_ if values is None else values, "batch").iloc[:, 0]
    counts = pd.crosstab(fit.labels_, known_values(column).array, colnames=[column.name])
    return counts.reindex(fit.groups, fill_value=0).rename_axis("cluster")


def candidate_scores(model: FittedModel) -> pd.DataFrame:
    """The ``score`` of each number of clusters that was tried; empty when it was given.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    DataFrame with a row for each number of clusters

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(random_state=0).fit(data)
    >>> int(mvt.explain.candidate_scores(model)["score"].idxmax())
    3
    """
    fit = Clustering.of(model)
    scores = pd.Series(fit.candidate_scores_, dtype=float)
    if len(scores) and fit.max_cut_ and getattr(fit.estimator, "_summary_", True) is None:
        # In a model of format 2, the highest may be the sum of two candidates' scores.
        scores[scores.idxmax()] = np.nan
    return scores.sort_index().rename_axis("n_clusters").to_frame("score")


def view_weights(model: FittedModel) -> pd.DataFrame:
    """Each view's ``weight``, as a share of 1, and its ``scaling``. SLRMVTC weighs all alike.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    DataFrame with a row a view

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.view_weights(model).index.tolist()
    ['view1', 'view2', 'view3']
    """
    fit = Clustering.of(model)
    weights = np.ones(len(fit.view_names_)) if fit.view_weights_ is None else fit.view_weights_
    table = pd.DataFrame({"weight": weights / np.sum(weights)}, list(fit.view_names_) or None)
    scalings = [
        kind if kind in RELATION_KINDS else name or "none"
        for kind, name in zip(fit.kinds_, fit.scaling_, strict=False)
    ]
    return table.assign(scaling=scalings or None).rename_axis("view")


def convergence(model: FittedModel) -> pd.DataFrame:
    """``history_`` with a row an iteration; empty for a method that does not iterate.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    DataFrame with a column for each quantity that the solver recorded

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.DTCMVSC(3, random_state=0).fit(data)
    >>> len(mvt.explain.convergence(model)) == model.n_iter_
    True
    """
    table = pd.DataFrame(Clustering.of(model).history_)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="iteration"))


def confusion(model: FittedModel, truth: ArrayLike) -> pd.DataFrame:
    """Counts of samples, classes × clusters, with each class's matching cluster on the diagonal.

    Parameters
    ----------
    model : fitted estimator
    truth : array-like of shape (n_samples,)
        A Series is matched by ID. Unknown classes are left out.

    Returns
    -------
    DataFrame of shape (n_classes, n_clusters)

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> int(mvt.explain.confusion(model, data.labels).to_numpy().trace())
    90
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
