"""EBMGC-GNF: a balanced cut of graphs that good neighbours have coarsened."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mvtensor.core.compiled import compiled
from mvtensor.methods.comparison.base import ComparisonMethod, Count, Factors, Loop, Switch, Weight
from mvtensor.methods.comparison.neighbours import view_neighbours
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.anchors import adaptive_weights
from mvtensor.ops.coarsening import between_groups, first_neighbour_groups
from mvtensor.ops.graph import directed_graph
from mvtensor.ops.linalg import (
    mix,
    unit_rows,
)

_MOST_SWEEPS = 50


@dataclass(eq=False, repr=False, kw_only=True)
class EBMGCGNF(ComparisonMethod):
    """Efficient balanced multi-view graph clustering via good neighbour fusion.

    Samples that most views find to be good neighbours are first joined into nodes. With L_v the
    Laplacians of the nodes' graphs, y_c the nodes of cluster c and n_c its number of samples::

        minimise    Σ_v e_v,  where  e_v = √(2 Σ_c y_cᵀ L_v y_c / n_c^p)

    Step 1 weights each L_v by 1/2e_v. Steps 2 and 3 move single nodes until the weighted cut no
    longer falls. Nothing is random, and the row order only sets the order of the moves.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    balance : float
        p. 1 is the ratio cut, and larger values ask for more equal sizes.
    n_neighbors : int
    n_close, n_shared : int
        q and s: a view votes to join a sample to its q-th nearest, if s of their q nearest agree.
    standardise_samples : bool
        Z-score each sample within each view, as the authors do. Views of under four columns, of
        which that would leave little, are exempt.
    max_iter, tol : int, float
    max_samples : int
        More are refused, since the time grows with their square.

    References
    ----------
    Wu, Yang, Lu, Xu, Xu and Nie, Efficient Balanced Multi-View Graph Clustering via Good Neighbor
    Fusion, IEEE TPAMI, 2024.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("ebmgc-gnf")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    balance: Weight = 5.0
    n_neighbors: Count = 10
    n_close: Count = 4
    n_shared: Count = 2
    standardise_samples: Switch = True
    max_iter: Count = 50
    tol: Weight = 1e-9
    max_samples: Count = 50_000

    traits = Traits(
        source="Wu et al., Efficient Balanced Multi-View Graph Clustering (2024)", cost="quadratic"
    )
    _grid: ClassVar[Grid] = {"balance": [1.0, 5.0], "standardise_samples": [True, False]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        return n_samples * (12 * len(widths) * self.n_neighbors + 4 * self.n_clusters)

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        k, found = (
            self.n_clusters,
            view_neighbours(views, self.n_neighbors + 1, self.standardise_samples),
        )
        graphs = [directed_graph(indices, adaptive_weights(e) / 2) for indices, e in found]
        graphs = [graph + graph.T for graph in graphs]
        votes = [self._good_links(graph) for graph in graphs]
        n_nodes, nodes = connected_components(sum(votes) > len(graphs) // 2, directed=False)
        nodes = nodes if n_nodes >= k else np.arange(len(nodes))
        coarse, masses = [between_groups(graph, nodes) for graph in graphs], np.bincount(nodes)
        labels = first_neighbour_groups(sum(coarse[1:], coarse[0]), k)

        # Sizes count in mean clusters, so that their powers stay within floating point.
        shares = masses * k / len(nodes)

        def costs() -> np.ndarray:
            cuts = [between_groups(graph, labels).sum(axis=1) for graph in coarse]
            return np.sqrt(2 * (cuts / np.bincount(labels, shares) ** self.balance).sum(axis=1))

        for _ in loop:
            weights = 0.5 / costs().clip(min=1e-12)  # Step 1
            mixed = mix(weights, coarse)
            cuts = between_groups(mixed, labels).sum(axis=1)
            parts = mixed.indptr, mixed.indices, mixed.data
            _move_nodes(*parts, shares, labels, cuts, float(self.balance))  # Steps 2 and 3
            loop.record_objective(
                costs().sum() * (k / len(nodes)) ** (self.balance / 2), min_iter=3
            )
        links = sum(graphs[1:], graphs[0]) @ np.eye(k)[labels[nodes]]
        return Factors(unit_rows(links), {"S": graphs, "nodes": nodes}, labels[nodes])

    def _good_links(self, graph: sparse.csr_array) -> sparse.csr_array:
        """As in the authors' code, only the last of the q closest is tested."""
        lengths = np.diff(graph.indptr)
        order = np.lexsort((-graph.data, np.repeat(np.arange(len(lengths)), lengths)))
        places = np.minimum(np.arange(self.n_close), lengths[:, None] - 1)
        closest = graph.indices[order][graph.indptr[:-1, None] + places]
        shared = (closest[:, :, None] == closest[closest[:, -1]][:, None]).any(axis=2).sum(axis=1)
        return directed_graph(closest[:, -1:], 1.0 * (shared >= self.n_shared))


@compiled
def _move_nodes(
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    labels: np.ndarray,
    cuts: np.ndarray,
    power: float,
) -> None:
    """Put each node of a CSR graph where it adds least to Σ cut/size^power, until none moves."""
    sizes, counts = np.bincount(labels, masses), np.bincount(labels)
    for _ in range(_MOST_SWEEPS):
        moved = False
        for node, own in enumerate(labels):
            if counts[own] == 1:
                continue
            links = np.zeros(len(cuts))
            for edge in range(starts[node], starts[node + 1]):
                links[labels[ends[edge]]] += weights[edge]
            added = links.sum() - 2 * links
            cuts[own] -= added[own]
            sizes[own] -= masses[node]
            rises = (cuts + added) / (sizes + masses[node]) ** power - cuts / sizes**power
            best = np.argmin(rises) if rises.min() < rises[own] else own
            cuts[best] += added[best]
            sizes[best] += masses[node]
            counts[own] -= 1
            counts[best] += 1
            labels[node], moved = best, moved or best != own
        if not moved:
            break
