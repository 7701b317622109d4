import pytest
from registered import makers
from shapes import N_CLUSTERS, clustered

ALL = makers(N_CLUSTERS, max_iter=10)
PLACING = makers(N_CLUSTERS, max_iter=10, trait="new_samples")


@pytest.fixture(params=ALL)
def estimator(request):
    return ALL[request.param]()


@pytest.fixture(params=PLACING)
def placing(request):
    """An estimator that can place new samples."""
    return PLACING[request.param]()


@pytest.fixture
def views():
    return clustered(120, (9, 6), separation=2)[0]


@pytest.fixture
def truth():
    return clustered(120, (9, 6), separation=2)[1]
