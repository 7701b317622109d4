"""What sets a GPU apart, emulated on CPU tensors: coarse products, fewer types, dear transfers."""

from contextlib import nullcontext

import numpy as np
import pytest
from sklearn.base import clone

import mvtensor as mvt
from mvtensor.core import progress
from mvtensor.core.blocks import LocalBlocks
from mvtensor.ops.graph import nearest_neighbours

torch = pytest.importorskip("torch")


class TensorFloat32(torch.overrides.TorchFunctionMode):
    """Products round their float32 factors to 10 bits, as many users tell their GPUs to."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ in ("matmul", "__matmul__") and args[0].dtype == torch.float32:
            args = [((x.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32) for x in args]
        return function(*args, **kwargs or {})


class Transfers(torch.overrides.TorchFunctionMode):
    """Counts the numbers that pass between NumPy and PyTorch, and the calls that wait on CUDA."""

    # These read a value, or give a result whose shape depends on values.
    READS = frozenset({"numpy", "item", "tolist", "__float__", "__int__", "__bool__", "nonzero"})
    # These check the solver's status on the host.
    SOLVERS = ("eig", "svd", "inv", "solve", "cholesky")
    numbers = waits = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **kwargs or {}), function.__name__
        self.waits += name in self.READS or name.removeprefix("linalg_").startswith(self.SOLVERS)
        if isinstance(result, np.ndarray):
            self.numbers += result.size
        else:
            self.numbers += sum(x.size for x in args if isinstance(x, np.ndarray))
        return result


def tensors(n_samples, widths, separation=1.0):
    data = mvt.datasets.make_views(
        n_samples, widths, 4, separation=separation, dtype="float32", random_state=0
    )
    return [torch.asarray(view) for view in data.views], data.labels


CASES = {
    "slrmvtc graph": (mvt.SLRMVTC(4, basis="graph", random_state=0), 500, (30, 450)),
    "slrmvtc fourier": (mvt.SLRMVTC(4, basis="fourier", random_state=0), 300, (30, 40)),
    "dtcmvsc wide": (mvt.DTCMVSC(4, random_state=0), 450, (300, 400)),
    "dtcmvsc tall": (mvt.DTCMVSC(4, random_state=0), 300, (30, 40)),
}


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("case", CASES)
def test_coarse_products_cost_no_more_passes(case, monkeypatch):
    model, *shape = CASES[case]
    views, truth = tensors(*shape)
    if case.endswith("fourier"):
        # On shuffled rows it finds no clusters, so any rounding moves k-means to another optimum.
        views = [view[np.argsort(truth, kind="stable")] for view in views]
    sweep, passes, labels = LocalBlocks.sweep, [], []

    def counted(*args, **kwargs):
        passes[-1] += 1
        return sweep(*args, **kwargs)

    monkeypatch.setattr(LocalBlocks, "sweep", counted)
    for products in (nullcontext(), TensorFloat32()):
        passes.append(0)
        with products:
            labels.append(model.fit_predict(views))
    assert passes[1] <= 1.2 * passes[0]
    assert mvt.metrics.score(*labels)["acc"] >= 0.98


def test_coarse_products_find_the_same_neighbours():
    points = 1 + 0.05 * torch.asarray(np.random.default_rng(0).normal(size=(300, 4))).float()
    expected = nearest_neighbours(points.double(), 5).indices
    with TensorFloat32():
        found = nearest_neighbours(points, 5)
    assert torch.equal(found.indices, expected)
    assert found.squared_distances.dtype == torch.float32


@pytest.mark.parametrize(
    ("case", "numbers", "waits"),
    [
        # Two residuals, the size of U, and a check of each view's Procrustes step.
        ("slrmvtc graph", 5, 1),
        ("slrmvtc graph with gaps", 5, 1),
        ("slrmvtc fourier", 5, 1),
        # It iterates on the host, so n × k numbers of each view go there and back.
        ("dtcmvsc wide", 2 * 450 * 8 * 2, 1),
        ("dtcmvsc tall", 0, 0),
    ],
)
def test_an_iteration_waits_for_the_device_at_most_once(case, numbers, waits):
    model, n_samples, widths = CASES[case.removesuffix(" with gaps")]
    views, counts = tensors(n_samples, widths)[0], []
    if case.endswith("gaps"):
        views[0][::9] = torch.nan

    def note(stage, *_):
        if stage == "Iterating":
            counts.append((transfers.numbers, transfers.waits))

    with Transfers() as transfers, progress.listening(note):
        clone(model).set_params(max_iter=4, tol=0).fit(views, compute=mvt.Compute(block_rows=128))
    assert min(counts[0]) > 0
    assert np.diff(counts, axis=0).tolist() == [[numbers, waits]] * 3


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("device", [None, "cpu"], ids=["in place", "on the host"])
def test_half_precision_views_are_computed_in_float32(estimator, dtype, device):
    views = [view.to(dtype) for view in tensors(200, (12, 8))[0]]
    expected = estimator.fit_predict([view.float().numpy() for view in views])
    estimator.fit(views, compute=mvt.Compute(device=device))
    assert estimator.embedding_.dtype == np.float32
    assert mvt.metrics.score(expected, estimator.labels_)["acc"] >= 0.99


def test_half_precision_views_can_be_explained_and_placed():
    views = [view.bfloat16() for view in tensors(200, (12, 8))[0]]
    model = mvt.MultiViewClustering(4, random_state=0).fit(views)
    exact = [view.float().numpy() for view in views]
    assert mvt.explain.markers(model, views).equals(mvt.explain.markers(model, exact))
    assert (model.predict(views) == model.predict(exact)).all()


def test_a_device_without_float64_gives_the_same_labels(estimator, views):
    xp = pytest.importorskip("array_api_strict")
    views = [view.astype(np.float32) for view in views]
    expected = estimator.fit_predict(views)
    placed = [xp.asarray(view, device=xp.Device("no_float64")) for view in views]
    assert (estimator.fit_predict(placed) == expected).all()


def test_labels_may_live_on_a_device():
    xp = pytest.importorskip("array_api_strict")
    data = mvt.datasets.make_views(100, separation=0.3, random_state=0)
    model = mvt.MultiViewClustering(5, random_state=0).fit(data)
    on_host = data.labels, model.labels_
    truth, labels = (xp.asarray(values, device=xp.Device("device1")) for values in on_host)
    assert mvt.metrics.score(truth, labels) == mvt.metrics.score(*on_host)
    assert mvt.metrics.match_clusters(truth, labels) == mvt.metrics.match_clusters(*on_host)
    agreement = mvt.evaluation.neighbor_agreement
    assert agreement(data, labels) == agreement(data, model.labels_)
    assert mvt.explain.confusion(model, truth).equals(mvt.explain.confusion(model, data.labels))
    assert data.per_sample(truth, "batch").tolist() == data.labels.tolist()
