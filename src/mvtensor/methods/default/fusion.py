"""From reduced views to one graph and one embedding of the landmarks."""

import operator
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mvtensor.core import progress
from mvtensor.core.arrays import as_float64
from mvtensor.core.blocks import map_ordered
from mvtensor.core.errors import InputError
from mvtensor.methods.default.constants import (
    CLOSE_NEIGHBOURS,
    NOISE_SHARE,
    OWN_SHARE,
    SHARPENING_RIDGE,
    SMOOTHING_STEPS,
)
from mvtensor.methods.default.linking import Link
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.methods.default.trust import row_trust
from mvtensor.methods.default.view_map import ViewMap, floor_for, view_map
from mvtensor.methods.default.weighing import LinkedView, learnt_weights, negentropy
from mvtensor.ops.graph import Neighbours, adaptive_graph, random_walk, scaled_graph
from mvtensor.ops.linalg import skew_signs, squared_row_norms


@dataclass(frozen=True)
class Fusion:
    """The landmarks are the sample's first rows."""

    views: list[ReducedView]
    view_maps: list[ViewMap]
    """One for every view."""
    view_weights: np.ndarray
    """One for every view; they sum to 1."""
    points: np.ndarray
    """The whole sample's weighted coordinates, side by side. Landmarks' gaps are filled in."""
    imputed: np.ndarray
    """The landmarks' `points`, in which the views that failed for them are filled in too."""
    linear: np.ndarray
    """The landmarks before rows were brought near length 1, which can open gaps in a continuum.
    The levels of a narrow table's columns, which would do so too, are blurred."""
    plain: np.ndarray
    """The landmarks' principal scores, neither sharpened nor smoothed. Noise reaches variance 1."""
    view_graphs: dict[int, sparse.csr_array]
    """The own graph of each view that has weight."""
    trust: np.ndarray
    """For each landmark and view, from 0 where it is absent or failed, to 1."""
    graph: sparse.csr_array
    """Of the landmarks: their graph on `points`, plus the views' own weighted graphs."""
    close_graph: sparse.csr_array
    """Their graph on `points` with few neighbours, in which small and curved clusters show."""
    nearest: np.ndarray
    """Their lists of neighbours."""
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

    smoothing_steps: int = SMOOTHING_STEPS

    def __call__(
        self,
        views: list[ReducedView],
        n_landmarks: int,
        link: Link,
        given: np.ndarray | None = None,
    ) -> Fusion:
        """Weigh the views, keep what is smooth in each, join them, and smooth them on the graph."""
        usable = [
            i for i, v in enumerate(views) if v.variances.size and v.present[:n_landmarks].sum() > 1
        ]
        if not (usable := [i for i in usable if given is None or given[i]]):
            raise InputError(
                "The samples do not differ in any view that counts, so there is nothing to cluster."
            )
        present, alone = {i: views[i].present[:n_landmarks] for i in usable}, {}
        for done, i in enumerate(usable, 1):
            alone[i] = self._alone(views[i], n_landmarks, link, len(usable) > 1 and given is None)
            progress.report("Finding neighbours", done, len(usable) + 1)

        weights = np.zeros(len(views))
        kept = self._informative(views, alone) if given is None else usable
        weights[kept] = learnt_weights([alone[i] for i in kept]) if given is None else given[kept]
        weights /= weights.sum()
        kept = np.flatnonzero(weights).tolist()
        alone = {i: alone[i] for i in kept}
        outside = _seen_from_outside(alone, weights)
        trust = np.zeros((n_landmarks, len(views)), np.float32)
        trust[:, kept] = row_trust(
            [views[i] for i in kept],
            [alone[i].coordinates for i in kept],
            [alone[i].graph for i in kept],
            weights[kept],
        )

        view_maps = [ViewMap(view.directions[:, :0], view.offset[:0], 1.0, 0.0) for view in views]
        parts, imputed, linear = [], [], []
        for i in kept:
            sharpening = self.sharpen(alone[i].coordinates, alone[i].graph, outside[i].covariance)
            view_maps[i] = view_map(views[i], alone[i].rotation @ sharpening, np.sqrt(weights[i]))
            part = view_maps[i].coordinates(views[i].scores, views[i].present)
            imputed.append(_imputed(part[:n_landmarks], trust[:, i], outside[i].graph))
            part[:n_landmarks][~present[i]] = imputed[-1][~present[i]]
            parts.append(part)
            plain = views[i].blurred(n_landmarks) @ np.asarray(view_maps[i].rotation, np.float32)
            linear.append(
                _imputed(plain, trust[:, i], outside[i].graph) * np.float32(weights[i] ** 0.5)
            )

        nearest = link.neighbours(joined := np.hstack(imputed))
        close_graph = adaptive_graph(Neighbours(*(part[:, :CLOSE_NEIGHBOURS] for part in nearest)))
        graph = adaptive_graph(nearest)
        for i in kept:
            graph = graph + np.float32(weights[i]) * scaled_graph(alone[i].graph, trust[:, i])
        progress.report("Finding neighbours", len(usable) + 1, len(usable) + 1)
        smoothed = list(map_ordered(partial(self.smooth, random_walk(graph)), imputed))
        components, strengths = _principal_components(smoothed, weights[kept])
        return Fusion(
            views,
            view_maps,
            weights,
            np.hstack(parts),
            joined,
            np.hstack(linear),
            _in_units_of_noise(views, weights, trust, {i: outside[i].graph for i in kept}),
            {i: alone[i].graph for i in kept},
            trust,
            graph,
            close_graph,
            nearest.indices,
            components,
            strengths,
        )

    def _alone(self, view: ReducedView, n_landmarks: int, link: Link, judged: bool) -> LinkedView:
        scores, present = as_float64(view.scores[view.present]), view.present[:n_landmarks]
        # Removing batches changes the principal directions.
        variances, axes = np.linalg.eigh(scores.T @ scores / len(scores))
        variances, axes = variances[::-1].clip(min=1e-6 * variances[-1] + 1e-30), axes[:, ::-1]
        rotation = axes * self.direction_weights(variances, view.noise_edge)
        coordinates = view_map(view, rotation).coordinates(view.scores[:n_landmarks], present)
        n_signal = int(np.sum(variances > view.noise_edge))
        clearness = (
            negentropy(scores @ axes, axes.T @ view.grain @ axes, n_signal) if judged else 1.0
        )
        centred = (coordinates - coordinates[present].mean(axis=0)) * present[:, None]
        return LinkedView(rotation, centred, link(coordinates, present), clearness)

    def direction_weights(self, variances: np.ndarray, noise_edge: float) -> np.ndarray:
        """Weak directions count for more than in the data, unless noise would explain them."""
        shares = variances**0.5
        reliability = (1 - noise_edge / variances).clip(min=0)
        if is_noise := float(shares[reliability == 0].sum()):
            floor = NOISE_SHARE * (reliability @ shares) / is_noise
            reliability = reliability.clip(min=min(floor, 0.3) or 1)
        return np.sqrt(reliability * shares / variances)

    def sharpen(
        self, coordinates: np.ndarray, own: sparse.csr_array, shared: np.ndarray
    ) -> np.ndarray:
        """A matrix that weighs a view's directions by their smoothness.

        A direction along which the other views' neighbours are alike is confirmed from outside. One
        that only the view's own graph follows counts for less: it may be its nuisance, or
        a split that the other views cannot see.
        """
        walk = random_walk(own)
        own_means = walk @ (walk @ coordinates)
        variances, axes = np.linalg.eigh(as_float64(coordinates.T @ coordinates))
        whitening = axes / np.sqrt(variances + SHARPENING_RIDGE * variances.mean() + 1e-30)
        confirmed, axes = np.linalg.eigh(whitening.T @ (shared + shared.T) @ whitening / 2)
        # Chance reaches as far above zero as it does below.
        confirmed = (confirmed + min(confirmed[0], 0)).clip(min=1e-4)
        whitening = whitening @ axes
        own_means = as_float64(own_means) @ whitening
        smoothness, axes = np.linalg.eigh(np.diag(confirmed) + OWN_SHARE * own_means.T @ own_means)
        return whitening @ axes * np.sqrt(smoothness)

    def smooth(self, walk: sparse.csr_array, points: np.ndarray) -> np.ndarray:
        for _ in range(self.smoothing_steps):
            points = (points + walk @ points) / 2
        return points

    def _informative(self, views: list[ReducedView], alone: dict[int, LinkedView]) -> list[int]:
        """The views that agree with others or have structure; else all."""
        outside = _seen_from_outside(alone, np.ones(len(views)))
        return [
            i
            for i in alone
            if outside[i].significance > 4
            or views[i].variances[0] > 1.05 * views[i].noise_edge
            or alone[i].negentropy > 0.25
        ] or list(alone)


def _seen_from_outside(views: dict[int, LinkedView], weights: np.ndarray) -> dict[int, _Outside]:
    graphs = {i: np.float32(weights[i]) * view.graph for i, view in views.items()}
    total = reduce(operator.add, graphs.values())

    def see(index: int) -> _Outside:
        coordinates, others = views[index].coordinates, total - graphs[index]
        sums, degrees = others @ coordinates, others.sum(axis=1)
        own = as_float64(coordinates.T @ coordinates) / len(coordinates)
        alike = np.einsum("ij,ij->", coordinates, sums, dtype=float)
        by_chance = -float(degrees.sum()) * np.trace(own) / (len(coordinates) - 1)
        spread = np.sqrt(2) * np.linalg.norm(others.data) * np.linalg.norm(own)
        covariance = as_float64(coordinates.T @ (sums / degrees.clip(min=1e-30)[:, None]))
        # Views that count for little cannot vouch for much.
        rest = sum(weights[i] for i in views if i != index)
        covariance *= min(1, rest / weights[index])
        return _Outside(others, covariance, float((alike - by_chance) / (spread + 1e-30)))

    return dict(zip(views, map_ordered(see, list(views)), strict=True))


def _imputed(coordinates: np.ndarray, trust: np.ndarray, others: sparse.csr_array) -> np.ndarray:
    """As far as a landmark's view is absent or failed, it follows its neighbours in the others."""
    if trust.min() == 1:
        return coordinates
    guesses = (others @ (coordinates * trust[:, None])) / (others @ trust + 1e-12)[:, None]
    # Without another row's residual, the imputed rows would be a tight cluster of their own.
    donors = np.resize(np.flatnonzero(trust > trust.max() / 2), len(trust))[::-1]
    guesses += (coordinates - guesses)[donors]
    return (trust[:, None] * coordinates + (1 - trust[:, None]) * guesses).astype(np.float32)


def _in_units_of_noise(
    views: list[ReducedView],
    weights: np.ndarray,
    trust: np.ndarray,
    others: dict[int, sparse.csr_array],
) -> np.ndarray:
    parts, shares = [], (2 * weights / weights.max()).clip(max=1) ** 2
    n_rows, widths = len(views[0].scores), [len(views[i].directions) for i in others]
    for (i, graph), width in zip(others.items(), widths, strict=True):
        noise = views[i].noise_edge / (1 + np.sqrt(width / n_rows)) ** 2
        scores = _imputed(views[i].blurred(len(trust)), trust[:, i], graph)
        parts.append(scores * np.sqrt(shares[i] / noise))
    joined = np.hstack(parts)
    # Chance adds to the variance once in the sample, and again among fewer landmarks.
    ratio = sum(widths) / n_rows + joined.shape[1] * (1 / len(trust) - 1 / n_rows)
    return (joined / (1 + np.sqrt(ratio))).clip(-1e9, 1e9).astype(np.float32)


def _principal_components(
    smoothed: list[np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    parts = []
    for part, weight in zip(smoothed, weights, strict=True):
        squares = squared_row_norms(part)
        floor = floor_for(part) * squares.mean() + 1e-30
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
    strengths = (strengths / strengths[0]).astype(np.float32)
    return (components * skew_signs(components)).astype(np.float32), strengths
