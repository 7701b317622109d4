"""Clusters that were made from an outcome differ in it by construction, so its test is refused."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.explain.sampling import Subsample
from mvtensor.ops.linalg import dense

_ROWS_COMPARED = 300
# With fewer samples off its commonest value, one of many features could match a column by chance.
_FEWEST_TELLING = 10
_SAME = 0.9999


def refuse_named_features(
    columns: Iterable[object], view_names: Sequence[str], feature_names: Sequence[list[str] | None]
) -> None:
    for column in columns:
        for view, names in zip(view_names, feature_names, strict=True):
            if column in (names or ()):
                raise _refusal(f"{column!r} is also a feature of the view {view!r}")


def refuse_copied_features(name: object, values: pd.Series, sample: Subsample) -> None:
    """Look for a feature that holds `values`, which has a row a fitted sample, in any unit."""
    sampled = values.to_numpy()[sample.rows]
    known = np.flatnonzero(~np.isnan(sampled))
    rows = np.sort(np.random.default_rng(0).permutation(known)[:_ROWS_COMPARED])
    column, data = sampled[rows], sample.data
    for view, features, matrix in zip(data.view_names, data.feature_names, data.views, strict=True):
        cells = dense(matrix[rows])  # type: ignore[index]
        for form in (column, np.log1p(column), np.log(column.clip(1e-9))):
            for match in np.flatnonzero(np.abs(_correlations(form, cells)) > _SAME):
                compared = pd.Series(column[~np.isnan(cells[:, match])])
                if len(compared) - compared.value_counts().max() >= _FEWEST_TELLING:
                    feature = features[match] if features else f"column {match + 1}"
                    raise _refusal(f"{name!r} is also the feature {feature!r} of the view {view!r}")


def _correlations(column: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Pearson's, each over the rows where the cell is not NaN; 0 where either is constant."""
    present = ~np.isnan(cells)
    counts = present.sum(axis=0).clip(1)
    filled = np.where(present, cells, 0).astype(float)
    filled -= present * (filled.sum(axis=0) / counts)
    column = column - column.mean()
    spread = (column**2 @ present - (column @ present) ** 2 / counts) * np.sum(filled**2, axis=0)
    return column @ filled / np.sqrt(np.where(spread > 0, spread, np.inf))


def _refusal(fault: str) -> InputError:
    return InputError(
        f"The survival test is refused: {fault}. Clusters that are made from an outcome differ "
        "in it by construction. Take the clinical table out of the views, and give it only with "
        "--annotations (in Python, annotations=)."
    )
