"""A graph or an affinity matrix as sparse links."""

import numpy as np
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.core.types import View, is_sparse
from mvtensor.methods.host_rows import host_rows

# A sample keeps so many of its strongest links, and any that tie with them.
_FEWEST_LINKS, _MOST_LINKS = 5, 30
_CELLS_AT_ONCE = 4_000_000


def strongest_links(
    name: str, view: View, *, is_square: bool = True, are_distances: bool = False
) -> sparse.csr_array:
    """Positive weights of mean 1. Among the samples themselves: symmetric, with no self-loops."""
    n_rows, width = view.shape
    count = int(np.clip(np.sqrt(width) + 2, _FEWEST_LINKS, _MOST_LINKS))
    step = n_rows if is_sparse(view) else max(_CELLS_AT_ONCE // width, 1)
    parts = []
    for start in range(0, n_rows, step):
        rows = host_rows(view, np.arange(start, min(start + step, n_rows)))
        if np.isinf(rows.data if is_sparse(rows) else rows).any():
            raise InputError(f"The graph {name!r} has an infinite weight. Make it finite.")
        links = _positive(rows, start if is_square else -n_rows - width, count)
        parts.append(_strongest(_affinities(links) if are_distances else links, count))
    links = sparse.vstack(parts, format="csr")
    links = sparse.csr_array(links + links.T) if is_square else links
    links.data /= links.data.mean() if links.nnz else 1
    return links.astype(np.float32)


def _positive(rows: np.ndarray | sparse.csr_array, first: int, count: int) -> sparse.csr_array:
    """Without the diagonal, which starts in column `first`, and without most weak dense links."""
    if not is_sparse(rows) and rows.shape[1] > count + 1:
        rows = np.nan_to_num(rows)
        rows *= rows >= (1 - 1e-6) * np.partition(rows, -count - 1)[:, [-count - 1]]
    cells = sparse.coo_array(rows)
    kept = (cells.data > 0) & (cells.col != cells.row + first)
    return sparse.csr_array((cells.data[kept], (cells.row[kept], cells.col[kept])), cells.shape)


def _affinities(distances: sparse.csr_array) -> sparse.csr_array:
    """From the distances to some neighbours, on each sample's own scale."""
    counts = np.diff(distances.indptr)
    distances.data = np.exp(
        -distances.data / np.repeat(distances.sum(axis=1) / counts.clip(min=1), counts)
    )
    return distances


def _strongest(links: sparse.csr_array, count: int) -> sparse.csr_array:
    counts = np.diff(links.indptr)
    if counts.max() <= count or not np.ptp(links.data):
        return links
    rising = links.data[np.lexsort((links.data, np.repeat(np.arange(len(counts)), counts)))]
    limits = rising[(links.indptr[1:] - np.minimum(counts, count)).clip(max=links.nnz - 1)]
    links.data[links.data < (1 - 1e-6) * np.repeat(limits, counts)] = 0
    links.eliminate_zeros()
    return links
