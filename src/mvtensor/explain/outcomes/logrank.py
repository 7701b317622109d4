"""The log-rank test, with a p-value from the chi-square law and one from shuffled labels."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

# Besag and Clifford's rule: once this many shuffles do as well, p is known to about a tenth.
_ENOUGH_HITS = 100
_BATCH_CELLS = 500_000


def log_rank(time: np.ndarray, event: np.ndarray, groups: np.ndarray) -> tuple[float, int, float]:
    """The statistic, its degrees of freedom and p; NaN with fewer than two groups to compare."""
    # A group that is gone before the first event says nothing, and makes the variance singular.
    at_risk = time >= time[event > 0].min(initial=np.inf)
    time, event = time[at_risk], event[at_risk]
    clusters, codes = np.unique(groups[at_risk], return_inverse=True)
    if len(clusters) < 2 or (event.all() and np.ptp(time) == 0):
        return np.nan, 0, np.nan
    statistic, freedom = float(statistics(time, event, codes[None])[0]), len(clusters) - 1
    return statistic, freedom, float(stats.chi2.sf(statistic, freedom))


def pairwise(time: np.ndarray, event: np.ndarray, groups: np.ndarray) -> pd.DataFrame:
    """The test of each two groups alone, with Benjamini and Hochberg's ``q`` over the pairs."""
    members, tests = pd.Series(groups).groupby(groups).indices, []
    for first, second in combinations(members, 2):
        rows = np.concatenate([members[first], members[second]])
        statistic, _, p = log_rank(time[rows], event[rows], groups[rows])
        tests.append((first, second, statistic, p, np.nan))
    table = pd.DataFrame(tests, columns=["cluster", "other", "statistic", "p", "q"])
    if (tested := table["p"].notna()).any():
        table.loc[tested, "q"] = stats.false_discovery_control(table.loc[tested, "p"])
    return table


def permutation_p(
    time: np.ndarray,
    event: np.ndarray,
    groups: np.ndarray,
    most: int,
    rng: np.random.Generator,
) -> tuple[float, int]:
    """The share of shuffles whose statistic is as large as the real one, and how many were made."""
    clusters, codes = np.unique(groups, return_inverse=True)
    observed = statistics(time, event, codes[None])[0] * (1 - 1e-9)
    cells = max(len(codes), int(event.sum()) * len(clusters), len(clusters) ** 2)
    hits = np.zeros(0, dtype=bool)
    while len(hits) < most:
        size = min(max(1, _BATCH_CELLS // cells), most - len(hits))
        shuffled = rng.permuted(np.tile(codes, (size, 1)), axis=1)
        hits = np.append(hits, statistics(time, event, shuffled) >= observed)
        if hits.sum() >= _ENOUGH_HITS:
            n_made = int(np.flatnonzero(hits)[_ENOUGH_HITS - 1]) + 1
            return _ENOUGH_HITS / n_made, n_made
    return (1 + int(hits.sum())) / (1 + most), most


def statistics(time: np.ndarray, event: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The log-rank statistic of each row of `codes`, which number the groups from 0."""
    moments, n_events = np.unique(time[event > 0], return_counts=True)
    n_rows, n_groups = len(codes), codes.max() + 1
    # How many event times each sample was at risk for.
    reach = np.searchsorted(moments, time, side="right")
    shape = n_rows, len(moments) + 1, n_groups
    rows = np.arange(n_rows)[:, None]
    leaving = np.bincount(
        ((rows * shape[1] + reach) * n_groups + codes).ravel(), None, np.prod(shape)
    )
    at_risk = leaving.reshape(shape)[:, :0:-1].cumsum(axis=1)[:, ::-1]
    total = at_risk[0].sum(axis=1)
    shares = at_risk / total[:, None]
    deaths = np.bincount((rows * n_groups + codes[:, event > 0]).ravel(), None, n_rows * n_groups)
    excess = deaths.reshape(n_rows, n_groups) - n_events @ shares
    weights = n_events * (total - n_events) / np.maximum(total - 1, 1)
    variance = -(shares.mT * weights) @ shares
    # The ridge stands in for a pseudo-inverse: the excess is 0 wherever the variance is.
    variance += np.eye(n_groups) * (weights @ shares + 1e-9)[:, None]
    return np.sum(excess * np.linalg.solve(variance, excess[..., None])[..., 0], axis=1)
