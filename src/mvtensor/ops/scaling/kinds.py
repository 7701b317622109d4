"""The kinds of table. Each is told by its values, never by their unit, order or storage."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mvtensor.core.types import is_sparse
from mvtensor.ops.scaling import representations
from mvtensor.ops.scaling import thresholds as limit
from mvtensor.ops.scaling.probe import (
    Probe,
    has_shared_direction,
    share,
    sorted_quantiles,
    z_scores,
)
from mvtensor.ops.scaling.scalers import Scaler
from mvtensor.ops.scaling.skew import spans_after_logs


class Kind(NamedTuple):
    recognises: Callable[[Probe], bool]
    represent: Callable[[Probe], Scaler]


def kind_of(probe: Probe) -> str:
    """The first of the `KINDS` that fits."""
    if not len(probe.values):
        return "binary"
    return next(name for name, kind in KINDS.items() if kind.recognises(probe))


def _is_binary(probe: Probe) -> bool:
    ones = share(probe.values == probe.values.min())
    if is_sparse(probe.rows):
        return ones > limit.MOSTLY_ONES and _has_drivers(probe)
    is_rare = probe.statistics.density < limit.SPARSE_DENSITY
    return ones > limit.NEARLY_ALL or (is_rare and ones > limit.MOSTLY_ONES and _is_whole(probe))


def _has_drivers(probe: Probe) -> bool:
    """Whether a few columns are hit far more often than the rest, which are hit at random.

    Rare words come together in their topics, and passenger mutations do not. In rows of a few
    hits, weighing by rarity would leave nothing of the common ones.
    """
    hits = probe.statistics.n_nonzero
    order = np.argsort(-hits, stable=True)
    top, next_ = hits[order[0]], hits[order[limit.N_DRIVERS]]
    if top < max(probe.rows.shape[0] / 10, limit.DRIVER_EXCESS * next_):
        return False
    if np.median(np.diff(probe.some.indptr)) < limit.FEWEST_IN_A_TEXT:
        return True
    rest = (probe.rows[:, order[limit.N_DRIVERS :][: limit.FEWEST_WORDS]] != 0).toarray()
    burdens = rest.sum(axis=1, keepdims=True)
    residuals = (rest - burdens * rest.sum(axis=0) / max(rest.sum(), 1)) / np.sqrt(burdens + 1)
    return not has_shared_direction(z_scores(residuals))


def _is_whole(probe: Probe) -> bool:
    """Whether the smallest values are a few whole steps, of any size, from zero."""
    smallest = probe.distinct[probe.distinct > 0][: limit.FEWEST_STEPS]
    if share(probe.values > 0) < limit.NEARLY_ALL:
        return False
    steps = smallest / np.diff(smallest, prepend=0).min()
    (low,) = sorted_quantiles(probe.rising, [0.05])
    is_near = low * steps[0] / smallest[0] < limit.FEWEST_STEPS + 0.5
    return bool(is_near) and _are_integers(steps)


def _are_integers(values: np.ndarray) -> bool:
    return share(abs(values - values.round()) < 0.05) > 0.8


def _has_whole_rows(probe: Probe) -> bool:
    """As counts have after each row was scaled."""
    multiples = probe.multiples.data
    return _are_integers(multiples[(multiples > 1.05) & (multiples < limit.MOST_REPEATS)])


def _row_range(probe: Probe) -> float:
    """How many times its smallest a typical row's largest value is."""
    return float(np.median(probe.multiples.max(axis=1).toarray()))


def _come_in_bursts(probe: Probe) -> bool:
    """Whether rare columns repeat within a row twice as often as independent draws would.

    A word that a text has used is likely to come again: texts give 3 or 4 times, and cells 1.2.
    """
    cells = probe.multiples
    depths, totals = np.repeat(cells.sum(axis=1), np.diff(cells.indptr)), cells.sum(axis=0)
    rates = depths * totals[cells.indices] / totals.sum()
    rates, are_repeats = rates[rates < 1], cells.data[rates < 1] > 1.5
    return bool(are_repeats.sum() >= 2 * np.sum(1 - rates / np.expm1(rates)))


def _are_logged_counts(probe: Probe) -> bool:
    """Single reads tie at each row's smallest value, but the others are no multiples of it."""
    return (
        probe.width >= limit.FEWEST_UNBURSTY
        and share(probe.values > 0) > limit.NEARLY_ALL
        and probe.statistics.density < 0.9
        and 0.1 < share(probe.multiples.data < 1.001) < limit.NEARLY_ALL
        and not (_has_whole_rows(probe) or _is_whole(probe) or _has_indicators(probe))
        and _row_range(probe) < 2 * limit.MOST_REPEATS
    )


def _are_counts(probe: Probe) -> bool:
    if share(probe.values > 0) < limit.NEARLY_ALL or probe.width < 3:
        return False
    columns, totals = probe.statistics, probe.some.sum(axis=1)
    has_one_total = np.quantile(abs(totals / np.median(totals) - 1), 0.9) < limit.SAME_TOTAL
    if is_sparse(probe.rows):
        is_counted = has_one_total or _is_whole(probe) or _has_whole_rows(probe)
        # Shallow reads span no more than words do, but are drawn one by one. Peaks span less.
        span = _row_range(probe) / limit.MOST_REPEATS if is_counted else 0
        return span > 1 or (span > 1 / 2 and not _come_in_bursts(probe))
    middling, largest = sorted_quantiles(probe.rising, [0.6, 0.999])
    has_tail = largest > limit.LONG_TAIL * middling
    if has_one_total:
        return has_tail or probe.values.std() > limit.BURSTY * probe.values.mean()
    is_bursty = share(columns.deviations > limit.BURSTY * columns.means) > 0.75
    # So few columns show no step if all are deep, and are too few to be taken for one unit.
    is_deep_panel = probe.width < limit.FEWEST_IN_ONE_UNIT and columns.is_whole
    return (
        has_tail
        and probe.width >= (limit.FEWEST_IN_A_PANEL if is_bursty else limit.FEWEST_UNBURSTY)
        and (_is_whole(probe) or _has_whole_rows(probe) or is_deep_panel)
        and not _has_indicators(probe)
    )


def _has_indicators(probe: Probe) -> bool:
    """Whether many columns are answers of yes or no. A rare gene's few single reads are not."""
    if is_sparse(probe.rows):
        return False
    hits = probe.statistics.n_nonzero / probe.statistics.counts.clip(min=1)
    is_common = hits > limit.SPARSE_DENSITY
    return share(probe.is_indicator[is_common]) > 0.1


def _are_components(probe: Probe) -> bool:
    """Centred columns that hardly correlate, with spreads that fall to a floor of noise."""
    columns = probe.statistics
    if share(abs(columns.means) < columns.deviations) < 0.9:
        return False
    low, middle, high = np.quantile(columns.deviations, [0, 0.5, 1])
    if high > limit.COMPONENT_SPREADS * middle or high * low**2 <= middle**3:
        return False
    scores = z_scores(probe.rows)
    gram = scores.T @ scores if probe.width < len(scores) else scores @ scores.T
    squares = np.sum(gram**2) / len(scores) ** 2 - np.count_nonzero(columns.deviations)
    return bool(squares < probe.width * (probe.width - 1) * (1 / len(scores) + limit.UNCORRELATED))


def _is_in_one_unit(probe: Probe) -> bool:
    """The wider a table, the more its columns' spreads may differ."""
    if probe.width < limit.FEWEST_IN_ONE_UNIT or _has_indicators(probe):
        return False
    spans = spans_after_logs(probe.quantiles, probe.log_strength)
    if not spans.any():
        return False
    low, high = np.quantile(spans[spans > 0], [0.25, 0.9])
    return bool(high < low * np.sqrt(probe.width) / 2) or _are_components(probe)


KINDS = {
    "binary": Kind(_is_binary, representations.binary),
    "log-counts": Kind(_are_logged_counts, representations.logged_counts),
    "counts": Kind(_are_counts, representations.counts),
    "words": Kind(lambda probe: is_sparse(probe.rows), representations.words),
    "one-unit": Kind(_is_in_one_unit, representations.one_unit),
    "mixed": Kind(lambda probe: bool(probe.is_indicator.any()), representations.own_units),
    "measurements": Kind(lambda probe: True, representations.own_units),
}
TABLE_KINDS = tuple(KINDS)
