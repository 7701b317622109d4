"""GMC: one graph with exactly k connected components."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mvtensor.core.errors import MvtensorWarning
from mvtensor.methods.comparison.base import (
    ComparisonMethod,
    Count,
    Factors,
    Loop,
    Switch,
)
from mvtensor.methods.comparison.neighbours import view_neighbours
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.anchors import (
    adaptive_weights,
)
from mvtensor.ops.graph import directed_graph
from mvtensor.ops.linalg import (
    project_simplex,
    squared_row_norms,
    top_eigenpairs,
    unit_rows,
)


@dataclass(eq=False, repr=False, kw_only=True)
class GMC(ComparisonMethod):
    """Graph-based multi-view clustering.

    With e the squared distances in a view, and L_U the Laplacian of the fused graph U::

        minimise    Σ_v (⟨e, S_v⟩ + Σ_i β_i ‖s_i‖² + w_v ‖U − S_v‖²) + 2λ tr(Fᵀ L_U F)
        subject to  FᵀF = I, and the rows of S_v and U lie on the simplex

    Steps 1 to 4 update S_v, w_v, U and F as the authors do. Step 5 doubles or halves λ until U has
    k connected components, which are the clusters. If it never has, we warn and run k-means on F.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    n_neighbors : int
    standardise_samples : bool
        Z-score each sample within each view, as the authors do. Views of under four columns, of
        which that would leave little, are exempt.
    max_iter : int
    max_samples : int
        More are refused, since the time grows with their square.

    References
    ----------
    Wang, Yang and Liu, GMC: Graph-Based Multi-View Clustering, IEEE TKDE, 2020.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("gmc")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    n_neighbors: Count = 15
    standardise_samples: Switch = True
    max_iter: Count = 20
    max_samples: Count = 50_000

    traits = Traits(
        source="Wang, Yang and Liu, Graph-Based Multi-View Clustering (2020)", cost="quadratic"
    )
    _grid: ClassVar[Grid] = {"n_neighbors": [5, 15], "standardise_samples": [True, False]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        return n_samples * (12 * len(widths) * self.n_neighbors + 10 * self.n_clusters)

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        found = view_neighbours(views, self.n_neighbors + 1, self.standardise_samples)
        graphs = [directed_graph(indices, adaptive_weights(e)) for indices, e in found]
        fused = sum(graphs[1:], graphs[0]) / len(graphs)
        vectors, weights = self._lowest(fused, rng), np.full(len(graphs), 1 / len(graphs))
        own, strength = np.arange(len(vectors))[:, None], 1.0
        for _ in loop:
            for v, (indices, distances) in enumerate(found):
                shifted = distances - 2 * weights[v] * fused[own, indices].toarray()
                graphs[v] = directed_graph(indices, adaptive_weights(shifted))  # Step 1
                weights[v] = 0.5 / (np.linalg.norm((fused - graphs[v]).data) + 1e-12)  # Step 2
            mean = sum(graphs[1:], graphs[0]) / len(graphs)
            fused = _fused(mean, vectors, strength * np.mean(0.5 / weights) / len(graphs))  # Step 3
            n_parts, labels = connected_components(fused, directed=False)
            if n_parts <= self.n_clusters:
                vectors = self._lowest(fused, rng)  # Step 4
            loop.record(n_parts == self.n_clusters, n_components=n_parts, strength=strength)
            strength *= 2 if n_parts < self.n_clusters else 0.5  # Step 5
        if not loop.converged:
            warnings.warn(
                f"GMC's graph ended with {n_parts:,} connected components, not {self.n_clusters}, "
                "so the labels come from k-means on its eigenvectors.",
                MvtensorWarning,
                stacklevel=3,
            )
        variables = {"U": fused, "S": graphs, "F": vectors, "w": weights}
        return Factors(unit_rows(vectors), variables, labels if loop.converged else None)

    def _lowest(self, graph: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
        """The lowest eigenvectors of the Laplacian, as the highest of its mirror image."""
        symmetric = (graph + graph.T) / 2
        degrees = symmetric.sum(axis=1)
        # No eigenvalue of a Laplacian exceeds twice the largest degree.
        mirrored = sparse.csr_array(symmetric + sparse.diags_array(2 * degrees.max() - degrees))
        return top_eigenpairs(mirrored.dot, len(degrees), self.n_clusters, rng, tolerance=1e-5)[1]


def _fused(mean: sparse.csr_array, vectors: np.ndarray, weight: float) -> sparse.csr_array:
    """Each row of `mean`, less the weighted distances in `vectors`, projected on its own links."""
    mean.eliminate_zeros()
    lengths = np.diff(mean.indptr)
    is_link = np.arange(lengths.max()) < lengths[:, None]
    rows, columns = np.full(is_link.shape, -np.inf), np.zeros(is_link.shape, int)
    rows[is_link], columns[is_link] = mean.data, mean.indices
    rows -= weight * np.stack([squared_row_norms(vectors - vectors[c]) for c in columns.T], axis=1)
    fused = directed_graph(columns, project_simplex(rows))
    fused.eliminate_zeros()
    return fused
