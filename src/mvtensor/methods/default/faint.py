"""Round clusters so faint that only a plain mixture finds their borders.

A neighbour graph of such data is mostly noise, and smoothing on it adds that noise to the signal.
"""

import numpy as np

from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.methods.default.terrain import leading
from mvtensor.ops.partition import cuts, kmeans
from mvtensor.ops.partition.likelihood import log_likelihood, settled

_N_STARTS = _N_STEPS = 10
_FEWEST_IN_A_CLUSTER = 50


def plain_mixture(
    fusion: Fusion, labels: np.ndarray, least_gain: float, rng: np.random.Generator
) -> np.ndarray:
    """A mixture's labels if it leaves nothing but noise and is likelier; else the given ones."""
    n_clusters = labels.max() + 1
    if any(view.n_signal >= n_clusters for view in _used(fusion)):
        return labels
    joined = _in_units_of_noise(fusion, labels)
    points = leading(joined, n_clusters + 1)
    best = _likeliest(points, n_clusters, [labels], rng)
    gain = log_likelihood(points, best) - log_likelihood(points, labels)
    return best if gain > least_gain and not _n_signal(fusion, joined, best) else labels


def plain_count(fusion: Fusion, labels: np.ndarray) -> np.ndarray | None:
    """The labels of one more cluster than there are directions of signal, if only noise is left."""
    if any(view.n_signal == len(view.variances) for view in _used(fusion)):
        return None
    joined = _in_units_of_noise(fusion, labels)
    n_clusters = _n_signal(fusion, joined, 0 * labels) + 1
    if not labels.max() + 1 < n_clusters < len(labels) / _FEWEST_IN_A_CLUSTER:
        return None
    best = _likeliest(leading(joined, n_clusters + 1), n_clusters, [], np.random.default_rng(0))
    return None if _n_signal(fusion, joined, best) else best


def _likeliest(
    points: np.ndarray, n_clusters: int, starts: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    starts = [*starts, cuts.consecutive(kmeans(points, n_clusters, rng, _N_STARTS).labels)]
    fits = [settled(points, start, _N_STEPS) for start in starts]
    return max(fits, key=lambda fit: (fit.max(), log_likelihood(points, fit)))


def _n_signal(fusion: Fusion, joined: np.ndarray, labels: np.ndarray) -> int:
    """The directions in which rows vary about their clusters by more than noise would."""
    residuals, width = (
        joined - cuts.means(joined, labels)[labels],
        sum(len(view.directions) for view in _used(fusion)),
    )
    variances = np.linalg.eigvalsh(residuals.T @ residuals / len(labels))
    return int(np.sum(variances > (1 + np.sqrt(width / len(labels))) ** 2))


def _used(fusion: Fusion) -> list[ReducedView]:
    return [fusion.views[index] for index in np.flatnonzero(fusion.view_weights)]


def _in_units_of_noise(fusion: Fusion, labels: np.ndarray) -> np.ndarray:
    """The views' scores side by side, with a cluster's mean where a view is absent or failed."""
    parts, shares = [], (2 * fusion.view_weights / fusion.view_weights.max()).clip(max=1)
    for view, share, trust in zip(fusion.views, shares, fusion.trust.T, strict=True):
        if share:
            scores = view.scores[: len(labels)] * trust[:, None]
            means = cuts.means(scores, labels) / (cuts.means(trust[:, None], labels) + 1e-6)
            noise = view.noise_edge / (1 + np.sqrt(len(view.directions) / len(view.scores))) ** 2
            parts.append((scores + (1 - trust[:, None]) * means[labels]) * np.sqrt(share / noise))
    joined = np.hstack(parts)
    return (joined - joined.mean(axis=0)).clip(-1e9, 1e9).astype(np.float32)
