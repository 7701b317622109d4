import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from mvtensor import InputError, MultiViewClustering, metrics
from mvtensor.core.blocks import open_blocks
from mvtensor.core.data import absent_rows
from mvtensor.ops.linalg import dense
from mvtensor.ops.scaling import fit_scalers, statistics_of

N = 120
STORES = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def centred(view):
    return view - view.mean(axis=0)


def damped_roots(view):
    deviations = np.sqrt(view).std(axis=0)
    return centred(np.sqrt(view)) / (deviations + np.median(deviations))


FORMULAS = {
    None: lambda view: view,
    "standard": stats.zscore,
    "unit": normalize,
    "centre": centred,
    "sqrt": damped_roots,
    "tfidf": lambda view: centred(TfidfTransformer().fit_transform(np.log1p(view)).toarray()),
    "log": lambda view: centred(np.log1p(normalize(view, "l1") * view.sum(axis=1).mean())),
    "clr": lambda view: centred(centred(np.log1p(view).T).T),
}


@STORES
@pytest.mark.parametrize("name", FORMULAS)
def test_each_scaling_follows_its_formula(name, store):
    counts = np.random.default_rng(0).poisson(1.5, (50, 12)).astype(float)
    view = store(counts)
    with open_blocks([view]) as blocks:
        (scaler,) = fit_scalers(blocks, [statistics_of(view, absent_rows(view))], [name])
    np.testing.assert_allclose(dense(scaler.apply(view)), FORMULAS[name](counts), atol=1e-12)


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [("unit", ["unit", "unit"]), ([None, "auto"], [None, "standard"]), ({"b": "centre"}, None)],
)
def test_scalings_can_be_overridden(data, scaling, expected):
    model = MultiViewClustering(5, scaling=scaling).fit({"a": data.views[0], "b": data.views[1]})
    assert model.scaling_ == (expected or ["standard", "centre"])


@pytest.mark.parametrize(
    ("scaling", "message"), [({"rna": "log"}, "'rna'"), (["log"], "1 entries for 3 views")]
)
def test_a_scaling_that_does_not_fit_the_views_is_named(data, scaling, message):
    with pytest.raises(InputError, match=message):
        MultiViewClustering(5, scaling=scaling).fit(data.views)


@pytest.mark.parametrize("normalised", [False, True])
def test_a_few_marker_genes_among_thousands_are_found(normalised):
    rng = np.random.default_rng(0)
    truth, rates = rng.integers(4, size=600), np.tile(rng.lognormal(-3, 2, 6000), (4, 1))
    for cell_type, markers in enumerate(rng.permutation(6000)[:100].reshape(4, 25)):
        rates[cell_type, markers] += 1
    counts = rng.poisson(rates[truth] * rng.lognormal(0, 0.4, (600, 1)))
    view = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True)) if normalised else counts
    labels = MultiViewClustering(random_state=0).fit_predict([sparse.csr_array(view)])
    assert metrics.score(truth, labels)["ari"] > 0.95


@pytest.mark.filterwarnings("error")
def test_a_rare_one_among_small_values_is_no_code():
    view = np.random.default_rng(0).normal(0, 0.01, (N, 6))
    view[:30, 0] = 1
    assert MultiViewClustering(2, random_state=0).fit([view]).n_filled_cells_ == 0
