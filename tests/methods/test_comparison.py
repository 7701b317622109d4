"""Each comparison method by what defines it: its constraints, its descent, or a transcription."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import comparison as reference
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from shapes import N_CLUSTERS, clustered

import mvtensor as mvt
from mvtensor.cli.app import main
from mvtensor.evaluation import LabelFreeSearch
from mvtensor.methods.comparison.fastmice import transfer_cut
from mvtensor.methods.comparison.smera_mvc import Mera
from mvtensor.methods.comparison.tpch import shrink_enhanced
from mvtensor.methods.registry import BUILT_IN
from mvtensor.ops.linalg import unit_rows

NAMES = [name for name, path in BUILT_IN.items() if ".comparison." in path]
ORDERED = {"tpch", "s2mvtc", "smera-mvc", "cfmvc-etr", "orth-ntf"}
VIEWS = clustered(81, (14, 20, 17), separation=0.7)[0]


def make(name, **settings):
    return mvt.methods.get(name)(N_CLUSTERS, random_state=0, **settings)


def fit(name, views=VIEWS, **settings):
    variables = {}
    settings |= {"row_order": "given"} if name in ORDERED else {}
    return make(name, **settings).fit(views, variables=variables), variables


@cache
def on_sorted_rows(name):
    views, truth = clustered(160, (20, 30, 16), separation=1.5)
    order = np.argsort(truth, kind="stable")
    return make(name).fit([view[order] for view in views]), truth[order]


def assert_orthonormal_columns(*matrices):
    for matrix in matrices:
        assert_allclose(matrix.conj().T @ matrix, np.eye(matrix.shape[1]), atol=1e-6)


def assert_rows_on_simplex(*matrices):
    for matrix in matrices:
        assert matrix.min() >= 0
        assert_allclose(matrix.sum(axis=-1), 1)


def assert_falls_to(model, expected):
    objectives = np.array([record["objective"] for record in model.history_])
    assert (np.diff(objectives) <= 1e-9 * np.abs(objectives[1:])).all()
    assert objectives[-1] < objectives[0]
    assert objectives[-1] == pytest.approx(expected)


def squared(matrix):
    return np.sum(matrix**2)


def test_there_are_fifteen_and_five_can_read_the_row_order():
    assert len(NAMES) == 15
    assert {name for name in NAMES if make(name).traits.reads_row_order} == ORDERED


@pytest.mark.parametrize("name", NAMES)
def test_the_defaults_find_plain_clusters(name):
    model, truth = on_sorted_rows(name)
    assert mvt.metrics.score(truth, model.labels_)["acc"] > (0.75 if name in ORDERED else 0.95)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_saves_and_says_that_it_places_no_new_samples(name, tmp_path):
    model, _ = on_sorted_rows(name)
    mvt.save(model, tmp_path / "model.npz")
    loaded = mvt.load(tmp_path / "model.npz")
    assert_array_equal(loaded.labels_, model.labels_)
    assert (loaded.get_params(), loaded.history_) == (model.get_params(), model.history_)
    with pytest.raises(mvt.InputError, match="labels only the samples that it was fitted on"):
        loaded.predict([np.ones((2, width)) for width in loaded.n_features_])


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
@pytest.mark.parametrize("name", NAMES)
def test_the_label_free_search_fits_every_point_of_the_grid(name):
    model = make(name, **{"n_clusterings" if name == "fastmice" else "max_iter": 2})
    results = LabelFreeSearch(model).fit(VIEWS).results_
    assert len(results) > 1
    assert results["score"].notna().all()


@pytest.mark.parametrize("name", ["3amvc", "cfmvc-etr", "cfmvc-etr --set row_order=given"])
def test_the_command_runs_one(name, tmp_path, capsys):
    np.savez(tmp_path / "views.npz", *VIEWS)
    line = f"cluster {tmp_path}/views.npz -k 4 --method {name} --no-report -o {tmp_path}/out"
    assert main(line.split()) == 0
    printed = " ".join("".join(capsys.readouterr()).split())
    assert ("depends on the row order" in printed) == ("given" in name)


@pytest.mark.parametrize("name", ["mvscge", "csmsc", "gmc", "ebmgc-gnf"])
def test_a_size_that_is_out_of_reach_is_refused_before_a_value_is_read(name):
    unread = np.broadcast_to(np.inf, (500_000, 5))
    with pytest.raises(mvt.InputError, match=r"500,000 samples.*--method auto"):
        make(name).fit([unread, unread])


def test_what_a_method_cannot_do_is_named():
    with pytest.raises(mvt.InputError, match="needs about"):
        make("awmvc").fit([np.ones((9000, 9))], compute=mvt.Compute(memory="1MB"))
    with pytest.raises(mvt.InputError, match="memory alone"):
        make("awmvc").fit(VIEWS, compute=mvt.Compute(workers=2))
    gapped = np.where(np.arange(81)[:, None] == 3, np.nan, VIEWS[1])
    with pytest.raises(mvt.InputError, match="needs every view"):
        make("awmvc").fit([VIEWS[0], gapped])


def test_mvscge_solves_its_sylvester_equations():
    views = [np.abs(view) for view in clustered(30, (40, 35))[0]]
    expected = reference.mvscge([view.T for view in views], N_CLUSTERS, 0.4, 0.05, 3)
    _, found = fit("mvscge", views, consensus=0.05, max_iter=3, tol=0)
    for (code, basis), z in zip(found["Z"], expected, strict=True):
        assert_allclose(basis @ code.T, z, atol=1e-8)


def test_mvscge_says_when_a_view_is_too_small_to_count():
    with pytest.warns(mvt.MvtensorWarning, match="1 of the 2 views are so small"):
        fit("mvscge", [VIEWS[0], VIEWS[1] / 10_000], max_iter=1)


@pytest.mark.parametrize("widths", [(6, 9), (50, 12, 45)])
def test_csmsc_matches_the_transcription(widths):
    views = [unit_rows(view) for view in clustered(40, widths)[0]]
    shared, specific = reference.csmsc([view.T for view in views], 0.01, 1, 100)
    _, found = fit("csmsc", views, lambda_shared=0.01, tol=0)
    assert np.abs(shared).max() > 0.01
    for (code, basis), expected in zip([found["C"], *found["D"]], [shared, *specific], strict=True):
        assert_allclose(basis @ code.T, expected, atol=1e-8)


@pytest.mark.parametrize("shape", [(3, 20, 6), (4, 21, 2)])
def test_the_enhanced_shrinkage_matches_the_transcription(shape):
    tensor = np.random.default_rng(0).normal(size=shape)
    expected = reference.enhanced_shrinkage(list(tensor.mT), 3)
    assert_allclose(shrink_enhanced(tensor, 3).mT, expected, atol=1e-9)


def test_tpch_ends_with_binary_codes_that_agree_with_their_copies():
    _, found = fit("tpch", tol=0)
    assert set(found["B"].ravel()) == {-1, 1}
    assert_allclose(found["A"], found["Q"], atol=0.05 * np.abs(found["Q"]).max())
    assert_allclose(found["E"], found["B"], atol=0.05)


def test_mvc_wa_lowers_its_objective_on_the_simplex():
    model, found = fit("mvc-wa", scaling=None, tol=0, max_iter=8)
    assert_rows_on_simplex(*found["Z"], found["w"] / N_CLUSTERS)
    parts = zip(VIEWS, found["Z"], found["w"], found["A"], strict=True)
    assert_falls_to(model, sum(squared(x - z * w @ a) + 2 * squared(w @ a) for x, z, w, a in parts))


def test_3amvc_lowers_its_objective_with_orthonormal_anchors():
    views = clustered(81, (90, 100), separation=0.5)[0]
    model, found = fit("3amvc", views, scaling=None, beta=5)
    assert_rows_on_simplex(*found["Z"], found["fused"])
    assert_orthonormal_columns(*(a.T for a in found["A"]))
    parts = zip(views, found["Z"], found["A"], strict=True)
    assert_falls_to(model, sum(squared(x - z @ a) + 5 * squared(z) for x, z, a in parts))


def test_bmvc_lowers_its_objective_with_binary_codes():
    model, found = fit("bmvc")
    assert set(found["B"].ravel()) == set(found["C"].ravel()) == {-1, 1}
    assert_rows_on_simplex(found["a"])
    assert_array_equal(np.argmax(found["B"] @ found["C"].T, axis=1), model.labels_)
    assert (np.diff([record["objective"] for record in model.history_]) <= 1e-9).all()


def test_awmvc_lowers_its_objective_under_fixed_weights():
    joined = np.hstack(VIEWS) / len(VIEWS)

    def objective(found, weights):
        parts = zip(found["Z"], found["W"], weights["a"], weights["b"], strict=True)
        return sum(
            a**2 / 2 * squared(joined - z @ z.T @ joined) - b * np.vdot(found["M"], z @ w)
            for z, w, a, b in parts
        )

    earlier, later = (fit("awmvc", scaling=None, max_iter=count)[1] for count in (2, 3))
    assert objective(later, earlier) < objective(earlier, earlier)
    assert_orthonormal_columns(later["M"], *later["Z"], *later["W"])
    assert_rows_on_simplex(later["a"], later["b"] ** 2)


def test_fpmvs_cag_lowers_its_objective_under_its_constraints():
    model, found = fit("fpmvs-cag", scaling=None, exact_step=True)
    assert_rows_on_simplex(found["Z"], found["a"])
    assert_orthonormal_columns(found["A"], *(w.T for w in found["W"]))
    parts = zip(VIEWS, found["W"], found["a"], strict=True)
    fits = (a**2 * squared(x - found["Z"] @ found["A"] @ w) for x, w, a in parts)
    assert_falls_to(model, sum(fits))


def test_fpmvs_cag_is_not_decided_by_a_narrow_view():
    views, truth = clustered(160, (60, 50), separation=1)
    model, found = fit("fpmvs-cag", [*views, np.random.default_rng(0).normal(size=(160, 4))])
    assert_rows_on_simplex(found["Z"], found["a"])
    assert mvt.metrics.score(truth, model.labels_)["acc"] > 0.95


def test_s2mvtc_keeps_z_scores_and_low_frequencies():
    model, found = fit("s2mvtc", n_bands=5)
    for rows in (found["B"], found["mean"]):
        assert_allclose(rows.mean(axis=-1), 0, atol=1e-12)
        assert_allclose(rows.std(axis=-1, ddof=1), 1)
    expected = np.fft.fft(found["B"], axis=1)
    expected[:, 5:-4] = 0
    assert_allclose(np.fft.fft(found["Y"], axis=1), expected, atol=1e-9)
    assert model.history_[-1]["objective"] < model.history_[0]["objective"]


@pytest.mark.parametrize("balance", [1, 5])
def test_ebmgc_gnf_ends_where_no_single_move_lowers_its_cut(balance):
    model, found = fit("ebmgc-gnf", balance=balance)
    graphs = [graph.toarray() for graph in found["S"]]
    laplacians = np.array([np.diag(graph.sum(axis=1)) - graph for graph in graphs])

    def cuts(labels):
        y = np.eye(N_CLUSTERS)[labels]
        return np.einsum("ic,vic->vc", y, laplacians @ y) @ y.sum(axis=0) ** -balance

    costs = np.sqrt(2 * cuts(model.labels_))
    assert model.history_[-1]["objective"] == pytest.approx(costs.sum())
    assert costs.sum() <= model.history_[0]["objective"] * (1 + 1e-9)
    for node, cluster in np.ndindex(found["nodes"].max() + 1, N_CLUSTERS):
        moved = np.where(found["nodes"] == node, cluster, model.labels_)
        if len(set(moved)) == N_CLUSTERS:
            assert cuts(moved) @ (1 / costs) >= cuts(model.labels_) @ (1 / costs) * (1 - 1e-6)


def test_smera_mvc_meets_its_constraints():
    _, found = fit("smera-mvc", scaling=None, rank=3)
    assert found["Z"].min() >= 0
    assert_orthonormal_columns(*(a.T for a in found["A"]))
    for x, z, a, e in zip(VIEWS, found["Z"], found["A"], found["E"], strict=True):
        assert_allclose(z @ a + e, x, atol=1e-4)
    assert_allclose(found["Y"], found["Z"], atol=0.01)


def test_a_mera_fits_better_with_each_sweep_and_than_without_its_disentangler():
    tensor = np.random.default_rng(0).random((3, 42, 4))
    network = Mera(6, 2, np.random.default_rng(0))
    errors = [squared(network.approximate(tensor) - tensor) for _ in range(5)]
    unfolded = tensor.reshape(3, 7, 6, 4).transpose(1, 3, 2, 0).reshape(28, 18)
    assert (np.diff([squared(np.linalg.svdvals(unfolded)[2:]), *errors]) < 0).all()
    assert_orthonormal_columns(network.left, network.right, network.disentangler)


def test_cfmvc_etr_matches_the_transcription_and_meets_its_constraints():
    views = [unit_rows(view) for view in VIEWS]
    common, noise = reference.cfmvc_etr([view.T for view in views], N_CLUSTERS, 1e-3, 0.1, 0.1, 16)
    _, found = fit("cfmvc-etr", views, alpha=1e-3, max_iter=16)
    assert_allclose(found["Z"].mT, common, atol=1e-6)
    assert_allclose(np.hstack(found["E"]).T, np.vstack(noise), atol=1e-6)
    model, found = fit("cfmvc-etr", views)
    assert model.converged_
    assert_orthonormal_columns(*found["Z"], *(a.T for a in found["A"]))
    assert_allclose(found["J"], found["Z"], atol=1e-6)
    for x, z, a, e in zip(views, found["Z"] + found["B"], found["A"], found["E"], strict=True):
        assert_allclose(z @ a + e, x, atol=1e-5)


@pytest.mark.parametrize("n_views", [2, 3])
def test_orth_ntf_is_orthogonal_and_nearly_non_negative(n_views):
    model, found = fit("orth-ntf", VIEWS[:n_views], lambda_rank=1)
    assert_orthonormal_columns(*np.fft.fft(found["H"], axis=0))
    assert_rows_on_simplex(*found["S"])
    assert found["Q"].min() >= 0
    assert_allclose(found["H"], found["Q"], atol=0.05)
    assert_allclose(found["H"], found["J"], atol=1e-3)
    assert mvt.metrics.score(found["Q"].mean(axis=0).argmax(axis=1), model.labels_)["acc"] == 1


def test_gmc_ends_with_one_component_a_cluster():
    model, found = fit("gmc")
    assert_rows_on_simplex(found["U"])
    assert_orthonormal_columns(found["F"])
    assert_array_equal(connected_components(found["U"], directed=False)[1], model.labels_)
    symmetric = (found["U"] + found["U"].T).toarray()
    assert_allclose(symmetric @ found["F"], symmetric.sum(axis=1)[:, None] * found["F"], atol=1e-4)


def test_gmc_says_when_it_has_other_components_than_clusters():
    with pytest.warns(mvt.MvtensorWarning, match="1 connected components, not 4"):
        model, _ = fit("gmc", n_neighbors=60, max_iter=1)
    assert len(set(model.labels_)) == N_CLUSTERS


def test_the_transfer_cut_is_that_of_the_whole_bipartite_graph():
    links = np.random.default_rng(0).random((30, 9)) ** 4
    scaled = links / np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=0)))
    left, values, _ = np.linalg.svd(scaled, full_matrices=False)
    expected, actual = unit_rows((left * values)[:, :3]), transfer_cut(sparse.csr_array(links), 3)
    assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-9)


def test_fastmice_merges_base_clusterings_of_k_to_2k_clusters():
    _, found = fit("fastmice", n_clusterings=8)
    counts = [len(set(base)) for base in found["bases"]]
    assert len(counts) == 8
    assert N_CLUSTERS <= min(counts) < max(counts) <= 2 * N_CLUSTERS
