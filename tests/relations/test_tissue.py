import anndata
import mudata
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import mvtensor as mvt
from mvtensor.methods.relations.tissue import Neighbourhoods

KINDS = {"xy": "coordinates"}
GRID = np.indices((9, 9)).reshape(2, -1).T.astype(float)


def fit(views, method=mvt.MultiViewClustering, **options):
    return method(3, kinds=KINDS, random_state=0).fit(views, **options)


@pytest.fixture(scope="module")
def data():
    return mvt.datasets.make_tissue(600, 40, 3, random_state=0)


@pytest.fixture(scope="module")
def model(data):
    return fit(data)


def test_coordinates_turn_cell_types_into_domains(data, model):
    assert ari(data.labels, model.labels_) > 0.7
    assert ari(data.labels, mvt.MultiViewClustering(3).fit([data.views[0]]).labels_) < 0.4
    assert model.view_weights_.tolist() == [1, 0]
    assert model.n_features_ == [40, 2]


@pytest.mark.parametrize("name", ["dtcmvsc", "slrmvtc", "awmvc"])
def test_the_published_methods_find_domains_too(data, name):
    assert ari(data.labels, fit(data, mvt.methods.get(name)).labels_) > 0.65


def test_neighbours_on_a_grid_depend_on_no_order_or_unit():
    order = np.random.default_rng(0).permutation(len(GRID))
    weights = Neighbourhoods.of("xy", GRID, None).weights.toarray()
    again = Neighbourhoods.of("xy", 0.37 * GRID[order, ::-1] + 1e4, None).weights.toarray()
    np.testing.assert_allclose(again, weights[order][:, order], atol=1e-6)
    # The centre's 19th neighbour is √5 away, so one that is 1 away has the weight 1 − 1/5.
    assert weights[40, [40, 41, 42, 43]] == pytest.approx([1, 0.8, 0.2, 0])


def test_sections_do_not_touch():
    sections = np.arange(2 * len(GRID)) % 2
    near = Neighbourhoods.of("xy", GRID.repeat(2, axis=0), sections)
    np.testing.assert_allclose(near.mean(sections[:, None] * 1.0, 3)[:, 0], sections)


def test_a_sample_without_features_takes_its_neighbours():
    values = np.where(np.arange(81) == 40, np.nan, GRID[:, 0])[:, None]
    assert Neighbourhoods.of("xy", GRID, None).mean(values, 1)[40, 0] == pytest.approx(4)


def test_sections_that_overlap_are_kept_apart_by_the_batch():
    data = mvt.datasets.make_tissue(1000, 40, 3, n_sections=2, random_state=0)
    model = fit(data, batch="section")
    assert ari(data.labels, model.labels_) > 0.65
    assert ari(model.labels_, model.assign(data, batch="section").labels) > 0.95
    assert [text.get_text() for text in mvt.plots.tissue(model, data).texts] == [
        "section 1",
        "section 2",
    ]
    with pytest.warns(mvt.MvtensorWarning, match="The fit had 2 sections"):
        model.predict(data)


def test_the_order_of_rows_and_views_does_not_matter(data, model):
    order = np.random.default_rng(0).permutation(600)
    again = fit({"xy": data.views[1][order] / 7, "rna": data.views[0][order]})
    assert ari(model.labels_[order], again.labels_) > 0.95


def test_coordinates_that_tell_nothing_change_nothing():
    blobs = mvt.datasets.make_views(200, [20], 3, random_state=0)
    with pytest.warns(mvt.MvtensorWarning, match="shows no domains and was not smoothed"):
        model = fit({"rna": blobs.views[0], "xy": np.random.default_rng(1).random((200, 2))})
    assert ari(mvt.MultiViewClustering(3, random_state=0).fit(blobs).labels_, model.labels_) > 0.95


def test_a_stored_model_places_a_new_section(data, model, tmp_path):
    mvt.save(model, tmp_path / "slim.npz", slim=True)
    with np.load(tmp_path / "slim.npz") as arrays:
        assert all(600 not in array.shape for array in arrays.values())
    slim, (rna, xy) = mvt.load(tmp_path / "slim.npz"), data.views
    assert ari(model.labels_, slim.predict({"rna": rna, "xy": -xy})) > 0.9
    with pytest.raises(mvt.InputError, match="each needs a position"):
        slim.predict({"rna": rna})
    with pytest.raises(mvt.InputError, match="give a whole section"):
        slim.predict({"rna": rna[:5], "xy": xy[:5]})
    with pytest.warns(mvt.MvtensorWarning, match="far less like their neighbours"):
        slim.predict({"rna": rna, "xy": xy[::-1]})


def test_the_explanations_name_genes_and_the_report_draws_the_tissue(data, model, tmp_path):
    assert set(mvt.explain.markers(model, data)["feature"]) <= set(data.feature_names[0])
    assert mvt.explain.stability(model, data, n_resamples=1)["stability"].min() > 0.8
    drawn = mvt.plots.tissue(model, data).collections[0].get_offsets()
    np.testing.assert_array_equal(drawn, data.views[1])
    mvt.write_report(model, data, tmp_path / "report.html", n_resamples=0)
    assert "Each sample at its coordinates" in (tmp_path / "report.html").read_text()


def test_coordinates_need_features_and_few_columns(data):
    with pytest.raises(mvt.InputError, match="no view of features"):
        fit({"xy": data.views[1]})
    with pytest.raises(mvt.InputError, match="has 40 columns"):
        fit({"rna": data.views[1], "xy": data.views[0]})


@pytest.mark.parametrize("ending", ["h5ad", "h5mu"])
def test_a_kind_names_a_table_inside_a_file(data, model, tmp_path, ending):
    rna, xy = data.views
    graph = Neighbourhoods.of("xy", xy, None).weights
    cells = anndata.AnnData(rna, obsm={"spatial": xy}, obsp={"near": graph.sorted_indices()})
    path = tmp_path / f"cells.{ending}"
    (cells if ending == "h5ad" else mudata.MuData({"rna": cells})).write(path)
    read = mvt.read_views(path, kinds={"spatial": "coordinates", "near": "graph"})
    again = mvt.MultiViewClustering(3, random_state=0).fit(read)
    assert again.kinds_ == ["counts", "coordinates", "graph"]
    assert ari(data.labels, again.labels_) > 0.65
    assert ari(again.labels_, again.predict(mvt.read_views(path, model=again))) > 0.95
