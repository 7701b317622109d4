"""The DTCMVSC estimator."""

from typing import Any, Self

from mvtensor.core.blocks import Compute, open_blocks
from mvtensor.core.data import as_data
from mvtensor.core.errors import InputError
from mvtensor.core.validation import check_integer, check_n_clusters, check_number, random_generator
from mvtensor.methods.dtcmvsc import Labeller, Settings, solve
from mvtensor.methods.papers import Callback, PaperEstimator
from mvtensor.methods.state import Maybe, Record, floats, for_each_view, prototypes
from mvtensor.ops.scaling import scaled

_LABELLER = Record(
    Labeller,
    {
        "loadings": for_each_view(floats("features[]", "dimensions")),
        "prototypes": prototypes("prototypes"),
        "members": Maybe(prototypes("members")),
    },
)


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

    saved_state = PaperEstimator.saved_state | {
        "view_weights_": floats("views"),
        "_labeller_": _LABELLER,
    }

    def __init__(
        self,
        n_clusters: int,
        n_components: int | None = None,
        rank: int | None = None,
        lambda_latent: float = 1.0,
        lambda_projection: float = 0.1,
        lambda_consensus: float = 1.0,
        eta: float = 1.0,
        n_neighbors: int = 10,
        scaling: Any = "auto",
        max_iter: int = 200,
        tol: float = 5e-3,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_components = n_components
        self.rank = rank
        self.lambda_latent = lambda_latent
        self.lambda_projection = lambda_projection
        self.lambda_consensus = lambda_consensus
        self.eta = eta
        self.n_neighbors = n_neighbors
        self.scaling = scaling
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(
        self,
        views: Any,
        y: None = None,
        *,
        compute: Compute | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
            Arrays, sparse matrices or DataFrames of shape (n_samples, n_features). DataFrames
            are matched by index. Every sample needs every view.
        y : ignored
        compute : Compute, optional
            A memory limit, a GPU or a Dask cluster.
        callback : callable, optional
            Called as ``callback(iteration, embedding)``, from iteration 1. On tall data each call
            costs a pass over it.
        """
        data = as_data(views)
        n_clusters = check_n_clusters(self.n_clusters, data.n_samples)
        n_neighbors = check_integer("n_neighbors", self.n_neighbors, 1)
        settings = self._settings(n_clusters, data.n_samples)
        rng = random_generator(self.random_state)
        with open_blocks(data.views, compute) as blocks:
            statistics, scalers = self._fit_scalers(blocks, data)
            result = solve(
                scaled(blocks, scalers), n_clusters, n_neighbors, settings, rng, callback
            )
        self._remember_input(data, statistics, scalers)
        self.view_weights_ = result.view_weights
        self._remember_result(result, n_clusters)
        return self

    def _settings(self, n_clusters: int, n_samples: int) -> Settings:
        rank = n_clusters if self.rank is None else check_integer("rank", self.rank, 1)
        n_components = rank + 1
        if self.n_components is not None:
            n_components = check_integer("n_components", self.n_components, 2)
        if self.rank is None:
            rank = min(rank, n_components - 1)
        if rank >= n_components:
            raise InputError(f"rank ({rank}) must be less than n_components ({n_components}).")
        if n_components > n_samples + 1:
            raise InputError(
                f"n_components ({n_components:,}) and rank ({rank:,}) are too large for "
                f"{n_samples:,} samples."
            )
        weights = ("lambda_latent", "lambda_projection", "lambda_consensus", "eta", "tol")
        return Settings(
            n_components,
            rank,
            max_iter=check_integer("max_iter", self.max_iter, 0),
            **{name: check_number(name, getattr(self, name)) for name in weights},
        )
