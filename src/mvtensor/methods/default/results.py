"""From the landmarks' clusters to a result for every row, and a placer for new ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mvtensor.core.blocks import Blocks
from mvtensor.methods.default.correction import Correction
from mvtensor.methods.default.fusion import Fusion
from mvtensor.methods.default.guidance import UNLABELLED
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.mixture import Place
from mvtensor.methods.default.novelty import (
    N_MEASURES,
    explained_shares,
    held_out_misfits,
    middles_of,
    ordinary_of,
)
from mvtensor.methods.default.placing import Placed, Placer, measures, place_rows
from mvtensor.methods.default.reduction import ReducedView
from mvtensor.methods.default.references import Mixture, Neighbourhood, Placement, mean_of
from mvtensor.methods.default.scaling import Sample, energies
from mvtensor.ops.graph import random_walk
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import Parts, cuts
from mvtensor.ops.partition.likelihood import reweighed

# The representation is as wide as scanpy's, unless that would take more cells than this.
_REPRESENTATION_WIDTH, _REPRESENTATION_CELLS = 50, 30_000_000


class Learnt(NamedTuple):
    """What the landmarks taught. `views` are as they were before the `correction`.

    Each leaf of the `hierarchy` lies within one cluster, and one of its levels gives the `labels`.
    """

    sample: Sample
    views: list[ReducedView]
    correction: Correction
    fusion: Fusion
    labels: np.ndarray
    n_clusters: int
    hierarchy: Hierarchy
    level_support: dict[int, float]


@dataclass(frozen=True)
class Result:
    """Arrays have a row a sample, but for `view_weights` and `numbers`."""

    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray
    representation: np.ndarray | None
    novelty: np.ndarray
    beyond: np.ndarray
    sample_view_weights: np.ndarray
    view_weights: np.ndarray
    numbers: np.ndarray
    """The final number of each cluster of the landmarks. The largest comes first."""
    hierarchy: Hierarchy
    level_support: dict[int, float]
    placer: Placer


def results_of(
    learnt: Learnt,
    place: Place,
    blocks: Blocks,
    batches: np.ndarray | None,
    known: np.ndarray | None,
    rng: np.random.Generator,
) -> Result:
    """It takes a pass, unless every row is a landmark."""
    fusion, sample = learnt.fusion, learnt.sample
    sizes = np.bincount(learnt.labels, minlength=learnt.n_clusters)
    numbers = np.argsort(np.argsort(-sizes, stable=True))
    learnt = learnt._replace(labels=numbers[learnt.labels])
    rows, used = sample.rows[: len(learnt.labels)], np.flatnonzero(fusion.view_weights)
    is_exact = len(rows) + len(sample.repeats) + len(sample.outliers) == blocks.n_rows
    placer, own = _placer(learnt, None if is_exact else place, rng)
    assert placer.ordinary is not None

    width = min(_REPRESENTATION_WIDTH, _REPRESENTATION_CELLS // blocks.n_rows)
    axes = _leading_axes(fusion.mended, width if is_exact or width > learnt.n_clusters else 0)
    own = own._replace(representation=fusion.mended @ axes)
    if is_exact:
        order, parts = [rows], [own]
        if len(others := np.sort(np.concatenate([sample.repeats, sample.outliers]))):
            codes = None if batches is None else batches[others]
            parts.append(place_rows(placer, sample.scalers, blocks.take(others), codes, axes))
            order.append(others)
        places = np.argsort(np.concatenate(order))
        placed = Placed(*(np.concatenate(part)[places] for part in zip(*parts, strict=True)))
    else:
        placed = placer.assign(blocks, sample.scalers, batches, axes)
    if known is not None:
        placed.labels[known != UNLABELLED] = numbers[known[known != UNLABELLED]]

    trust = placer.ordinary.trust(placed.deviations)
    trust[rows] *= fusion.trust[:, used].clip(min=1e-3)
    # A row that lacks every view that counts has no weights of its own.
    trust[~trust.any(axis=1)] = 1
    weights = np.zeros((blocks.n_rows, len(fusion.view_weights)), np.float32)
    weights[:, used] = trust * placer.ordinary.weights.astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)

    points = placed.representation if axes.size else placed.embedding
    hierarchy = _extended(learnt.hierarchy, learnt.labels, rows, points, placed.labels)
    confidence, novelty, beyond = placer.ordinary.judge(placed.confidence, placed.deviations)
    return Result(
        placed.labels,
        confidence,
        placed.embedding,
        placed.representation if axes.size else None,
        novelty,
        beyond,
        weights,
        fusion.view_weights,
        numbers,
        hierarchy,
        learnt.level_support,
        placer,
    )


def _placer(learnt: Learnt, place: Place | None, rng: np.random.Generator) -> tuple[Placer, Placed]:
    """With the landmarks' own results. Without `place`, they are the reference themselves."""
    fusion, labels, n_rows = learnt.fusion, learnt.labels, len(learnt.labels)
    used, embedding = np.flatnonzero(fusion.view_weights), _embedding(fusion, learnt.n_clusters)
    views = [learnt.views[index] for index in used]
    present = np.column_stack([view.present for view in views])
    parts = Parts(fusion.points, present, [view.scores.shape[1] for view in views])
    if not present.all():
        parts = replace(parts, rows=parts.rows * parts.cells_present())

    reference: Neighbourhood | Mixture
    if place is None:
        memberships = _memberships(fusion, labels)
        confidence = memberships[np.arange(n_rows), labels].clip(0, 1) * present.any(axis=1)
        reference = Neighbourhood(fusion.points, labels, memberships, embedding)
        own = Placement(labels, confidence, embedding, mean_of(fusion.points, fusion.nearest))
    else:
        reference = place(parts, labels, embedding, rng)
        own = reference.place(parts[:n_rows])

    totals = np.array([energies(learnt.sample.views[i].values[:n_rows, :]) for i in used])
    misfits = np.array([held_out_misfits(*pair) for pair in zip(views, totals, strict=True)])
    is_sound = fusion.trust[:, used] > 0.5
    points = np.where(np.repeat(is_sound, parts.widths, axis=1), fusion.points[:n_rows], np.nan)
    middles = middles_of(points, own.labels, learnt.n_clusters)
    measured = measures(parts[:n_rows], own.expected, totals, misfits, middles[own.labels])
    # Each row drew the middle of its cluster towards itself.
    sizes = np.bincount(own.labels)[own.labels, None]
    measured[:, 2 * len(used) : 3 * len(used)] *= (sizes + 1.5) / (sizes - 0.5)
    sound = np.where(np.tile(is_sound, N_MEASURES), measured, np.nan)
    shares = [explained_shares(view) for view in views]
    ordinary = ordinary_of(shares, fusion.view_weights[used], middles, sound, own.labels)
    is_used = np.repeat(fusion.view_weights > 0, [view.scores.shape[1] for view in learnt.views])
    placer = Placer(fusion.view_maps, reference, learnt.correction.of_columns(is_used), ordinary)
    return placer, Placed(*own[:3], ordinary.deviations(measured, own.labels), np.zeros(0))


def _memberships(fusion: Fusion, labels: np.ndarray) -> np.ndarray:
    """Each landmark's surroundings by cluster, averaged with its odds if Gaussians fit them."""
    walk, members = random_walk(fusion.graph), cuts.indicators(labels).toarray()
    points = fusion.mended @ _leading_axes(fusion.mended, max(30, min(2 * labels.max(), 80)))
    shares, odds = walk @ (walk @ members), reweighed(points - points.mean(axis=0), members)
    return (shares + odds) / 2 if np.mean(odds.argmax(axis=1) == labels) > 0.9 else shares


def _embedding(fusion: Fusion, n_clusters: int) -> np.ndarray:
    width = max(n_clusters, 2)
    leading = fusion.components[:, :width] * np.sqrt(fusion.strengths[:width])
    leading = leading / np.sqrt(np.mean(np.sum(leading**2, axis=1)) + 1e-30)
    return np.pad(leading, ((0, 0), (0, width - leading.shape[1])))


def _leading_axes(points: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` principal axes, the strongest first, each with its long tail upwards."""
    points = points - points.mean(axis=0)
    axes = np.linalg.eigh((points.T @ points).astype(float))[1][:, ::-1][:, :count]
    axes = axes.astype(np.float32)
    return axes * np.where(np.sum((points @ axes) ** 3, axis=0) < 0, -1, 1).astype(np.float32)


def _extended(
    tree: Hierarchy, taught: np.ndarray, rows: np.ndarray, points: np.ndarray, labels: np.ndarray
) -> Hierarchy:
    """Each row takes the nearest leaf of its cluster. Landmarks that stay in theirs keep it."""
    centres, owners = cuts.means(points[rows], tree.leaves), np.zeros(len(tree.merges) + 1, int)
    owners[tree.leaves] = taught
    leaves = np.zeros(len(labels), np.int32)
    for cluster in np.unique(owners):
        own, members = np.flatnonzero(owners == cluster), np.flatnonzero(labels == cluster)
        closeness = points[members] @ centres[own].T - squared_row_norms(centres[own]) / 2
        leaves[members] = own[closeness.argmax(axis=1)]
    stays = labels[rows] == taught
    leaves[rows[stays]] = tree.leaves[stays]
    # A merge with a branch that lost all its rows merges nothing.
    is_held = np.bincount(leaves, minlength=len(owners)) > 0
    names, merges = np.where(is_held, np.cumsum(is_held) - 1, -1), []
    for kept, gone in tree.merges:
        if min(names[kept], names[gone]) >= 0:
            merges.append((names[kept], names[gone]))
        elif names[kept] < 0:
            names[kept] = names[gone]
    leaves = (np.cumsum(is_held, dtype=np.int32) - 1)[leaves]
    return Hierarchy(leaves, np.array(merges, int).reshape(-1, 2))
