import copy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mvtensor as mvt
from mvtensor import explain

anndata = pytest.importorskip("anndata")


@pytest.fixture
def cells(tables):
    """In another order than the fit's."""
    return anndata.AnnData(tables["genes"][::-1])


@pytest.fixture
def linked(model):
    """A fit whose graph joins each sample to the next."""
    steps = sparse.diags_array(np.linspace(0.1, 1, 119), offsets=1)
    names = ["labels_", "sample_ids_", "view_names_", "confidence_", "embedding_"]
    return SimpleNamespace(
        **{name: getattr(model, name) for name in names},
        graph_=sparse.csr_array(steps + steps.T),
        representation_=np.arange(120.0)[:, None] * [3, 4],
        sample_view_weights_=np.linspace([0, 1], [1, 0], 120),
    )


def test_the_graph_is_where_scanpy_looks_and_survives_a_file(cells, linked, tmp_path):
    explain.annotate(cells, linked)
    cells.write(tmp_path / "cells.h5ad")
    cells = anndata.read_h5ad(tmp_path / "cells.h5ad")
    for key in ("neighbors", "mvtensor"):
        record = cells.uns[key]
        graph, distances = (cells.obsp[record[f"{n}_key"]] for n in ("connectivities", "distances"))
        assert_allclose(graph.toarray(), linked.graph_.toarray()[::-1, ::-1], rtol=1e-6)
        assert_allclose(distances.toarray(), 5 * (graph.toarray() > 0))
        assert_array_equal(cells.obsm[record["params"]["use_rep"]], linked.representation_[::-1])
    assert_array_equal(cells.obs["mvtensor_weight_lipids"], linked.sample_view_weights_[::-1, 1])


def test_a_graph_from_elsewhere_is_kept_however_often_it_is_annotated(cells, linked):
    cells.obsp["connectivities"] = own = sparse.identity(120, format="csr")
    cells.uns["neighbors"] = {"params": {"n_neighbors": 7}}
    for _ in range(2):
        explain.annotate(cells, linked)
    record = cells.uns["before_mvtensor"]
    assert record["params"] == {"n_neighbors": 7}
    assert (cells.obsp[record["connectivities_key"]] != own).nnz == 0


def test_splitting_one_cluster_keeps_all_else(cells, linked, fit, tables):
    explain.annotate(cells, linked)
    before, inside = copy.deepcopy(cells), (cells.obs["mvtensor"] == "1").to_numpy()
    for k in (3, 2):
        again = fit(cells[inside], n_clusters=k)
        explain.annotate(cells, again)
    assert again.view_names_ == ["X"]
    assert cells.obs["mvtensor"].cat.categories.tolist() == ["0", "1,0", "1,1", "2"]
    assert cells.obs["mvtensor"][inside].tolist() == [f"1,{label}" for label in again.labels_]
    for column in ("mvtensor", "mvtensor_confidence"):
        assert cells.obs[column][~inside].tolist() == before.obs[column][~inside].tolist()
    assert_array_equal(cells.obsm["X_mvtensor"], before.obsm["X_mvtensor"])
    assert_array_equal(cells.obsm["X_mvtensor_sub"][inside], again.embedding_)
    assert (cells.obsp["connectivities"] != before.obsp["connectivities"]).nnz == 0

    explain.annotate(cells, fit(cells[cells.obs["mvtensor"] == "1,0"], n_clusters=2))
    assert cells.obs["mvtensor"].cat.categories.tolist() == ["0", "1,0,0", "1,0,1", "1,1", "2"]
    explain.annotate(cells, linked)
    pd.testing.assert_series_equal(cells.obs["mvtensor"], before.obs["mvtensor"])


def test_the_default_writes_its_own_graph_and_weights(cells, model):
    explain.annotate(cells, model)
    assert_allclose(cells.obsp["connectivities"].toarray(), model.graph_.toarray()[::-1, ::-1])
    assert_allclose(cells.obs.filter(like="mvtensor_weight_").sum(axis=1), 1, rtol=1e-5)
    assert_array_equal(cells.obsm["X_mvtensor_representation"], model.representation_[::-1])


@pytest.mark.parametrize("blank", ["Unknown", "-1"])
def test_a_reference_names_the_cells_that_it_places(blank, tables, truth):
    known = truth.where(np.arange(120) % 4 == 0, blank).to_frame("type")
    reference = anndata.AnnData(tables["genes"][:90], known[:90])
    with pytest.warns(mvt.MvtensorWarning, match=f"'{blank}' was taken to mean unlabelled"):
        model = mvt.MultiViewClustering(random_state=0).fit(reference, known="type")
    query = anndata.AnnData(tables["genes"][90:])
    explain.annotate(query, model.assign(query))
    assert query.obs["mvtensor"].tolist() == truth[90:].tolist()


def test_a_mudata_has_its_points_where_muon_looks(cells, linked, tables, tmp_path):
    mudata = pytest.importorskip("mudata")
    both = mudata.MuData({"lipids": anndata.AnnData(tables["lipids"][:50]), "genes": cells})
    explain.annotate(both, linked)
    both.write(tmp_path / "cells.h5mu")
    both = mudata.read(tmp_path / "cells.h5mu")
    for settings in (both.uns[key]["params"] for key in ("neighbors", "mvtensor")):
        assert settings["n_pcs"] == {"genes": -1}
        points = both["genes"].obsm[settings["use_rep"]["genes"]]
        assert_array_equal(points, linked.representation_[::-1])
