import numpy as np
import pytest
from scipy import sparse


@pytest.fixture
def planted():
    """A graph in which that share of the links stays within a class."""

    def graph(classes, degree=10, within=0.85, seed=0):
        rng, n = np.random.default_rng(seed), len(classes)
        starts, ends = rng.integers(n, size=(2, n * degree // 2))
        for label in np.unique(classes):
            stays = (classes[starts] == label) & (rng.random(len(starts)) < within)
            ends[stays] = rng.choice(np.flatnonzero(classes == label), stays.sum())
        links = sparse.csr_array((np.ones(len(starts)), (starts, ends)), (n, n))
        return ((links + links.T) > 0).astype(float)

    return graph
