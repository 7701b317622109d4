import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import kneighbors_graph

import mvtensor as mvt
from mvtensor.core.data import as_data
from mvtensor.methods.relations import view_kinds
from mvtensor.methods.relations.links import strongest_links

CLASSES = np.arange(300) % 3


def features(separation=1.3, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(CLASSES), 30))
    return noise + separation * np.eye(3, 30)[CLASSES]


def fit(views, **settings):
    return mvt.MultiViewClustering(3, random_state=0, **settings).fit(views)


def test_a_graph_and_faint_features_give_what_neither_does_alone(planted):
    table, graph = features(2), planted(CLASSES, degree=6, within=0.6)
    both = fit([table, graph])
    assert both.kinds_[1] == "graph"
    alone = max(ari(CLASSES, fit([view]).labels_) for view in (table, graph))
    assert ari(CLASSES, both.labels_) > alone + 0.1


@pytest.mark.parametrize("beside", [[], [features(0)]], ids=["alone", "beside noise"])
def test_a_graph_finds_its_own_communities(planted, beside):
    assert ari(CLASSES, fit([*beside, planted(CLASSES)]).labels_) > 0.95


def test_equal_cliques_are_told_apart():
    cliques = sparse.block_diag([np.ones((150, 150))] * 3)
    assert ari(np.arange(450) // 150, fit([cliques]).labels_) == 1


@pytest.mark.parametrize("n_dimensions", [None, 2, 10])
def test_a_graph_of_noise_is_left_out(planted, n_dimensions):
    table, graph = features(3), planted(CLASSES, within=0)
    if n_dimensions:
        graph = kneighbors_graph(features(0, seed=1)[:, :n_dimensions], 10)
    with pytest.warns(mvt.MvtensorWarning, match="'view2' was left out"):
        model = fit([table, graph])
    assert model.view_weights_.tolist() == [1, 0]
    assert ari(fit([table]).labels_, model.labels_) > 0.95


def test_a_clouds_own_neighbours_do_not_make_clusters_of_it():
    cloud = features(0) * np.linspace(2, 0.5, 30)
    with pytest.warns(mvt.MvtensorWarning) as caught:
        model = fit([cloud, kneighbors_graph(cloud, 15)])
    assert "nearest neighbours in another view" in str(caught[0].message)
    assert not model.has_clusters_


def test_a_random_graph_alone_is_called_arbitrary(planted):
    with pytest.warns(mvt.MvtensorWarning) as caught:
        fit([planted(CLASSES, within=0)])
    assert "may be arbitrary" in str(caught[0].message)


def test_the_table_of_a_graph_ignores_order_unit_and_storage(planted):
    table, graph = features(), planted(np.arange(300) % 3)
    order = np.random.default_rng(0).permutation(300)

    def rows(views):
        tables, _ = mvt.MultiViewClustering(3)._tables(as_data(views), None)
        return next(steps.graph.rows for steps in tables.relations.steps if steps.graph)

    again = rows([1e-3 * graph[order][:, order].toarray(), table[order]])
    np.testing.assert_allclose(again, rows([table, graph])[order], atol=1e-3)


def test_a_dense_affinity_keeps_each_samples_strongest_links():
    closeness = 100 - squareform(pdist(np.arange(49.0)[:, None]))
    for matrix in (closeness, sparse.csr_array(closeness)):
        links = strongest_links("g", matrix)
        # Nine are asked for, and the tenth ties with the ninth.
        assert links[[24]].indices.tolist() == [*range(19, 24), *range(25, 30)]


def test_square_matrices_are_recognised(planted):
    points, graph = features(3), planted(CLASSES)
    distances = squareform(pdist(points))
    views = [graph, sparse.triu(graph, 1), np.corrcoef(points), distances, np.tril(distances)]
    views += [np.random.default_rng(0).poisson(1, (300, 300))]
    kinds = ["graph", "graph", "graph", "distances", "distances", "auto"]
    assert view_kinds(as_data(views)) == kinds


def test_distances_declared_as_a_graph_are_refused():
    with pytest.raises(mvt.InputError, match='Its kind is "distances"'):
        fit([squareform(pdist(features(3)))], kinds="graph")


def test_the_distances_to_neighbours_in_an_anndata_count_as_a_graph():
    distances = squareform(pdist(features(5)))
    distances[distances > np.sort(distances)[:, [10]]] = 0
    cells = anndata.AnnData(features(0, seed=1), obsp={"distances": sparse.csr_array(distances)})
    model = fit(cells, kinds={"distances": "distances"})
    assert model.kinds_[1] == "graph"
    assert ari(CLASSES, model.labels_) > 0.95
    assert ari(model.labels_, model.predict(cells)) > 0.95
    assert set(mvt.explain.markers(model, cells)["view"]) == {"X"}


def test_new_samples_come_with_links_to_the_fitted_or_to_each_other(planted, tmp_path):
    table, graph = features(), planted(CLASSES, degree=30)
    mvt.save(fit([table[:180], graph[:180, :180]]), tmp_path / "model.npz")
    model = mvt.load(tmp_path / "model.npz")
    assert ari(model.labels_, model.predict([table[:180], graph[:180, :180]])) > 0.98
    for links in (graph[180:, :180], graph[180:, 180:]):
        assert ari(CLASSES[180:], model.predict([table[180:], links])) > 0.9
    assert len(model.predict([table[180:], None])) == 120
    with pytest.raises(mvt.InputError, match="links to the 180 fitted samples"):
        model.predict([table[180:], graph[180:, :50]])


def test_links_to_fitted_samples_are_matched_by_id(planted):
    ids = [f"s{i}" for i in range(300)]
    graph = pd.DataFrame(planted(CLASSES, degree=30).toarray(), ids, ids)
    model = fit({"links": graph.iloc[:200, :200]})
    assert ari(CLASSES[200:], model.predict({"links": graph.iloc[200:, ::-1]})) > 0.95
    with pytest.raises(mvt.InputError, match="do not place these samples"):
        model.predict({"links": graph.iloc[200:, 200:]})


def test_a_fit_on_a_graph_alone_is_explained(planted, tmp_path):
    views = [planted(CLASSES[:90], within=1)]
    model = fit(views)
    assert mvt.explain.markers(model, views).empty
    assert mvt.explain.top_features(model, views).shape == (90, 0)
    assert mvt.explain.view_agreement(model, views)["agreement"].min() > 0.9
    mvt.write_report(model, views, tmp_path / "report.html", n_resamples=1, study=True)
    assert ">graph<" in (tmp_path / "report.html").read_text()
