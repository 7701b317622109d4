"""A whole fit: compress, iterate, label."""

from itertools import islice

import numpy as np

from mvtensor.core import progress
from mvtensor.core.arrays import to_host
from mvtensor.core.blocks import Blocks
from mvtensor.methods.dtcmvsc.admm import DTCMVSCSettings, iterate
from mvtensor.methods.dtcmvsc.labelling import ConsensusLabeller, spectral_labels
from mvtensor.methods.dtcmvsc.spaces import choose_space
from mvtensor.methods.papers import Callback, Solution
from mvtensor.ops.graph import choose_landmarks
from mvtensor.ops.linalg import unit_rows
from mvtensor.ops.partition import Prototypes, prototypes_of

N_LANDMARKS = 10_000
_LANDMARKS_A_CLUSTER = 20


def solve(
    n_clusters: int,
    settings: DTCMVSCSettings,
    blocks: Blocks,
    rng: np.random.Generator,
    callback: Callback | None = None,
) -> Solution:
    """Cluster scaled views. Tall ones take two passes, however many the iterations."""
    n_landmarks = max(N_LANDMARKS, _LANDMARKS_A_CLUSTER * n_clusters)
    landmarks = choose_landmarks(blocks.n_rows, n_landmarks, rng)
    space = choose_space(blocks, landmarks, settings.n_components)
    start_rng, rng = rng.spawn(2)
    consensus = space.start(settings.n_components, start_rng)

    view_weights, history, converged = np.ones(len(blocks.widths)), [], False
    for state in islice(iterate(space, consensus, settings), settings.max_iter):
        consensus, view_weights, record = state
        history.append(record)
        progress.report("Iterating", len(history), settings.max_iter)
        if callback:
            callback(len(history), space.on_samples(consensus).copy())
        if converged := record["consensus_change"] < settings.tol:
            break

    progress.report("Clustering the consensus", 0, 1)
    embedding = space.on_landmarks(consensus)
    points = unit_rows(blocks.place(embedding))
    labels = spectral_labels(points, n_clusters, settings.n_neighbors, rng)
    loadings, prototypes = space.loadings(consensus), prototypes_of(points, labels, rng)
    if len(labels) < blocks.n_rows:
        labeller = ConsensusLabeller(loadings, prototypes, members=None)
        labels, confidence, embedding = labeller.assign(space.blocks)
    else:
        labeller = ConsensusLabeller(loadings, prototypes, Prototypes(to_host(points), labels))
        _, confidence = prototypes.assign(points, labels)
        embedding = embedding.astype(confidence.dtype)
    own: dict[str, object] = {"view_weights_": view_weights}
    return Solution(labels, confidence, embedding, history, converged, labeller, own)
