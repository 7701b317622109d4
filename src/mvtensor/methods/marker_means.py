"""Each cluster's mean of the marker features, which a model keeps to compare cohorts by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.data import absent_rows
from mvtensor.core.types import View
from mvtensor.methods.host_rows import compact, host_rows
from mvtensor.methods.state import ArrayOf, Kind, ListOf, Maybe, Record, Since
from mvtensor.ops.linalg import dense, stored_values
from mvtensor.ops.scaling import Scaler

# A mean of fewer samples would say too much about each of them.
FEWEST_MEMBERS = 5
_ENOUGH_MEMBERS, _MOST_MEMBERS, _MOST_CELLS_READ = 10, 200, 3_000_000
_FEWEST_KEPT, _MOST_KEPT, _MOST_CELLS_KEPT = 50, 500, 5_000
_N_RUNS = 4


@dataclass(frozen=True)
class MarkerMeans:
    """`z_scores` has a row a cluster, and a column for each of one view's `columns`.

    A cluster that has too few samples with the view has a row of NaN.
    """

    columns: np.ndarray
    z_scores: np.ndarray


@dataclass(frozen=True)
class ClusterSummary:
    """The clusters' sizes, and for each view their means."""

    sizes: np.ndarray
    views: list[MarkerMeans]


_MEANS: dict[str, Kind] = {
    "columns": ArrayOf("iu", ("markers[]",), below="features[]"),
    "z_scores": ArrayOf("f", ("clusters", "markers[]"), has_gaps=True),
}
_FIELDS: dict[str, Kind] = {
    "sizes": ArrayOf("iu", ("clusters",)),
    "views": ListOf(Record(MarkerMeans, _MEANS), "views"),
}
SUMMARY = Since(3, Maybe(Record(ClusterSummary, _FIELDS)), default=None)


def summarise(
    views: Sequence[View], scalers: Sequence[Scaler], labels: np.ndarray, sizes: np.ndarray
) -> ClusterSummary:
    """From up to 200 members of each cluster, so that it is quick at any size.

    The views and their `labels` may be of only some of the samples that `sizes` counts.
    """
    n_clusters = len(sizes)
    members = members_of(labels, n_clusters)
    means = []
    for view, scaler in zip(views, scalers, strict=True):
        width = getattr(view, "nnz", np.prod(view.shape)) / view.shape[0]
        affordable = _MOST_CELLS_READ // max(width * n_clusters * len(views), 1)
        n_each = int(np.clip(affordable, _ENOUGH_MEMBERS, _MOST_MEMBERS))
        rows = np.sort(np.concatenate([_in_runs(each, n_each) for each in members]))
        means.append(_marker_means(view, scaler, rows, labels[rows], sizes))
    return ClusterSummary(sizes, means)


def members_of(labels: np.ndarray, n_clusters: int = 0) -> list[np.ndarray]:
    """Each cluster's rows, in rising order."""
    sizes = np.bincount(labels, minlength=n_clusters)
    # NumPy sorts narrow integers by radix, several times as fast.
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), stable=True)
    return np.split(order, np.cumsum(sizes)[:-1])


def _in_runs(rows: np.ndarray, n_rows: int) -> np.ndarray:
    """A few runs of consecutive members, spread over the file, take few reads from disk."""
    if len(rows) <= n_rows:
        return rows
    length = -(-n_rows // _N_RUNS)
    starts = np.arange(_N_RUNS) * len(rows) // _N_RUNS
    return rows[np.unique(np.add.outer(starts, np.arange(length)))]


def _marker_means(
    view: View, scaler: Scaler, rows: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> MarkerMeans:
    raw = host_rows(view, rows)
    if (absent := absent_rows(raw)).any():
        raw, labels = raw[~absent], labels[~absent]
    raw = compact(raw) if scaler.limits is None else raw
    # Sparse values are summed before they are centred, which float32 does not survive.
    scaled = stored_values(scaler.apply(raw.astype(float) if sparse.issparse(raw) else raw))
    counts = np.bincount(labels, minlength=len(sizes))
    known = counts >= FEWEST_MEMBERS
    members = (labels == np.flatnonzero(known)[:, None]) / counts[known, None]
    averaging = sparse.csr_array(members, dtype=scaled.dtype)
    means = dense(averaging @ scaled)
    shares = sizes[known] / sizes[known].sum()
    centre, energy = shares @ means, (shares @ averaging).astype(scaled.dtype) @ (scaled * scaled)
    variance = energy - centre**2
    columns = np.flatnonzero(variance > 100 * np.finfo(scaled.dtype).eps * energy)
    z_scores = (means - centre)[:, columns] / np.sqrt(variance[columns])

    # The clusters take turns to choose, so that a faint one has its markers too.
    n_kept = np.clip(_MOST_CELLS_KEPT // len(sizes), _FEWEST_KEPT, _MOST_KEPT)
    turns = np.argsort(-np.abs(z_scores), axis=1)[:, :n_kept].T.ravel()
    kept = np.sort(turns[np.sort(np.unique(turns, return_index=True)[1])][:n_kept])
    table = np.full((len(sizes), len(kept)), np.nan, np.float32)
    table[known] = z_scores[:, kept]
    return MarkerMeans(columns[kept], table)
