"""Whether the density dips between two groups of points."""

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri
from scipy.special import xlogy

from mvtensor.ops.partition import cuts

_MOST_ROWS = 1500
# Stretches of the way from one group's median to the other's in which a dip is sought.
_STRETCHES = np.array(
    [
        (start, start + width)
        for width in (0.2, 0.35, 0.5, 0.65)
        for start in np.arange(0.1, 0.91 - width, 0.05)
    ]
)
# Groups touch if the weight between them is this share of the root of the smaller one's volume.
_TOUCHING = 0.02


def separated_groups(
    graph: sparse.csr_array, points: np.ndarray, pieces: np.ndarray, evidence: float, depth: float
) -> np.ndarray:
    """Merge the pieces until a valley parts every two groups that touch.

    A valley needs that much `evidence`, and a density under `depth` times the lower peak. The
    best linked pair is tried first. See Magland and Barnett, ISO-SPLIT (2015), for the idea.
    """
    between = cuts.between(graph, pieces)
    volumes, owners = between.sum(axis=1) + 1e-12, np.arange(len(between))

    def linkages(group: int | np.integer) -> np.ndarray:
        touches = between[group] >= _TOUCHING * np.sqrt(np.minimum(volumes[group], volumes))
        touches &= (owners == np.arange(len(owners))) & (owners != group)
        return np.where(touches, cuts.average_linkage(between[group], volumes[group], volumes), 0)

    untried = np.array([linkages(group) for group in owners])
    members = [np.flatnonzero(pieces == piece) for piece in owners]
    while untried.any():
        kept, gone = np.unravel_index(untried.argmax(), untried.shape)
        found, ratio = valley(points[members[kept]], points[members[gone]])
        if found > evidence and ratio < depth:
            untried[kept, gone] = untried[gone, kept] = 0
            continue
        between[kept] = between[:, kept] = between[kept] + between[gone]
        volumes[kept] += volumes[gone]
        owners[owners == gone] = kept
        members[kept] = np.sort(np.concatenate([members[kept], members[gone]]))
        untried[kept] = untried[:, kept] = linkages(kept)
        untried[gone] = untried[:, gone] = 0
    return cuts.consecutive(owners)[pieces]


def valley(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """The log likelihood ratio for a dip between the groups, and its density over the lower peak's.

    One cloud or continuum that is cut in two has no dip, whatever its shape, as long as its
    density has one peak. The points are projected on the direction that best tells the groups
    apart, and each is left out of that fit, which would otherwise find a gap in any wide noise.
    """
    if min(len(one), len(other)) < 3:
        return 0.0, 1.0
    weights = [max(1, len(group) / _MOST_ROWS) for group in (one, other)]
    groups = _projected(one[:_MOST_ROWS], other[:_MOST_ROWS])
    low, high = ((g[len(g) // 2] + g[(len(g) - 1) // 2]) / 2 for g in groups)
    if high <= low:
        return 0.0, 1.0
    peaks = np.array([group[[len(group) // 8, -1 - len(group) // 8]] for group in groups])
    windows = np.vstack([peaks, low + (high - low) * _STRETCHES])
    starts, ends = windows.T
    counts = np.dot(
        weights, [g.searchsorted(ends, "right") - g.searchsorted(starts) for g in groups]
    )
    widths = ends - starts
    widths[:2] += 0.02 * (high - low)
    peak, dip = counts[:2, None], counts[2:]
    share, total = widths[2:] / (widths[2:] + widths[:2, None]), peak + dip
    evidence = xlogy(dip, dip / (total * share)) + xlogy(peak, peak / (total * (1 - share)))
    evidence = np.where(dip < total * share, evidence, 0).min(axis=0)
    best = int(evidence.argmax())
    return float(evidence[best]), float(
        dip[best] / widths[2 + best] / (counts[:2] / widths[:2]).min()
    )


def _projected(one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """Each group's sorted leave-one-out scores on Fisher's direction."""
    means = [group.mean(axis=0) for group in (one, other)]
    residuals = np.vstack([one - means[0], other - means[1]]).astype(float)
    n_rows, width = residuals.shape
    scatter = residuals.T @ residuals
    scatter.flat[:: width + 1] += (0.1 + 2 * width / n_rows) * np.trace(scatter) / width + 1e-12
    # With the scatter made white, its inverse drops out of all that follows.
    whitening = dtrtri(np.linalg.cholesky(scatter), lower=True)[0].T
    gap, residuals = (means[1] - means[0]) @ whitening, residuals @ whitening
    along, leverage = residuals @ gap, np.einsum("ij,ij->i", residuals, residuals)
    sizes = np.repeat([len(one), len(other)], [len(one), len(other)])
    signs, inflation = np.where(np.arange(n_rows) < len(one), -1, 1), sizes / (sizes - 1)
    # Without a point, its group's mean moves by −r/(m−1) and the scatter loses r rᵀ m/(m−1).
    gap_r = along - signs * leverage / (sizes - 1)
    gap_gap = gap @ gap - 2 * signs * along / (sizes - 1) + leverage / (sizes - 1) ** 2
    boost = inflation / (1 - inflation * leverage).clip(min=1e-3)
    offsets = inflation * gap_r * (1 + boost * leverage)
    scores = offsets + signs * (gap_gap + boost * gap_r**2) / 2
    scores = scores / (gap_gap + boost * gap_r**2 + 1e-300) ** 0.5
    return [np.sort(scores[: len(one)]), np.sort(scores[len(one) :])]
