"""The default method's scalers, which wild values, ties and zeros do not mislead."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from mvtensor.core.data import absent_rows
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.ops.scaling.kinds import SCALING_OF_KIND, kind_by_rows
from mvtensor.ops.scaling.probe import Probe, column_quantiles
from mvtensor.ops.scaling.scalers import Scaler, centred_on, first_scaler, zero_rows
from mvtensor.ops.scaling.statistics import ViewStatistics

# Values are clipped this many times a column's 5% to 95% range beyond it: 6.6 deviations.
_REACH, _UNLIMITED = 1.5, 1e37
# Zero rows mark a failure if independent zeros would give them to under this share of samples.
_CHANCE_OF_A_ZERO_ROW = 1e-3
# A tumour may well have none of these.
_QUIET_KINDS = ("copy numbers", "mutations")
# Narrower counts are no transcriptome. Of wider ones so many genes count, as in Seurat.
_FEWEST_GENES, _VARIABLE_GENES = 500, 3000
_GENES_A_LEVEL, _FLOOR = 101, 0.05


def cleaned(view: Matrix, has_other_views: bool) -> tuple[Scaler, Probe]:
    """A scaler that only knows what in the view is no measurement, and a probe without that."""
    first = Probe.of(view)
    fails = has_other_views and _zero_rows_are_failures(first)
    scaler = Scaler(None, np.zeros(0), codes=first.codes(), zero_rows_lack=fails)
    lacking = scaler.lacking(view)
    if not scaler.codes and np.array_equal(lacking, absent_rows(view)):
        return scaler, first
    return scaler, Probe(scaler.decoded(Probe.of(view, lacking).rows))


def robust_scaler(view: Matrix, name: str | None, has_other_views: bool) -> tuple[Scaler, str]:
    """A scaler for a view in memory whose rows are in random order, and the view's kind."""
    cleaner, probe = cleaned(view, has_other_views)
    kind = kind_by_rows(probe)
    name = SCALING_OF_KIND[kind] if name == "auto" else name
    scaler = replace(first_scaler(name, probe.statistics), codes=cleaner.codes)
    scaler = replace(scaler, zero_rows_lack=cleaner.zero_rows_lack and kind not in _QUIET_KINDS)
    if name is None:
        return scaler, kind
    if not is_sparse(probe.rows):
        scaler = _from_quantiles(scaler, probe.rows)
    uncentred = replace(scaler, centre=None, factors=None)
    transformed = Probe(uncentred.apply(probe.rows)).statistics
    scaler = centred_on(scaler, transformed)
    is_logged = name == "log" or (kind, name) == ("log counts", "centre")
    if is_logged and np.count_nonzero(transformed.deviations) >= _FEWEST_GENES:
        scaler = replace(scaler, factors=_variable_gene_factors(transformed))
    return scaler, kind


def _variable_gene_factors(genes: ViewStatistics) -> np.ndarray:
    """Z-scores, weighed in a whole transcriptome by how much more a gene varies than its like.

    The floor keeps a few stray reads from counting.
    """
    order = np.argsort(genes.means, stable=True)
    order = order[genes.deviations[order] > 0]
    variances, factors = genes.deviations[order] ** 2, np.zeros(genes.width)
    excess = 1 - median_filter(variances, _GENES_A_LEVEL, mode="nearest") / variances
    weights = np.ones(len(order))
    if len(order) > _VARIABLE_GENES:
        weights = excess.clip(min=_FLOOR) * (excess >= np.sort(excess)[-_VARIABLE_GENES])
    factors[order] = np.sqrt(weights / (variances + _FLOOR * variances.mean()))
    return factors


def _from_quantiles(scaler: Scaler, rows: np.ndarray) -> Scaler:
    if scaler.name in ("tfidf", "peaks", "presence"):
        return scaler
    if np.isnan(rows).any() or scaler.name == "shifted-log":
        inner = np.clip(rows, *column_quantiles(rows, [0.01, 0.99]))
        counts = np.count_nonzero(~np.isnan(rows), axis=0).clip(min=1)
        scaler = replace(scaler, fill=np.nansum(inner, axis=0) / counts)
    if scaler.name == "shifted-log":
        (shifts,) = column_quantiles(np.where(rows > 0, rows, np.nan), [0.1])
        scaler = replace(scaler, weights=1 / np.where(shifts > 0, shifts, 1))
    if scaler.name == "unit":
        return scaler
    values = scaler.transformed(rows)
    low, high = column_quantiles(values, [0.05, 0.95])
    # A column that is nearly always the same has nothing to judge its other values by.
    reach = np.where(high > low, _REACH * (high - low), _UNLIMITED)
    return replace(scaler, limits=np.array([low - reach, high + reach]))


def _zero_rows_are_failures(probe: Probe) -> bool:
    is_zero = zero_rows(probe.rows)
    others = Probe(probe.rows[np.flatnonzero(~is_zero)]) if is_zero.any() else probe
    if min(others.rows.shape) < 2 or len(np.unique(others.values[:20_000])) < 3:
        return False
    statistics = others.statistics
    zero_shares = 1 - statistics.n_nonzero / (statistics.counts + 1)
    return bool(np.log(zero_shares).sum() < np.log(_CHANCE_OF_A_ZERO_ROW))
