"""Merging without chance: points into small pieces of a graph, and pieces into clusters."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition.cuts import consecutive, indicators, means
from mvtensor.ops.partition.likelihood import regularised

# Groups with less than this share of their edges between them are not joined.
_WEAKEST_LINK = 0.02


def graph_pieces(graph: sparse.csr_array, count: int) -> np.ndarray:
    """Labels of about `count` pieces, and never fewer, that are of like size and well knit.

    In each round the groups that are each other's best partner by average linkage are joined
    (Bonald et al., Paris, 2018). A group that nothing links to the rest stays a piece, however
    small, which a random start could miss.
    """
    labels = np.arange(graph.shape[0])
    volumes, between = graph.sum(axis=1).astype(float) + 1e-12, sparse.csr_array(graph, dtype=float)
    while (size := len(volumes)) > count:
        rows = np.repeat(np.arange(size), np.diff(between.indptr))
        smaller = np.minimum(volumes[rows], volumes[between.indices])
        keep = (rows < between.indices) & (between.data > _WEAKEST_LINK * smaller)
        left, right = rows[keep], between.indices[keep]
        if not len(left):
            break
        scores = between.data[keep] / (volumes[left] * volumes[right])
        pairs = _best_pairs(left, right, scores, size, size - count)
        owners = np.arange(size)
        owners[right[pairs]] = left[pairs]
        owners = consecutive(owners)
        members = indicators(owners)
        between = sparse.csr_array(members.T @ between @ members)
        volumes, labels = np.bincount(owners, volumes), owners[labels]
    return labels


def _best_pairs(
    left: np.ndarray, right: np.ndarray, scores: np.ndarray, size: int, most: int
) -> np.ndarray:
    """Edges that share no end, from among each group's best ones, strongest first."""
    best = np.zeros(size)
    np.maximum.at(best, left, scores)
    np.maximum.at(best, right, scores)
    # Only groups that are about as ripe as most may join, so that none is joined out of turn.
    ripe = np.quantile(best[best > 0], 0.5) if best.any() else 0
    edges = np.flatnonzero(scores >= np.maximum(0.8 * np.maximum(best[left], best[right]), ripe))
    edges = edges[np.argsort(-scores[edges], stable=True)]
    is_taken, chosen = bytearray(size), []
    for edge, one, other in zip(
        *(a.tolist() for a in (edges, left[edges], right[edges])), strict=True
    ):
        if not (is_taken[one] or is_taken[other]):
            is_taken[one] = is_taken[other] = True
            chosen.append(edge)
    return np.array(chosen[:most], int)


def ward_merges(
    points: np.ndarray, pieces: np.ndarray, growth: float = 0, families: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of pieces that merge, in order, and the costs. A group goes by its first piece.

    With `growth` 1, the merges are the likeliest under Gaussians of one covariance and unequal
    shares, so that a large cluster stays whole. With 0, they are Ward's. Pieces of different
    `families` merge only once each family is whole.
    """
    sizes, centres = np.bincount(pieces).astype(float), means(points, pieces).astype(float)
    if growth:
        residuals = points - centres.astype(points.dtype)[pieces]
        within = regularised((residuals.T @ residuals).astype(float), points)
        within /= max(len(points) - len(sizes), 1)
        centres = centres @ np.linalg.cholesky(np.linalg.inv(within))
    norms, shares = squared_row_norms(centres), xlogy(sizes, sizes)
    # Merged pieces get the family -1, which matches none.
    families = np.zeros(len(sizes), int) if families is None else families.copy()

    def costs(groups: np.ndarray) -> np.ndarray:
        own, both = sizes[groups, None], sizes[groups, None] + sizes
        squares = (norms[groups, None] + norms - 2 * centres[groups] @ centres.T).clip(min=0)
        spread = own * sizes / both * squares / 2
        if growth:
            spread -= growth * (both * np.log(both) - shares[groups, None] - shares)
        spread[families[groups, None] != families] = np.inf
        spread[np.arange(len(groups)), groups] = np.inf
        return spread

    table, pairs, paid = costs(np.arange(len(sizes))), [], []
    for _ in range(len(sizes) - 1):
        if np.isinf(table.flat[best := table.argmin()]):
            families[left := np.flatnonzero(families >= 0)] = 0
            table[left] = costs(left)
            best = table.argmin()
        kept, gone = sorted(divmod(int(best), len(sizes)))
        pairs.append((kept, gone))
        paid.append(table[kept, gone])
        size = sizes[kept] + sizes[gone]
        centres[kept] += (centres[gone] - centres[kept]) * (sizes[gone] / size)
        sizes[kept], shares[kept], families[gone] = size, size * np.log(size), -1
        norms[kept] = centres[kept] @ centres[kept]
        table[kept] = table[:, kept] = costs(np.array([kept]))[0]
        table[gone] = table[:, gone] = np.inf
    return np.array(pairs, int).reshape(-1, 2), np.array(paid)


def groups_after(pairs: np.ndarray, n_groups: int) -> np.ndarray:
    """The group of each piece, once the merges in `pairs` have left `n_groups`."""
    owners = np.arange(len(pairs) + 1)
    for kept, gone in pairs[: max(len(owners) - n_groups, 0)][::-1]:
        owners[gone] = owners[kept]
    return consecutive(owners)


def ward(points: np.ndarray, pieces: np.ndarray, n_clusters: int, growth: float = 0) -> np.ndarray:
    return groups_after(ward_merges(points, pieces, growth)[0], n_clusters)[pieces]
