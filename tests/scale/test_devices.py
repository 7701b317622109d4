"""The same solvers on other array libraries. array-api-strict fails on any stray host transfer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from shapes import SHAPES

from mvtensor import DTCMVSC, SLRMVTC, Compute, InputError, MultiViewClustering, metrics
from mvtensor.core.blocks import layout, open_blocks
from mvtensor.methods.default import correct, place
from mvtensor.ops.graph import neighbours
from mvtensor.ops.partition import kmeans


@pytest.fixture(params=["torch", "array_api_strict"])
def to_device(request):
    xp = pytest.importorskip(request.param)
    device = "cpu" if request.param == "torch" else xp.Device("device1")
    return lambda views: [xp.asarray(view, device=device) for view in views]


@pytest.fixture
def torch_cpu():
    return pytest.importorskip("torch").device("cpu")


def test_labels_agree_with_numpy(estimator, views, to_device, assert_as_in_memory):
    assert_as_in_memory(estimator.fit(to_device(views), compute=Compute(block_rows=250)))


def test_float32_labels_agree_with_numpy(estimator, views, to_device):
    views = [view.astype(np.float32) for view in views]
    expected = estimator.fit_predict(views)
    assert metrics.score(expected, estimator.fit_predict(to_device(views)))["acc"] >= 0.99
    assert estimator.embedding_.dtype == np.float32


@pytest.mark.parametrize("shape", ["wide", "rank-deficient", "narrower than c", "single view"])
@pytest.mark.parametrize(
    "model",
    [
        DTCMVSC(4, max_iter=11),
        SLRMVTC(4, 3, basis="fourier", max_iter=8),
        SLRMVTC(4, 3, basis="fourier", noise="l21", max_iter=8),
    ],
    ids=["dtcmvsc", "slrmvtc", "slrmvtc l21"],
)
def test_embeddings_match_numpy(model, shape, to_device):
    views = SHAPES[shape]()
    model.set_params(tol=0, random_state=0)
    expected, actual = (model.fit(v).embedding_ for v in (views, to_device(views)))
    assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-7)


@pytest.mark.parametrize("model", [MultiViewClustering(4), DTCMVSC(4, tol=0, max_iter=2)])
def test_neighbours_are_searched_on_the_device(model, views, to_device, monkeypatch):
    seen, candidates = set(), neighbours._candidates
    monkeypatch.setattr(
        neighbours, "_candidates", lambda x, *rest: seen.add(type(x)) or candidates(x, *rest)
    )

    def unseen_kmeans(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(neighbours, "_candidates", candidates)
            return kmeans(*arguments)

    # These two stages work on the host, on a bounded number of rows.
    for stage in (correct, place):
        monkeypatch.setattr(stage, "kmeans", unseen_kmeans)
    views = to_device(views)
    model.fit(views)
    assert seen == {type(views[0])}


def test_views_that_are_narrow_constant_or_oddly_laid_out(estimator, views, torch_cpu):
    odd = [views[0].astype(">f8"), views[1][:, :1], views[2][:, ::-1], np.ones((600, 2))]
    expected = estimator.fit_predict(odd)
    labels = estimator.fit_predict(odd, compute=Compute(device=torch_cpu))
    assert metrics.score(expected, labels)["acc"] >= 0.99


def test_a_sparse_tensor_is_named(views):
    tensor = pytest.importorskip("torch").asarray(views[0]).to_sparse()
    with pytest.raises(InputError, match="'view1' is a sparse tensor"):
        DTCMVSC(4).fit([tensor])


@pytest.mark.filterwarnings("ignore:Missing cells")
def test_missing_views_and_cells(views, to_device):
    views[0][::7], views[1][3, 2] = np.nan, np.nan
    model = MultiViewClustering(4, random_state=0)
    expected = model.fit(views).labels_
    assert metrics.score(expected, model.fit(to_device(views)).labels_)["acc"] >= 0.99


@pytest.mark.parametrize(
    "model",
    [MultiViewClustering(4), DTCMVSC(4, max_iter=2, tol=0), SLRMVTC(4, basis="graph")],
    ids=["default", "dtcmvsc", "slrmvtc"],
)
def test_new_samples_may_be_on_a_device(model, views, to_device):
    new = [view[::5] + 0.1 for view in views]
    assert np.mean(model.fit(views).predict(to_device(new)) == model.predict(new)) >= 0.99


def test_input_larger_than_the_device_streams_in_blocks(
    estimator, views, torch_cpu, monkeypatch, assert_as_in_memory
):
    monkeypatch.setattr(layout, "free_device_bytes", lambda model: 250_000)
    compute = Compute(device=torch_cpu)
    with open_blocks(views, compute, state_width=39) as blocks:
        assert len(blocks.layout.parts) > 5
        assert blocks.cached()._cache is None
        assert isinstance(blocks._states._keep("state", blocks.layout.model), np.ndarray)
    assert_as_in_memory(estimator.fit(views, compute=compute))


def test_sparse_views_go_to_the_device(estimator, views, torch_cpu, assert_as_in_memory):
    views[1] = sparse.csr_array(views[1])
    assert_as_in_memory(estimator.fit(views, compute=Compute(device=torch_cpu)))


@pytest.mark.parametrize(
    ("device", "message"),
    [("cuda:99", "'cuda:99' is not available"), ("tpu", "must be 'cpu'"), ("cuda:x", "not a dev")],
)
def test_an_absent_device_is_an_error(views, torch_cpu, device, message):
    with pytest.raises(InputError, match=message):
        MultiViewClustering(4).fit(views, compute=Compute(device=device))
