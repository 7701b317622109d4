"""Distances as principal coordinates (Gower, 1966), found from up to 1,000 landmarks."""

from dataclasses import dataclass

import numpy as np

from mvtensor.core.errors import InputError
from mvtensor.core.types import View
from mvtensor.methods.host_rows import dense_rows

_MOST_LANDMARKS, _MOST_AXES = 1000, 100
_ROUNDING = 1e-6


@dataclass(frozen=True)
class PrincipalCoordinates:
    """``(distances to the landmarks / unit)² @ directions − offset``."""

    landmarks: np.ndarray
    """Row numbers of fitted samples."""
    unit: float
    directions: np.ndarray
    offset: np.ndarray
    mean_distances: np.ndarray
    """Of each landmark to the others. They tell the fitted matrix from another."""
    n_samples: int

    def of(self, name: str, to_landmarks: np.ndarray) -> np.ndarray:
        """NaN for samples that have no distance at all."""
        _check_values(name, to_landmarks[~np.isnan(to_landmarks).all(axis=1)])
        return ((to_landmarks / self.unit) ** 2 @ self.directions - self.offset).astype(np.float32)


def full_distances(name: str, view: View) -> np.ndarray:
    """A symmetric matrix, from a whole one or from either triangle. Absent samples are NaN."""
    distances = dense_rows(view, np.arange(view.shape[0]))
    if np.nanmax(np.abs(distances.diagonal()), initial=0) > 1e-3 * np.nanmax(distances, initial=0):
        raise InputError(
            f"View {name!r} is declared as distances, but its diagonal is not zero. If it holds "
            'similarities, its kind is "graph".'
        )
    upper, lower = (bool(np.any(part > 0)) for part in (np.triu(distances), np.tril(distances)))
    distances = (distances + distances.T) / 2 if upper and lower else _mirrored(distances, upper)
    np.fill_diagonal(distances, np.nan)
    absent = np.isnan(distances).all(axis=1)
    np.fill_diagonal(distances, np.where(absent, np.nan, 0))
    return distances


def principal_coordinates(name: str, distances: np.ndarray) -> PrincipalCoordinates:
    present = np.flatnonzero(~np.isnan(distances.diagonal()))
    among = distances if len(present) == len(distances) else distances[np.ix_(present, present)]
    _check_values(name, among)
    if not among.any():
        raise InputError(f"The distances {name!r} are all zero or missing.")
    # Evenly along the order of the mean distances, which the order of the rows does not change.
    ranks = np.linspace(0, len(present) - 1, min(len(present), _MOST_LANDMARKS)).astype(int)
    landmarks = present[np.argsort(among.mean(axis=1), stable=True)[ranks]]
    unit = float(among.mean())
    squares = (distances[np.ix_(landmarks, landmarks)] / unit) ** 2
    means = squares.mean(axis=0)
    values, vectors = np.linalg.eigh((means + means[:, None] - squares - means.mean()) / 2)
    kept = np.flatnonzero(values > _ROUNDING * values[-1])[::-1][:_MOST_AXES]
    signs = np.where(np.sum(vectors[:, kept] ** 3, axis=0) < 0, 1, -1)
    directions = vectors[:, kept] * signs / (2 * np.sqrt(values[kept]))
    directions /= np.sqrt(values[kept].sum() / len(landmarks))
    mean_distances = unit * np.sqrt(squares).mean(axis=1)
    return PrincipalCoordinates(
        landmarks, unit, directions, means @ directions, mean_distances, len(distances)
    )


def _mirrored(distances: np.ndarray, is_upper: bool) -> np.ndarray:
    triangle = np.triu(distances if is_upper else distances.T, 1)
    return triangle + triangle.T


def _check_values(name: str, distances: np.ndarray) -> None:
    if n_gaps := np.count_nonzero(~np.isfinite(distances)):
        raise InputError(
            f"The distances {name!r} have {n_gaps:,} missing or infinite values. Give every pair a "
            "distance, or leave out the samples that lack some."
        )
    if distances.min(initial=0) < -_ROUNDING * distances.max(initial=0):
        raise InputError(
            f"The distances {name!r} have negative values. If they are similarities, their kind "
            'is "graph".'
        )
