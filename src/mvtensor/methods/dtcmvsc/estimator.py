"""The DTCMVSC estimator."""

import warnings
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mvtensor.core.arrays import off_device
from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData, as_data
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.core.types import Seed, ViewsLike
from mvtensor.core.validation import check_choice, check_integer, check_n_clusters, check_number
from mvtensor.methods.dtcmvsc.admm import DTCMVSCSettings
from mvtensor.methods.dtcmvsc.kernel import KernelMap
from mvtensor.methods.dtcmvsc.labelling import ConsensusLabeller
from mvtensor.methods.dtcmvsc.solve import solve
from mvtensor.methods.facts import known_classes
from mvtensor.methods.papers import Callback, PaperEstimator, ScalingChoice, Solver
from mvtensor.methods.relations import Covariates, KindsSetting
from mvtensor.methods.state import (
    ListOf,
    Maybe,
    Private,
    Record,
    Scalar,
    Since,
    floats,
    for_each_view,
    prototypes,
)
from mvtensor.methods.traits import Grid, Traits
from mvtensor.ops.scaling import choose_scalings

# The strongest directions of real data are not all those that separate its clusters.
_SPARE_RANK = 10
_KERNEL_MAP = Record(
    KernelMap,
    {
        "reducer": floats("features[]", "directions[]"),
        "centre": floats("directions[]"),
        "is_spherical": Scalar(bool),
        "landmarks": floats("landmarks[]", "directions[]"),
        "bandwidth": Scalar(float),
        "basis": floats("landmarks[]", "dimensions"),
        "offset": floats("dimensions"),
    },
)
_LABELLER = Record(
    ConsensusLabeller,
    {
        "loadings": Maybe(for_each_view(floats("features[]", "dimensions"))),
        "kernel_maps": Since(2, Maybe(for_each_view(_KERNEL_MAP)), default=None),
        "prototypes": prototypes("prototypes"),
        "members": Maybe(prototypes("members")),
        "fitted": Since(3, Maybe(Private(prototypes("samples"))), default=None),
        "span": Since(3, Maybe(floats("dimensions", "spanned")), default=None),
    },
)


@dataclass(eq=False, repr=False)
class DTCMVSC(PaperEstimator):
    """Dual-tensor constrained multi-view subspace clustering.

    Each view is factored as ``W_v S_v H_v``. Tensor nuclear norms tie the views' latent matrices
    `W_v` together, and their projections `S_v`; the labels come from spectral clustering of the
    consensus of the `W_v`. Row order does not matter.

    The paper gives no settings, so the defaults are ours. Its algorithm alone is
    ``balance=None, read_out="paper"``.

    Three extensions are ours: samples may lack views, ``kernel="rbf"`` finds curved clusters, and
    `fit` takes the `known` classes of some samples.

    Parameters
    ----------
    n_clusters : int
    n_components : int, optional
        The paper's m, the width of `W_v`. By default one more than `rank`.
    rank : int, optional
        The paper's k, the width of `S_v`, which is below m. By default c + min(c, 10) for c
        clusters, or c under a kernel; but at most ``n_components − 1``.
    lambda_latent, lambda_projection, lambda_consensus : float
        The paper's λ₁, λ₂ and λ₃: the weights of the two norms and of the pull towards the
        consensus. Zeros give its ablations.
    eta : float
        How fast a view's weight falls with its reconstruction error. 0 keeps the weights equal.
    n_neighbors : int, optional
        Neighbours a sample in the spectral step's graph. By default half a cluster, within 5 to 20.
    scaling : str, None, or a list or dict with one a view
        "auto" chooses by each view's kind, "standard" gives z-scores and "unit" rows of length 1.
    max_iter : int
        0 clusters the start, the top singular vectors of the stacked views.
    tol : float
        Stop when an iteration changes the consensus by less than this share of it, rotations
        aside. 0 runs exactly `max_iter` iterations.
    random_state : int, generator or None
    kernel : {"linear", "rbf"}
        "linear" is the paper's. "rbf" first replaces each view by its Gaussian similarities to
        landmarks, at a bandwidth that follows from their spacing.
    read_out : {"auto", "paper", "spectral", "kmeans"}
        How the consensus gives labels. "paper" clusters its graph's 2nd to (c + 1)-th eigenvectors,
        "spectral" the first c with unit rows, and "kmeans" the consensus itself. "auto" is "kmeans"
        under a kernel, and otherwise "spectral".
    kinds : str, or a list or dict with one a view, optional
        As for `MultiViewClustering`.
    balance : {"auto", "frobenius", None}
        "frobenius" divides each scaled view by its norm, so that the three λ mean the same on any
        data. "auto" does so unless `scaling` names every view's or there is a kernel.

    Attributes
    ----------
    labels_, confidence_ : ndarray of shape (n_samples,)
    embedding_ : ndarray of shape (n_samples, n_components)
        The consensus W*. Known classes each add a column of scores.
    cluster_names_ : list of str or None
        With `known`, the name of each cluster. Those that nobody labelled are "new 1" and so on.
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

    Examples
    --------
    >>> from mvtensor import DTCMVSC, datasets
    >>> data = datasets.make_views(90, (8, 6), 3, separation=3, random_state=0)
    >>> known = ["abc"[label] for label in data.labels[:20]] + [None] * 70
    >>> DTCMVSC(3, kernel="rbf", random_state=0).fit(data, known=known).cluster_names_
    ['a', 'b', 'c']
    """

    n_clusters: int
    n_components: int | None = None
    rank: int | None = None
    lambda_latent: float = 1.0
    lambda_projection: float = 0.1
    lambda_consensus: float = 1.0
    eta: float = 1.0
    n_neighbors: int | None = None
    scaling: ScalingChoice = "auto"
    max_iter: int = 200
    tol: float = 5e-3
    random_state: Seed = None
    kernel: str = "linear"
    read_out: str = "auto"
    kinds: KindsSetting = None
    balance: str | None = "auto"

    traits = Traits(
        source="Dual-Tensor Constrained Multi-View Subspace Clustering (2026)",
        cost="linear",
        missing_views=True,
        new_samples=True,
        on_disk=True,
    )
    saved_state = PaperEstimator.saved_state | {
        "view_weights_": floats("views"),
        "cluster_names_": Since(2, Maybe(ListOf(Scalar(str), "clusters")), default=None),
        "_labeller_": _LABELLER,
    }

    def search_grid(self) -> Grid:
        """The settings that `LabelFreeSearch` tries.

        Returns
        -------
        dict of lists
        """
        c = self.n_clusters
        ranks = [-(-c // 3), c, 2 * c, 3 * c]
        return {"n_components": [None], "rank": ranks, "lambda_latent": [1.0, 0.1]}

    def fit(
        self,
        views: ViewsLike,
        y: None = None,
        *,
        known: str | ArrayLike | None = None,
        regress_out: Covariates = None,
        compute: Compute | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
            Arrays, sparse matrices or DataFrames of shape (n_samples, n_features). DataFrames
            are matched by index. A row of NaN is a sample that lacks the view.
        y : ignored
        known : str or array-like of shape (n_samples,), optional
            The classes of some samples, with None or NaN for the others: an annotation's name, a
            Series that is matched by ID, or a value for each sample. The classes, sorted, become
            the first clusters, and a labelled sample stays in its own.
        regress_out : str, list of str or DataFrame, optional
            Continuous covariates, or the names of such annotations, whose linear effect is removed.
        compute : Compute, optional
            A memory limit, a GPU or a Dask cluster.
        callback : callable, optional
            Called as ``callback(iteration, consensus)``, from iteration 1. On tall data each call
            costs a pass over it.

        Returns
        -------
        self
        """
        data = as_data(views, getattr(self, "kinds", None))
        n_clusters = check_n_clusters(self.n_clusters, data.n_samples)
        codes, names = (None, None) if known is None else _classes(data, known, n_clusters)
        self._fit(data, self._solver(n_clusters, data, codes), regress_out, compute, callback)
        self.cluster_names_ = names
        if names and (n_empty := n_clusters - len(np.unique(self.labels_))):
            message = f"known left no samples for {n_empty} of the {n_clusters} clusters."
            warnings.warn(message, MvtensorWarning, stacklevel=2)
        return self

    def _solver(
        self, n_clusters: int, data: MultiViewData, known: np.ndarray | None = None
    ) -> Solver:
        check_choice("kernel", self.kernel, ("linear", "rbf"))
        check_choice("read_out", self.read_out, ("auto", "paper", "spectral", "kmeans"))
        check_choice("balance", self.balance, ("auto", "frobenius", None))
        is_linear, balance, read_out = self.kernel == "linear", bool(self.balance), self.read_out
        if self.balance == "auto":
            balance = is_linear and "auto" in choose_scalings(self.scaling, data.view_names)
        if read_out == "auto":
            read_out = "spectral" if is_linear else "kmeans"
        rank = min(n_clusters + is_linear * min(n_clusters, _SPARE_RANK), data.n_samples)
        if self.rank is not None:
            rank = check_integer("rank", self.rank, 1)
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
        n_neighbors = self.n_neighbors
        if n_neighbors is not None:
            n_neighbors = check_integer("n_neighbors", n_neighbors, 1)
        weights = ("lambda_latent", "lambda_projection", "lambda_consensus", "eta", "tol")
        settings = DTCMVSCSettings(
            n_components,
            rank,
            kernel=self.kernel,
            read_out=read_out,
            balance=balance,
            n_neighbors=n_neighbors,
            max_iter=check_integer("max_iter", self.max_iter, 0),
            **{name: check_number(name, getattr(self, name)) for name in weights},
        )
        return partial(solve, n_clusters, settings, known if n_clusters > 1 else None)


def _classes(
    data: MultiViewData, known: str | ArrayLike, n_clusters: int
) -> tuple[np.ndarray, list[str]]:
    """Each sample's class as a number from 0, or −1; and the clusters' names."""
    classes = known_classes(data, off_device(known))
    # Shorter first, so that 2 comes before 10.
    names = sorted(classes.categories, key=lambda name: (name.isdigit() and len(name), name))
    if len(names) > n_clusters:
        raise InputError(
            f"known has {len(names):,} classes, {name_some(names)}, for {n_clusters} clusters. "
            "Ask for more clusters, or mark the unlabelled samples with None or NaN."
        )
    spare = (name for number in count(1) if (name := f"new {number}") not in names)
    codes = classes.reorder_categories(names).codes.astype(np.intp)
    return codes, [*names, *islice(spare, n_clusters - len(names))]
