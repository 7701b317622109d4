"""A whole fit: compress, iterate, label."""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from mvtensor.core import progress
from mvtensor.core.blocks import Blocks, open_blocks
from mvtensor.methods.dtcmvsc import known as guidance
from mvtensor.methods.dtcmvsc.admm import DTCMVSCSettings, iterate
from mvtensor.methods.dtcmvsc.coverage import Coverage
from mvtensor.methods.dtcmvsc.directions import main_directions
from mvtensor.methods.dtcmvsc.graphs import consensus_graph, graph_with_gaps
from mvtensor.methods.dtcmvsc.kernel import kernel_views
from mvtensor.methods.dtcmvsc.labelling import ConsensusLabeller, read_labels
from mvtensor.methods.dtcmvsc.spaces import Space, choose_space, embed_samples
from mvtensor.methods.papers import Callback, Solution, graph_rows, n_neighbours
from mvtensor.ops.linalg import unit_rows
from mvtensor.ops.partition import Prototypes, prototypes_of

_LANDMARK_SHARE = 0.7
_FEWEST_KERNEL_FEATURES = 20


def solve(
    n_clusters: int,
    settings: DTCMVSCSettings,
    known: np.ndarray | None,
    blocks: Blocks,
    present: np.ndarray,
    rng: np.random.Generator,
    callback: Callback | None = None,
) -> Solution:
    """Cluster scaled views. `known` numbers the classes of the labelled samples from 0."""
    if settings.kernel == "linear":
        return _solve_linear(n_clusters, settings, known, blocks, present, rng, callback)
    width = max(_FEWEST_KERNEL_FEATURES, 2 * n_clusters, settings.n_components)
    maps, features = kernel_views(blocks, present, n_clusters, width, rng)
    with open_blocks(features) as mapped:
        solution = _solve_linear(n_clusters, settings, known, mapped, present, rng, callback)
    labeller = solution.labeller
    assert isinstance(labeller, ConsensusLabeller)
    maps = [each.followed_by(b) for each, b in zip(maps, labeller.loadings or [], strict=True)]
    return replace(solution, labeller=replace(labeller, loadings=None, kernel_maps=maps))


def _solve_linear(
    n_clusters: int,
    settings: DTCMVSCSettings,
    known: np.ndarray | None,
    blocks: Blocks,
    present: np.ndarray,
    rng: np.random.Generator,
    callback: Callback | None,
) -> Solution:
    """Tall, whole views take two passes, however many the iterations."""
    landmarks = graph_rows(blocks.n_rows, n_clusters, _LANDMARK_SHARE, rng)
    is_whole = bool(present.all())
    if known is not None:
        landmarks = guidance.with_labelled(landmarks, known, rng)
    space = choose_space(blocks, landmarks, settings.n_components, is_whole)
    rows = Coverage(len(blocks.widths), space.size, None if is_whole else present)
    start_rng, rng = rng.spawn(2)
    consensus, view_weights, history, converged = _iterate(
        space, rows, settings, start_rng, callback
    )

    progress.report("Clustering the consensus", 0, 1)
    embedding = space.on_landmarks(consensus)
    n_neighbors = settings.n_neighbors or n_neighbours(len(landmarks), n_clusters)
    graph_of = partial(consensus_graph, n_neighbors=n_neighbors)
    if known is not None or not is_whole:
        directions = main_directions(space.blocks, landmarks, n_clusters, rng)
    if not is_whole:
        graph_of = partial(
            graph_with_gaps,
            n_neighbors=n_neighbors,
            directions=directions,
            present=present[landmarks],
        )
    labels = read_labels(blocks.place(embedding), n_clusters, graph_of, settings.read_out, rng)
    # A sum over the views that a sample has, where the consensus is their mean.
    loadings = space.loadings(consensus * rows.masks.mean(axis=0))
    if known is not None:
        given = known[landmarks]
        scoring = guidance.class_scores(directions, given, embedding)
        scores = embed_samples(space.blocks, scoring)[landmarks]
        embedding = np.hstack([embedding, scores / present[landmarks].mean(axis=1, keepdims=True)])
        loadings = [np.hstack(pair) for pair in zip(loadings, scoring, strict=True)]
        seeds = guidance.seeds_of(given, labels, n_clusters)
        labels = guidance.spread(graph_of(blocks.place(embedding)), seeds).argmax(axis=1)
        labels = np.where(given == guidance.UNLABELLED, labels, given)

    points = unit_rows(blocks.place(embedding))
    prototypes = prototypes_of(points, labels, rng)
    span = np.linalg.qr(prototypes.points.T)[0]
    labeller = ConsensusLabeller(loadings, prototypes, members=None, span=span)
    if len(labels) < blocks.n_rows:
        labels, confidence, embedding = labeller.assign(space.blocks, present)
        if known is not None:
            labels = np.where(known == guidance.UNLABELLED, labels, known)
            _, confidence = labeller.judge(unit_rows(embedding), labels)
    else:
        placed = unit_rows(labeller.assign(space.blocks, present)[2])
        labeller = replace(labeller, fitted=Prototypes(placed, labels))
        _, confidence = labeller.judge(points, labels)
        embedding = embedding.astype(confidence.dtype)
    own: dict[str, object] = {"view_weights_": view_weights}
    return Solution(labels, confidence, embedding, history, converged, labeller, own)


def _iterate(
    space: Space,
    rows: Coverage,
    settings: DTCMVSCSettings,
    rng: np.random.Generator,
    callback: Callback | None,
) -> tuple[np.ndarray, np.ndarray, list[dict[str, float]], bool]:
    """The consensus, the view weights, the history, and whether the iteration converged."""
    consensus = space.start(settings.n_components, rng)
    view_weights, history, converged = np.ones(len(rows.shares)), [], False
    # A view that some samples lack is balanced as if they had it.
    gains = space.balance * rows.shares.ravel() if settings.balance else np.ones(len(rows.shares))
    for state in islice(
        iterate(space.products(gains), rows, consensus, settings), settings.max_iter
    ):
        consensus, view_weights, record = state
        history.append(record)
        progress.report("Iterating", len(history), settings.max_iter)
        if callback:
            callback(len(history), space.on_samples(consensus).copy())
        if converged := record["consensus_change"] < settings.tol:
            break
    return consensus, view_weights, history, converged
