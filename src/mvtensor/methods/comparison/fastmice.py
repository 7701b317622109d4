"""FastMICE: an ensemble of random anchor graphs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from mvtensor.core import progress
from mvtensor.methods.comparison.base import ComparisonMethod, Count, Factors, Loop
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.anchors import lloyd_anchors, random_rows
from mvtensor.ops.graph import directed_graph, nearest_neighbours
from mvtensor.ops.linalg import leading_eigenpairs, unit_rows
from mvtensor.ops.partition import kmeans
from mvtensor.ops.partition.cuts import indicators

_FEATURE_SHARES = (0.2, 0.8)
_ROWS_AN_ANCHOR = 10
_QUICK_STEPS = 5


@dataclass(eq=False, repr=False, kw_only=True)
class FastMICE(ComparisonMethod):
    """Fast multi-view clustering via ensembles.

    There is no single objective: each clustering is a normalised cut of a bipartite graph.

    1. A base clustering draws some views, and a share of each one's features.
    2. In each, it links every sample to its nearest anchors, which are k-means centres.
    3. It cuts the joined graphs into k to 2k clusters.
    4. The labels are the cut of the graph that links the samples to all the base clusters.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    n_clusterings : int
    n_anchors, n_neighbors : int
        Both are shared out among the views of a base clustering.

    References
    ----------
    Huang, Wang and Lai, Fast Multi-View Clustering via Ensembles: Towards Scalability, Superiority,
    and Simplicity, IEEE TKDE, 2023.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("fastmice")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    n_clusterings: Count = 20
    n_anchors: Count = 1000
    n_neighbors: Count = 5

    traits = Traits(
        source="Huang, Wang and Lai, Fast Multi-View Clustering via Ensembles (2023)", cost="linear"
    )
    _grid: ClassVar[Grid] = {"scaling": [None, "unit", "auto"]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        nodes = max(min(self.n_anchors, n_samples), 2 * self.n_clusters * self.n_clusterings)
        return n_samples * (8 * self.n_clusters + 6 * self.n_clusterings) + 3 * nodes**2

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        n_samples, k, bases = len(views[0]), self.n_clusters, []
        # A view without variation would link all samples to the same few anchors.
        views = [x for x in views if np.ptp(x, axis=0).any()] or views
        # Only the ranks and ratios of distances count, and float32 finds those twice as fast.
        views = [((x - x.mean(axis=0)) / (np.ptp(x) or 1)).astype(np.float32) for x in views]
        for done in range(self.n_clusterings):
            progress.report("Making base clusterings", done, self.n_clusterings)
            chosen = random_rows(len(views), int(rng.integers(len(views))) + 1, rng)  # Step 1
            n_anchors = -(-min(self.n_anchors, n_samples) // len(chosen))
            n_links = -(-self.n_neighbors // len(chosen))
            graphs = [_anchor_graph(views[v], n_anchors, n_links, rng) for v in chosen]  # Step 2
            count = min(int(rng.integers(k, 2 * k + 1)), n_samples)
            vectors = transfer_cut(sparse.hstack(graphs, format="csr"), count)  # Step 3
            bases.append(kmeans(vectors, count, rng, n_starts=1, max_steps=_QUICK_STEPS).labels)
        memberships = sparse.hstack([indicators(base) for base in bases], format="csr")
        return Factors(transfer_cut(memberships, k), {"bases": np.stack(bases)})  # Step 4


def _anchor_graph(
    view: np.ndarray, n_anchors: int, n_links: int, rng: np.random.Generator
) -> sparse.csr_array:
    n_features = int(np.ceil(rng.uniform(*_FEATURE_SHARES) * view.shape[1]))
    points = view.take(np.sort(random_rows(view.shape[1], n_features, rng)), axis=1)
    sample = points[random_rows(len(points), _ROWS_AN_ANCHOR * n_anchors, rng)]
    anchors = lloyd_anchors(sample, n_anchors, _QUICK_STEPS, rng)
    indices, distances = nearest_neighbours(anchors, n_links, points)
    width = float(np.sqrt(distances).mean()) or 1
    # From the nearest, which unit rows undo, so that an outlier's weights do not all underflow.
    weights = np.exp((distances[:, :1] - distances).astype(float) / (2 * width**2))
    return directed_graph(indices, unit_rows(weights), len(anchors))


def transfer_cut(graph: sparse.csr_array, count: int) -> np.ndarray:
    """The samples' unit rows in the leading eigenvectors of a samples × nodes bipartite graph."""
    walk = sparse.diags_array(1 / graph.sum(axis=1).astype(float)) @ graph
    among_nodes = (graph.T @ walk).toarray()
    degrees = among_nodes.sum(axis=1, keepdims=True)
    scales = 1 / np.sqrt(np.where(degrees > 0, degrees, np.inf))
    return unit_rows(
        walk @ (scales * leading_eigenpairs(scales * among_nodes * scales.T, count)[1])
    )
