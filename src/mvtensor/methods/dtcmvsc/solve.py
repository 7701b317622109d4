"""A whole fit: compress, iterate, label."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mvtensor.core import progress
from mvtensor.core.arrays import to_host
from mvtensor.core.blocks import Blocks
from mvtensor.methods.dtcmvsc.admm import Settings, iterate
from mvtensor.methods.dtcmvsc.labelling import Labeller, spectral_labels
from mvtensor.methods.dtcmvsc.spaces import choose_space
from mvtensor.ops.graph import choose_landmarks
from mvtensor.ops.linalg import unit_rows
from mvtensor.ops.partition import Prototypes, prototypes_of

N_LANDMARKS = 10_000
_LANDMARKS_A_CLUSTER = 20


@dataclass(frozen=True)
class Result:
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray
    view_weights: np.ndarray
    history: list[dict[str, float]]
    converged: bool
    labeller: Labeller


def solve(
    blocks: Blocks,
    n_clusters: int,
    n_neighbors: int,
    settings: Settings,
    rng: np.random.Generator,
    callback: Callable[[int, np.ndarray], object] | None = None,
) -> Result:
    """Cluster scaled views. Tall ones take two passes, however many the iterations."""
    n_landmarks = max(N_LANDMARKS, _LANDMARKS_A_CLUSTER * n_clusters)
    landmarks = choose_landmarks(blocks.n_rows, n_landmarks, rng)
    space = choose_space(blocks, landmarks, settings.n_components)
    start_rng, rng = rng.spawn(2)
    consensus = space.start(settings.n_components, start_rng)

    view_weights, history, converged = np.ones(len(blocks.widths)), [], False
    for current in islice(iterate(space, consensus, settings), settings.max_iter):
        consensus, view_weights = current.consensus, current.view_weights
        history.append(current.record)
        progress.report("Iterating", len(history), settings.max_iter)
        if callback:
            callback(len(history), space.on_samples(consensus).copy())
        if converged := current.record["consensus_change"] < settings.tol:
            break

    progress.report("Clustering the consensus", 0, 1)
    embedding = space.on_landmarks(consensus)
    points = unit_rows(blocks.place(embedding))
    labels = spectral_labels(points, n_clusters, n_neighbors, rng)
    loadings, prototypes = space.loadings(consensus), prototypes_of(points, labels, rng)
    if len(labels) < blocks.n_rows:
        labeller = Labeller(loadings, prototypes, members=None)
        labels, confidence, embedding = labeller.assign(space.blocks)
    else:
        labeller = Labeller(loadings, prototypes, Prototypes(to_host(points), labels))
        _, confidence = prototypes.assign(points, labels)
        embedding = embedding.astype(confidence.dtype)
    return Result(labels, confidence, embedding, view_weights, history, converged, labeller)
