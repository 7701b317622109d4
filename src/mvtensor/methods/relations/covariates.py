"""The `regress_out` argument, checked and made into columns of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, name_some
from mvtensor.methods.facts import columns_of

Covariates: TypeAlias = str | Sequence[str] | pd.DataFrame | pd.Series | np.ndarray | None

_MOST_LEVELS = 20
# A value this many times the others' range beyond them is a code, such as −999.
_CODE_GAP = 5
_SAMPLES_A_TERM = 3


@dataclass(frozen=True)
class Covariate:
    """An amount gives one term, and a category one for each of its `levels` but the first."""

    name: str
    levels: list[str]
    means: np.ndarray
    deviations: np.ndarray

    def terms(self, values: pd.Series) -> np.ndarray:
        """As z-scores of the fitted samples."""
        return (_terms(values, self.levels) - self.means) / self.deviations


def fitted_covariates(
    data: MultiViewData, regress_out: Covariates
) -> tuple[list[Covariate], np.ndarray]:
    """The covariates, and a row of their terms for each sample."""
    covariates, columns = [], _columns(data, regress_out)
    for values in columns:
        terms = _terms(values, levels := _levels(values))
        deviations = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)
        covariates.append(Covariate(str(values.name), levels, terms.mean(axis=0), deviations))
    design = _design(covariates, columns, data.n_samples)
    if design.shape[1] * _SAMPLES_A_TERM > data.n_samples:
        raise InputError(
            f"regress_out has {design.shape[1]:,} terms for {data.n_samples:,} samples, and would "
            "leave little to cluster. Name fewer covariates."
        )
    return covariates, design


def new_design(
    covariates: Sequence[Covariate], data: MultiViewData, regress_out: Covariates
) -> np.ndarray:
    """New samples' terms, from `regress_out` or else from their annotations of the same names."""
    names = [covariate.name for covariate in covariates]
    try:
        columns = _columns(data, names if regress_out is None else regress_out)
    except InputError as error:
        if regress_out is not None or all(name in data.annotations for name in names):
            raise
        raise InputError(
            f"The fit removed {name_some(names, 20)}, so new samples need them too. Give them as "
            "annotations of those names, or to assign as regress_out."
        ) from error
    by_name = {str(values.name): values for values in columns}
    if by_name.keys() >= {*names} and len({*names}) == len(names):
        columns = [by_name[name] for name in names]
    elif len(columns) != len(names) or (len(names) > 1 and by_name.keys() & {*names}):
        raise InputError(
            f"The fit removed {name_some(names, 20)}, but regress_out has {name_some(by_name, 20)}."
        )
    return _design(covariates, columns, data.n_samples)


def _design(covariates: Sequence[Covariate], columns: list[pd.Series], n_rows: int) -> np.ndarray:
    terms = (covariate.terms(values) for covariate, values in zip(covariates, columns, strict=True))
    return np.hstack([np.zeros((n_rows, 0)), *terms])


def _columns(data: MultiViewData, regress_out: Covariates) -> list[pd.Series]:
    if regress_out is None or (isinstance(regress_out, list | tuple) and not regress_out):
        return []
    if isinstance(regress_out, np.ndarray) and regress_out.ndim == 2:
        names = [f"covariate {i + 1}" for i in range(regress_out.shape[1])]
        regress_out = pd.DataFrame(regress_out, columns=names)
    columns = columns_of(data, regress_out, "regress_out")
    for values in columns:
        if n_gaps := int(values.isna().sum()):
            raise InputError(
                f"The covariate {values.name!r} has no value for {n_gaps:,} of the "
                f"{len(values):,} samples, so its effect cannot be removed from them. Fill in "
                "those values, or leave those samples out."
            )
    return columns


def _levels(values: pd.Series) -> list[str]:
    """None for an amount, even one with some text in it: `_terms` refuses that."""
    if values.dtype.kind in "biufmM":
        return []
    levels = sorted(map(str, values.unique()))
    if 2 * pd.to_numeric(pd.Series(levels), errors="coerce").count() > len(levels):
        is_factor = isinstance(values.dtype, pd.CategoricalDtype) and len(levels) <= _MOST_LEVELS
        return levels if is_factor else []
    if len(levels) > _MOST_LEVELS:
        raise InputError(
            f"The covariate {values.name!r} is text with {len(levels):,} different values, such "
            f"as {name_some(levels, 3)}. regress_out takes amounts, or a few categories. Give "
            "runs or sites as the batch."
        )
    return levels


def _terms(values: pd.Series, levels: list[str]) -> np.ndarray:
    if levels:
        if unseen := sorted({*map(str, values.unique())} - {*levels}):
            raise InputError(
                f"The covariate {values.name!r} has {name_some(unseen)}, but the fit saw only "
                f"{name_some(levels, _MOST_LEVELS)}."
            )
        return (values.astype(str).to_numpy(str)[:, None] == np.array(levels)[1:]).astype(float)
    if values.dtype.kind in "mM":
        values = values.dt.as_unit("s").astype("int64")
    plain = values if values.dtype.kind in "biuf" else values.astype(object)
    numbers = pd.to_numeric(plain, errors="coerce").to_numpy(float)
    if len(odd := values[~np.isfinite(numbers)].unique()) or len(odd := _codes(numbers)):
        raise InputError(
            f"The covariate {values.name!r} is an amount, but also holds {name_some(odd)}. Put the "
            "true number in its place, or leave those samples out."
        )
    return numbers[:, None]


def _codes(numbers: np.ndarray) -> list[str]:
    """Values such as −999 or 9999, far from all others. One would decide the slope alone."""
    distinct = np.unique(numbers)
    if len(distinct) < 4:
        return []
    ends = (distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])
    return [
        f"{end:g}"
        for end, rest in ends
        if (end <= -9 and rest[0] >= 0 and rest[0] - end > np.ptp(rest))
        or ({*f"{abs(end):g}"} == {"9"} and abs(rest - end).min() > _CODE_GAP * np.ptp(rest))
    ]
