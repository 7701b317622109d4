"""Consensus clustering (Monti and others, 2003), kept as the labels of each new fit."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import ViewsLike
from mvtensor.core.validation import check_integer
from mvtensor.explain.clustering import UNCLUSTERED, Clustering, FittedModel
from mvtensor.explain.resampling import batch_of, quietly, refit, refits, stability_table
from mvtensor.explain.sampling import Subsample, choose_rows, draw_sample
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.traits import has_trait

N_RESAMPLES = 20
_MATRIX_SIDE = 2_000
_COMPARED_SIDE = 1_000
_NEIGHBOURING_LEVELS = 3
_AMBIGUOUS = 0.1, 0.9
_UNDRAWN = -2


@dataclass(frozen=True, eq=False)
class Consensus:
    """How often samples share a cluster in new fits, as `consensus` returns it.

    Attributes
    ----------
    scores : Series with a value for each sample
        From 0 to 1: how often it lands with the other members of its cluster. NaN where it never
        met one.
    by_k : DataFrame with a row for each number of clusters
        ``pac`` is the proportion of ambiguous pairs, whose consensus lies between 0.1 and 0.9;
        lower is better. ``score`` is the mean of the samples' scores, ``lowest_score`` that of the
        worst cluster, and ``smallest`` the size of the smallest.
    labels : DataFrame of shape (n_samples, n_levels)
        The labels at each number of clusters: the model's own at its number, and elsewhere its
        `cut`, or a new fit if it has none. Such a fit labels only the sampled rows of large data.
    stability : DataFrame with a row a cluster
        As `stability` gives it, from these same fits.
    n_clusters, n_resamples : int
        The model's number of clusters, and how many fits were made at it.
    rows : ndarray
        The positions of the samples that the subsets were drawn from.
    runs : dict of ndarray of shape (n_fits, len(rows))
        At each number of clusters, the labels of each fit. A sample that it did not draw has -2.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.consensus(model, data, n_resamples=3, n_clusters=[3]).matrix.shape
    (90, 90)
    """

    scores: pd.Series = field(repr=False)
    by_k: pd.DataFrame = field(repr=False)
    labels: pd.DataFrame = field(repr=False)
    stability: pd.DataFrame = field(repr=False)
    n_clusters: int
    n_resamples: int
    rows: np.ndarray = field(repr=False)
    runs: dict[int, np.ndarray] = field(repr=False)

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """The consensus of each pair, in the fitted order: of all samples, or of about 2,000."""
        return self.between()

    def between(
        self, samples: ArrayLike | None = None, *, n_clusters: int | None = None
    ) -> pd.DataFrame:
        """The share of the fits that had both samples in which they shared a cluster.

        Parameters
        ----------
        samples : array-like of IDs, optional
            By default all of them, or about 2,000 random ones.
        n_clusters : int, optional
            One of the numbers in `by_k`. By default, the model's own.

        Returns
        -------
        DataFrame with a row and a column for each sample
            NaN for a pair that no fit had.
        """
        level = self.n_clusters if n_clusters is None else n_clusters
        if level not in self.runs:
            raise InputError(f"n_clusters must be one of {sorted(self.runs)}, not {level!r}.")
        if samples is None:
            own = self.labels[self.n_clusters].to_numpy(int)[self.rows]
            rows = self.rows[choose_rows(own - own.min(), _MATRIX_SIDE)]
        elif (rows := self.labels.index.get_indexer(samples)).min(initial=0) < 0:
            unknown = np.asarray(samples)[rows < 0]
            raise InputError(f"The model was not fitted on the samples {name_some(unknown)}.")
        places = pd.Index(self.rows).get_indexer(rows)
        shares = _shares(np.where(places < 0, _UNDRAWN, self.runs[level][:, places]))
        return pd.DataFrame(shares, self.labels.index[rows], self.labels.index[rows])


def consensus(
    model: FittedModel,
    views: ViewsLike,
    *,
    n_resamples: int = N_RESAMPLES,
    n_clusters: Iterable[int] | None = None,
    compute: Compute | None = None,
) -> Consensus:
    """Fit again on subsets of the samples, each with its own seed, and count who stays together.

    The subsets are those of `stability`. Only their labels are kept, so memory grows in step with
    the samples. Beyond about 6,000 samples the subsets come from a random part of them, and each
    new fit places all the others, if the method can, so that every sample has a score.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    n_resamples : int, default=20
    n_clusters : list of int, optional
        The numbers of clusters to compare, beside the model's own. By default, the three on either
        side of it. A method with `cut` gives them all from one fit; any other is fitted for each.
    compute : Compute, optional

    Returns
    -------
    Consensus

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> result = mvt.explain.consensus(model, data, n_resamples=4, n_clusters=[3, 5])
    >>> int(result.by_k["pac"].idxmin()), float(result.scores.min())
    (3, 1.0)
    """
    sample = draw_sample(model, views)
    fit, own = sample.fit, sample.fit.n_clusters
    check_integer("n_resamples", n_resamples, 1)
    labels = _labels_at(sample, _levels(fit, n_clusters), compute)
    runs: dict[int, list[np.ndarray]] = defaultdict(list)
    company = np.zeros((2, len(fit.labels_)))
    # Any level that the model can cut comes from the fits at its own.
    for level in [own, *(k for k in labels if k != own and k > fit.max_cut_)]:
        for places, again in refits(sample, n_resamples, compute, level):
            found = Clustering.of(again)
            cuts = [k for k in labels if level == own != k <= min(fit.max_cut_, found.max_cut_)]
            for k, codes in {level: found.labels_, **{k: found.cut(k) for k in cuts}}.items():
                runs[k].append(np.full(len(sample.rows), _UNDRAWN, np.int32))
                runs[k][-1][places] = codes
            if level == own:
                company += _company(fit.labels_, _for_all(sample, again, runs[own][-1], compute))
    stacked = {k: np.array(runs[k]) for k in labels if runs[k]}
    if own not in stacked:
        raise InputError(f"No subset of the samples could be fitted with {own} clusters.")
    table = pd.DataFrame({k: labels[k] for k in stacked}, fit.samples)
    by_k = pd.DataFrame(
        [_compare(table[k], sample.rows, stacked[k]) for k in stacked],
        pd.Index(list(stacked), name="n_clusters"),
    )
    drawn = [np.flatnonzero(run != _UNDRAWN) for run in stacked[own]]
    stability = stability_table(
        sample, [(at, run[at] + 1) for at, run in zip(drawn, stacked[own], strict=True)]
    )
    scores = pd.Series(_ratio(*company), fit.samples, name="consensus")
    return Consensus(scores, by_k, table, stability, own, len(drawn), sample.rows, stacked)


def _levels(fit: Clustering, asked: Iterable[int] | None) -> list[int]:
    own, can_vary = fit.n_clusters, bool(fit.max_cut_) or "n_clusters" in fit.settings
    if asked is None:
        highest = min(own + _NEIGHBOURING_LEVELS, fit.max_cut_ or len(fit.labels_) // 2)
        asked = range(max(2, own - _NEIGHBOURING_LEVELS), highest + 1) if can_vary else []
    levels = sorted({own, *(check_integer("Each of n_clusters", k, 1) for k in np.ravel([*asked]))})
    if len(levels) > 1 and not can_vary:
        raise InputError(f"{type(fit.estimator).__name__} has no n_clusters to vary.")
    return levels


def _labels_at(
    sample: Subsample, levels: list[int], compute: Compute | None
) -> dict[int, np.ndarray | pd.arrays.IntegerArray]:
    fit, everyone = sample.fit, np.arange(len(sample.rows))
    labels = {}
    for k in levels:
        if k == fit.n_clusters or k <= fit.max_cut_:
            labels[k] = fit.cut(k)
        elif (again := refit(sample, everyone, {"n_clusters": k}, compute)) is not None:
            found = _for_all(sample, again, Clustering.of(again).labels_, compute)
            gaps = found == _UNDRAWN
            labels[k] = pd.arrays.IntegerArray(found, gaps) if gaps.any() else found
    return labels


def _for_all(
    sample: Subsample, again: FittedModel, run: np.ndarray, compute: Compute | None
) -> np.ndarray:
    """A new fit's label for each fitted sample. It places those that no subset can draw."""
    fit = sample.fit
    labels = np.full(len(fit.labels_), _UNDRAWN)
    is_large = len(sample.rows) < len(labels)
    if is_large and isinstance(again, MultiViewEstimator) and has_trait(again, "new_samples"):
        data = MultiViewData(list(sample.whole_tables.views), sample.whole.view_names)
        with suppress(ValueError), quietly():
            placed = again.assign(data, compute=compute, **batch_of(fit, sample.order.argsort()))
            labels = placed.labels[sample.order].astype(int)
    labels[sample.rows] = run
    return labels


def _company(labels: np.ndarray, run: np.ndarray) -> np.ndarray:
    """For each sample, how many of its cluster's other members joined it, and how many could."""
    drawn = (run != _UNDRAWN) & (labels != UNCLUSTERED)
    own = pd.factorize(labels[drawn])[0]
    both = pd.factorize(own * (run.max() + 2) + run[drawn] + 1)[0]
    company = np.zeros((2, len(labels)))
    company[0, drawn] = (np.bincount(both)[both] - 1) * (run[drawn] != UNCLUSTERED)
    company[1, drawn] = np.bincount(own)[own] - 1
    return company


def _shares(runs: np.ndarray) -> np.ndarray:
    together = np.zeros((runs.shape[1],) * 2, np.min_scalar_type(len(runs)))
    for run in runs:
        together += np.equal.outer(run, np.where(run < 0, _UNDRAWN - 1, run)).view(np.uint8)
    drawn = (runs != _UNDRAWN).astype(np.float32)
    shares = _ratio(together.astype(float), drawn.T @ drawn)
    np.fill_diagonal(shares, 1)
    return shares


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)


def _compare(labels: pd.Series, rows: np.ndarray, runs: np.ndarray) -> dict[str, float]:
    sampled = labels.iloc[rows].to_numpy(int)
    scores = pd.Series(_ratio(*np.sum([_company(sampled, run) for run in runs], axis=0)))
    shares = _shares(runs[:, np.random.default_rng(0).permutation(len(rows))[:_COMPARED_SIDE]])
    n_pairs = np.sum(~np.isnan(shares)) - len(shares)
    return {
        "pac": np.sum((shares > _AMBIGUOUS[0]) & (shares < _AMBIGUOUS[1])) / max(n_pairs, 1),
        "score": scores.mean(),
        "lowest_score": scores.groupby(sampled).mean().min(),
        "smallest": labels[labels != UNCLUSTERED].value_counts().min(),
    }
