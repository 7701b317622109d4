"""The in-group proportion (Kapp and Tibshirani, 2007), and its test against one Gaussian.

A null cohort is a random rotation of the real one's rows (Langsrud, 2005). It has exactly the same
covariance and no clusters, and is cut into groups of the same sizes in the same directions.
"""

import numpy as np
import pandas as pd

# With one neighbour, even a cut through a long cloud is often perfect, so the test counts more.
_N_NEIGHBOURS = 10


def in_group_test(
    points: np.ndarray,
    labels: np.ndarray,
    strata: np.ndarray,
    clusters: np.ndarray,
    n_draws: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """``igp``, ``igp_by_chance`` and ``p`` for each of `clusters`, none of which is all the rows.

    Rows are rotated within their stratum, such as the samples that have the same views.
    """
    present, codes = np.unique(labels, return_inverse=True)
    members, tested = codes == np.arange(len(present))[:, None], present.searchsorted(clusters)
    centres = members @ points / members.sum(axis=1, keepdims=True)
    sizes = members[tested].sum(axis=1)
    depths = np.clip(sizes // 2, 1, _N_NEIGHBOURS)
    observed = _proportions(points, members[tested], depths)
    rotation, by_chance, gaps = _Rotation(points, strata), [], []
    for _ in range(n_draws):
        drawn = rotation.draw(rng)
        groups, gap = _likest(drawn, centres, tested, sizes)
        by_chance.append(_proportions(drawn, groups, depths))
        gaps.append(gap + 1e-12)
    nearest, wider = np.stack(by_chance, axis=1)
    # A fixed border, such as the model's, is likelier to fall in a wide gap between two samples.
    weights = gaps / np.mean(gaps, axis=0)
    p = ((1 + np.sum(weights * (wider >= observed[1] - 1e-9), axis=0)) / (1 + n_draws)).clip(max=1)
    return pd.DataFrame({"igp": observed[0], "igp_by_chance": nearest.mean(0), "p": p}, clusters)


class _Rotation:
    def __init__(self, points: np.ndarray, strata: np.ndarray) -> None:
        self.shape, self.parts = points.shape, []
        for rows in pd.Series(strata).groupby(strata).indices.values():
            mean = points[rows].mean(axis=0)
            _, spreads, axes = np.linalg.svd(points[rows] - mean, full_matrices=False)
            self.parts.append((rows, mean, (spreads[:, None] * axes)[: len(rows) - 1]))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        drawn = np.empty(self.shape)
        for rows, mean, axes in self.parts:
            noise = rng.standard_normal((len(rows), len(axes)))
            frame, triangle = np.linalg.qr(noise - noise.mean(axis=0))
            drawn[rows] = mean + (frame * np.sign(np.diag(triangle))) @ axes
        return drawn


def _likest(
    points: np.ndarray, centres: np.ndarray, tested: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the `sizes` rows that most prefer each tested centre, and give the gap after them."""
    nearness = centres @ points.T - np.sum(centres**2, axis=1, keepdims=True) / 2
    second, best = np.partition(nearness, -2, axis=0)[-2:]
    margins = nearness[tested] - np.where(nearness[tested] == best, second, best)
    last_in, first_out = np.sort(margins, axis=1)[np.arange(len(sizes)), [-sizes, -sizes - 1]]
    return margins >= last_in[:, None], last_in - first_out


def _proportions(points: np.ndarray, members: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """How often a member's nearest neighbour is a member, and how often its nearest few are."""
    points = points.astype(np.float32)
    distances = np.sum(points**2, axis=1) / 2 - points @ points.T
    np.fill_diagonal(distances, np.inf)
    rows, neighbours = np.arange(len(points)), []
    for _ in range(depths.max()):
        neighbours.append(distances.argmin(axis=1))
        distances[rows, neighbours[-1]] = np.inf
    ranked = np.column_stack(neighbours)
    inside = [group[ranked[group, :depth]] for group, depth in zip(members, depths, strict=True)]
    return np.array([[each[:, 0].mean(), each.mean()] for each in inside]).T
