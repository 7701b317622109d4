"""What to beat: scikit-learn on the joined views, each scaled as the table that it is."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering

from mvtensor.bench.views import scaled_views
from mvtensor.core.types import Matrix
from mvtensor.ops.linalg import CentredSparse, squared_norm


@dataclass
class JoinedKMeans:
    """k-means on the views side by side, each with the same total variance."""

    n_clusters: int
    random_state: int | None = None
    n_init: int = 10

    def fit_predict(self, views: list[Matrix]) -> np.ndarray:
        return self._cluster(_joined(scaled_views(views)))

    def _cluster(self, points: Matrix) -> np.ndarray:
        model = KMeans(self.n_clusters, n_init=self.n_init, random_state=self.random_state)
        return model.fit_predict(points)


class EachView(JoinedKMeans):
    """k-means on each view alone, a row of labels each. Only true classes can pick the best."""

    def fit_predict(self, views: list[Matrix]) -> np.ndarray:
        return np.stack([self._cluster(_joined([view])) for view in scaled_views(views)])


@dataclass
class JoinedSpectral:
    """Spectral clustering on the neighbour graph of the same joined views."""

    n_clusters: int
    random_state: int | None = None
    n_neighbors: int = 10

    def fit_predict(self, views: list[Matrix]) -> np.ndarray:
        points = _joined(scaled_views(views))
        model = SpectralClustering(
            self.n_clusters,
            affinity="nearest_neighbors",
            n_neighbors=min(self.n_neighbors, points.shape[0]),
            # The default, ARPACK, factorises the graph, which takes minutes at 10,000 samples.
            eigen_solver="lobpcg",
            random_state=self.random_state,
        )
        return model.fit_predict(points)


def _joined(views: list[Matrix | CentredSparse]) -> Matrix:
    # Distances do not depend on the centre, so a sparse view stays uncentred.
    parts = [
        (view.matrix if isinstance(view, CentredSparse) else view)
        * np.sqrt(view.shape[0] / (squared_norm(view) or 1))
        for view in views
    ]
    if not any(map(sparse.issparse, parts)):
        return np.hstack(parts)
    joined = sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    # scikit-learn takes only 32-bit indices.
    return sparse.csr_array((joined.data, *sparse.safely_cast_index_arrays(joined)), joined.shape)
