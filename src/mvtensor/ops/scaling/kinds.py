"""What a view holds, judged by its values and never by how it is stored."""

import numpy as np

from mvtensor.core.types import is_sparse
from mvtensor.ops.linalg import dense
from mvtensor.ops.scaling.probe import Probe, column_quantiles
from mvtensor.ops.scaling.statistics import ViewStatistics

SCALING_OF_KIND = {
    "continuous": "standard",
    "non-negative": "sqrt",
    "binary": "centre",
    "words": "tfidf",
    "sparse weights": "tfidf",
    "counts": "log",
    "panel counts": "clr",
    "peak counts": "peaks",
    "log counts": "centre",
    "mutations": "presence",
    "copy numbers": "centre",
    "fractions": "damped",
    "intensities": "shifted-log",
    "components": "centre",
    "one unit": "damped",
}

# Narrower tables are mostly measurements in different units, which only z-scores suit.
_FEWEST_ALIKE_COLUMNS = 16
_PANEL_WIDTHS = range(5, 301)
# The share of values that must fit a kind, so that no few cells can change it.
_NEARLY_ALL = 0.995


def kind_of(view: ViewStatistics) -> str:
    """The kind by column statistics alone, for the methods that draw no sample."""
    is_natural = view.is_whole and view.smallest >= 0
    typical = float(view.means.sum()) / max(view.density * view.width, 1e-30)
    if view.width > 200 and view.density < 0.15:
        # A cell has thousands of reads, hundreds of them for one gene. A text has fewer words.
        is_deep = is_natural and view.means.sum() > 1000 and view.largest > 100
        return "counts" if is_deep else "words" if is_natural else "sparse weights"
    if is_natural and view.largest == 1:
        return "binary"
    # Pixels and ratings are whole numbers too, but have no long tail.
    if is_natural and view.largest > 8 * typical:
        if view.width in _PANEL_WIDTHS and _is_panel(view):
            return "panel counts"
        if view.width >= 2 * _FEWEST_ALIKE_COLUMNS:
            return "counts"
    if view.smallest >= 0 and view.width >= _FEWEST_ALIKE_COLUMNS:
        return "non-negative"
    return "continuous"


def _is_panel(view: ViewStatistics) -> bool:
    """Like antibody counts: seldom zero, and most columns vary about as much as their means."""
    deviations = view.deviations
    is_bursty = (deviations > 0.75 * view.means) & (deviations**2 > 5 * view.means)
    return view.density > 0.5 and float(np.mean(is_bursty)) > 0.6


def kind_by_rows(probe: Probe) -> str:
    """The default method's finer kinds; docs/default-method.md lists the rules."""
    view, values = probe.statistics, probe.values
    is_positive = probe.share(values > 0) > _NEARLY_ALL
    is_whole = probe.share(values == np.floor(values)) > _NEARLY_ALL
    is_natural, is_wide = is_positive and is_whole, view.width >= _FEWEST_ALIKE_COLUMNS
    has_zeros = view.density < 0.9
    if is_positive and not is_whole and is_wide and has_zeros and _are_logged_counts(probe):
        return "log counts"
    if view.width > 200 and view.density < 0.15:
        return _sparse_kind(probe, is_natural)
    if probe.share(values == 1) > _NEARLY_ALL or not len(values):
        return "binary"
    if is_natural and is_wide and view.density < 0.15 and probe.share(values == 1) > 0.7:
        return "mutations"
    if is_whole and is_wide and probe.share(abs(values) <= 2) > _NEARLY_ALL and not is_positive:
        return "copy numbers"
    if is_sparse(probe.rows):
        return "non-negative" if is_positive and is_wide else "continuous"
    low, high = column_quantiles(probe.rows, [0.05, 0.95])
    # Pixels and ratings are whole numbers too, but have no long tail.
    if is_natural and np.quantile(values, 0.999) > 5 * np.quantile(values, 0.6):
        if view.width in _PANEL_WIDTHS and _is_panel(view):
            return "panel counts"
        if view.width >= 2 * _FEWEST_ALIKE_COLUMNS:
            return "counts"
    # Shares of a whole, such as histograms, have long tails too, but roots suit them.
    totals = np.nansum(probe.rows, axis=1)
    is_histogram = (
        is_wide
        and np.quantile(abs(totals / np.median(totals).clip(min=1e-300) - 1), 0.9) < 0.01
        and np.median(totals) < 1000
    )
    if is_positive and not is_histogram and _is_log_normal(probe.rows):
        return "intensities"
    if is_positive and is_wide:
        is_fraction = probe.share(values <= 1) > _NEARLY_ALL and 0.2 < view.means.mean() < 0.8
        return "fractions" if is_fraction else "non-negative"
    if _are_components(view, high - low):
        return "components"
    spans = np.quantile(high - low, [0.05, 0.95])
    is_one_unit = is_wide and spans[1] < 5 * spans[0] and not _wide_columns_are_noise(probe.rows)
    return "one unit" if is_one_unit else "continuous"


def _wide_columns_are_noise(rows: np.ndarray) -> bool:
    """Whether the columns that vary most have the least in common with the others."""
    rows = rows[:300, :: 1 + rows.shape[1] // 500]
    centred = np.nan_to_num(rows - column_quantiles(rows, [0.5]))
    centred -= centred.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    directions = centred / (lengths + 1e-300)
    shared = np.sum((directions.T @ directions) ** 2, axis=0)
    return bool(np.cov(lengths, shared)[0, 1] < -0.3 * lengths.std() * shared.std())


def _sparse_kind(probe: Probe, is_natural: bool) -> str:
    view, values = probe.statistics, probe.values
    if not is_natural:
        return "sparse weights"
    # A cell has hundreds of reads for one gene, and a text seldom has as many of one word.
    if (view.means.sum() > 1000 and view.largest > 100) or probe.share(values > 50) > 1e-3:
        return "counts"
    n_nonzero = view.density * view.width
    if view.width >= 5000 and n_nonzero > 50 and probe.share(values > 4) < 0.01:
        return "peak counts"
    if view.means.sum() > 1000 and view.width >= 5000:
        return "counts"
    # A few driver genes are hit far more often than the rest. Words fall off more gently.
    hits = np.sort(view.n_nonzero / view.counts.clip(min=1))
    return "mutations" if hits[-1] > max(0.1, 4 * hits[-20]) else "words"


def _are_logged_counts(probe: Probe) -> bool:
    """Whether a row's values are whole multiples of its smallest, as after `normalize_total`."""
    rows = np.nan_to_num(dense(probe.rows[:50]))
    if rows.max() > 20:
        return False
    rows = np.expm1(rows)
    steps = np.where(rows > 0, rows, np.inf).min(axis=1, keepdims=True)
    multiples = (rows / steps)[rows > 1.01 * steps]
    return len(multiples) > 20 and np.mean(abs(multiples - multiples.round()) < 0.01) > 0.8


def _is_log_normal(rows: np.ndarray) -> bool:
    """Whether most columns have a long upper tail that logarithms would even out."""
    low, middle, high = column_quantiles(np.where(rows > 0, rows, np.nan), [0.05, 0.5, 0.95])
    varies = (low < middle) & (middle < high)
    if not varies.any():
        return False
    low, middle, high = low[varies], middle[varies], high[varies]
    tail = np.median(np.log((high - middle) / (middle - low)))
    log_tail = np.median(np.log(np.log(high / middle) / np.log(middle / low)))
    return bool(tail > 0.45 and abs(log_tail) < 0.5 * tail)


def _are_components(view: ViewStatistics, spans: np.ndarray) -> bool:
    """Whether the columns are centred, and ordered by a spread too even for mixed units."""
    if view.width < 5 or np.mean(abs(view.means) < view.deviations) < 0.8:
        return False
    if spans.max() > 100 * np.quantile(spans, 0.1):
        return False
    ranks = np.argsort(np.argsort(-view.deviations, stable=True))
    return bool(np.corrcoef(ranks, np.arange(view.width))[0, 1] > 0.8)
