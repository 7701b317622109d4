"""Cox's partial likelihood with Efron's rule for ties, and the statistics that rest on it."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from mvtensor.explain.outcomes import kaplan_meier


class PartialLikelihood:
    """For a `design` with a row a sample. Each event has its own risk set.

    Of d tied events, the j-th sees j / d of the tied samples' risk removed (Efron, 1977).
    """

    def __init__(self, time: np.ndarray, event: np.ndarray, design: np.ndarray) -> None:
        order = np.lexsort((~event, time))
        self.time, self.event, self.design = time[order], event[order], design[order]
        self.rows = np.flatnonzero(self.event)
        moments = self.time[self.rows]
        self.first_tied = np.searchsorted(self.time, moments)
        n_tied = np.searchsorted(moments, moments, "right") - np.searchsorted(moments, moments)
        self.after_tied = self.first_tied + n_tied
        self.removed = (self.rows - self.first_tied) / n_tied

    def value(self, beta: np.ndarray) -> float:
        predictor = self._predictor(beta)
        totals = self._over_risk_sets(np.exp(predictor)[:, None])
        return float(predictor[self.rows].sum() - np.log(totals).sum())

    def derivatives(
        self, beta: np.ndarray, weights: np.ndarray | float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The score and the information, with a weight for each event in order of time."""
        risk, weights = np.exp(self._predictor(beta)), np.ones(len(self.rows)) * weights
        totals = self._over_risk_sets(risk[:, None])
        means = self._over_risk_sets(risk[:, None] * self.design) / totals
        hazards, n_edges = weights / totals[:, 0], len(risk) + 1
        steps = np.bincount(self.first_tied, hazards * (1 - self.removed), n_edges)
        steps += np.bincount(self.after_tied, hazards * self.removed, n_edges)
        exposure = risk * steps.cumsum()[:-1]
        information = (self.design.T * exposure) @ self.design - (means.T * weights) @ means
        return weights @ (self.design[self.rows] - means), information

    def maximise(self) -> np.ndarray:
        start = np.zeros(self.design.shape[1])
        if not len(start):
            return start
        # Unlike Newton's steps, a trust region cannot overshoot for a rare group.
        return optimize.minimize(
            lambda beta: -self.value(beta),
            start,
            jac=lambda beta: -self.derivatives(beta)[0],
            hess=lambda beta: self.derivatives(beta)[1],
            method="trust-exact",
            options={"gtol": 1e-6},
        ).x

    def trend_statistics(self, beta: np.ndarray, column_sets: Sequence[list[int]]) -> list[float]:
        """For each set of columns, the score test of ratios that drift with time.

        This is Grambsch and Therneau's (1994) test, with time on the Kaplan–Meier scale.
        """
        curve = kaplan_meier.curve(self.time, self.event)
        before = np.append(1, curve["survival"])[curve["time"].searchsorted(self.time[self.rows])]
        trend = before - before.mean()
        score, cross = self.derivatives(beta, trend)
        steady, drifting = self.derivatives(beta)[1], self.derivatives(beta, trend**2)[1]
        variance = drifting - cross @ np.linalg.pinv(steady, hermitian=True) @ cross
        return [
            float(score[at] @ np.linalg.pinv(variance[np.ix_(at, at)], hermitian=True) @ score[at])
            for at in column_sets
        ]

    def _predictor(self, beta: np.ndarray) -> np.ndarray:
        predictor = self.design @ beta
        return (predictor - predictor.max()).clip(-700)

    def _over_risk_sets(self, values: np.ndarray) -> np.ndarray:
        onwards = np.vstack([values, 0 * values[:1]])[::-1].cumsum(axis=0)[::-1]
        removed = self.removed[:, None]
        return (1 - removed) * onwards[self.first_tied] + removed * onwards[self.after_tied]


def concordance(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> float:
    """Harrell's C: of the pairs whose order of events is known, the share that `risk` gets right.

    A tie in risk counts a half. The pairs are counted a bit of the risk's rank at a time.
    """
    leaving = 2 * np.unique(time, return_inverse=True)[1] + ~event
    ranks, span = np.unique(risk.round(10), return_inverse=True)[1], leaving.max() + 1

    def n_later(groups: np.ndarray, among: np.ndarray) -> int:
        """How many pairs of an event and a later sample have the sample's group `among` it."""
        keys, start = np.sort(groups * span + leaving), among[event] * span
        ends = keys.searchsorted([start + span, start + leaving[event] + 1])
        return int(np.sum(ends[0] - ends[1]))

    lower = sum(
        n_later(ranks >> bit, np.where(ranks >> bit & 1, (ranks >> bit) - 1, -1))
        for bit in range(int(ranks.max()).bit_length())
    )
    n_pairs = n_later(0 * ranks, 0 * ranks)
    return (lower + n_later(ranks, ranks) / 2) / n_pairs if n_pairs else np.nan
