"""What a model remembers of each view's values, to tell another scale and to undo it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mvtensor.core.data.rows import to_dense
from mvtensor.core.types import Matrix, View, is_sparse
from mvtensor.methods.alignment.quantiles import (
    normal_scores,
    quantile_table,
    sparse_quantile_table,
    values_at,
    without_extremes,
)
from mvtensor.methods.host_rows import compact, dense_rows, host_rows, spread_rows
from mvtensor.methods.marker_means import FEWEST_MEMBERS, members_of
from mvtensor.methods.state import Kind, Maybe, Record, Scalar, Since, floats, for_each_view
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.linalg import (
    CentredSparse,
    cross_product,
    dense,
    squared_row_norms,
    stored_values,
    unit_rows,
)
from mvtensor.ops.scaling import Scaler

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 200, 1000, 2_000_000
_N_FACTORS = 20


@dataclass(frozen=True)
class ViewProfile:
    """Summaries alone. A cluster with too few members that have the view has a count of 0."""

    quantiles: np.ndarray
    counts: np.ndarray
    centroids: np.ndarray
    """Of the scaled view, as are `within`, `contrasts` and `batch_shift`."""
    within: np.ndarray
    """Each feature's variance within the clusters."""
    contrasts: np.ndarray
    """The variance along the direction from the mean to each centroid."""
    batch_shift: float
    """The largest squared distance by which a fitted batch lies off the centroids."""
    mean_scores: np.ndarray
    """Of the normal scores, which `loadings` describe by a few factors of variance 1."""
    loadings: np.ndarray
    cluster_factors: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def variances(self) -> np.ndarray:
        return self.within + self.shares @ (self.centroids - self.shares @ self.centroids) ** 2

    def anonymous(self) -> "ViewProfile":
        share = (FEWEST_MEMBERS - 1) / self.counts.sum()
        return replace(self, quantiles=without_extremes(self.quantiles, share))

    def distances(
        self, scaled: np.ndarray, columns: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Squared, from rows that hold those `columns` to each centroid that is known."""
        distances = squared_distances(scaled, self.centroids[:, columns])
        return np.where(self.counts > 0, distances, np.inf)

    def contrasts_in(self, scaled: Matrix) -> np.ndarray:
        directions = unit_rows(self.centroids - self.shares @ self.centroids)
        return (scaled @ directions.T.astype(scaled.dtype)).var(axis=0)

    def scores_under(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and deviation of each normal score, if the clusters had those shares."""
        means = self.cluster_factors @ self.loadings
        shift = shares @ means
        within = (1 - self.shares @ means**2).clip(min=0.01)
        return shift, np.sqrt(within + shares @ (means - shift) ** 2)

    def imputed(self, rows: np.ndarray, absent: np.ndarray) -> np.ndarray:
        """The rows, with the `absent` columns foretold by the others through the factors."""
        scores = normal_scores(rows[:, ~absent], self.quantiles[:, ~absent])
        scores = np.nan_to_num(scores - self.mean_scores[~absent])
        known = self.loadings[:, ~absent]
        factors = np.linalg.solve(known @ known.T + np.eye(len(known)) / 2, known @ scores.T)
        foretold = factors.T @ self.loadings[:, absent] + self.mean_scores[absent]
        rows = rows.copy()
        rows[:, absent] = values_at(foretold, self.quantiles[:, absent])
        return rows


_FIELDS: dict[str, Kind] = {
    "quantiles": floats("quantiles", "profiled features[]"),
    "counts": floats("clusters"),
    "centroids": floats("clusters", "profiled features[]"),
    "within": floats("profiled features[]"),
    "contrasts": floats("clusters"),
    "batch_shift": Scalar(float),
    "mean_scores": floats("profiled features[]"),
    "loadings": floats("factors[]", "profiled features[]"),
    "cluster_factors": floats("clusters", "factors[]"),
}
PROFILES = Since(3, Maybe(for_each_view(Maybe(Record(ViewProfile, _FIELDS)))), default=None)


def probe_of(rows: np.ndarray, width: int) -> np.ndarray:
    """Enough of the rows to know each feature's quantiles."""
    return spread_rows(rows, int(np.clip(_MOST_CELLS // width, _FEWEST_ROWS, _MOST_ROWS)))


def measured(view: View, scaler: Scaler, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the `rows` that have the view: their values, with NaN for codes, and their marks."""
    values = dense_rows(view, rows)
    has = ~scaler.lacking(values)
    return scaler.decoded(values if has.all() else values[has]), has


def scaled_rows(values: np.ndarray, scaler: Scaler) -> np.ndarray:
    return np.asarray(dense(scaler.apply(values)))


def profiles_of(
    views: Sequence[View],
    scalers: Sequence[Scaler | None],
    labels: np.ndarray,
    n_clusters: int,
    batches: np.ndarray | None = None,
) -> list[ViewProfile | None]:
    """From up to about 1,000 rows, so that it is quick at any size."""
    members = members_of(labels)
    profiles: list[ViewProfile | None] = []
    for view, scaler in zip(views, scalers, strict=True):
        if scaler is None:
            profiles.append(None)
            continue
        rows = probe_of(np.arange(len(labels)), view.shape[1])
        is_scarce = np.bincount(labels[rows], minlength=len(members)) < FEWEST_MEMBERS
        more = (members[cluster][:FEWEST_MEMBERS] for cluster in np.flatnonzero(is_scarce))
        rows = np.unique(np.concatenate([rows, *more]))
        values, has = _measured_compactly(view, scaler, rows)
        groups = None if batches is None else batches[rows[has]]
        profiles.append(_profile(values, scaler, labels[rows[has]], n_clusters, groups))
    return profiles


def _measured_compactly(view: View, scaler: Scaler, rows: np.ndarray) -> tuple[Matrix, np.ndarray]:
    """As `measured`, but sparse if mostly zero and without gaps, as words and genes are."""
    values = host_rows(view, rows)
    has = ~scaler.lacking(values)
    values = scaler.decoded(values if has.all() else values[has])
    if scaler.limits is None and is_sparse(cells := compact(values)):
        cells.sum_duplicates()
        if not np.isnan(cells.data).any():
            # They are summed before they are centred, which float32 does not survive.
            return cells.astype(float), has
    return to_dense(values), has


def _profile(
    values: Matrix,
    scaler: Scaler,
    labels: np.ndarray,
    n_clusters: int,
    batches: np.ndarray | None,
) -> ViewProfile | None:
    """None for a view that is constant, or in which no cluster has enough members."""
    counts = np.bincount(labels, minlength=n_clusters).astype(float)
    counts[counts < FEWEST_MEMBERS] = 0
    if not (is_kept := counts[labels] > 0).any():
        return None
    if not is_kept.all():
        values, labels = values[is_kept], labels[is_kept]
        batches = None if batches is None else batches[is_kept]
    table_of = sparse_quantile_table if is_sparse(values) else quantile_table
    quantiles = np.nan_to_num(table_of(values))
    if np.array_equal(quantiles[0], quantiles[-1]):
        return None
    averaging = (labels == np.arange(n_clusters)[:, None]) / counts.clip(min=1)[:, None]
    scaled = scaler.apply(values)
    centroids = _means(scaled, averaging)
    n_free = max(len(labels) - np.count_nonzero(counts), 1)
    groups = [] if batches is None else [batches == batch for batch in np.unique(batches)]
    shifts = [
        _means(scaled, rows[None] / rows.sum())[0] - centroids[labels[rows]].mean(axis=0)
        for rows in groups
        if rows.sum() >= FEWEST_MEMBERS
    ]
    if is_sparse(cells := stored_values(scaled)):
        squares = np.bincount(cells.indices, np.square(cells.data, dtype=float), cells.shape[1])
        within = (squares - counts @ (averaging @ cells) ** 2).clip(min=0).astype(cells.dtype)
    else:
        within = squared_row_norms((scaled - centroids[labels]).T)

    scores, mean_scores = _centred_scores(values, quantiles)
    factors = _leading_factors(scores, min(_N_FACTORS, len(labels) // FEWEST_MEMBERS))
    profile = ViewProfile(
        quantiles,
        counts,
        centroids,
        within / n_free,
        np.zeros(n_clusters),
        max((float(shift @ shift) for shift in shifts), default=0.0),
        mean_scores,
        cross_product(scores, factors).T / np.float32(len(labels)),
        averaging @ factors,
    )
    return replace(profile, contrasts=profile.contrasts_in(scaled))


def _means(scaled: Matrix, averaging: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(cross_product(scaled, averaging.T.astype(scaled.dtype)).T)


def _centred_scores(values: Matrix, quantiles: np.ndarray) -> tuple[Matrix, np.ndarray]:
    """The normal scores less their means, and those means. A gap scores 0."""
    if not is_sparse(values):
        scores = normal_scores(values, quantiles)
        scores[np.isnan(scores)] = 0
        scores -= (means := scores.mean(axis=0))
        return scores, means
    (of_zero,) = normal_scores(np.zeros_like(quantiles[:1]), quantiles)
    (stored,) = normal_scores(values.data[None], quantiles[:, values.indices])
    parts = stored - of_zero[values.indices], values.indices, values.indptr
    means = (excess := sparse.csr_array(parts, values.shape)).sum(axis=0) / values.shape[0]
    return CentredSparse(excess, means), of_zero + means


def _leading_factors(scores: Matrix, count: int) -> np.ndarray:
    """Uncorrelated columns of variance 1 that nearly span the leading principal components."""
    start = np.random.default_rng(0).standard_normal((scores.shape[1], count), np.float32)
    basis = np.linalg.qr(scores @ start[:, : len(start)])[0]
    basis = np.linalg.qr(scores @ (cross_product(scores, basis)))[0]
    return basis * np.float32(len(basis) ** 0.5)
