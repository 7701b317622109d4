"""How unusual a row is beside the fitted samples, and which of its views to trust."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from mvtensor.methods.default.constants import ORDINARY_SHARE, TRUSTED_DEVIATIONS
from mvtensor.methods.marker_means import FEWEST_MEMBERS

ORDINARY_LOG_ODDS = float(logit(ORDINARY_SHARE))


@dataclass(frozen=True)
class NoveltyModel:
    """The usual sizes of two squared distances in each view.

    One is the Mahalanobis distance from the nearest component, which sees a new type among the
    fitted directions. The other is that from the cluster's centre in all the scaled features, which
    sees one outside them. `distances` has a row for each, and NaN where a sample lacks the view.
    """

    typical: np.ndarray
    """The mean of each distance."""
    means: np.ndarray
    deviations: np.ndarray
    """With `means`, of their logarithms."""
    weights: np.ndarray
    quantiles: np.ndarray
    """Of the fitted samples' scores, at even steps of the log odds from −`reach` to `reach`."""
    reach: float

    @classmethod
    def fit(cls, distances: np.ndarray, view_weights: np.ndarray) -> Self:
        """For distances as those of new samples would be."""
        known = np.ma.masked_invalid(distances)
        typical = known.mean(axis=1, keepdims=True, dtype=float).filled(0) + 1e-30
        logs = np.ma.masked_invalid(_logs(distances, typical))
        means, deviations = (f(axis=1, keepdims=True).filled(0) for f in (logs.mean, logs.std))
        # No quantile is so extreme, and no two are so close, as to tell of one sample.
        n_groups = max(distances.shape[1] // FEWEST_MEMBERS, 3)
        levels = np.linspace(-(reach := np.log(n_groups - 1)), reach, int(2 * reach) + 2)
        model = cls(typical, means, deviations + 1e-3, np.tile(view_weights, 2), levels, reach)
        scores = model._scores(model._z_scores(distances))
        return replace(model, quantiles=np.quantile(scores, expit(levels), method="weibull"))

    def judge(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log odds that a fitted sample is less unusual, and from 0 to 1 each view's trust."""
        z_scores, quantiles = self._z_scores(distances), self.quantiles
        scores = self._scores(z_scores)
        levels = np.linspace(-self.reach, self.reach, len(quantiles))
        # Beyond the table, the tail goes on as its last steps do.
        step = max(len(levels) - 3, 0)
        slope = (levels[-1] - levels[step]) / (quantiles[-1] - quantiles[step] + 1e-3)
        beyond = scores - scores.clip(quantiles[0], quantiles[-1])
        log_odds = np.interp(scores, quantiles, levels) + slope * beyond
        with np.errstate(over="ignore"):  # SciPy's `expit` takes several times as long.
            trust = 1 / (1 + np.exp(np.maximum(*np.split(z_scores, 2)) - TRUSTED_DEVIATIONS))
        return log_odds.astype(np.float32), np.fmax(trust, 0)

    def _z_scores(self, distances: np.ndarray) -> np.ndarray:
        logs = _logs(distances, self.typical)
        return (logs - self.means.astype(np.float32)) / self.deviations.astype(np.float32)

    def _scores(self, z_scores: np.ndarray) -> np.ndarray:
        """A softplus, so that a view in which a row is close cannot hide one where it is far."""
        excess = np.fmax(np.maximum(z_scores, 0) + np.log1p(np.exp(-abs(z_scores))), 0)
        weights = self.weights.astype(np.float32)
        return weights @ excess / (weights @ ~np.isnan(z_scores) + 1e-30)


def _logs(distances: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Rows that tie have distance 0, which is no stranger than a small one."""
    return np.log(np.maximum(distances / typical.astype(np.float32), 0) + np.float32(0.01))
