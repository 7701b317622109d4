"""From reduced views to one graph and one embedding of the landmarks."""

import operator
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mvtensor.core import progress
from mvtensor.core.arrays import as_float64, like, namespace, to_host
from mvtensor.core.blocks import map_ordered
from mvtensor.core.errors import InputError
from mvtensor.core.types import Array
from mvtensor.methods.default.linking import Link
from mvtensor.methods.default.reduction import ReducedView, ViewMap
from mvtensor.ops.graph import Neighbours, adaptive_graph, random_walk
from mvtensor.ops.linalg import squared_row_norms


@dataclass(frozen=True)
class Fusion:
    """The landmarks are the sample's first rows."""

    view_maps: list[ViewMap]
    """One for every view."""
    view_weights: np.ndarray
    """One for every view; they sum to 1."""
    points: Array
    """The whole sample's weighted coordinates, side by side. Landmarks' gaps are filled in."""
    graph: sparse.csr_array
    """Of the landmarks: their graph on `points`, plus the views' own weighted graphs."""
    close_graph: sparse.csr_array
    """Their graph on `points` with few neighbours, in which small and curved clusters show."""
    components: np.ndarray
    """Orthonormal principal components of the landmarks' smoothed views."""
    strengths: np.ndarray


class _Outside(NamedTuple):
    """One view, seen through the sum of the other views' graphs."""

    graph: sparse.csr_array
    covariance: np.ndarray
    """Between the view's rows and the means of their neighbours in that graph."""
    significance: float
    """How much alike those neighbours are, in standard deviations of shuffled rows."""


@dataclass(frozen=True)
class Fuse:
    """Joins the reduced views into one graph and one embedding."""

    smoothing_steps: int = 3
    """Lazy steps of a random walk. More blur neighbouring clusters."""
    close_neighbours: int = 10
    """Few enough for small and curved clusters to show."""
    significance: float = 4.0
    """Standard deviations by which a view's agreement with the others must exceed chance."""
    own_share: float = 0.15
    """What a direction counts for when only its own view's graph is smooth along it."""
    ridge: float = 0.5
    """Keeps a view's weakest directions from being blown up."""

    def __call__(self, views: list[ReducedView], n_landmarks: int, link: Link) -> Fusion:
        """Weigh the views, keep what is smooth in each, join them, and smooth them on the graph."""
        usable = [
            i for i, v in enumerate(views) if v.variances.size and v.present[:n_landmarks].sum() > 1
        ]
        if not usable:
            raise InputError(
                "The samples do not differ in any view, so there is nothing to cluster."
            )
        present = {i: views[i].present[:n_landmarks] for i in usable}
        plain, graphs = {}, {}
        for done, i in enumerate(usable, 1):
            coordinates = views[i].through(views[i].half_whitening)[0][:n_landmarks, :]
            graphs[i] = link(coordinates, present[i])
            plain[i] = _centred(to_host(coordinates), present[i])
            progress.report("Finding neighbours", done, len(usable) + 1)

        outside = _seen_from_outside(plain, graphs)
        kept = self._informative(views, outside)
        if len(kept) < len(usable):
            graphs = {i: graphs[i] for i in kept}
            outside = _seen_from_outside(plain, graphs)
        results = map_ordered(
            lambda i: self.sharpen(plain[i], graphs[i], outside[i].covariance), kept
        )
        sharpened = dict(zip(kept, results, strict=True))
        weights = np.zeros(len(views))
        weights[kept] = weigh(np.array([sharpened[i][1] for i in kept]))

        view_maps, parts = [], []
        for i, view in enumerate(views):
            rotation = view.half_whitening @ sharpened[i][0] if i in kept else np.zeros((0, 0))
            coordinates, view_map = view.through(rotation, np.sqrt(weights[i]))
            view_maps.append(view_map)
            if i in kept:
                parts.append(_filled(coordinates, present[i], outside[i].graph))
        points = namespace(parts[0]).concat(parts, axis=1)

        landmarks = points[:n_landmarks, :]
        nearest = link.neighbours(landmarks)
        close_graph = adaptive_graph(
            Neighbours(*(part[:, : self.close_neighbours] for part in map(to_host, nearest)))
        )
        graph = sum(
            (np.float32(weights[i]) * graphs[i] for i in kept), start=adaptive_graph(nearest)
        )
        progress.report("Finding neighbours", len(usable) + 1, len(usable) + 1)
        edges = np.cumsum([part.shape[1] for part in parts])[:-1]
        pieces = np.split(to_host(landmarks), edges, axis=1)
        smoothed = list(map_ordered(partial(self.smooth, random_walk(graph)), pieces))
        components, strengths = _principal_components(smoothed, weights[kept])
        return Fusion(view_maps, weights, points, graph, close_graph, components, strengths)

    def sharpen(
        self, coordinates: np.ndarray, own: sparse.csr_array, shared: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """A matrix that weighs a view's directions by their smoothness, and the view's agreement.

        A direction along which the other views' neighbours are alike is confirmed from outside. One
        that only the view's own graph follows counts for less: it may be its nuisance, or
        a split that the other views cannot see.
        """
        walk = random_walk(own)
        own_means = walk @ (walk @ coordinates)
        variances, axes = np.linalg.eigh(as_float64(coordinates.T @ coordinates))
        whitening = axes / np.sqrt(variances + self.ridge * variances.mean() + 1e-30)
        confirmed, axes = np.linalg.eigh(whitening.T @ (shared + shared.T) @ whitening / 2)
        whitening = whitening @ axes
        own_means = as_float64(own_means) @ whitening
        smoothness, axes = np.linalg.eigh(
            np.diag(confirmed.clip(min=1e-4)) + self.own_share * own_means.T @ own_means
        )
        return whitening @ axes * np.sqrt(smoothness), np.trace(shared) / (variances.sum() + 1e-30)

    def smooth(self, walk: sparse.csr_array, points: np.ndarray) -> np.ndarray:
        for _ in range(self.smoothing_steps):
            points = (points + walk @ points) / 2
        return points

    def _informative(self, views: list[ReducedView], outside: dict[int, _Outside]) -> list[int]:
        """The views that agree with others; else those with structure; else all."""
        agreeing = [i for i in outside if outside[i].significance > self.significance]
        structured = [i for i in outside if not views[i].looks_like_noise]
        return agreeing if len(agreeing) > 1 else sorted({*agreeing, *structured}) or list(outside)


def weigh(agreements: np.ndarray) -> np.ndarray:
    """Views that agree with no other, as complementary ones may not, share equally."""
    weights = np.sqrt(agreements.clip(min=0.02))
    return weights / weights.sum()


def _centred(points: np.ndarray, present: np.ndarray) -> np.ndarray:
    return (points - points[present].mean(axis=0)) * present[:, None]


def _seen_from_outside(
    plain: dict[int, np.ndarray], graphs: dict[int, sparse.csr_array]
) -> dict[int, _Outside]:
    total = reduce(operator.add, graphs.values())

    def see(index: int) -> _Outside:
        coordinates, others = plain[index], total - graphs[index]
        sums, degrees = others @ coordinates, others.sum(axis=1)
        own = as_float64(coordinates.T @ coordinates) / len(coordinates)
        alike = np.einsum("ij,ij->", coordinates, sums, dtype=float)
        by_chance = -float(degrees.sum()) * np.trace(own) / (len(coordinates) - 1)
        spread = np.sqrt(2) * np.linalg.norm(others.data) * np.linalg.norm(own)
        covariance = as_float64(coordinates.T @ (sums / degrees.clip(min=1e-30)[:, None]))
        return _Outside(others, covariance, float((alike - by_chance) / (spread + 1e-30)))

    return dict(zip(graphs, map_ordered(see, list(graphs)), strict=True))


def _filled(coordinates: Array, present: np.ndarray, others: sparse.csr_array) -> Array:
    """Landmarks that lack the view take it from their neighbours in the other views."""
    if present.all():
        return coordinates
    known = to_host(coordinates[: len(present), :])
    guesses = (others @ known) / (others @ present + 1e-12)[:, None]
    # A mean of neighbours is short, and short rows would be everyone's neighbours.
    typical = squared_row_norms(known[present]).mean()
    lengths = squared_row_norms(guesses) / typical
    guesses *= (~present / np.sqrt(0.9 * lengths + 0.1))[:, None]
    padding = ((0, coordinates.shape[0] - len(present)), (0, 0))
    return coordinates + like(np.pad(guesses, padding), coordinates)


def _principal_components(
    smoothed: list[np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    parts = []
    for part, weight in zip(smoothed, weights, strict=True):
        squares = squared_row_norms(part)
        floor = (0.1 + 16 / part.shape[1] ** 2) * squares.mean() + 1e-30
        part = part / np.sqrt(squares + floor)[:, None]
        parts.append(part * np.sqrt(weight / (squared_row_norms(part).mean() + 1e-30)))
    joined = np.hstack(parts, dtype=np.float32)
    joined -= joined.mean(axis=0)
    is_wide = joined.shape[1] > joined.shape[0]
    gram = joined @ joined.T if is_wide else joined.T @ joined
    squares, axes = np.linalg.eigh(as_float64(gram))
    count = max(1, int(np.sum(squares > 1e-5 * squares[-1])))
    strengths, axes = np.sqrt(squares[::-1][:count].clip(min=1e-30)), axes[:, ::-1][:, :count]
    components = axes if is_wide else joined @ (axes / strengths).astype(np.float32)
    # Signs are arbitrary, so fix them for the embedding to repeat on any device.
    signs = np.where(np.sum(components**3, axis=0) < 0, -1, 1)
    return (components * signs).astype(np.float32), (strengths / strengths[0]).astype(np.float32)
