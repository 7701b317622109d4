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
KINDS = {
    "measurements": (lambda rng: rng.normal(size=(N, 40)) * rng.lognormal(0, 2, 40), "standard"),
    "one unit": (lambda rng: rng.normal(size=(N, 40)), "damped"),
    "components": (lambda rng: rng.normal(size=(N, 30)) / np.arange(1, 31), "centre"),
    "intensities": (lambda rng: rng.lognormal(18, 1.5, (N, 40)), "shifted-log"),
    "methylation": (lambda rng: rng.beta(0.5, 0.5, (N, 300)), "damped"),
    "copy numbers": (lambda rng: rng.integers(-2, 3, (N, 300)), "centre"),
    "mutations": (lambda rng: rng.poisson(0.1, (N, 80)), "presence"),
    "a genome's mutations": (lambda rng: rng.poisson(1 / np.arange(1, 900), (N, 899)), "presence"),
    "peaks": (lambda rng: rng.poisson(0.05, (N, 20_000)), "peaks"),
    "a few positive columns": (lambda rng: rng.uniform(size=(N, 4)), "standard"),
    "histograms": (lambda rng: rng.dirichlet(np.ones(64), N), "sqrt"),
    "pixels": (lambda rng: rng.integers(256, size=(N, 64)), "sqrt"),
    "yes or no": (lambda rng: rng.random((N, 40)) < 0.4, "centre"),
    "words": (lambda rng: rng.poisson(0.05, (N, 1000)), "tfidf"),
    "bulk reads": (lambda rng: rng.poisson(rng.lognormal(3, 2, 500), (N, 500)), "log"),
    "a cell's reads": (lambda rng: rng.poisson(rng.lognormal(-6, 3.5, 5000), (N, 5000)), "log"),
    "antibodies": (lambda rng: rng.poisson(rng.lognormal(3, 1.5, (N, 12))), "clr"),
}
STORES = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


@STORES
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_its_scaling(kind, store):
    make, expected = KINDS[kind]
    view = store(make(np.random.default_rng(0)))
    assert MultiViewClustering(2).fit([view]).scaling_ == [expected]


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
