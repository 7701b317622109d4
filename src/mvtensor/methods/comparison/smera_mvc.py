"""sMERA-MVC: anchor graphs that form a low-rank tensor network."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvtensor.methods.comparison.base import Count, Factors, Loop, Size, Weight
from mvtensor.methods.comparison.ordering import PUBLISHED, UNORDERED, OrderedMethod
from mvtensor.methods.papers import ScalingChoice
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.linalg import largest_entry, left_vectors, polar, top_eigenpairs
from mvtensor.ops.row_noise import RowNoise

_FIRST_NETWORK_PENALTY, _FIRST_DATA_PENALTY, _GROWTH, _MAX_PENALTY = 1e-3, 5e-4, 2, 1e11
_SWEEPS = 2


@dataclass(eq=False, repr=False, kw_only=True)
class SMERAMVC(OrderedMethod):
    """Scalable multi-view MERA subspace clustering.

    ::

        minimise    λ Σ_v ‖E_v‖₂,₁
        subject to  X_v = Z_v A_v + E_v,  A_v A_vᵀ = I,  Z_v ≥ 0, and Z is a MERA of rank R

    ADMM updates A_v (step 1), Z_v (2), E_v and its multiplier (3), the copy Y of Z (4) and its
    multiplier (5). The labels come from k-means on the left singular vectors of Σ_v Z_v. The
    authors' step 4 is not published as source, and ours is `Mera`. It ties together each run
    of `run_length` consecutive rows.

    Parameters
    ----------
    n_clusters, scaling, random_state, kinds
        See `ComparisonMethod`, which also lists the fitted attributes.
    row_order : {"similarity", "given"}
        Sort the samples by a Ward tree first, or run the published method on the rows as given.
    lambda_noise : float
    rank : int
    n_anchors : int, optional
        By default `n_clusters`.
    run_length : int, optional
        The paper's n₁. By default √n.
    max_iter, tol : int, float

    References
    ----------
    Long, Zhu, Chen, Li, Ren and Liu, Multi-View MERA Subspace Clustering, IEEE Transactions on
    Multimedia, 2023.

    Examples
    --------
    >>> from mvtensor import datasets, methods
    >>> data = datasets.make_views(90, (8, 6), 3, random_state=0)
    >>> methods.get("smera-mvc")(3, random_state=0).fit(data).labels_.shape
    (90,)
    """

    scaling: ScalingChoice = "unit"
    lambda_noise: Weight = 0.1
    rank: Count = 8
    n_anchors: Size = None
    run_length: Size = None
    max_iter: Count = 51
    tol: Weight = 1e-6

    traits = Traits(
        source="Long et al., Multi-View MERA Subspace Clustering (2023)",
        cost="linear",
        reads_row_order=PUBLISHED,
        unordered=UNORDERED,
    )
    _grid: ClassVar[Grid] = {"rank": [2, 8], "lambda_noise": [0.02, 0.5]}

    def _working_cells(self, n_samples: int, widths: list[int]) -> float:
        m = self.n_anchors or self.n_clusters
        return n_samples * (4 * sum(widths) + 12 * len(widths) * m) + 4 * (len(widths) * m) ** 2

    def _solve_in_order(
        self, views: list[np.ndarray], loop: Loop, rng: np.random.Generator
    ) -> Factors:
        n_samples, m = len(views[0]), self.n_anchors or self.n_clusters
        network = Mera(min(self.run_length or round(n_samples**0.5), n_samples), self.rank, rng)
        splits = [RowNoise([x]) for x in views]
        graphs, copies, pull = np.zeros((3, len(views), n_samples, m))
        anchors = [np.eye(m, x.shape[1]) for x in views]
        mu1, mu2 = _FIRST_NETWORK_PENALTY, _FIRST_DATA_PENALTY
        for _ in loop:
            residual, grown = 0.0, min(_GROWTH * mu2, _MAX_PENALTY)
            for v, split in enumerate(splits):
                (target,) = split.targets
                anchors[v] = polar(graphs[v].T @ target, anchors[v])  # Step 1
                aim = mu2 * (target @ anchors[v].T) + mu1 * copies[v] - pull[v]
                graphs[v] = aim.clip(min=0) / (mu1 + mu2)  # Step 2
                gap = split.update(
                    graphs[v : v + 1], [anchors[v]], self.lambda_noise / mu2
                )  # Step 3
                split.grow_penalty(grown / mu2)
                residual = max(residual, gap)
            copies = network.approximate(graphs + pull / mu1)  # Step 4
            pull += mu1 * (graphs - copies)  # Step 5
            mu1, mu2 = min(_GROWTH * mu1, _MAX_PENALTY), grown
            loop.record_residuals(
                data_residual=residual, network_residual=largest_entry(graphs - copies)
            )
        noise = [split.noise[0] for split in splits]
        variables = {"Z": graphs, "A": anchors, "E": noise, "Y": copies, "network": network}
        return Factors(left_vectors(graphs.sum(axis=0), m), variables)


class Mera:
    """An m × n₁ × n₂ × V array as ``W₁ T W₂ᵀ``, of shape mn₂ × n₁V, under a disentangler U.

    W₁ joins the anchors with the runs, and W₂ the places in a run with the views. The orthogonal U
    couples the anchors with the views, across that cut; on the two sample modes it would be n × n.
    Each call starts from the last one's factors, and no sweep raises the error.
    """

    def __init__(self, run_length: int, rank: int, rng: np.random.Generator) -> None:
        self._run_length, self._rank, self._rng = run_length, rank, rng
        self.disentangler = self.left = self.right = np.empty((0, 0))

    def approximate(self, tensor: np.ndarray) -> np.ndarray:
        """The model of a V × n × m tensor. A last run that is short is mirrored to full length."""
        n_views, n_samples, m = tensor.shape
        padded = np.pad(tensor, [(0, 0), (0, -n_samples % self._run_length), (0, 0)], "symmetric")
        rows = padded.swapaxes(0, 1).reshape(-1, n_views * m)
        shape = (len(rows) // self._run_length, self._run_length, n_views, m)

        def unfolded(rows: np.ndarray) -> np.ndarray:
            return rows.reshape(shape).transpose(0, 3, 1, 2).reshape(shape[0] * m, -1)

        if not self.disentangler.size:
            self.disentangler, matrix = np.eye(n_views * m), unfolded(rows)
            rank = min(self._rank, *matrix.shape)
            self.right = top_eigenpairs(
                lambda x: matrix.T @ (matrix @ x), matrix.shape[1], rank, self._rng
            )[1]
        for _ in range(_SWEEPS):
            matrix = unfolded(rows @ self.disentangler.T)
            self.left = polar(matrix @ self.right)
            contracted = matrix.T @ self.left
            self.right = polar(contracted)
            model = self.left @ (contracted.T @ self.right) @ self.right.T
            model = model.reshape(shape[0], m, shape[1], n_views).transpose(0, 2, 3, 1)
            model = model.reshape(rows.shape)
            self.disentangler = polar(model.T @ rows, self.disentangler)
        return (model[:n_samples] @ self.disentangler).reshape(-1, n_views, m).swapaxes(0, 1)
