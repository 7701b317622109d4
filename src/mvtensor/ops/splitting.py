"""Groups whose number follows from the data, by splits around pivots (Ma and others, 2024)."""

import numpy as np

from mvtensor.ops.linalg import squared_row_norms

_SMALLEST_REST = 5
_CROWDED = 0.8
_MOST_EQUAL_GROUPS = 50
_SCATTER_EXCESS = 1.5


def near_part(points: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Mark the points up to the distance that best separates near from far."""
    distances = squared_row_norms(points - pivot)
    rising = np.sort(distances[distances > 0])
    if len(rising) < 2 or rising[0] == rising[-1]:
        return np.ones(len(points), bool)
    n_near, sums = np.arange(1, len(rising)), np.cumsum(rising / rising[-1])
    near, far = sums[:-1] / n_near, (sums[-1] - sums[:-1]) / n_near[::-1]
    return distances <= rising[np.argmax(n_near * n_near[::-1] * (far - near) ** 2 / near)]


def split_into_groups(points: np.ndarray, fewest: int, rng: np.random.Generator) -> np.ndarray:
    """Each point's group. There are at least `fewest` groups, if the points differ enough."""
    groups = _split_widest(points, _merge_crowded(points, _peel(points, rng)), fewest, rng)
    labels = np.empty(len(points), int)
    for label, rows in enumerate(groups):
        labels[rows] = label
    return labels


def _peel(points: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Take off the near part, and go on from the point that is farthest from its pivot."""
    groups, rest, pivot = [], np.arange(len(points)), points[rng.integers(len(points))]
    while np.sum(~(near := near_part(points[rest], pivot))) > _SMALLEST_REST:
        groups.append(rest[near])
        rest = rest[~near]
        pivot = points[rest[squared_row_norms(points[rest] - pivot).argmax()]]
    return [*groups, rest]


def _merge_crowded(points: np.ndarray, groups: list[np.ndarray]) -> list[np.ndarray]:
    """The smallest group joins its nearest, until it stands apart from the others."""
    while len(groups) > 1:
        smallest, *others = sorted(groups, key=len)
        means = np.stack([points[rows].mean(axis=0) for rows in others])
        distances = np.linalg.norm(means - points[smallest].mean(axis=0), axis=1)
        if len(smallest) > 1 and distances.min() >= _CROWDED * distances.mean():
            break
        others[distances.argmin()] = np.concatenate([others[distances.argmin()], smallest])
        groups = others
    return groups


def _split_widest(
    points: np.ndarray, groups: list[np.ndarray], fewest: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Split the group of largest scatter, until it no longer stands out."""
    means = [points[rows].mean(axis=0) for rows in groups]
    scatters = [_scatter(points[rows]) for rows in groups]
    while max(scatters) > 0:
        widest = int(np.argmax(scatters))
        rows, members = groups[widest], points[groups[widest]]
        pivot = members[rng.integers(len(rows))]
        to_means, to_members = (squared_row_norms(each - pivot) for each in (means, members))
        if to_means.min() < to_members[to_members > 0].min(initial=np.inf):
            pivot = members[squared_row_norms(members - means[to_means.argmin()]).argmax()]
        near = near_part(members, pivot)
        if near.all() and len(groups) < fewest:
            near = (members == pivot).all(axis=1)
        if near.all():
            break
        del groups[widest], means[widest], scatters[widest]
        for part in (near, ~near):
            groups.append(rows[part])
            means.append(members[part].mean(axis=0))
            scatters.append(_scatter(members[part]))
        widest = int(np.argmax(scatters))
        if len(groups) >= fewest and (
            min(map(len, groups)) == 1
            or len(groups[widest]) < len(points) / _MOST_EQUAL_GROUPS
            or scatters[widest] <= _SCATTER_EXCESS * np.delete(scatters, widest).mean()
        ):
            break
    return groups


def _scatter(points: np.ndarray) -> float:
    # From the first point, so that the scatter of repeats is exactly zero.
    return float(len(points) * (points - points[0]).var(axis=0).sum())
