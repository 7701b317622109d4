"""Tables that come from the fitted attributes alone."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mvtensor.core.errors import InputError
from mvtensor.ops.metrics import match_clusters


def assignments(model: Any) -> pd.DataFrame:
    """The ``cluster`` and ``confidence`` of every sample, indexed by ID or else by row number."""
    check_is_fitted(model)
    return rows_table(model, np.arange(len(model.labels_)))


def cluster_sizes(model: Any) -> pd.DataFrame:
    """For each cluster its ``size``, its ``share`` of the samples and its mean ``confidence``."""
    check_is_fitted(model)
    sizes = np.bincount(model.labels_, minlength=model.n_clusters_)
    table = pd.DataFrame({"size": sizes, "share": sizes / sizes.sum()})
    table["confidence"] = np.bincount(model.labels_, model.confidence_, len(sizes)) / table["size"]
    return table.rename_axis("cluster")


def candidate_scores(model: Any) -> pd.DataFrame:
    """The ``score`` of each number of clusters that was tried; empty when it was given."""
    check_is_fitted(model)
    scores = pd.Series(getattr(model, "candidate_scores_", {}), dtype=float)
    return scores.sort_index().rename_axis("n_clusters").to_frame("score")


def view_weights(model: Any) -> pd.DataFrame:
    """Each view's ``weight``, as a share of 1, and its ``scaling``. SLRMVTC weighs all alike."""
    check_is_fitted(model)
    weights = np.asarray(getattr(model, "view_weights_", np.ones(len(model.view_names_))))
    return pd.DataFrame(
        {"weight": weights / weights.sum(), "scaling": [name or "none" for name in model.scaling_]},
        index=pd.Index(model.view_names_, name="view"),
    )


def convergence(model: Any) -> pd.DataFrame:
    """``history_`` with a row an iteration; empty for a method that does not iterate."""
    check_is_fitted(model)
    table = pd.DataFrame(getattr(model, "history_", []))
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="iteration"))


def confusion(model: Any, truth: Any) -> pd.DataFrame:
    """Counts of samples, classes × clusters, with each class's matching cluster on the diagonal.

    `truth` has shape (n_samples,); a Series is matched by ID. Unknown classes are left out.
    """
    truth = aligned(model, truth, "truth")
    class_of = match_clusters(truth, model.labels_)
    codes, classes = pd.factorize(truth)
    shape = len(classes), model.n_clusters_
    cells = np.ravel_multi_index((codes[codes >= 0], model.labels_[codes >= 0]), shape)
    table = pd.DataFrame(
        np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape),
        index=pd.Index(classes, name="class"),
    ).rename_axis(columns="cluster")
    matched = sorted(class_of)
    rows = [class_of[cluster] for cluster in matched]
    return table.loc[
        [*rows, *table.index[~table.index.isin(rows)]],
        [*matched, *table.columns.difference(matched)],
    ]


def aligned(model: Any, values: Any, name: str) -> np.ndarray:
    """One value for each fitted sample, in the model's order."""
    check_is_fitted(model)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series) and model.sample_ids_ is not None:
        if not values.index.is_unique or not values.index.isin(model.sample_ids_).any():
            raise InputError(f"{name} must be indexed by the fitted samples' IDs, once each.")
        values = values.reindex(model.sample_ids_)
    values = np.asarray(pd.Series(values) if isinstance(values, list | tuple) else values).ravel()
    if len(values) != len(model.labels_):
        raise InputError(
            f"{name} has {len(values):,} values, but the model was fitted on "
            f"{len(model.labels_):,} samples."
        )
    return values


def rows_table(model: Any, rows: np.ndarray) -> pd.DataFrame:
    ids = rows if model.sample_ids_ is None else model.sample_ids_[rows]
    return pd.DataFrame(
        {"cluster": model.labels_[rows], "confidence": model.confidence_[rows]},
        index=pd.Index(ids, name="sample"),
    )
