"""Round clusters so faint that only a plain mixture finds their borders.

A neighbour graph of such data is mostly noise, and smoothing on it adds that noise to the signal.
"""

import numpy as np

from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.terrain import leading
from mvtensor.ops.partition import cuts, kmeans
from mvtensor.ops.partition.likelihood import log_likelihood, settled

_N_STARTS = _N_STEPS = 10


def plain_mixture(
    fusion: Fusion, labels: np.ndarray, least_gain: float, rng: np.random.Generator
) -> np.ndarray:
    """A mixture's labels if it leaves nothing but noise and is likelier; else the given ones."""
    n_clusters, n_rows = labels.max() + 1, len(labels)
    views = [fusion.views[index] for index in np.flatnonzero(fusion.view_weights)]
    if any(view.n_signal >= n_clusters for view in views):
        return labels
    joined = _in_units_of_noise(fusion, labels)
    points = leading(joined, n_clusters + 1)
    starts = [labels, cuts.consecutive(kmeans(points, n_clusters, rng, _N_STARTS).labels)]
    fits = [settled(points, start, _N_STEPS) for start in starts if start.max() == labels.max()]
    best = max(fits, key=lambda fit: log_likelihood(points, fit))

    residuals = joined - cuts.means(joined, best)[best]
    edge = (1 + np.sqrt(sum(len(view.directions) for view in views) / n_rows)) ** 2
    leaves_noise = np.linalg.eigvalsh(residuals.T @ residuals / n_rows)[-1] < edge
    gain = log_likelihood(points, best) - log_likelihood(points, labels)
    return best if leaves_noise and gain > least_gain else labels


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
