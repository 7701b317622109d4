"""The stage that sums the landmarks' clusters up as a mixture, which labels any row cheaply."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mvtensor.methods.default.constants import ROWS_A_COMPONENT
from mvtensor.methods.default.correct import distinct_rows, joined
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.partition import TiedMixture, cuts, kmeans
from mvtensor.ops.partition.tied_mixture import scatters_of


@dataclass(frozen=True)
class Place:
    """Fits a mixture with one component for each cluster, or several where clusters are curved."""

    components_a_cluster: tuple[int, ...] = (1, 4, 16)
    """The numbers to try, until Akaike's criterion stops improving."""
    n_steps: int = 3
    """Of k-means and of expectation-maximisation, which both start close to their end."""

    def __call__(
        self,
        views: list[np.ndarray],
        present: np.ndarray,
        labels: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[TiedMixture, np.ndarray]:
        """The mixture, and each component's cluster. The `labels` are those of the first rows."""
        taught, has = [view[: len(labels)] for view in views], present[: len(labels)]
        best, n_columns = -np.inf, sum(view.shape[1] for view in views)
        fit = partial(TiedMixture.fit, taught, present=has, scatters=scatters_of(taught))
        mixture = fit(cuts.indicators(cuts.consecutive(labels)))
        for count in self.components_a_cluster:
            pieces = self._split(taught, has, labels, count, rng)
            trial = fit(cuts.indicators(pieces)).with_ridge_of(mixture)
            clusters = labels[np.unique(pieces, return_index=True)[1]]
            # The likelihood is that of the rows together with their labels.
            memberships, merit = trial.score(taught, has)
            merit += np.log(np.sum(memberships * (labels[:, None] == clusters), axis=1)).mean()
            merit -= len(clusters) * n_columns / len(labels)
            if merit <= best:
                break
            best, mixture, owners = merit, trial, clusters
        # Round clusters gain from the unlabelled rows. Pieces of curved ones would drift.
        if len(present) > len(labels) and len(owners) == len(np.unique(labels)):
            for _ in range(self.n_steps):
                mixture = TiedMixture.fit(views, mixture.score(views, present)[0], present, 0)
        return mixture, owners

    def _split(
        self,
        views: list[np.ndarray],
        present: np.ndarray,
        labels: np.ndarray,
        count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        pieces = labels * count
        for cluster in np.flatnonzero((np.bincount(labels) >= 2 * ROWS_A_COMPONENT) & (count > 1)):
            rows = np.flatnonzero(labels == cluster)
            points, has = joined([view[rows] for view in views], present[rows])
            # Gaps take the mean, or a cluster would be split by which views its rows lack.
            points += (1 - has) * (points.sum(axis=0) / has.sum(axis=0).clip(min=1))
            distinct = distinct_rows(points)
            if (n_pieces := min(count, len(distinct) // ROWS_A_COMPONENT)) > 1:
                found = kmeans(distinct, n_pieces, rng, 1, self.n_steps)
                kept = np.flatnonzero(np.bincount(found.labels) >= ROWS_A_COMPONENT / 2)
                pieces[rows] += squared_distances(points, found.centres[kept]).argmin(axis=1)
        return cuts.consecutive(pieces)
