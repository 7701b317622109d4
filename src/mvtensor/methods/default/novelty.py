"""How well a row fits its cluster, beside the ordinary samples of that cluster.

Four things are measured in each view. The gap is the squared distance from where the row's
neighbours or Gaussians expect it, and the offset that from the middle of its cluster. The misfit is
what the view's signal directions leave of it. The dullness is the misfit over the signal, which
tells a view that failed, however loud its noise, but not a new type.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from mvtensor.core.blocks import row_spans
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.ops.scaling import CACHED_CELLS
from mvtensor.ops.scaling.probe import column_quantiles

N_MEASURES = 4
_N_QUANTILES, _MOST_ROWS = 2001, 300
# A cluster's own median counts as much as the overall one once it has this many samples.
_PRIOR_ROWS = 5


def explained_shares(view: ReducedView) -> np.ndarray:
    """Of each direction's squared scores, what is signal, in the units of the scaled view."""
    return (1 - view.noise_edge / view.variances).clip(min=0) * view.unit


def held_out_misfits(view: ReducedView, energies: np.ndarray) -> np.ndarray:
    """The misfits of the sample's first rows, had the directions been found without each."""
    squares, shares = view.scores[: len(energies)].astype(float) ** 2, explained_shares(view)
    misfits = energies - squares @ shares
    leverage = (1 + squares @ (shares / view.unit / view.variances)) / view.present.sum()
    return misfits / (1 - leverage.clip(max=0.7)) ** 2


@dataclass(frozen=True)
class Ordinary:
    """The usual measures. Their columns are the views' gaps, misfits, offsets and dullness."""

    shares: list[np.ndarray]
    """The `explained_shares` of each view that counts."""
    weights: np.ndarray
    """Of those views."""
    middles: np.ndarray
    """The median coordinates of each cluster."""
    centres: np.ndarray
    """The medians of the measures' logarithms, in a row for each cluster."""
    spreads: np.ndarray
    quantiles: np.ndarray
    """Of the ordinary samples' `strangeness`."""
    misfit_limits: np.ndarray
    """For each view, the deviations that a tenth of the ordinary samples exceed."""

    def deviations(self, measures: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """In robust standard deviations; NaN where a row lacks the view."""
        centres, spreads = (part.astype(np.float32) for part in (self.centres, self.spreads))
        return (_logs(measures).astype(np.float32) - centres[labels]) / spreads

    def strangeness(self, deviations: np.ndarray) -> np.ndarray:
        """One number a row. A view in which a row is very close cannot hide one where it is far."""
        # Sums along the few columns of a long array are slow, and products are not.
        weights = np.tile(self.weights, N_MEASURES - 1).astype(np.float32)
        deviations = deviations[:, : len(weights)]
        excess = np.fmax(np.log1p(np.exp(np.minimum(deviations, 20))), 0)
        excess += np.fmax(deviations - 20, 0)
        return excess @ weights / (~np.isnan(deviations) @ weights + 1e-30)

    def judge(self, confidence: np.ndarray, deviations: np.ndarray) -> tuple[np.ndarray, ...]:
        """The rows' confidence, novelty, and how far beyond nearly all ordinary ones they are.

        The last is in units of the ordinary range above the median. A row far beyond it loses its
        confidence, however clear its nearest cluster is.
        """
        spans = row_spans(deviations, deviations.shape[1], CACHED_CELLS)
        strangeness = np.concatenate([self.strangeness(deviations[span]) for span in spans])
        novelty = np.interp(strangeness, self.quantiles, np.linspace(0, 1, len(self.quantiles)))
        middle, edge = np.quantile(self.quantiles, [0.5, 0.995])
        beyond = ((strangeness - edge) / (edge - middle + 1e-9)).astype(np.float32)
        return confidence / (1 + (2 * beyond.clip(0, 1e6)) ** 2), novelty.astype(np.float32), beyond

    def trust(self, deviations: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each view: it falls to a half at three deviations."""
        worst = reduce(np.maximum, np.split(deviations, N_MEASURES, axis=1))
        return np.fmax(1 / (1 + np.exp(np.minimum(worst, 20) - 3)), 0)


def middles_of(points: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """`points` has NaN in the views that are absent or failed."""
    middles = np.zeros((n_clusters, points.shape[1]), np.float32)
    for cluster in np.unique(labels):
        middles[cluster] = _medians(points[labels == cluster][:_MOST_ROWS])
    return middles


def ordinary_of(
    shares: list[np.ndarray],
    weights: np.ndarray,
    middles: np.ndarray,
    measures: np.ndarray,
    labels: np.ndarray,
) -> Ordinary:
    """From the measures of samples that had no hand in where they are expected."""
    logs = _logs(measures)
    overall = _medians(logs)
    centres = np.tile(overall, (len(middles), 1))
    for cluster in np.unique(labels):
        own = logs[labels == cluster] - overall
        counts = np.count_nonzero(~np.isnan(own), axis=0)
        centres[cluster] += _medians(own) * counts / (counts + _PRIOR_ROWS)
    # Ties would make the spread 0.
    spreads = (1.48 * _medians(abs(logs - centres[labels]))).clip(min=0.02)
    ordinary = Ordinary(shares, weights, middles, centres, spreads, np.zeros(0), np.zeros(0))
    deviations = ordinary.deviations(measures, labels)
    strangeness = ordinary.strangeness(deviations)
    limits = _medians(np.split(deviations, N_MEASURES, axis=1)[1], 0.9)
    quantiles = np.quantile(strangeness, np.linspace(0, 1, _N_QUANTILES), method="weibull")
    return replace(ordinary, quantiles=quantiles, misfit_limits=limits)


def _logs(measures: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(measures, 1e-30))


def _medians(values: np.ndarray, share: float = 0.5) -> np.ndarray:
    return column_quantiles(values, [share])[0]
