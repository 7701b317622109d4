"""From reduced views to one graph and one embedding of the landmarks."""

from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Self

import numpy as np
from scipy import sparse

from mvtensor.core import progress
from mvtensor.core.arrays import as_float64, like, namespace, to_host
from mvtensor.core.blocks import map_ordered
from mvtensor.core.errors import InputError
from mvtensor.core.types import Array
from mvtensor.methods.default.constants import (
    CLOSE_NEIGHBOURS,
    NEIGHBOURS,
    NOISE_SHARE,
    OWN_SHARE,
    SHARPENING_RIDGE,
    SMOOTHING_STEPS,
)
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.methods.default.view_map import ViewMap, floor_for, view_map
from mvtensor.methods.default.weighing import (
    JUDGED_ROWS,
    LinkedView,
    learnt_weights,
    negentropy,
    row_trust,
)
from mvtensor.ops.graph import (
    Neighbours,
    adaptive_graph,
    nearest_neighbours,
    random_walk,
    scaled_graph,
)
from mvtensor.ops.linalg import skew_signs, squared_row_norms


@dataclass(frozen=True)
class Link:
    """Joins each point to its nearest ones."""

    n_neighbors: int = NEIGHBOURS
    device_of: Array | None = field(default=None, repr=False, compare=False)
    """An array on the device that searches. A fit sets it."""

    def for_clusters(self, size: float, device_of: Array) -> Self:
        """With no more neighbours than clusters of that size can supply."""
        count = int(min(max(size, CLOSE_NEIGHBOURS), self.n_neighbors))
        return replace(self, n_neighbors=count, device_of=device_of)

    def neighbours(self, points: np.ndarray) -> Neighbours:
        # A trace of the row before settles ties, which rounding would settle at random.
        points = points + np.roll(points, 1, axis=0) / 200
        model = points if self.device_of is None else self.device_of
        found = nearest_neighbours(like(points, model, namespace(model).float32), self.n_neighbors)
        return Neighbours(*map(to_host, found))

    def __call__(self, points: np.ndarray, present: np.ndarray) -> sparse.csr_array:
        """A symmetric graph, in which only the points that are `present` have edges."""
        rows = np.flatnonzero(present).astype(np.int32)
        graph = adaptive_graph(self.neighbours(points[rows]))
        starts = graph.indptr[np.r_[0, np.cumsum(present)]]
        return sparse.csr_array((graph.data, rows[graph.indices], starts), (len(present),) * 2)


@dataclass(frozen=True)
class Fusion:
    """Arrays and graphs have a row a landmark. The landmarks are the sample's first rows."""

    views: list[ReducedView]
    view_maps: list[ViewMap]
    view_weights: np.ndarray
    """These three have an entry for every view. The weights sum to 1."""
    points: np.ndarray
    """The views' weighted coordinates, side by side, with the absent ones filled in."""
    imputed: np.ndarray
    """The `points`, in which the views that failed for a row are filled in too."""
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
    """The graph on `imputed`, plus the views' own weighted graphs."""
    close_graph: sparse.csr_array
    """That on `imputed` with few neighbours, in which small and curved clusters show."""
    nearest: np.ndarray
    """The lists of neighbours in `imputed`."""
    components: np.ndarray
    """Orthonormal principal components of the landmarks' smoothed views."""
    strengths: np.ndarray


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
        present = [view.present[:n_landmarks] for view in views]
        usable = [i for i, view in enumerate(views) if view.variances.size and present[i].sum() > 1]
        if not (usable := [i for i in usable if given is None or given[i]]):
            raise InputError(
                "The samples do not differ in any view that counts, so there is nothing to cluster."
            )
        alone = {}
        for done, i in enumerate(usable, 1):
            alone[i] = self._alone(views[i], n_landmarks, link, len(usable) > 1 and given is None)
            progress.report("Finding neighbours", done, len(usable) + 1)

        weights = np.zeros(len(views))
        kept = _informative(views, alone) if given is None else usable
        weights[kept] = learnt_weights([alone[i] for i in kept]) if given is None else given[kept]
        weights /= weights.sum()
        kept = np.flatnonzero(weights).tolist()
        alone = {i: alone[i] for i in kept}
        others = _other_graphs(alone, weights)
        trust = np.zeros((n_landmarks, len(views)), np.float32)
        trust[:, kept] = row_trust([views[i] for i in kept], list(alone.values()), weights[kept])

        view_maps = [ViewMap(view.directions[:, :0], view.offset[:0], 1.0, 0.0) for view in views]
        parts, imputed, scores, linear = [], [], [], []
        for i, (rotation, coordinates, own, *_) in alone.items():
            shared = as_float64(coordinates.T @ (random_walk(others[i]) @ coordinates))
            # Views that count for little cannot vouch for much.
            shared *= min(1, (1 - weights[i]) / weights[i])
            rotation = rotation @ self.sharpen(coordinates, own, shared)
            view_maps[i] = view_map(views[i], rotation, np.sqrt(weights[i]))
            part = view_maps[i].coordinates(views[i].scores[:n_landmarks], present[i])
            imputed.append(_imputed(part, trust[:, i], others[i]))
            parts.append(np.where(present[i][:, None], part, imputed[-1]))
            scores.append(_imputed(views[i].blurred(n_landmarks), trust[:, i], others[i]))
            linear.append(scores[-1] @ like(view_maps[i].rotation * weights[i] ** 0.5, part))

        nearest = link.neighbours(joined := np.hstack(imputed))
        close_graph = adaptive_graph(Neighbours(*(part[:, :CLOSE_NEIGHBOURS] for part in nearest)))
        graph = adaptive_graph(nearest)
        for i in kept:
            graph = graph + np.float32(weights[i]) * scaled_graph(alone[i].graph, trust[:, i])
        progress.report("Finding neighbours", len(usable) + 1, len(usable) + 1)
        smoothed = list(map_ordered(partial(self.smooth, random_walk(graph)), imputed))
        return Fusion(
            views,
            view_maps,
            weights,
            np.hstack(parts),
            joined,
            np.hstack(linear),
            _in_units_of_noise([views[i] for i in kept], scores, weights[kept]),
            {i: alone[i].graph for i in kept},
            trust,
            graph,
            close_graph,
            nearest.indices,
            *_principal_components(smoothed, weights[kept]),
        )

    def _alone(self, view: ReducedView, n_landmarks: int, link: Link, judged: bool) -> LinkedView:
        scores, present = as_float64(view.scores[view.present]), view.present[:n_landmarks]
        # Removing batches changes the principal directions.
        variances, axes = np.linalg.eigh(scores.T @ scores / len(scores))
        variances, axes = variances[::-1].clip(min=1e-6 * variances[-1] + 1e-30), axes[:, ::-1]
        rotation = axes * self.direction_weights(variances, view.noise_edge)
        coordinates = view_map(view, rotation).coordinates(view.scores[:n_landmarks], present)
        n_signal, grain = int(np.sum(variances > view.noise_edge)), axes.T @ view.grain @ axes
        clearness = negentropy(scores[:JUDGED_ROWS] @ axes, grain, n_signal) if judged else 1.0
        centred = (coordinates - coordinates[present].mean(axis=0)) * present[:, None]
        graph = link(coordinates, present)
        return LinkedView(rotation, centred, graph, random_walk(graph), clearness)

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


def _informative(views: list[ReducedView], alone: dict[int, LinkedView]) -> list[int]:
    """The views that have structure or agree with others; else all."""
    faint = [
        i
        for i, view in alone.items()
        if views[i].variances[0] <= 1.05 * views[i].noise_edge and view.negentropy <= 0.25
    ]
    others = _other_graphs(alone, np.ones(len(views))) if faint else {}
    noise = [i for i in faint if _agreement(alone[i].coordinates, others[i]) <= 4]
    return [i for i in alone if i not in noise] or list(alone)


def _other_graphs(views: dict[int, LinkedView], weights: np.ndarray) -> dict[int, sparse.csr_array]:
    """For each view, the weighted sum of the other views' graphs."""
    graphs = {i: np.float32(weights[i]) * view.graph for i, view in views.items()}
    total = reduce(add, graphs.values())
    return {i: total - graph for i, graph in graphs.items()}


def _agreement(coordinates: np.ndarray, graph: sparse.csr_array) -> float:
    """How much alike the graph's neighbours are, in standard deviations of shuffled rows."""
    own = as_float64(coordinates.T @ coordinates) / len(coordinates)
    alike = np.einsum("ij,ij->", coordinates, graph @ coordinates, dtype=float)
    by_chance = -float(graph.sum()) * np.trace(own) / (len(coordinates) - 1)
    spread = np.sqrt(2) * np.linalg.norm(graph.data) * np.linalg.norm(own)
    return float((alike - by_chance) / (spread + 1e-30))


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
    views: list[ReducedView], scores: list[np.ndarray], weights: np.ndarray
) -> np.ndarray:
    n_rows, widths = len(views[0].scores), np.array([len(view.directions) for view in views])
    noises = [view.noise_edge for view in views] / (1 + np.sqrt(widths / n_rows)) ** 2
    shares = (2 * weights / weights.max()).clip(max=1) ** 2
    joined = np.hstack([x * gain for x, gain in zip(scores, np.sqrt(shares / noises), strict=True)])
    # Chance adds to the variance once in the sample, and again among fewer landmarks.
    ratio = sum(widths) / n_rows + joined.shape[1] * (1 / len(joined) - 1 / n_rows)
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
