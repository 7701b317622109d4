import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.manifold import trustworthiness

import mvtensor as mvt
from mvtensor import explain
from mvtensor.explain.resampling import best_overlaps
from mvtensor.explain.sampling import choose_rows


def test_sizes_and_assignments_follow_the_fit(model, truth, cluster_of):
    sizes = explain.cluster_sizes(model)
    assert [sizes["size"][cluster_of[name]] for name in "abc"] == [50, 40, 30]
    assert explain.assignments(model)["cluster"].to_dict() == truth.map(cluster_of).to_dict()


def test_the_least_certain_come_first_with_each_views_verdict(model, tables, truth, cluster_of):
    confidence = explain.least_certain(model, tables, n_samples=7)["confidence"]
    np.testing.assert_array_equal(confidence, np.sort(model.confidence_)[:7])
    odd = truth.index[truth == "b"][0]
    lipids = tables["lipids"].drop("s119")
    lipids.loc[odd] = lipids[truth[:-1] == "a"].mean()
    table = explain.least_certain(model, tables | {"lipids": lipids}, n_samples=1000)
    assert table["by_genes"].to_dict() == truth.map(cluster_of).to_dict()
    assert table["by_lipids"][odd] == cluster_of["a"]
    assert table.index[table["by_lipids"].isna()].tolist() == ["s119"]


def test_markers_name_the_planted_features_in_the_inputs_units(model, tables, truth, cluster_of):
    markers = explain.markers(model, tables, n_features=2)
    genes = tables["genes"]
    scaled = pd.DataFrame(model._scalers_[0].apply(genes.to_numpy()), genes.index, genes.columns)
    for name in "abc":
        own, is_member = markers[markers["cluster"] == cluster_of[name]], truth == name
        values = genes[f"gene_{name}"]
        inside, outside = scaled[values.name][is_member], scaled[values.name][~is_member]
        spread = np.sqrt((inside.var(ddof=0) + outside.var(ddof=0)) / 2)
        effect = (inside.mean() - outside.mean()) / spread
        assert own["view"].value_counts().tolist() == [2, 2]
        assert own.iloc[0]["feature"] == f"gene_{name}"
        assert own.iloc[0][["effect", "mean", "mean_elsewhere"]].tolist() == pytest.approx(
            [effect, values[is_member].mean(), values[~is_member].mean()], rel=1e-4
        )


def test_marker_effects_show_each_clusters_features_in_every_cluster(model, tables, cluster_of):
    effects = explain.marker_effects(model, tables, n_features=1)
    assert list(effects) == [("genes", f"gene_{n}") for n in sorted("abc", key=cluster_of.get)]
    np.testing.assert_array_equal(effects > 0, np.eye(3))
    strongest = explain.markers(model, tables).groupby("cluster")["effect"].first()
    np.testing.assert_allclose(np.diag(effects), strongest)


def test_a_marker_mean_leaves_out_missing_cells(model, tables, truth, cluster_of):
    genes = tables["genes"].copy()
    genes.iloc[::4, 0] = np.nan
    markers = explain.markers(model, tables | {"genes": genes}).set_index(["cluster", "feature"])
    expected = genes["gene_a"][truth == "a"].mean()
    assert markers["mean"][cluster_of["a"], "gene_a"] == pytest.approx(expected)


def test_markers_are_the_same_for_sparse_copies(fit, tables):
    dense = [table.clip(lower=0).to_numpy(copy=True) for table in tables.values()]
    dense[0][::7, 1] = dense[1][5] = np.nan
    model = fit(dense)
    pd.testing.assert_frame_equal(
        explain.markers(model, dense),
        explain.markers(model, [sparse.csr_array(view) for view in dense]),
        rtol=1e-4,
    )


def test_rows_views_and_columns_in_another_order_are_matched_by_name(model, tables):
    shuffled = {name: tables[name].iloc[::-1, ::-1] for name in ["lipids", "genes"]}
    pd.testing.assert_frame_equal(explain.markers(model, shuffled), explain.markers(model, tables))


def test_other_data_than_the_fitted_is_refused(model, tables):
    with pytest.raises(mvt.InputError, match="not the 120"):
        explain.markers(model, {name: table[:50] for name, table in tables.items()})
    with pytest.raises(mvt.InputError, match="fitted on the views 'genes', 'lipids'"):
        explain.markers(model, [tables["genes"]])


def test_agreement_shows_which_clusters_a_view_confuses(model, tables, cluster_of):
    table = explain.view_agreement(model, tables).set_index(["view", "cluster"])
    assert table.loc["genes", "agreement"].min() == 1
    assert table.loc[("lipids", cluster_of["a"]), "agreement"] == 1
    assert table.loc[("lipids", cluster_of["c"]), "agreement"] < 0.7
    assert table.loc[("lipids", cluster_of["c"]), "confused_with"] == cluster_of["b"]


def test_a_view_has_no_say_on_a_cluster_that_lacks_it(model, tables, truth, cluster_of):
    partial = tables | {"lipids": tables["lipids"][truth != "c"]}
    agreement = explain.view_agreement(model, partial).set_index(["view", "cluster"])["agreement"]
    assert agreement.index[agreement.isna()].tolist() == [("lipids", cluster_of["c"])]
    markers = explain.markers(model, partial)
    assert set(markers["view"][markers["cluster"] == cluster_of["c"]]) == {"genes"}


def test_real_clusters_are_stable_and_slices_of_noise_are_not(model, fit, tables):
    assert explain.stability(model, tables, n_resamples=2)["lowest"].min() > 0.95
    noise = list(np.random.default_rng(0).normal(size=(2, 120, 10)))
    assert explain.stability(fit(noise, n_clusters=5), noise)["stability"].mean() < 0.6


def test_overlap_is_jaccard_with_the_best_match():
    overlaps = best_overlaps(np.array([0, 0, 0, 1, 1]), np.array([1, 1, 0, 0, 0]), 3)
    np.testing.assert_allclose(overlaps, [2 / 3, 2 / 3, np.nan])


def test_confusion_matches_by_id_and_puts_matches_on_the_diagonal(model, truth):
    table = explain.confusion(model, truth[::-1].where(lambda classes: classes != "b"))
    assert dict(zip(table.index, np.diag(table), strict=True)) == {"a": 50, "c": 30}
    assert table.to_numpy().sum() == 80


def test_a_sample_of_rows_includes_a_rare_cluster():
    labels = np.zeros(100_000, dtype=int)
    labels[[5, 50_000, 99_999]] = 1
    rows = choose_rows(labels, 100)
    assert len(rows) <= 103
    assert labels[rows].sum() == 3


def test_the_map_keeps_neighbours_together(model, monkeypatch):
    monkeypatch.setattr("mvtensor.explain.maps._N_ANCHORS", 200)
    data = mvt.datasets.make_views(500, (12,), 12, separation=3, random_state=0)
    wide = copy.copy(model)
    wide.embedding_, wide.labels_ = data.views[0], data.labels
    wide.sample_ids_, wide.confidence_ = None, np.ones(500)
    places = explain.sample_map(wide)
    assert places.attrs["method"] == "t-SNE"
    assert trustworthiness(data.views[0], places[["x", "y"]], n_neighbors=15) > 0.97


def test_annotate_writes_by_id_and_survives_a_file(model, tables, tmp_path):
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    genes = tables["genes"][::-1].rename({"s119": "stranger"})
    with mudata.set_options(pull_on_update=False):
        mdata = mudata.MuData({"genes": anndata.AnnData(genes)})
        explain.annotate(mdata, model)
        mdata.write(tmp_path / "x.h5mu")
        mdata = mudata.read(tmp_path / "x.h5mu")
    assert mdata.obs["mvtensor"].dtype == "category"
    assert mdata.obs["mvtensor"][1:].tolist() == [str(label) for label in model.labels_[-2::-1]]
    assert pd.isna(mdata.obs["mvtensor"]["stranger"])
    np.testing.assert_array_equal(mdata.obsm["X_mvtensor"][1:], model.embedding_[-2::-1])


def test_a_wide_table_of_mostly_zeros_is_sampled_whole(fit, tables, monkeypatch):
    monkeypatch.setattr("mvtensor.explain.sampling._FEWEST_WIDE_ROWS", 10)
    padded = [np.pad(tables["genes"].to_numpy(), [(0, 0), (0, 991)])]
    model = fit(padded)
    expected = explain.markers(model, [sparse.csr_array(padded[0])])
    monkeypatch.setattr("mvtensor.explain.sampling._MAX_CELLS", 3000)
    pd.testing.assert_frame_equal(explain.markers(model, padded), expected)
