"""The steps of the default method, in order."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mvtensor.core import progress
from mvtensor.core.arrays import like, namespace, to_host
from mvtensor.core.blocks import Blocks, map_ordered, open_blocks
from mvtensor.core.data import absent_rows
from mvtensor.core.types import Array, Matrix
from mvtensor.methods.default.fusion import Fuse, Fusion
from mvtensor.methods.default.labelling import Partition
from mvtensor.methods.default.linking import Link
from mvtensor.methods.default.mixture import Place
from mvtensor.methods.default.placing import Neighbourhood, Placement, Placer
from mvtensor.methods.default.reduction import Reduce, ReducedView
from mvtensor.methods.default.sampling import draw_sample
from mvtensor.ops.graph import random_walk
from mvtensor.ops.partition import Parts, cuts
from mvtensor.ops.scaling import Scaler, ViewStatistics, fit_scalers, name_scalings, statistics_of

_FEWEST_DIRECTIONS = 50


@dataclass(frozen=True)
class Sample:
    """Scaled rows in a random order that depends on their values alone. Landmarks come first."""

    rows: np.ndarray
    views: list[Matrix]
    present: list[np.ndarray]
    scalers: list[Scaler]
    n_landmarks: int
    model: Array
    """Stands for the device of the dense views. Sparse ones are on the host."""


class Result(NamedTuple):
    placement: Placement
    view_weights: np.ndarray
    placer: Placer


@dataclass(frozen=True)
class Scale:
    """Draws the sample that a fit learns from, and scales each view by its kind."""

    def __call__(
        self,
        blocks: Blocks,
        statistics: list[ViewStatistics],
        scalings: list[str | None],
        n_landmarks: int,
        rng: np.random.Generator,
    ) -> Sample:
        """Two passes. The scalers come from the sample, so no row order alters their rounding."""
        rows, views = draw_sample(blocks, statistics, n_landmarks, rng)
        absent = [absent_rows(view) for view in views]
        with open_blocks(views) as sampled:
            own_statistics = [statistics_of(*pair) for pair in zip(views, absent, strict=True)]
            scalers = fit_scalers(sampled, own_statistics, name_scalings(scalings, statistics))
        views = [scaler.apply(view) for scaler, view in zip(scalers, views, strict=True)]
        present = [~lacking for lacking in absent]
        return Sample(
            rows, views, present, scalers, min(n_landmarks, len(rows)), blocks.layout.model
        )


@dataclass(frozen=True)
class Stages:
    """The six stages that `MultiViewClustering` assembles. Matrix can be replaced."""

    scale: Scale = field(default_factory=Scale)
    reduce: Reduce = field(default_factory=Reduce)
    link: Link = field(default_factory=Link)
    fuse: Fuse = field(default_factory=Fuse)
    partition: Partition = field(default_factory=Partition)
    place: Place = field(default_factory=Place)


def reducer(stages: Stages, sample: Sample, seed: int) -> Callable[[int], list[ReducedView]]:
    """From a number of clusters to the views reduced for it. Each reduction is made once."""

    @cache
    def reduced(n_directions: int) -> list[ReducedView]:
        def reduce_one(index: int) -> ReducedView:
            rng = np.random.default_rng([seed, index])
            view = stages.reduce(sample.views[index], sample.present[index], n_directions, rng)
            single = namespace(sample.model).float32
            return replace(view, scores=like(view.scores, sample.model, single))

        views = []
        for view in map_ordered(reduce_one, range(len(sample.views)), sample.model):
            views.append(view)
            progress.report("Finding the main directions", len(views), len(sample.views))
        return views

    return lambda n_clusters: reduced(max(_FEWEST_DIRECTIONS, 2 * n_clusters))


def solve(
    stages: Stages,
    blocks: Blocks,
    sample: Sample,
    views: list[ReducedView],
    n_clusters: int,
    rng: np.random.Generator,
) -> Result:
    """Cluster the landmarks and, in one pass if there are others, place every row."""
    n_landmarks = sample.n_landmarks
    # A landmark's neighbours lie farther off than a row's would, so fewer reach as far.
    most = stages.link.n_neighbors // (1 if n_landmarks == blocks.n_rows else 2)
    fusion = stages.fuse(
        views, n_landmarks, stages.link.at_most(min(most, n_landmarks / n_clusters))
    )
    progress.report("Clustering", 0, 1)
    labels = stages.partition(fusion, n_clusters, rng)
    embedding = _embedding(fusion, n_clusters)

    if n_landmarks < blocks.n_rows:
        kept = np.flatnonzero(fusion.view_weights)
        present = np.column_stack([sample.present[index] for index in kept])
        widths = [fusion.view_maps[index].matrix.shape[1] for index in kept]
        parts = Parts(fusion.points, present, widths)
        if not present.all():
            parts = Parts(fusion.points * parts.cells_present(), present, widths)
        mixture = stages.place(parts, labels, embedding, rng)
        placer = Placer(fusion.view_maps, mixture)
        return Result(placer.assign(blocks, sample.scalers), fusion.view_weights, placer)

    walk = random_walk(fusion.graph)
    memberships = walk @ (walk @ cuts.indicators(labels).toarray())
    confidence = memberships[np.arange(n_landmarks), labels].clip(0, 1)
    confidence[~np.any(np.array(sample.present)[fusion.view_weights > 0], axis=0)] = 0
    order = np.argsort(sample.rows)
    reference = Neighbourhood(to_host(fusion.points), labels, memberships, embedding)
    placement = Placement(labels[order], confidence[order], embedding[order])
    return Result(placement, fusion.view_weights, Placer(fusion.view_maps, reference))


def _embedding(fusion: Fusion, n_clusters: int) -> np.ndarray:
    width = max(n_clusters, 2)
    leading = fusion.components[:, :width] * np.sqrt(fusion.strengths[:width])
    leading = leading / np.sqrt(np.mean(np.sum(leading**2, axis=1)) + 1e-30)
    return np.pad(leading, ((0, 0), (0, width - leading.shape[1])))
