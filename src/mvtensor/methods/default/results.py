"""From what the landmarks taught to a result for every row, and a placer for new ones."""

from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, logit

from mvtensor.core.blocks import Blocks
from mvtensor.core.data import MultiViewData
from mvtensor.core.types import Matrix
from mvtensor.methods.default.constants import SIGNIFICANCE
from mvtensor.methods.default.correct import Correction, without_batches
from mvtensor.methods.default.ensemble import Ensemble, principal
from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.guide import UNLABELLED
from mvtensor.methods.default.hierarchy import size_ranks
from mvtensor.methods.default.novelty_model import ORDINARY_LOG_ODDS, NoveltyModel
from mvtensor.methods.default.place import Place
from mvtensor.methods.default.placer import (
    MOST_SUSPECTS,
    N_FINGERPRINTS,
    SAME,
    Placed,
    Placer,
    Request,
)
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.methods.default.sampling import Drawn
from mvtensor.methods.default.scaling import Sample
from mvtensor.methods.default.view_map import ViewMap
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.ops.graph import random_walk
from mvtensor.ops.linalg import energies, skew_signs, squared_row_norms
from mvtensor.ops.partition import cuts

# The representation is as wide as scanpy's, and is kept for so many rows at most.
_REPRESENTATION_WIDTH, _REPRESENTED_ROWS = 50, 600_000


class Task(NamedTuple):
    """What a fit is asked. `batches` and `known` number each row's batch and class from 0."""

    blocks: Blocks
    data: MultiViewData
    scalings: list[str | None]
    n_clusters: int | None
    n_landmarks: int
    batches: np.ndarray | None
    known: np.ndarray | None
    seed: int
    levels: np.ndarray
    """A row for each batch, with its level in each batch column."""
    view_weights: np.ndarray | None

    def stream(self, *step: int) -> np.random.Generator:
        """Each step has its own, so "auto" gives the labels that its choice would."""
        return np.random.default_rng([self.seed, *step])


class Learnt(NamedTuple):
    """The landmarks are the sample's first rows. `views` are as before the `correction`."""

    sample: Sample
    views: list[ReducedView]
    correction: Correction
    ensemble: Ensemble
    labels: np.ndarray
    n_clusters: int
    candidate_scores: dict[int, float]
    p_value: float

    @property
    def landmarks(self) -> np.ndarray:
        return self.sample.rows[: len(self.labels)]


class Solution(NamedTuple):
    learnt: Learnt
    placed: Placed
    """Its outputs are the embedding and, unless the rows are very many, the representation."""
    fingerprints: np.ndarray | None
    """If every row was a landmark, they let `assign` recognise it."""
    suspects: list[Matrix]
    """The most novel rows' numbers, and then their views."""
    numbers: np.ndarray
    """The final number of each cluster of the landmarks. The largest comes first."""
    placer: Placer


def results_of(learnt: Learnt, place: Place, task: Task, drawn: Drawn) -> Solution:
    """It takes a pass, unless every row is a landmark."""
    fusion, sample, n_rows = learnt.ensemble.fusion, learnt.sample, task.blocks.n_rows
    numbers = size_ranks(learnt.labels, learnt.n_clusters)
    learnt = learnt._replace(labels=(labels := numbers[learnt.labels]))
    landmarks, others = learnt.landmarks, np.union1d(sample.repeats, sample.outliers)
    is_exact, width = len(landmarks) + len(others) == n_rows, max(learnt.n_clusters, 2)
    wide = principal(fusion.imputed, _REPRESENTATION_WIDTH)
    targets = np.hstack([_embedding(fusion, width), wide * skew_signs(wide)])
    placer, own = _placer(learnt, place, task, drawn.rates, targets)

    fingerprints, suspects = None, list[Matrix]()
    if is_exact:
        walk, members = random_walk(fusion.graph), cuts.indicators(labels).toarray()
        around = (walk @ (walk @ members))[np.arange(len(labels)), labels].clip(0, 1)
        # Where the mixture would choose another cluster, it lends this one no confidence.
        agreed = own.confidence * (own.labels == labels)
        own.outputs[:, :-N_FINGERPRINTS] = targets
        confidence = (agreed + around) / 2 * (own.confidence > 0)
        fields = list(own._replace(labels=labels, confidence=confidence))
        if len(others):
            codes = 0 * others if task.batches is None else task.batches[others]
            request = Request(targets.shape[1], with_fingerprints=True)
            more = placer.place_rows(task.blocks.take(others), sample.scalers, codes, request)
            fields = list(map(np.concatenate, zip(fields, more, strict=True)))
        places, originals = np.argsort(np.concatenate([landmarks, others])), drawn.originals()
        fingerprints = fields[1][places, -N_FINGERPRINTS:]
        # Copies of a row share its results, unless their batches move them apart.
        is_copy = np.all(abs(fingerprints - fingerprints[originals]) < SAME, axis=1)
        placed = Placed(*(f[np.where(is_copy, places[originals], places)] for f in fields))
        placed = placed._replace(outputs=placed.outputs[:, :-N_FINGERPRINTS])
    else:
        suspicious = max(ORDINARY_LOG_ODDS, -logit(min(MOST_SUSPECTS / n_rows, 1)))
        n_outputs = targets.shape[1] if n_rows <= _REPRESENTED_ROWS else width
        request = Request(n_outputs, suspicious=suspicious)
        placed, _, suspects = placer.assign(*task[:2], sample.scalers, task.batches, request)
        # A cluster that the mixture would empty keeps its landmarks.
        is_kept = np.isin(labels, labels[placed.labels[landmarks] == labels])
        placed.labels[landmarks[~is_kept]] = labels[~is_kept]
    if task.known is not None:
        placed.labels[task.known != UNLABELLED] = numbers[task.known[task.known != UNLABELLED]]
    weights = placed.view_weights[landmarks] * fusion.trust.clip(min=1e-3)
    placed.view_weights[landmarks] = weights / weights.sum(axis=1, keepdims=True)
    return Solution(learnt, placed, fingerprints, suspects, numbers, placer)


def _placer(
    learnt: Learnt, place: Place, task: Task, rates: np.ndarray, targets: np.ndarray
) -> tuple[Placer, Placed]:
    """With the sample's own results, whose novelty is as if each row had been left out."""
    fusion, labels, n_landmarks = learnt.ensemble.fusion, learnt.labels, len(learnt.labels)
    used, drawn = np.flatnonzero(fusion.view_weights), learnt.sample.rows
    batches = np.zeros(len(drawn), int) if task.batches is None else task.batches[drawn]
    present = np.column_stack([learnt.views[index].present for index in used])
    kept = list(map(_shared_directions, fusion.views, fusion.view_maps, repeat(labels)))
    maps = [view_map.along(mask) for view_map, mask in zip(fusion.view_maps, kept, strict=True)]
    correction = learnt.correction.of_columns(np.concatenate(kept))
    plain = [learnt.views[index].scores.compress(kept[index], axis=1) for index in used]
    scores = without_batches(correction, plain, present, batches)
    # A view that failed for a landmark teaches nothing.
    sound = present.copy()
    sound[:n_landmarks] &= fusion.trust[:, used] > 0.5
    points = [maps[i].coordinates(*pair) for i, *pair in zip(used, scores, sound.T, strict=True)]

    mixture, owners = place(points, sound, labels, task.stream(4))
    points, scores, plain = ([x[:n_landmarks] for x in each] for each in (points, scores, plain))
    present, sound, members = present[:n_landmarks], sound[:n_landmarks], cuts.indicators(labels).T
    memberships, counts = mixture.score(points, sound)[0], members @ sound.astype(float)
    centres = [
        (members * has) @ x / n[:, None].clip(min=1)
        for x, has, n in zip(scores, sound.T, counts.T, strict=True)
    ]
    # A rare group has more than its share of the sample, and would claim others' outliers.
    rates = rates[drawn[:n_landmarks]].clip(min=len(drawn) / len(rates))
    shares = mixture.shares * (rates @ memberships) / memberships.sum(axis=0)
    mixture = replace(mixture, means=_shared_means(mixture.means, mixture.sizes), shares=shares)
    views = zip(points, sound.T, mixture.means, strict=True)
    imputed = [part + ~has[:, None] * (memberships @ means) for part, has, means in views]
    inputs = np.hstack([*imputed, memberships], dtype=float)
    ridge = np.eye(inputs.shape[1]) * (inputs.shape[1] / n_landmarks) ** 2
    projection = np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ targets)
    placer = Placer(maps, correction, mixture, owners, _shared_means(centres, counts), projection)

    lengths = [energies(learnt.sample.views[index].values[:n_landmarks, :]) for index in used]
    turned = placer.turned(plain, lengths, present, batches[:n_landmarks])
    request = Request(targets.shape[1], with_fingerprints=True)
    fields, distances = placer.measure(*turned, present, request)
    # Each row drew its centres towards itself, and had a hand in the covariance and the scaling.
    sizes = np.vstack([mixture.sizes[memberships.argmax(axis=1)].T, counts[labels].T]).clip(min=2)
    distances *= (sizes / (sizes - 1)) ** 2
    near, far, n_rows = *np.split(distances, 2), mixture.sizes.sum(axis=0)[:, None]
    near /= (1 - near / n_rows).clip(min=0.5)
    far *= 1 + 3 / n_rows
    usual = np.where(np.tile(sound.T, (2, 1)), distances, np.nan)
    # A slim model is judged by the fewest rows behind any mean, and centres have only landmarks.
    mixture = replace(mixture, sizes=np.minimum(mixture.sizes, counts[owners]))
    novelty = NoveltyModel.fit(usual, fusion.view_weights[used])
    placer = replace(placer, mixture=mixture, novelty=novelty)
    return placer, Placed(*placer.finish(fields, distances))


def _shared_directions(view: ReducedView, view_map: ViewMap, labels: np.ndarray) -> np.ndarray:
    """Mark the directions to place by: one for every few rows, and none that one row makes.

    As many directions as rows would span those very rows, and would fit no others. Those that
    best part the clusters stay. Noise that parts none would only cost time.
    """
    sizes, scores = np.bincount(labels), view.scores[: len(labels)]
    if not view_map.width or sizes.min() < FEWEST_MEMBERS:
        return np.full(view.scores.shape[1], view_map.width > 0)
    between, squares = sizes @ cuts.means(scores, labels) ** 2, squared_row_norms(view.scores.T)
    is_parting = between * view.present.sum() > chdtri(len(sizes), SIGNIFICANCE) * squares
    # The noise edge says little of a narrow view, whose directions are all there.
    is_signal = (view.variances > view.noise_edge) | (len(view.directions) == len(squares))
    is_kept = (is_parting | is_signal) & (np.max(scores**2, axis=0) < squares / 2)
    ranks = np.argsort(np.lexsort((-between * squared_row_norms(view_map.rotation), ~is_kept)))
    return ranks < max(min(view.present.sum() // FEWEST_MEMBERS, is_kept.sum()), 1)


def _shared_means(means: list[np.ndarray], sizes: np.ndarray) -> list[np.ndarray]:
    """Where too few of a group have a view, its mean there is the overall one, which is 0."""
    sizes = sizes.round()
    is_shared = sizes >= np.minimum(sizes.max(axis=1, keepdims=True), FEWEST_MEMBERS)
    return [part * mask[:, None] for part, mask in zip(means, is_shared.T, strict=True)]


def _embedding(fusion: Fusion, width: int) -> np.ndarray:
    leading = fusion.components[:, :width] * np.sqrt(fusion.strengths[:width])
    leading = leading / np.sqrt(np.mean(np.sum(leading**2, axis=1)) + 1e-30)
    return np.pad(leading, ((0, 0), (0, width - leading.shape[1])))
