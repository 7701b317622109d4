"""An order of similarity, for the methods that make neighbouring rows alike."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from mvtensor.core.blocks import open_blocks
from mvtensor.core.validation import check_choice
from mvtensor.methods.comparison.base import ComparisonMethod, Factors, Loop
from mvtensor.methods.papers import n_directions
from mvtensor.methods.state import Scalar, Since
from mvtensor.ops.distances import squared_distances
from mvtensor.ops.graph import choose_landmarks, nearest_neighbours
from mvtensor.ops.linalg import top_singular_pairs, unit_rows

ROW_ORDERS = ("similarity", "given")
PUBLISHED = {"row_order": "given"}
UNORDERED = 'row_order="similarity" (--set row_order=similarity)'
# Ward's tree is quadratic, so it gets this many rows at most.
N_LEAVES = 3000


@dataclass(eq=False, repr=False, kw_only=True)
class OrderedMethod(ComparisonMethod):
    """A method with a step along the samples, which needs like samples in neighbouring rows.

    Parameters
    ----------
    row_order : {"similarity", "given"}
        "similarity" first sorts the samples by a Ward tree, so that the order of the input plays
        no part. "given" is the published method: on a file sorted by class it reads the classes
        off the order. Either way the results come in the order of the input; only `variables`
        stay in the solver's, which they give as "rows".
    """

    row_order: Annotated[str, partial(check_choice, choices=ROW_ORDERS)] = "similarity"

    # Files from before this setting were fitted on the rows as given.
    saved_state = ComparisonMethod.saved_state | {
        "row_order": Since(3, Scalar(str, choices=ROW_ORDERS), default="given")
    }

    @abstractmethod
    def _solve_in_order(
        self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator
    ) -> Factors:
        """The published method, on the rows as they come."""

    def _solve(self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator) -> Factors:
        rows = np.arange(len(views[0]))
        if self.row_order == "similarity":
            rows = similarity_order(views, self.n_clusters, rng)
            views = [view[rows] for view in views]
        found, places = self._solve_in_order(views, loop, rng), np.argsort(rows)
        labels = found.labelled(self.n_clusters, rng)
        return Factors(found.embedding[places], {**found.variables, "rows": rows}, labels[places])


def similarity_order(
    views: list[np.ndarray], n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Row numbers in the leaf order of a Ward tree on the views' principal components.

    Beyond `N_LEAVES` rows the tree is of a sample, and each row goes beside its nearest leaf.
    """
    rows = _by_content(views, rng)
    points = np.hstack([_components(view[rows], n_clusters, rng) for view in views])
    leaves = points[choose_landmarks(len(points), N_LEAVES, rng)]
    distances = squareform(np.sqrt(squared_distances(leaves, leaves)), checks=False)
    order = leaves_list(linkage(distances, "ward"))
    if len(leaves) < len(points):
        nearest = nearest_neighbours(leaves[order], 1, points).indices[:, 0]
        order = np.argsort(nearest, stable=True)
    return rows[order]


def _by_content(views: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """An order that the values alone decide, so that no tie or draw follows the input's.

    Repeated rows come at random.
    """
    keys = [np.einsum("ij,j->i", view, rng.standard_normal(view.shape[1])) for view in views]
    return np.lexsort((rng.random(len(views[0])), np.sum(keys, axis=0)))


def _components(view: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Unit rows of principal components, whitened halfway so that no few decide every distance."""
    view = view - view.mean(axis=0)
    with open_blocks([view]) as blocks:
        (pairs,) = top_singular_pairs(blocks, n_directions(n_clusters), rng)
    return unit_rows(view @ pairs.half_whitening())
