"""The SLR-MVTC estimator."""

import warnings
from dataclasses import dataclass
from functools import partial

from sklearn.utils.validation import check_is_fitted

from mvtensor.core.blocks import Compute
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, MvtensorWarning
from mvtensor.core.types import Seed, ViewsLike
from mvtensor.core.validation import check_choice, check_integer, check_number
from mvtensor.methods.base import Assignment
from mvtensor.methods.facts import Batch
from mvtensor.methods.papers import PaperEstimator, ScalingChoice, Solver
from mvtensor.methods.relations import Covariates, KindsSetting
from mvtensor.methods.slrmvtc.admm import SLRMVTCSettings
from mvtensor.methods.slrmvtc.similarity import Interpolator
from mvtensor.methods.slrmvtc.solve import GraphLabeller, solve
from mvtensor.methods.slrmvtc.walk import NOISE_NORMS
from mvtensor.methods.slrmvtc.whitening import HalfWhitening
from mvtensor.methods.state import Maybe, Record, Since, floats, for_each_view, prototypes
from mvtensor.methods.traits import Grid, Traits


def _whitening(width: str) -> Since:
    fields = {"centre": floats(width), "axes": floats(width, None)}
    return Since(3, Maybe(Record(HalfWhitening, fields)), default=None)


_INTERPOLATOR = Record(
    Interpolator,
    {
        "reducers": for_each_view(floats("features[]", None)),
        "points": floats("landmarks", None),
        "whitening": _whitening("joined directions"),
    },
)
_LABELLER = Record(
    GraphLabeller,
    {
        "interpolator": _INTERPOLATOR,
        "embedding": floats("landmarks", "dimensions"),
        "prototypes": prototypes("prototypes"),
        "whitening": _whitening("dimensions"),
    },
)


@dataclass(eq=False, repr=False)
class SLRMVTC(PaperEstimator):
    """Smooth low-rank multi-view tensor clustering.

    Each view is factored as ``U_v P_vᵀ`` plus sparse noise. The `U_v` are kept smooth along the
    samples and of low rank across the views; the labels come from k-means on their mean.
    The fit keeps a dense state as large as the views, which spills to disk when memory is short.

    By default, smooth means "like the most similar samples". ``basis="fourier"`` is the paper's
    algorithm, where it means "like the rows next to it": use that for rows in time or position
    order. A fit warns when its rows suggest the other basis.

    Parameters
    ----------
    n_clusters : int
    n_bands : float or None
        The paper's L: how many of the lowest frequencies the first iteration keeps. It grows by
        half each iteration, up to n/2. None keeps every frequency, the paper's "w/o LF". Only the
        Fourier basis uses it.
    gamma : float
        The paper's γ, the weight of the low-rank term. 0 is its "w/o LR".
    lambda_noise : float
        The paper's λ, the weight of the noise's norm.
    basis : {"graph", "fourier"}
        "graph" takes the ``n_clusters + 1`` smoothest eigenvectors of the views' fused neighbour
        graph, and clusters the directions of the embedding's rows from their mean. It takes missing
        views and can place new samples. "fourier" is the paper's, and reads the row order of the
        first table.
    noise : {"l1", "l21"}
        Noise in single entries (the paper's equation 14), or in whole samples (its objective).
    scaling : str, None, or a list or dict with one a view
        "auto" chooses by each view's kind, "standard" gives z-scores and "unit" rows of length 1.
    max_iter : int
        0 clusters the start, the mean of the views' top singular scores.
    tol : float
        Stop when every entry of both constraints holds this closely, or as closely as the floating
        type allows. 0 runs exactly `max_iter` iterations.
    random_state : int, generator or None
    kinds : str, or a list or dict with one a view, optional
        As for `MultiViewClustering`.

    Attributes
    ----------
    labels_, confidence_ : ndarray of shape (n_samples,)
    embedding_ : ndarray of shape (n_samples, n_clusters)
        The mean of the `U_v`.
    history_ : list of dict
        Each iteration's two residuals and number of bands.
    n_clusters_, n_iter_, n_filled_cells_ : int
    converged_ : bool
    sample_ids_ : ndarray of shape (n_samples,), or None
        The order of the results.
    view_names_, n_features_, feature_names_, scaling_ : list with an entry a view

    References
    ----------
    Long, Liu, Ren and Zhu, SLR-MVTC: Smooth Low-Rank Multi-View Tensor Clustering, AAAI 2025.

    Examples
    --------
    >>> from mvtensor import SLRMVTC, datasets
    >>> data = datasets.make_views(90, (8, 6), 3, separation=3, random_state=0)
    >>> SLRMVTC(3, random_state=0).fit(data).embedding_.shape
    (90, 3)
    """

    n_clusters: int
    n_bands: float | None = 22
    gamma: float = 1e-5
    lambda_noise: float = 1e-4
    basis: str = "graph"
    noise: str = "l1"
    scaling: ScalingChoice = "auto"
    max_iter: int = 100
    tol: float = 1e-5
    random_state: Seed = None
    kinds: KindsSetting = None

    traits = Traits(
        source="Long, Liu, Ren and Zhu, Smooth Low-Rank Multi-View Tensor Clustering (AAAI 2025)",
        cost="n log n",
        reads_row_order={"basis": "fourier"},
        missing_views={"basis": "graph"},
        new_samples={"basis": "graph"},
        on_disk=True,
        unordered='basis="graph" (--set basis=graph)',
    )
    _keeps_a_state_as_wide_as_the_views = True
    saved_state = PaperEstimator.saved_state | {"_labeller_": Maybe(_LABELLER)}

    def search_grid(self) -> Grid:
        """The settings that `LabelFreeSearch` tries.

        Returns
        -------
        dict of lists
        """
        noise = {"lambda_noise": [1e-5, 1e-4, 1e-3]}
        if self.basis == "graph":
            return {**noise, "gamma": [1e-5, 1e-3, 1e-1]}
        return {**noise, "n_bands": [6, 22, 40]}

    def _solver(self, n_clusters: int, data: MultiViewData) -> Solver:
        n_bands = None if self.n_bands is None else check_number("n_bands", self.n_bands, 1)
        check_choice("basis", self.basis, ("graph", "fourier"))
        if self.basis == "graph" and n_bands != SLRMVTC.n_bands:
            message = "n_bands has no effect on the graph basis. It needs basis='fourier'."
            warnings.warn(message, MvtensorWarning, stacklevel=3)
        check_choice("noise", self.noise, NOISE_NORMS)
        weights = ("gamma", "lambda_noise", "tol")
        settings = SLRMVTCSettings(
            noise=self.noise,
            max_iter=check_integer("max_iter", self.max_iter, 0),
            **{name: check_number(name, getattr(self, name)) for name in weights},
        )
        return partial(solve, n_clusters, self.basis, n_bands, settings)

    def assign(
        self,
        views: ViewsLike,
        *,
        align: bool = False,
        batch: Batch | None = None,
        regress_out: Covariates = None,
        compute: Compute | None = None,
    ) -> Assignment:
        """Place new samples in the fitted clusters, after a fit with ``basis="graph"``.

        Parameters
        ----------
        views : list or dict of tables, MuData or MultiViewData
        align : bool
        batch : str, list of str, DataFrame, or array of shape (n_samples,), optional
        regress_out : str, list of str or DataFrame, optional
        compute : Compute, optional

        Returns
        -------
        Assignment
        """
        check_is_fitted(self, "labels_")
        if self._labeller_ is None:
            raise InputError(
                "SLR-MVTC with the Fourier basis cannot place new samples: a sample's embedding "
                "depends on its place in the row order. Fit with basis='graph', or use the default "
                "method, MultiViewClustering (--method auto)."
            )
        return super().assign(
            views, align=align, batch=batch, regress_out=regress_out, compute=compute
        )
