"""Zeros and gaps that stand for a value below the limit of detection."""

import numpy as np

from mvtensor.ops.scaling.probe import Probe, share, shared_directions, z_scores
from mvtensor.ops.scaling.thresholds import (
    FEWEST_IN_A_PANEL,
    LOG_TAILS,
    MOST_LEVELS,
    NEARLY_ALL,
    OFF_ZERO,
)

_MOST_DIRECTIONS = 15


def are_intensities(probe: Probe) -> bool:
    """Whether the values are positive and thin out towards zero, so that zero is no reading."""
    if probe.is_discrete or share(probe.values > 0) < NEARLY_ALL:
        return False
    relative = probe.values / probe.quantiles[1].clip(min=1e-300)[probe.some.indices]
    lowest, low, highest = np.quantile(relative[relative > 0], [0.02, 0.25, 0.98])
    thins_out = lowest > OFF_ZERO * low or -np.log(lowest) < LOG_TAILS * np.log(highest)
    # Counts and pixels stop at their first step, where many of them tie.
    is_stepped = share(probe.values == probe.distinct[0]) > 0.002 and (
        probe.distinct[1] > 1.4 * probe.distinct[0]
    )
    return bool(thins_out) and not is_stepped


def is_a_panel_with_zeros(probe: Probe) -> bool:
    """Whether most columns have zeros, far below their other values. Doses and spending do not."""
    columns, (low, _, high) = probe.statistics, probe.quantiles
    has_far_zeros = (columns.n_nonzero < columns.counts) & (low > high - low) & (high > low)
    return (
        probe.width >= FEWEST_IN_A_PANEL
        and share(has_far_zeros) > 1 / 2
        and not probe.is_mostly_zero
        and bool(np.all(np.sum(np.diff(probe.ordered, axis=0) > 0, axis=0) >= MOST_LEVELS))
    )


def chances_below_limit(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each column, from 0 if its NaN cells fall at random, to 1 if they are non-detects.

    Non-detects are commoner in columns of a low level, or follow what else is known of a sample.
    """
    is_gap = np.isnan(values)
    if not is_gap.any():
        return np.zeros(values.shape[1])
    return np.maximum(_by_level(is_gap.mean(axis=0), levels), _by_sample(values, is_gap))


def _by_level(rates: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The share of each column's gaps beyond the rate in abundant columns, if theirs is lower."""
    is_abundant = levels > np.median(levels)
    high, low = rates[is_abundant], rates[~is_abundant & (rates < 1)]
    if min(len(high), len(low)) < 2:
        return np.zeros(len(rates))
    error = np.sqrt(high.var() / len(high) + low.var() / len(low))
    is_lower = low.mean() - high.mean() > 3 * error
    return is_lower * (1 - np.median(high) / rates.clip(min=1e-9)).clip(min=0)


def _by_sample(values: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
    """How far beyond chance the view's principal components foretell each column's gaps."""
    # A poor sample has more gaps in every column, and that says nothing of its values.
    expected = np.outer(is_gap.mean(axis=1), is_gap.mean(axis=0)) / is_gap.mean()
    gaps = z_scores(is_gap - expected)
    explained = np.zeros(values.shape[1])
    for table, tested in ((gaps, gaps), (z_scores(values), z_scores(is_gap.astype(float)))):
        components = shared_directions(table, _MOST_DIRECTIONS)
        if count := components.shape[1]:
            # Chi-squared, where the gaps fall at random.
            squares = np.sum((components.T @ tested) ** 2, axis=0)
            explained = np.maximum(explained, squares / (count + 2 * np.sqrt(2 * count)))
    return (explained - 1).clip(0, 1)
