from functools import cache

import numpy as np
import pytest
from registered import makers

from mvtensor import DTCMVSC, MultiViewClustering, metrics
from mvtensor.datasets import make_views

ESTIMATORS = makers(4, max_iter=5, trait="on_disk") | {
    "auto on landmarks": lambda: MultiViewClustering(4, n_landmarks=200, random_state=0),
    # Its view weights first change in iteration 10.
    "dtcmvsc": lambda: DTCMVSC(4, max_iter=12, tol=0, random_state=0),
}


@cache
def _views():
    # The clusters overlap, so that two fits agree only if they did the same sums.
    data = make_views(600, (12, 7, 20), 4, separation=0.6, random_state=0)
    return [view[np.argsort(data.labels, kind="stable")] for view in data.views]


@cache
def _in_memory(name):
    return ESTIMATORS[name]().fit(_views())


@pytest.fixture
def views():
    return [view.copy() for view in _views()]


@pytest.fixture(params=ESTIMATORS)
def method(request):
    return request.param


@pytest.fixture
def estimator(method):
    return ESTIMATORS[method]()


@pytest.fixture
def assert_as_in_memory(method):
    def check(model):
        expected = _in_memory(method)
        assert isinstance(model.labels_, np.ndarray)
        assert model.embedding_.shape == expected.embedding_.shape
        assert metrics.score(expected.labels_, model.labels_)["acc"] >= 0.99
        assert np.median(np.abs(model.confidence_ - expected.confidence_)) < 0.01

    return check
