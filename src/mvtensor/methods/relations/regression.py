"""Removing the linear effect of covariates from a scaled view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from mvtensor.core.blocks import Compute, row_spans
from mvtensor.core.blocks.sources import portable, read_rows, reopenable
from mvtensor.core.data import is_stored
from mvtensor.core.data.rows import to_dense
from mvtensor.core.types import Matrix, View
from mvtensor.methods.relations.components import Components, ScaledRows, leading_components
from mvtensor.methods.relations.covariates import Covariate
from mvtensor.ops.linalg import dense
from mvtensor.ops.scaling import CACHED_CELLS, Scaler

# Residuals are dense, so a wider sparse view gives its place to this many of its components.
_N_COMPONENTS = 200
_MOST_LEVELS, _ROWS_FOR_LEVELS, _CHANCE = 12, 300, 1e-3
# A covariate is named if it explains this share of a direction along which samples form groups.
_COINCIDES = 0.5
_N_LEADING, _MOST_GROUPS, _FEWEST_IN_GROUP = 10, 6, 10
# Groups leave less than this share of the variance that as many slices of an even spread do.
_TIGHT = 0.7


@dataclass(frozen=True)
class Regression:
    """``scaled view − (design − centre) @ slopes``, or that of a sparse view's `components`."""

    scaler: Scaler
    components: Components | None
    centre: np.ndarray
    slopes: np.ndarray

    def residuals(self, view: View, design: np.ndarray, compute: Compute | None) -> View:
        """A view that is not in memory, or is sparse and small, is adjusted as it is read."""
        if self.components is not None:
            return self.components.of_view(view, compute) - self._effects(design, np.float32)
        adjusted = _Residuals(portable(reopenable(view)), design, self)
        return adjusted if is_stored(view) else adjusted[:]

    def of_rows(self, rows: Matrix, design: np.ndarray) -> np.ndarray:
        """A filled cell never held the covariates' effect, so none is taken from it."""
        rows = to_dense(rows)
        rows = rows.astype(np.result_type(rows.dtype, np.float32), copy=False)
        effects = self._effects(design, rows.dtype) * ~_gaps(self.scaler, rows)
        residuals = self.scaler.apply(rows) - effects
        residuals[self.scaler.lacking(rows)] = np.nan
        return residuals

    def _effects(self, design: np.ndarray, dtype: object) -> np.ndarray:
        return ((design - self.centre) @ self.slopes).astype(dtype)


@dataclass(frozen=True)
class _Residuals:
    source: View
    design: np.ndarray
    regression: Regression

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.design), self.regression.slopes.shape[1]

    @property
    def dtype(self) -> np.dtype:
        dtype = self.source.dtype
        return np.result_type(dtype, np.float32) if isinstance(dtype, np.dtype) else np.dtype(float)

    def __getitem__(self, span: slice) -> np.ndarray:
        span = slice(*span.indices(len(self.design))[:2])
        rows, design = read_rows(self.source, span), self.design[span]
        residuals = np.empty((len(design), self.shape[1]), self.dtype)
        for part in row_spans(residuals, self.shape[1], CACHED_CELLS):
            residuals[part] = self.regression.of_rows(rows[part, :], design[part])
        return residuals


def regression_of(sample: ScaledRows, design: np.ndarray) -> Regression:
    """Least squares for each column, over the cells that were measured."""
    components, centre = None, design[sample.rows].mean(axis=0)
    if not isinstance(sample.scaled, np.ndarray) and sample.scaled.shape[1] > _N_COMPONENTS:
        components = leading_components(sample, _N_COMPONENTS)
        values = components.of_rows(sample.raw)
        measured = np.ones(values.shape, bool)
    else:
        values, measured = dense(sample.scaled), ~_gaps(sample.scaler, dense(sample.raw))
    terms = np.column_stack([np.ones(len(values)), design[sample.rows] - centre])
    n_terms, products = terms.shape[1], (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
    has_gaps = not measured.all()
    grams = measured.T @ products if has_gaps else products.sum(axis=0)
    inverses = np.linalg.pinv(grams.reshape(-1, n_terms, n_terms), rcond=1e-9, hermitian=True)
    sums = (values * measured if has_gaps else values).T @ terms
    slopes = (inverses @ sums[:, :, None])[:, 1:, 0].T
    slopes[:, _are_unrelated_levels(values, terms[:, 1:], slopes)] = 0
    return Regression(sample.scaler, components, centre, slopes)


def _gaps(scaler: Scaler, rows: np.ndarray) -> np.ndarray:
    return np.isnan(scaler.decoded(rows))


def _are_unrelated_levels(values: np.ndarray, terms: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """A chance slope would turn a column such as sex into two tight groups of different values."""
    steps = np.diff(np.sort(values[:_ROWS_FOR_LEVELS], axis=0), axis=0)
    has_levels = np.count_nonzero(steps, axis=0) < min(_MOST_LEVELS, len(steps) / 4)
    explained = np.sum(slopes * (terms.T @ terms @ slopes), axis=0)
    return has_levels & (explained < stats.chi2.isf(_CHANCE, len(slopes)) * values.var(axis=0))


def coinciding(
    sample: ScaledRows, covariates: Sequence[Covariate], design: np.ndarray
) -> Iterator[str]:
    """The covariates that move the samples along a direction in which they form separate groups."""
    scores = leading_components(sample, _N_LEADING).of_rows(sample.raw).astype(float)
    ends = np.cumsum([len(covariate.means) for covariate in covariates])
    for covariate, terms in zip(covariates, np.hsplit(design[sample.rows], ends), strict=False):
        terms = terms - terms.mean(axis=0)
        foretold = terms @ np.linalg.lstsq(terms, scores)[0]
        variances, axes = np.linalg.eigh(foretold.T @ foretold)
        along = scores @ axes[:, -1]
        if variances[-1] > _COINCIDES * (along @ along) and _has_groups(along):
            yield covariate.name


def _has_groups(values: np.ndarray) -> bool:
    """By the best cuts of 200 quantiles into a few runs, found by dynamic programming."""
    most = min(_MOST_GROUPS, max(2, len(values) // (2 * _FEWEST_IN_GROUP)))
    values = np.quantile(values, np.linspace(0.01, 0.99, 200))
    sums, squares = (np.concatenate([[0], np.cumsum(values**power)]) for power in (1, 2))
    sizes = np.arange(len(sums)) - np.arange(len(sums))[:, None]
    scatter = squares - squares[:, None] - (sums - sums[:, None]) ** 2 / sizes.clip(min=1)
    scatter[sizes < 1] = np.inf
    least = scatter[0]
    for n_groups in range(2, most + 1):
        least = np.min(least[:, None] + scatter, axis=0)
        if least[-1] * n_groups**2 < _TIGHT * scatter[0, -1]:
            return True
    return False
