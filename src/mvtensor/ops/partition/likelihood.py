"""Improving and scoring labels under Gaussians that share one covariance, on the host."""

import numpy as np

_RIDGE = 0.05


def regularised(within: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A scatter about the means with a ridge that grows as the points get few."""
    n_points, width = points.shape
    # The last terms keep it above the rounding of the means.
    ridge = (_RIDGE + width / n_points) * np.trace(within) + 1e-4 * np.vdot(points, points) + 1e-20
    return within + ridge / width * np.eye(width)


def settled(points: np.ndarray, labels: np.ndarray, n_steps: int) -> np.ndarray:
    """The labels after steps of expectation-maximisation, unless that empties a cluster."""
    scatter, memberships, moved = _scatter(points), _memberships(labels), labels
    for _ in range(n_steps):
        memberships = _step(points, scatter, memberships)[0]
        before, moved = moved, memberships.argmax(axis=0)
        if np.mean(before != moved) < 1e-3:
            break
    return moved if len(np.unique(moved)) == len(memberships) else labels


def reweighed(points: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    """Each point's probabilities under the Gaussians that soft `memberships` describe."""
    return _step(points, _scatter(points), memberships.T)[0].T


def log_likelihood(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean over the points, under the mixture that the labels give, up to a constant."""
    return _step(points, _scatter(points), _memberships(labels))[1]


def _scatter(points: np.ndarray) -> np.ndarray:
    precise = points.astype(float)
    return precise.T @ precise


def _memberships(labels: np.ndarray) -> np.ndarray:
    return (np.arange(labels.max() + 1)[:, None] == labels).astype(np.float32)


def _step(
    points: np.ndarray, scatter: np.ndarray, memberships: np.ndarray
) -> tuple[np.ndarray, float]:
    sizes = memberships.sum(axis=1, dtype=float) + 1e-6
    means = memberships @ points / sizes[:, None]
    covariance = regularised(scatter - (means.T * sizes) @ means, points) / len(points)
    precision = np.linalg.inv(covariance)
    slopes = means @ precision
    scores = slopes.astype(np.float32) @ points.T
    scores += (np.log(sizes) - np.sum(slopes * means, axis=1) / 2).astype(np.float32)[:, None]
    best = scores.max(axis=0)
    # Denormal numbers would slow every later product.
    odds = np.exp(np.maximum(scores - best, -30))
    totals = odds.sum(axis=0)
    common = np.vdot(precision, scatter) / len(points) + np.linalg.slogdet(covariance)[1]
    return odds / totals, float(np.mean(best + np.log(totals), dtype=float) - common / 2)
