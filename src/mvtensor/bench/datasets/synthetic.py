"""Synthetic views with known clusters."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from numpy.typing import DTypeLike

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError

# Centres are added a block at a time, so that no second copy of a view is made.
_BLOCK_CELLS = 100_000


def make_views(
    n_samples: int = 1000,
    widths: Sequence[int] = (20, 20, 20),
    n_clusters: int = 5,
    *,
    separation: float = 1.0,
    class_weights: Sequence[float] | None = None,
    noise_widths: Sequence[int] = (),
    missing: float = 0.0,
    dtype: DTypeLike = np.float64,
    random_state: int | np.random.Generator | None = None,
) -> MultiViewData:
    """Draw Gaussian clusters seen through several views, with rows in random order.

    Parameters
    ----------
    n_samples : int
        The number of rows of every view.
    widths : sequence of int
        The number of features of each informative view: ``view1``, ``view2`` and so on.
    n_clusters : int
        The number of classes.
    separation : float
        The standard deviation of the cluster centres. The noise around them has deviation 1.
    class_weights : sequence of float of length n_clusters, optional
        Relative sizes of the classes; equal by default. Every class gets at least one sample.
    noise_widths : sequence of int
        The widths of extra views that hold only noise: ``noise1``, ``noise2`` and so on.
    missing : float
        The share of samples that each lack one informative view, marked by a row of NaN.
    dtype : float32 or float64
        The type of the views' values.
    random_state : int or numpy.random.Generator, optional
        With the same seed, `noise_widths` and `missing` leave all other values as they were.

    Returns
    -------
    MultiViewData
        Its ``labels`` hold the true classes, from 0 to ``n_clusters - 1``.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> mvt.datasets.make_views(200, (30, 10), 4, noise_widths=[50], random_state=0)
    <MultiViewData of 200 samples; features in view1: 30, view2: 10, noise1: 50>
    """
    if not (_are_counts([n_samples, n_clusters]) and n_clusters <= n_samples):
        raise InputError(
            "n_clusters and n_samples must be whole numbers with 1 ≤ n_clusters ≤ n_samples, "
            f"not {n_clusters!r} and {n_samples!r}."
        )
    if not (_are_counts(widths) and len(widths)):
        raise InputError(f"widths must list each view's number of features, not {widths!r}.")
    if not _are_counts(noise_widths):
        raise InputError(f"noise_widths must list numbers of features, not {noise_widths!r}.")
    if not 0 <= missing <= 1:
        raise InputError(f"missing must be a share from 0 to 1, not {missing!r}.")
    if missing and len(widths) == 1:
        raise InputError("missing needs two or more informative views: every sample keeps one.")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise InputError(f"dtype must be float32 or float64, not {np.dtype(dtype)}.")

    sizes = _class_sizes(n_samples, n_clusters, class_weights)
    rng, noise_rng, missing_rng = np.random.default_rng(random_state).spawn(3)
    labels = rng.permutation(np.repeat(np.arange(n_clusters), sizes))

    views = [_noise(rng, n_samples, width, dtype) for width in widths]
    for view in views:
        centres = separation * _noise(rng, n_clusters, view.shape[1], dtype)
        step = max(1, _BLOCK_CELLS // view.shape[1])
        for start in range(0, n_samples, step):
            view[start : start + step] += centres[labels[start : start + step]]

    incomplete = missing_rng.choice(n_samples, round(missing * n_samples), replace=False)
    for position, view in enumerate(views):
        view[incomplete[position :: len(views)]] = np.nan

    names = [f"view{i + 1}" for i in range(len(widths))]
    names += [f"noise{i + 1}" for i in range(len(noise_widths))]
    views += [_noise(noise_rng, n_samples, width, dtype) for width in noise_widths]
    return MultiViewData([*views], names, labels=labels)


def _noise(rng: np.random.Generator, n_rows: int, width: int, dtype: DTypeLike) -> np.ndarray:
    values: np.ndarray = np.empty((n_rows, width), dtype)
    return rng.standard_normal(out=values, dtype=values.dtype)


def _class_sizes(n_samples: int, n_clusters: int, weights: Sequence[float] | None) -> np.ndarray:
    shares = np.ones(n_clusters) if weights is None else np.asarray(weights, dtype=float)
    if shares.shape != (n_clusters,) or not np.all(np.isfinite(shares) & (shares > 0)):
        raise InputError(f"class_weights must be {n_clusters} positive numbers, not {weights!r}.")
    edges = np.round(np.cumsum(shares) / shares.sum() * n_samples).astype(int)
    sizes = np.diff(edges, prepend=0)
    for empty in np.flatnonzero(sizes == 0):
        sizes[sizes.argmax()] -= 1
        sizes[empty] = 1
    return sizes


def _are_counts(values: Sequence[int]) -> bool:
    return np.ndim(values) == 1 and all(isinstance(v, Integral) and v > 0 for v in values)
