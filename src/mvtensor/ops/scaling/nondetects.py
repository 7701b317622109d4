"""Zeros and gaps that stand for a value below the limit of detection."""

import numpy as np

from mvtensor.ops.linalg import unit_rows
from mvtensor.ops.scaling.probe import Probe, share, shared_directions, sorted_quantiles, z_scores
from mvtensor.ops.scaling.thresholds import (
    FEWEST_IN_A_PANEL,
    FEWEST_PLEXES,
    LARGEST_PLEX,
    LOG_TAILS,
    MOST_LEVELS,
    NEARLY_ALL,
    OFF_ZERO,
    SAME_GAPS,
)

_MOST_DIRECTIONS, _ROWS_COMPARED = 15, 50


def are_intensities(probe: Probe) -> bool:
    """Whether the values are positive and thin out towards zero, so that zero is no reading."""
    if probe.is_discrete or share(probe.values > 0) < NEARLY_ALL:
        return False
    relative = probe.values / probe.quantiles[1].clip(min=1e-300)[probe.some.indices]
    lowest, low, highest = sorted_quantiles(np.sort(relative[relative > 0]), [0.02, 0.25, 0.98])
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
    # A poor sample has more gaps in every column, and that says nothing of its values.
    excess = is_gap - np.outer(is_gap.mean(axis=1), is_gap.mean(axis=0)) / is_gap.mean()
    if _follow_plexes(values, excess):
        return np.zeros(values.shape[1])
    return np.maximum(_by_level(is_gap.mean(axis=0), levels), _by_sample(values, excess))


def _follow_plexes(values: np.ndarray, excess: np.ndarray) -> bool:
    """Whether many small sets of samples share their gaps, while the readings have a structure.

    A run of pooled samples misses a protein for all of them, whatever they hold of it.
    """
    patterns = unit_rows(excess)
    size = np.median(np.sum(patterns[:_ROWS_COMPARED] @ patterns.T > SAME_GAPS, axis=1))
    if not 2 < size <= min(LARGEST_PLEX, len(values) / FEWEST_PLEXES):
        return False
    scores, is_seen = z_scores(values), ~np.isnan(values)
    levels = scores.sum(axis=1, keepdims=True) / is_seen.sum(axis=1, keepdims=True).clip(min=1)
    responses = levels.T @ scores / ((levels**2).T @ is_seen + 1e-30)
    return bool(shared_directions(z_scores((scores - levels * responses) * is_seen), 1).size)


def _by_level(rates: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The share of each column's gaps beyond the rate in abundant columns, if theirs is lower."""
    is_abundant = levels > np.median(levels)
    high, low = rates[is_abundant], rates[~is_abundant & (rates < 1)]
    if min(len(high), len(low)) < 2:
        return np.zeros(len(rates))
    error = np.sqrt(high.var() / len(high) + low.var() / len(low))
    is_lower = low.mean() - high.mean() > 3 * error
    return is_lower * (1 - np.median(high) / rates.clip(min=1e-9)).clip(min=0)


def _by_sample(values: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """How far beyond chance the view's principal components foretell each column's gaps."""
    gaps, is_gap = z_scores(excess), np.isnan(values)
    explained = np.zeros(values.shape[1])
    for table, tested in ((gaps, gaps), (z_scores(values), z_scores(is_gap.astype(float)))):
        components = shared_directions(table, _MOST_DIRECTIONS)
        if count := components.shape[1]:
            # Chi-squared, where the gaps fall at random.
            squares = np.sum((components.T @ tested) ** 2, axis=0)
            explained = np.maximum(explained, squares / (count + 2 * np.sqrt(2 * count)))
    return (explained - 1).clip(0, 1)
