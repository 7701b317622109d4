"""Agreement between a clustering and known classes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from mvtensor.core.arrays import off_device
from mvtensor.core.errors import InputError, name_some

__all__ = ["match_clusters", "score"]


def score(truth: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    """Score a clustering against the true classes.

    Parameters
    ----------
    truth, labels : array-like of shape (n_samples,)
        Numbers or text, matched by position; two pandas Series are matched by index.
        Samples whose true class is missing (None or NaN) are left out.

    Returns
    -------
    dict
        Fractions, where 1 is best:

        - ``acc``, ``macro_f1``: accuracy and the mean F1 of the classes, after the one-to-one
          matching of clusters to classes that gets the most samples right.
        - ``nmi``: mutual information over the arithmetic mean of the two entropies.
        - ``ari``: adjusted Rand index.
        - ``pair_precision``, ``pair_recall``, ``pair_f``: over pairs of samples put together.
        - ``purity``: the share of samples in their cluster's largest class.

    Examples
    --------
    >>> from mvtensor import metrics
    >>> scores = metrics.score(["cat", "cat", "dog", "dog"], [1, 1, 0, 1])
    >>> scores["acc"], scores["pair_recall"]
    (0.75, 0.5)
    """
    counts, _, _ = _contingency(truth, labels)
    n_samples = counts.sum()
    class_sizes, cluster_sizes = counts.sum(axis=1), counts.sum(axis=0)
    classes, clusters = _best_matching(counts)
    hits = counts[classes, clusters]

    together, in_class, in_cluster = map(_n_pairs, (counts, class_sizes, cluster_sizes))
    by_chance = _ratio(in_class * in_cluster, _n_pairs(n_samples))
    entropies = _entropy(class_sizes) + _entropy(cluster_sizes)
    same_partition = together == in_class == in_cluster
    scores = {
        "acc": hits.sum() / n_samples,
        "nmi": np.clip(_ratio(2 * (entropies - _entropy(counts)), entropies), 0, 1),
        "ari": 1
        if same_partition
        else (together - by_chance) / ((in_class + in_cluster) / 2 - by_chance),
        "macro_f1": np.sum(2 * hits / (class_sizes[classes] + cluster_sizes[clusters]))
        / len(class_sizes),
        "pair_f": _ratio(2 * together, in_class + in_cluster),
        "pair_precision": _ratio(together, in_cluster),
        "pair_recall": _ratio(together, in_class),
        "purity": counts.max(axis=0).sum() / n_samples,
    }
    return {name: float(value) for name, value in scores.items()}


def match_clusters(truth: ArrayLike, labels: ArrayLike) -> dict[Any, Any]:
    """Map clusters to classes, one to one, so that the most samples are right.

    Parameters
    ----------
    truth, labels : array-like of shape (n_samples,)
        The true classes and the clusters, as for `score`.

    Returns
    -------
    dict
        The class of each cluster. With more clusters than classes, the spare ones are left out.

    Examples
    --------
    >>> from mvtensor import metrics
    >>> metrics.match_clusters(["cat", "cat", "dog", "dog"], [1, 1, 0, 1])
    {1: 'cat', 0: 'dog'}
    """
    counts, class_names, cluster_names = _contingency(truth, labels)
    classes, clusters = _best_matching(counts)
    return dict(zip(cluster_names[clusters].tolist(), class_names[classes].tolist(), strict=True))


def _best_matching(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # F1 settles ties in accuracy, so that no score depends on how clusters are numbered.
    f1 = 2 * counts / np.add.outer(counts.sum(axis=1), counts.sum(axis=0))
    return linear_sum_assignment(counts + f1 / (min(counts.shape) + 1), maximize=True)


def _contingency(truth: Any, labels: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    are_series = isinstance(truth, pd.Series) and isinstance(labels, pd.Series)
    if are_series and not truth.index.equals(labels.index):
        if not truth.index.is_unique:
            raise InputError(
                f"truth repeats the IDs {name_some(truth.index[truth.index.duplicated()])}."
            )
        truth = truth.reindex(labels.index)
    class_codes, class_names = pd.factorize(_as_vector(truth, "truth"))
    labels = _as_vector(labels, "labels")
    if len(labels) != len(class_codes):
        raise InputError(f"truth has {len(class_codes):,} samples, but labels has {len(labels):,}.")
    known = class_codes >= 0
    if not known.any():
        raise InputError("No sample has a true class to score against.")
    cluster_codes, cluster_names = pd.factorize(labels[known], use_na_sentinel=False)
    shape = len(class_names), len(cluster_names)
    cells = np.ravel_multi_index((class_codes[known], cluster_codes), shape)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    return counts.astype(float), np.asarray(class_names), np.asarray(cluster_names)


def _as_vector(values: ArrayLike, name: str) -> np.ndarray:
    # A list goes through pandas, since NumPy would turn a NaN among strings into "nan".
    is_flat_list = isinstance(values, list | tuple) and np.ndim(values) == 1
    array = np.asarray(pd.Series(values) if is_flat_list else off_device(values))
    if array.ndim == 0 or array.size not in (0, max(array.shape)):
        raise InputError(f"{name} must hold one value a sample, but its shape is {array.shape}.")
    return array.ravel()


def _n_pairs(sizes: np.ndarray) -> float:
    return float(np.sum(sizes * (sizes - 1) / 2))


def _entropy(counts: np.ndarray) -> float:
    return float(entr(counts / counts.sum()).sum())


def _ratio(part: float, whole: float) -> float:
    """With nothing to get wrong, the score is perfect."""
    return part / whole if whole else 1.0
