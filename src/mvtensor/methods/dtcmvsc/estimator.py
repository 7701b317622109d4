"""The DTCMVSC estimator."""

from dataclasses import dataclass
from functools import partial

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError
from mvtensor.core.types import Seed
from mvtensor.core.validation import check_integer, check_number
from mvtensor.methods.dtcmvsc.admm import DTCMVSCSettings
from mvtensor.methods.dtcmvsc.labelling import ConsensusLabeller
from mvtensor.methods.dtcmvsc.solve import solve
from mvtensor.methods.papers import PaperEstimator, ScalingChoice, Solver
from mvtensor.methods.state import Maybe, Record, floats, for_each_view, prototypes
from mvtensor.methods.traits import Grid, Traits

_LABELLER = Record(
    ConsensusLabeller,
    {
        "loadings": for_each_view(floats("features[]", "dimensions")),
        "prototypes": prototypes("prototypes"),
        "members": Maybe(prototypes("members")),
    },
)


@dataclass(eq=False, repr=False)
class DTCMVSC(PaperEstimator):
    """Dual-tensor constrained multi-view subspace clustering.

    Each view is factored as ``W_v S_v H_v``. Tensor nuclear norms tie the views' latent matrices
    `W_v` together, and their projections `S_v`; the labels come from spectral clustering of the
    consensus of the `W_v`. Row order does not matter, but the settings do: nearby ones can differ
    by 25 points of accuracy. `MultiViewClustering` needs none.

    Parameters
    ----------
    n_clusters : int
    n_components : int, optional
        The paper's m, the width of `W_v`. By default one more than `rank`.
    rank : int, optional
        The paper's k, the width of `S_v`, which is below m. By default `n_clusters`, or
        ``n_components − 1`` if that is less.
    lambda_latent, lambda_projection, lambda_consensus : float
        The paper's λ₁, λ₂ and λ₃: the weights of the two norms and of the pull towards the
        consensus. Zeros give its ablations.
    eta : float
        How fast a view's weight falls with its reconstruction error. 0 keeps the weights equal.
    n_neighbors : int
        Neighbours a sample in the spectral step's graph.
    scaling : str, None, or a list or dict with one a view
        "auto" chooses by each view's kind, "standard" gives z-scores and "unit" rows of length 1.
    max_iter : int
        0 clusters the start, the top singular vectors of the stacked views.
    tol : float
        Stop when an iteration changes the consensus by less than this share of it, rotations
        aside. 0 runs exactly `max_iter` iterations.
    random_state : int, generator or None

    Attributes
    ----------
    labels_, confidence_ : ndarray of shape (n_samples,)
    embedding_ : ndarray of shape (n_samples, n_components)
        The consensus W*.
    view_weights_ : ndarray of shape (n_views,)
        The paper's β, which sums to the number of views.
    history_ : list of dict
        Each iteration's objective, reconstruction error, change of the consensus, residuals and
        penalties.
    n_clusters_, n_iter_, n_filled_cells_ : int
    converged_ : bool
    sample_ids_ : ndarray of shape (n_samples,), or None
        The order of the results.
    view_names_, n_features_, feature_names_, scaling_ : list with an entry a view

    References
    ----------
    Dual-Tensor Constrained Multi-View Subspace Clustering (2026), sections 3.3 and 4.5.
    """

    n_clusters: int
    n_components: int | None = None
    rank: int | None = None
    lambda_latent: float = 1.0
    lambda_projection: float = 0.1
    lambda_consensus: float = 1.0
    eta: float = 1.0
    n_neighbors: int = 10
    scaling: ScalingChoice = "auto"
    max_iter: int = 200
    tol: float = 5e-3
    random_state: Seed = None

    traits = Traits(
        source="Dual-Tensor Constrained Multi-View Subspace Clustering (2026)",
        cost="linear",
        new_samples=True,
        on_disk=True,
    )
    saved_state = PaperEstimator.saved_state | {
        "view_weights_": floats("views"),
        "_labeller_": _LABELLER,
    }

    def search_grid(self) -> Grid:
        """The settings that `LabelFreeSearch` tries."""
        c = self.n_clusters
        ranks = [-(-c // 3), c, 2 * c, 3 * c]
        return {"n_components": [None], "rank": ranks, "lambda_latent": [1.0, 0.1]}

    def _solver(self, n_clusters: int, data: MultiViewData) -> Solver:
        rank = n_clusters if self.rank is None else check_integer("rank", self.rank, 1)
        n_components = rank + 1
        if self.n_components is not None:
            n_components = check_integer("n_components", self.n_components, 2)
        if self.rank is None:
            rank = min(rank, n_components - 1)
        if rank >= n_components:
            raise InputError(f"rank ({rank}) must be less than n_components ({n_components}).")
        if n_components > data.n_samples + 1:
            raise InputError(
                f"n_components ({n_components:,}) and rank ({rank:,}) are too large for "
                f"{data.n_samples:,} samples."
            )
        weights = ("lambda_latent", "lambda_projection", "lambda_consensus", "eta", "tol")
        settings = DTCMVSCSettings(
            n_components,
            rank,
            n_neighbors=check_integer("n_neighbors", self.n_neighbors, 1),
            max_iter=check_integer("max_iter", self.max_iter, 0),
            **{name: check_number(name, getattr(self, name)) for name in weights},
        )
        return partial(solve, n_clusters, settings)
