"""The stages of the default method, in order."""

from dataclasses import dataclass, field
from functools import cache, lru_cache, partial

import numpy as np

from mvtensor.core import progress
from mvtensor.core.blocks import map_ordered
from mvtensor.methods.default.constants import (
    EXPECTED_CLUSTERS,
    ROWS_A_GROUP,
    ROWS_A_LANDMARK,
    SCORED_ROWS,
    WEAKEST_LINK,
)
from mvtensor.methods.default.correct import MOST_ROWS, Correct, Correction
from mvtensor.methods.default.count import Count
from mvtensor.methods.default.ensemble import Ensemble
from mvtensor.methods.default.fusion import Fuse, Fusion, Link
from mvtensor.methods.default.guide import Guide
from mvtensor.methods.default.partition import Partition
from mvtensor.methods.default.place import Place
from mvtensor.methods.default.rare_clusters import rare_clusters
from mvtensor.methods.default.reduction import Reduce, ReducedView
from mvtensor.methods.default.results import Learnt, Solution, Task, results_of
from mvtensor.methods.default.round_clusters import RoundClusters
from mvtensor.methods.default.sampling import draw_sample
from mvtensor.methods.default.scaling import Sample, Scale
from mvtensor.methods.default.verify import Verify
from mvtensor.ops.partition import cuts
from mvtensor.ops.scaling.gaps import Gaps, check_none_is_empty


@dataclass(frozen=True)
class Stages:
    """The stages that `MultiViewClustering` assembles. Any can be changed or replaced."""

    scale: Scale = field(default_factory=Scale)
    reduce: Reduce = field(default_factory=Reduce)
    link: Link = field(default_factory=Link)
    fuse: Fuse = field(default_factory=Fuse)
    partition: Partition = field(default_factory=Partition)
    place: Place = field(default_factory=Place)
    correct: Correct = field(default_factory=Correct)
    count: Count = field(default_factory=Count)
    guide: Guide = field(default_factory=Guide)
    verify: Verify = field(default_factory=Verify)


def solve(stages: Stages, task: Task) -> tuple[Solution, list[Gaps]]:
    """Learn from a sample and place every row; once more if that shows rare clusters."""
    groups = [
        np.flatnonzero(codes == code)
        for codes in (task.batches, task.known)
        if codes is not None
        for code in range(codes.max() + 1)
    ]
    solution, gaps = _solve_once(stages, task, groups, most_rows=task.blocks.n_rows)
    if rare := rare_clusters(solution):
        del solution
        # Among more rows than the landmarks, their direction would drown in the noise.
        return _solve_once(stages, task, groups + rare, task.n_landmarks)
    return solution, gaps


def _solve_once(
    stages: Stages, task: Task, groups: list[np.ndarray], most_rows: int
) -> tuple[Solution, list[Gaps]]:
    drawn, gaps = draw_sample(task.blocks, task.data, task.n_landmarks, task.seed, groups)
    check_none_is_empty([view.n_present for view in gaps], task.data.view_names)
    if most_rows < len(drawn.rows):
        drawn = drawn.pick(np.arange(most_rows))
    sample = stages.scale(drawn, task.scalings, task.n_clusters or 2)
    drawn = drawn._replace(views=[])  # The unscaled rows would only take memory.
    return results_of(_learn(stages, sample, task), stages.place, task, drawn), gaps


def _learn(stages: Stages, sample: Sample, task: Task) -> Learnt:
    n_classes = 0 if task.known is None else int(task.known.max()) + 1
    reduced = cache(partial(_reduced, stages, sample, task))

    @lru_cache(1)
    def fused(n_rows: int, n_directions: int, link: Link) -> Fusion:
        return stages.fuse(reduced(n_directions)[1], n_rows, link, task.view_weights)

    @lru_cache(1)
    def prepared(n_rows: int, room: int, link: Link) -> Ensemble:
        return Ensemble.of(fused(n_rows, stages.reduce.count_for(room), link), room)

    def ensemble_for(n_rows: int, n_clusters: int) -> Ensemble:
        link = stages.link.for_clusters(n_rows / n_clusters, task.blocks.layout.model)
        return prepared(n_rows, max(n_clusters, EXPECTED_CLUSTERS), link)

    # Where most rows are placed anyway, fewer landmarks serve as well if the clusters are plain.
    most, few = min(len(sample.rows), task.n_landmarks), task.n_landmarks // ROWS_A_LANDMARK
    needed = max(SCORED_ROWS, ROWS_A_GROUP * (task.n_clusters or 2))
    for n_rows in (few, most) if len(sample.rows) > 2 * most and few >= needed else (most,):
        scores = {} if task.n_clusters else stages.count(ensemble_for(n_rows, EXPECTED_CLUSTERS))
        # More clusters than the views were fused for are counted again, on a finer fusion.
        if (best := max(scores, key=scores.__getitem__, default=0)) > EXPECTED_CLUSTERS:
            scores = stages.count(ensemble_for(n_rows, best), best // 2)
        n_clusters = task.n_clusters or max(max(scores, key=scores.__getitem__), n_classes)
        ensemble = ensemble_for(n_rows, n_clusters)
        progress.report("Clustering", 0, 1)
        labels = stages.partition(ensemble, min(n_clusters, n_rows))
        if n_rows < most and _are_plain(ensemble, labels):
            break

    p_value = stages.verify(ensemble, labels)
    plain, _, correction = reduced(stages.reduce.count_for(max(n_clusters, EXPECTED_CLUSTERS)))
    if task.known is not None:
        n_new = None if task.n_clusters is None else n_clusters - n_classes
        known = task.known[sample.rows[:n_rows]]
        labels = stages.guide(ensemble.fusion, labels, known, n_classes, n_new)
        n_clusters = max(n_classes, labels.max() + 1) if n_new is None else n_clusters
    return Learnt(sample, plain, correction, ensemble, labels, int(n_clusters), scores, p_value)


def _are_plain(ensemble: Ensemble, labels: np.ndarray) -> bool:
    """Whether all clusters are well sampled, and hardly touch or leave nothing but noise."""
    leak = cuts.mean_leak(cuts.flows(ensemble.fusion.close_graph, labels))
    match = RoundClusters.of(ensemble, labels).match
    return np.bincount(labels).min() >= ROWS_A_GROUP / 2 and (leak < WEAKEST_LINK or match > 1 / 2)


def _reduced(
    stages: Stages, sample: Sample, task: Task, count: int
) -> tuple[list[ReducedView], list[ReducedView], Correction]:
    """The views in `count` directions, before and after their batches are removed."""
    views, reduce, model = [], stages.reduce, task.blocks.layout.model
    for view in map_ordered(lambda one: reduce(one, count, task.stream(1)), sample.views, model):
        views.append(view)
        progress.report("Finding the main directions", len(views), len(sample.views))
    if task.batches is None or not task.batches.any():
        one_batch = np.zeros_like(sample.rows[:MOST_ROWS])
        return views, views, stages.correct(views, one_batch, np.zeros((1, 1), int))
    progress.report("Removing batches", 0, 1)
    batches = task.batches[sample.rows]
    correction = stages.correct(views, batches[: task.n_landmarks], task.levels)
    return views, correction.applied_to(views, batches), correction
