"""The plain methods that the default is set beside: what an analyst would try first."""

import warnings

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.decomposition import PCA


def plain_labels(views, n_clusters):
    """Labels by k-means, Ward and spectral clustering, on components of the joined z-scores."""
    joined = np.hstack(views)
    joined = np.nan_to_num((joined - np.nanmean(joined, 0)) / (np.nanstd(joined, 0) + 1e-30))
    points = PCA(min(30, *joined.shape), random_state=0).fit_transform(joined)
    leading = points[:, : max(n_clusters, 5)]
    spectral = SpectralClustering(
        n_clusters, affinity="nearest_neighbors", eigen_solver="lobpcg", random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        return {
            "k-means": KMeans(n_clusters, n_init=10, random_state=0).fit_predict(leading),
            "Ward": AgglomerativeClustering(n_clusters).fit_predict(points),
            "spectral": spectral.fit_predict(points),
        }
