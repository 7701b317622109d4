import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.metrics import adjusted_rand_score

from mvtensor import DTCMVSC, MultiViewClustering, MvtensorWarning, load, save
from mvtensor.core.blocks import open_blocks
from mvtensor.core.data import as_data
from mvtensor.ops.linalg import dense
from mvtensor.ops.scaling import describe_views, fit_scaler, fit_scalers, survey
from mvtensor.ops.scaling.flaws import repeated_rows
from mvtensor.ops.scaling.level import dip_score
from mvtensor.ops.scaling.probe import Probe, sorted_quantiles

N = 120


def shares(counts):
    return counts / counts.sum(axis=1, keepdims=True)


def reads(rng, mean, spread, width):
    depths = rng.lognormal(0, 0.5, (N, 1))
    return rng.poisson(depths * rng.lognormal(mean, spread, width), (N, width))


def topics(rng):
    """Texts with a few words that every one has."""
    rates = np.tile(0.3 / np.arange(3, 603) ** 0.5, (2, 1)) * (rng.random((2, 600)) < 0.5) * 6
    rates[:, :3] = 4
    return rng.poisson(rates[rng.integers(2, size=4 * N)] * np.where(np.arange(600) < 3, 1, 0.7))


def long_texts(rng):
    """They span as much as shallow reads do, but each text has favourite words."""
    return rng.poisson(rng.gamma(0.1, 10, (N, 3000)) * rng.lognormal(-2.4, 0.8, 3000))


def form(rng):
    answers = np.eye(3)[rng.integers(3, size=(N, 8))].reshape(N, -1)
    return np.column_stack([rng.normal(60, 9, N).round(), rng.lognormal(10, 1, N).round(), answers])


VIEWS = {
    "own units": ("measurements", lambda rng: rng.normal(5, 1, (N, 40)) * rng.lognormal(0, 2, 40)),
    "a few columns": ("measurements", lambda rng: rng.uniform(size=(N, 4))),
    "a form": ("mixed", form),
    "embeddings": ("one-unit", lambda rng: rng.normal(size=(N, 40))),
    "components": ("one-unit", lambda rng: rng.normal(size=(N, 30)) / np.arange(1, 31)),
    "intensities": ("one-unit", lambda rng: rng.lognormal(18, 1.5, (N, 40))),
    "non-detects": ("one-unit", lambda rng: (x := rng.normal(22, 1, (N, 40))) * (x > 21)),
    "methylation": ("one-unit", lambda rng: rng.beta(0.5, 0.5, (N, 300))),
    "copy numbers": ("one-unit", lambda rng: rng.integers(-2, 3, (N, 300))),
    "pixels": ("one-unit", lambda rng: rng.integers(256, size=(N, 64))),
    "yes or no": ("binary", lambda rng: rng.random((N, 40)) < 0.4),
    "mutations": ("binary", lambda rng: rng.poisson(0.1, (N, 80))),
    "a genome's mutations": ("binary", lambda rng: rng.poisson(1 / np.arange(1, 900), (N, 899))),
    "words": ("words", lambda rng: rng.poisson(0.05, (N, 1000))),
    "words with stop words": ("words", topics),
    "long texts": ("words", long_texts),
    "peaks": ("words", lambda rng: reads(rng, -3, 0.3, 5000)),
    "histograms": ("counts", lambda rng: rng.dirichlet(np.ones(64), N)),
    "bulk reads": ("counts", lambda rng: reads(rng, 3, 2, 500)),
    "a cell's reads": ("counts", lambda rng: reads(rng, -6, 3.5, 2000)),
    "shallow reads": ("counts", lambda rng: reads(rng, -4.2, 2.1, 6000)),
    "antibodies": ("counts", lambda rng: rng.poisson(rng.lognormal(3, 1.5, (N, 12)))),
    "logged reads": ("log-counts", lambda rng: np.log1p(1e4 * shares(reads(rng, -3, 2, 1000)))),
}
EACH_VIEW = pytest.mark.parametrize("name", VIEWS)


def made(name):
    return VIEWS[name][1](np.random.default_rng(0)).astype(float)


def scaled(view):
    return dense(fit_scaler(view, "auto").apply(view))


@EACH_VIEW
def test_each_view_is_of_its_kind_however_it_is_stored(name):
    view = made(name)
    for stored in (view, sparse.csr_array(view)):
        assert fit_scaler(stored, "auto").kind == VIEWS[name][0]


@EACH_VIEW
def test_unit_type_and_order_do_not_change_the_scaled_view(name):
    rng, view = np.random.default_rng(1), made(name)
    rows, columns = map(rng.permutation, view.shape)
    changed = (0.0037 * view[rows][:, columns]).astype(np.float32)
    np.testing.assert_allclose(scaled(changed), scaled(view)[rows][:, columns], atol=2e-4)


@pytest.mark.parametrize("name", ["own units", "a few columns", "a form"])
def test_a_column_of_a_mixed_table_may_have_any_unit(name):
    view = made(name)
    units = np.random.default_rng(1).lognormal(0, 3, view.shape[1])
    np.testing.assert_allclose(scaled(view * units), scaled(view), atol=1e-8)


@pytest.mark.parametrize("name", ["bulk reads", "a cell's reads", "antibodies"])
def test_counts_and_their_shares_are_scaled_alike(name):
    np.testing.assert_allclose(scaled(100 * shares(made(name))), scaled(made(name)), atol=1e-8)


def test_the_chance_variance_of_rare_genes_does_not_hide_the_types_of_shallow_cells():
    rng, types = np.random.default_rng(0), np.arange(400) % 4
    rates = rng.lognormal(-4.5, 2, 12_000) * np.where(rng.random((4, 12_000)) < 0.04, 2.5, 1)
    cells = sparse.csr_array(rng.poisson(rng.lognormal(0, 0.5, (400, 1)) * rates[types]))
    model = MultiViewClustering(4, kinds=["counts"], random_state=0).fit([cells])
    assert adjusted_rand_score(types, model.labels_) > 0.9


def test_the_sample_of_a_tall_view_ignores_row_order():
    def scaler_of(view):
        with open_blocks([view]) as blocks:
            return fit_scalers(blocks, survey(blocks, as_data([view])), ["auto"])[0]

    view = np.random.default_rng(0).lognormal(0, 1, (9000, 4))
    np.testing.assert_allclose(scaler_of(view).centre, scaler_of(view[::-1].copy()).centre)


@pytest.mark.parametrize("method", [MultiViewClustering, DTCMVSC])
def test_every_method_and_inspect_agree_on_the_kinds(method):
    views = {name: made(name) for name in ("intensities", "antibodies", "yes or no")}
    described = [view.scaling for view in describe_views(views)]
    assert method(2).fit(views).scaling_ == described == ["shifted-log", "log", "centre"]
    assert method(2, kinds={"antibodies": "words"}).fit(views).scaling_[1] == "tfidf"


def log_intensities(rng, effect=0.5):
    truth = np.arange(90) % 3
    effects = effect * rng.normal(size=(3, 300)) * (rng.random((3, 300)) < 0.3)
    return rng.normal(22, 2, 300) + effects[truth] + rng.normal(0, 0.6, (90, 300)), truth


def recovery(view, truth):
    """Of Ward's clusters on the scaled view, which no later stage can mend."""
    return adjusted_rand_score(truth, fcluster(ward(scaled(view)), truth.max() + 1, "maxclust"))


LOGGED_OR_NOT = pytest.mark.parametrize("unlog", [np.asarray, np.exp2], ids=["logged", "unlogged"])


@LOGGED_OR_NOT
@pytest.mark.parametrize("blank", [0, np.nan])
@pytest.mark.parametrize("pattern", ["at random", "the faintest", "absent from a group"])
def test_non_detects_neither_hide_groups_nor_are_lost(pattern, blank, unlog):
    rng = np.random.default_rng(0)
    view, truth = log_intensities(rng, 0 if pattern == "absent from a group" else 0.8)
    is_blank = {
        "at random": rng.random(view.shape) < 0.1,
        "the faintest": view + rng.normal(0, 0.5, view.shape) < 20,
        "absent from a group": (rng.random((3, 300)) < 0.1)[truth]
        | (rng.random(view.shape) < 0.05),
    }[pattern]
    assert recovery(np.where(is_blank, blank, unlog(view)), truth) > 0.9


@pytest.mark.parametrize("blank", [0, np.nan])
@pytest.mark.parametrize("size", [6, 15])
def test_proteins_that_a_whole_plex_missed_make_no_clusters(size, blank):
    rng = np.random.default_rng(0)
    view, truth = log_intensities(rng, 0.8)
    rates = np.where(view.mean(axis=0) < 22, 0.35, 0.1)
    is_blank = (rng.random((90 // size, 300)) < rates).repeat(size, axis=0)
    is_blank |= rng.random(view.shape) < 0.02
    assert recovery(np.where(is_blank, blank, view), truth) > 0.9


def test_small_groups_that_differ_only_in_their_gaps_are_no_plexes():
    rng, truth = np.random.default_rng(0), np.arange(90) % 6
    view = log_intensities(rng, 0)[0] + rng.normal(size=(90, 1))
    view[(rng.random((6, 300)) < 0.1)[truth]] = np.nan
    assert fit_scaler(view, "auto").has_non_detects


def test_gaps_at_random_take_the_mean_and_faint_ones_lie_below_the_readings():
    rng = np.random.default_rng(0)
    view, _ = log_intensities(rng)
    at_random = fit_scaler(np.where(rng.random(view.shape) < 0.1, np.nan, view), "auto")
    assert not at_random.has_non_detects
    assert np.mean(abs(at_random.fill - view.mean(axis=0))) < 0.1
    censored = fit_scaler(np.where(view < 20, np.nan, view), "auto")
    is_cut = abs(view.mean(axis=0) - 20) < 0.5
    expected = np.nanmean(np.where(view < 20, view, np.nan)[:, is_cut], axis=0)
    assert np.mean(abs(censored.fill[is_cut] - expected)) < 0.15


def test_a_fit_names_non_detects_and_a_named_scaling_leaves_them(tmp_path):
    view, _ = log_intensities(np.random.default_rng(0))
    views = {"proteins": (view + np.linspace(-1, 1, 90)[:, None]) * (view > 20)}
    with pytest.warns(MvtensorWarning, match="'proteins' was taken for intensities.*'damped'"):
        model = MultiViewClustering(3, random_state=0).fit(views)
    save(model, tmp_path / "model.mvt")
    np.testing.assert_array_equal(load(tmp_path / "model.mvt").predict(views), model.labels_)
    assert fit_scaler(views["proteins"], "damped").zero_fill is None


def test_the_zeros_of_a_dose_are_readings():
    rng = np.random.default_rng(0)
    table = rng.normal(50, 5, (N, 6))
    table[:40, 0] = 0
    assert fit_scaler(table, "auto").zero_fill is None


@LOGGED_OR_NOT
@pytest.mark.parametrize("draw", ["normal", "uniform"])
def test_a_smooth_level_makes_no_clusters(draw, unlog):
    rng = np.random.default_rng(0)
    view, truth = log_intensities(rng)
    loading = rng.normal(size=90) if draw == "normal" else rng.uniform(-2, 2, 90)
    assert recovery(unlog(view + loading[:, None]), truth) > 0.9


def test_a_level_stays_if_it_has_groups_or_is_all_there_is():
    rng = np.random.default_rng(0)
    structured, noise = (log_intensities(rng, effect)[0] for effect in (1, 0))
    assert fit_scaler(structured + (np.arange(90) < 40)[:, None], "auto").level is None
    assert fit_scaler(noise + rng.normal(size=(90, 1)), "auto").level is None


def test_the_dip_score_of_a_known_gap():
    # Windows of 5 steps span 5 within the runs and 45 across the gap; wider ones see less.
    values = np.r_[np.arange(10), 50 + np.arange(10)]
    assert dip_score(values) == pytest.approx(np.sqrt(10 * np.log(10**2 / 36)), rel=1e-6)


@pytest.mark.parametrize(("width", "depths"), [(300, (500, 50_000)), (4000, (200, 1500))])
def test_two_runs_of_different_depth_make_no_clusters(width, depths):
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    effects = rng.normal(size=(3, width)) * (rng.random((3, width)) < 0.4)
    rates = shares(
        np.exp(rng.normal(0, 2, width) + effects[truth] + rng.normal(0, 0.5, (90, width)))
    )
    view = rng.poisson(rates * rng.choice(depths, (90, 1)))
    assert adjusted_rand_score(truth, MultiViewClustering(3).fit_predict([view])) > 0.9


@pytest.mark.parametrize("telling", ["numbers", "answers"])
def test_neither_numbers_nor_answers_drown_the_other(telling):
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    numbers = rng.normal(size=(300, 4)) + (telling == "numbers") * 4 * np.eye(3, 4)[truth]
    is_true = rng.random((300, 8)) < (telling == "answers") * 0.8
    answers = np.eye(3)[np.where(is_true, truth[:, None], rng.integers(3, size=(300, 8)))]
    assert recovery(np.hstack([numbers, answers.reshape(300, -1)]), truth) > 0.9


@pytest.mark.parametrize("unit", [1, 0.37])
def test_copies_are_told_from_ties_in_any_unit(unit):
    rng, copied = np.random.default_rng(0), np.arange(60) // 2
    for view, expected in [(rng.normal(size=(30, 5)), 30), (rng.integers(4, size=(30, 3)), 0)]:
        checksums = np.unique(view[copied], axis=0, return_inverse=True)[1].ravel()
        assert repeated_rows([unit * view[copied]], checksums).sum() == expected


def test_sorted_quantiles_are_numpys():
    values, shares = np.random.default_rng(0).normal(size=37), [0, 0.05, 0.5, 0.999, 1]
    assert sorted_quantiles(np.sort(values), shares) == pytest.approx(np.quantile(values, shares))


def test_an_indicator_holds_zero_and_one_other_value():
    columns = [[0, 3, 3, np.nan], [0, -2, 0, -2], [0, 0, -1, 1], [-1, 0, 1, 2], [5] * 4, [0] * 4]
    assert Probe(np.transpose(columns)).is_indicator.tolist() == [True] * 2 + [False] * 4
