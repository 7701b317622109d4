"""How each kind of table is scaled. Every function fits a scaler to a probe."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from mvtensor.core.types import is_sparse
from mvtensor.ops.scaling import skew
from mvtensor.ops.scaling import thresholds as limit
from mvtensor.ops.scaling.level import depth_direction, is_nuisance, level_direction
from mvtensor.ops.scaling.nondetects import (
    are_intensities,
    chances_below_limit,
    is_a_panel_with_zeros,
)
from mvtensor.ops.scaling.probe import (
    Probe,
    column_quantiles,
    row_minima,
    z_scores,
)
from mvtensor.ops.scaling.scalers import Scaler, centred_on, damped_factors, first_scaler, inverse
from mvtensor.ops.scaling.statistics import ViewStatistics

_UNLIMITED = 1e37


def by_name(name: str | None, probe: Probe) -> Scaler:
    """One of the `SCALINGS`, made safe from wild values."""
    scaler = first_scaler(name, probe.statistics)
    if name in ("unit", None):
        return scaler
    if name in ("tfidf", "peaks", "presence"):
        return centred_on(scaler, Probe(scaler.transformed(probe.rows)).statistics)
    if name == "shifted-log" and not is_sparse(probe.rows):
        (shifts,) = column_quantiles(np.where(probe.rows > 0, probe.rows, np.nan), [0.1])
        scaler = replace(scaler, weights=1 / np.where(shifts > 0, shifts, 1))
    scaler, values = _limited(replace(scaler, fill=_inner_means(probe)), probe)
    if name == "log":
        return _as_genes(scaler, values.statistics)
    return centred_on(scaler, values.statistics)


def binary(probe: Probe) -> Scaler:
    if len(probe.distinct) > 1:
        return by_name("presence", probe)
    means = probe.statistics.means
    return Scaler(
        "centre", means, None, means, np.full(probe.width, 1 / (probe.distinct.sum() or 1))
    )


def words(probe: Probe) -> Scaler:
    """TF-IDF. It is called "peaks" where a row's likeness to the mean row is only its depth."""
    if not len(probe.values):
        return by_name("tfidf", probe)
    step = np.median(row_minima(abs(probe.some)))
    scaler = replace(first_scaler("tfidf", probe.statistics), step=float(step))
    values = Probe(scaler.transformed(probe.rows))
    depths, likeness = (values.rows != 0).sum(axis=1), values.rows @ values.statistics.means
    scores = z_scores(np.column_stack([np.sqrt(depths), likeness])[depths > 0])
    is_depth = scores[:, 0] @ scores[:, 1] > limit.FOLLOWS_DEPTH * len(scores)
    return replace(scaler, name="peaks" if is_depth else "tfidf", centre=values.statistics.means)


def counts(probe: Probe) -> Scaler:
    """Logarithms of shares, from a pseudocount of one read at the harmonic mean depth.

    What only the deep samples can detect then counts for little.
    """
    one_read = 1 / probe.multiples.sum(axis=1) if len(probe.values) else np.ones(1)
    depth = 1 / one_read.clip(max=np.quantile(one_read, 0.95)).mean()
    scaler = Scaler("log", _inner_means(probe), np.full(probe.width, depth), kind="counts")
    scaler, values = _limited(scaler, probe)
    scaler = _as_genes(scaler, values.statistics)
    if scaler.limits is None or scaler.factors is None:
        return scaler
    centred = (values.rows - scaler.centre) * scaler.factors
    return replace(scaler, level=depth_direction(scaler, centred))


def logged_counts(probe: Probe) -> Scaler:
    scaler, values = _limited(Scaler("centre", _inner_means(probe)), probe)
    return _as_genes(scaler, values.statistics)


def one_unit(probe: Probe) -> Scaler:
    """One logarithm for all columns, non-detects below the limit, and no overall level."""
    if probe.is_mostly_zero:
        return by_name("damped", probe)
    scaler, units = _logged("damped", probe, probe.log_strength), np.ones(probe.width)
    if scaler.weights is not None:
        units = skew.common_unit(probe.quantiles, probe.log_strength)
    if not probe.is_full and are_intensities(probe):
        scaler = _with_non_detects(scaler, probe, probe.quantiles[1])
    scaler, values = _limited(scaler, probe)
    columns = values.statistics
    factors = units * damped_factors(
        units * columns.deviations, np.sqrt(limit.COLUMN_SHARE * probe.width)
    )
    scaler = replace(scaler, centre=columns.means, factors=factors)
    if probe.is_discrete or not factors.any():
        return scaler
    centred, is_positive = (values.rows - columns.means) * factors, probe.quantiles.min() >= 0
    level = level_direction(centred, factors / units, probe.quantiles[1] if is_positive else None)
    return replace(scaler, level=level) if is_nuisance(centred, level) else scaler


def own_units(probe: Probe) -> Scaler:
    """Each column on its own, so that no column's unit matters."""
    if is_sparse(probe.rows):
        return by_name("standard", probe)
    scaler = _logged("standard", probe, skew.column_strengths(probe.quantiles))
    if is_a_panel_with_zeros(probe):
        scaler = _with_non_detects(scaler, probe, np.zeros(probe.width))
    scaler, values = _limited(scaler, probe)
    columns, is_indicator = values.statistics, probe.is_indicator
    factors = inverse(columns.deviations) * _bimodality(values)
    if is_indicator.any():
        heights = abs(values.rows).max(axis=0)
        weights = _indicator_weights(values.rows, is_indicator)
        factors[is_indicator] = weights * inverse(heights[is_indicator])
    return replace(scaler, centre=columns.means, factors=factors)


def _indicator_weights(rows: np.ndarray, is_indicator: np.ndarray) -> np.ndarray:
    """A 0/1 column counts by its strongest correlation with a column of another variable.

    Its two values would otherwise be the clearest clusters of all, as with sex beside numbers.
    """
    scores = z_scores(rows)
    correlations = abs(scores[:, is_indicator].T @ scores) / len(rows)
    hits = (abs(rows) >= abs(rows).max(axis=0)) & is_indicator
    # Levels of one variable never come together.
    together = hits[:, is_indicator].T.astype(np.float32) @ hits
    correlations[(together == 0) & is_indicator] = 0
    correlations[np.arange(len(correlations)), is_indicator.nonzero()[0]] = 0
    return 2 * np.sqrt(correlations.max(axis=1))


def _logged(name: str, probe: Probe, strengths: np.ndarray | float) -> Scaler:
    if skew.is_straight(strengths):
        return Scaler(name, _inner_means(probe))
    scaler = Scaler(
        "shifted-log", np.zeros(probe.width), skew.log_weights(probe.quantiles, strengths)
    )
    logs = np.where(np.isnan(probe.rows), np.nan, scaler.transformed(probe.rows))
    return replace(scaler, fill=_unlogged(scaler, _inner_means(Probe(logs))))


def _unlogged(scaler: Scaler, values: np.ndarray) -> np.ndarray:
    if scaler.weights is None:
        return values
    return np.copysign(np.expm1(abs(values)), values) / scaler.weights


def _with_non_detects(scaler: Scaler, probe: Probe, levels: np.ndarray) -> Scaler:
    """The scaler that gives zeros and gaps the value to expect of them in each column."""
    seen = np.where(abs(probe.rows) > 0, scaler.transformed(probe.rows), np.nan)
    columns = Probe(np.clip(seen, *column_quantiles(seen, [0.01, 0.99]))).statistics
    # A column with few readings borrows the spread of the others.
    usual = np.median(columns.deviations) ** 2
    spreads = np.sqrt((columns.squared_deviations + usual) / columns.counts.clip(min=1))
    depths = np.minimum(limit.BELOW_LIMIT * spreads, columns.means)
    chances = chances_below_limit(seen, levels)
    means, lows = (_unlogged(scaler, columns.means - part * depths) for part in (0, chances))
    zeros, gaps = np.mean(probe.rows == 0, axis=0), np.mean(np.isnan(probe.rows), axis=0)
    return replace(
        scaler,
        fill=np.where(gaps > 0, lows, means),
        zero_fill=lows if zeros.any() else None,
        has_non_detects=bool(np.mean(zeros + gaps * (chances > 1 / 2)) > limit.NOTABLE_SHARE),
    )


def _inner_means(probe: Probe) -> np.ndarray:
    """What fills the gaps: means that no wild value moves."""
    if is_sparse(probe.rows) or not probe.statistics.n_missing_cells:
        return probe.statistics.means
    return Probe(np.clip(probe.rows, *column_quantiles(probe.rows, [0.01, 0.99]))).statistics.means


def _limited(scaler: Scaler, probe: Probe) -> tuple[Scaler, Probe]:
    """The scaler with limits, unless the view is sparse, and its values before they are centred."""
    values = scaler.transformed(probe.rows)
    if probe.is_mostly_zero:
        return scaler, Probe(values)
    if probe.is_full and scaler.name in ("standard", "damped", "shifted-log"):
        low, _, high = scaler.transformed(probe.quantiles)  # These keep each column's order.
    else:
        low, high = column_quantiles(values, [0.05, 0.95])
    # A column that is nearly always the same has nothing to judge its other values by.
    reach = np.where(high > low, limit.REACH * (high - low), _UNLIMITED)
    limits = np.array([low - reach, high + reach])
    return replace(scaler, limits=limits), Probe(np.clip(values, *limits))


def _bimodality(values: Probe) -> np.ndarray:
    """The root of Sarle's coefficient: 1 for a normal column, and up to 1.7 for two groups.

    The steps of a discrete column are blurred first, since they are no groups.
    """
    scores = z_scores(values.rows)
    gaps = np.diff(np.sort(scores, axis=0), axis=0)
    steps = np.where(gaps > 1e-9, gaps, np.inf).min(axis=0, initial=np.inf)
    variances = 1 + np.where(np.isfinite(steps), steps, 0) ** 2 / 4
    squares = scores * scores
    skews, excess = np.mean(squares * scores, axis=0), np.mean(squares * squares, axis=0) - 3
    flatness = 3 + excess / variances**2 - skews**2 / variances**3
    logs = np.log(3 / flatness.clip(min=1)) / 2
    # Shrunk by the variance that normal columns give by chance (James and Stein).
    return np.exp(logs * max(0, 1 - 2 / 3 / len(scores) / (np.mean(logs**2) + 1e-300)))


def _as_genes(scaler: Scaler, genes: ViewStatistics) -> Scaler:
    """Near z-scores if wide, and in a whole transcriptome only of the most variable genes."""
    order = np.lexsort([genes.deviations, genes.means])
    order = order[genes.deviations[order] > 0]
    variances, factors = genes.deviations[order] ** 2, np.zeros(genes.width)
    if not len(order):
        return replace(scaler, centre=genes.means)
    weights = np.ones(len(order))
    if len(order) > limit.VARIABLE_GENES:
        excess = 1 - median_filter(variances, limit.GENES_A_LEVEL, mode="nearest") / variances
        # The rarer a gene, the further chance carries its variance: allow two standard errors.
        excess -= 2 * np.sqrt(1 / genes.n_nonzero[order] - 1 / genes.counts[order])
        is_variable = excess >= np.sort(excess)[-limit.VARIABLE_GENES]
        weights = excess.clip(min=limit.GENE_FLOOR) * is_variable
    floor = max(limit.GENE_FLOOR, (limit.UNSCALED_WIDTH / len(order)) ** 2) * variances.mean()
    factors[order] = np.sqrt(weights * (variances.mean() + floor) / (variances + floor))
    return replace(scaler, centre=genes.means, factors=factors / np.sqrt(variances.mean()))
