"""A two-dimensional map of the embedding. It never looks at the clusters to place a sample."""

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from mvtensor.core.errors import InputError
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.sampling import choose_rows

_FLAT_ENOUGH = 0.85
_N_ANCHORS = 1_200
# Fewer and coarser steps than scikit-learn's defaults: an embedding's groups are already apart.
_QUICK_TSNE = {"max_iter": 350, "angle": 0.8, "early_exaggeration": 4}


def sample_map(model: FittedModel, *, max_samples: int = 10_000) -> pd.DataFrame:
    """Place about `max_samples` random samples on a plane, by their rows of ``embedding_``.

    The map is the first two principal components where they hold 85% of the variance. Otherwise
    it is t-SNE on 1,200 of the samples, with each of the rest set among its nearest ones.

    Parameters
    ----------
    model : fitted estimator
    max_samples : int, default=10_000

    Returns
    -------
    DataFrame with a row a sample
        ``x``, ``y``, ``cluster`` and ``confidence``. ``attrs["method"]`` is "PCA" or "t-SNE".

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.sample_map(model).columns.tolist()
    ['x', 'y', 'cluster', 'confidence']
    """
    fit = Clustering.of(model)
    if fit.embedding_ is None:
        raise InputError(f"A map needs embedding_, which {type(fit.estimator).__name__} lacks.")
    rows = choose_rows(fit.codes, max_samples)
    points = np.asarray(fit.embedding_[rows], dtype=np.float64)
    points -= points.mean(axis=0)
    variances, axes = np.linalg.eigh(points.T @ points)
    plane = np.zeros((len(rows), 2))
    plane[:, : len(axes)] = points @ axes[:, ::-1][:, :2]
    is_flat = variances[-2:].sum() >= _FLAT_ENOUGH * variances.sum() or len(rows) < 10
    if not is_flat:
        anchors = choose_rows(fit.codes[rows], _N_ANCHORS)
        tsne = TSNE(perplexity=min(15, len(anchors) / 4), random_state=0, **_QUICK_TSNE)
        plane = _extend(points, anchors, tsne.fit_transform(points[anchors]))
    table = fit.table(rows)
    table.insert(0, "x", plane[:, 0])
    table.insert(1, "y", plane[:, 1])
    table.attrs = {"method": "PCA" if is_flat else "t-SNE"}
    return table


def _extend(points: np.ndarray, anchors: np.ndarray, anchor_plane: np.ndarray) -> np.ndarray:
    distances, nearest = NearestNeighbors(n_neighbors=5).fit(points[anchors]).kneighbors(points)
    places = anchor_plane[nearest]
    # Neighbours that the map put far from the nearest one would drag the sample into a gap.
    apart = np.sum((places - places[:, :1]) ** 2, axis=2)
    weights = 1 / ((distances + 1e-12) * (1 + apart / 16) ** 2)
    plane = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), places)
    plane[anchors] = anchor_plane
    return plane
