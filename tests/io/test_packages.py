"""The files of statistics packages and instruments, and single-cell layouts."""

import json
import sys
from pathlib import Path

import anndata
import flowio
import h5py
import mudata
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse

import mvtensor as mvt
from mvtensor import InputError, read_views
from mvtensor.core.data.rows import to_dense
from mvtensor.core.errors import MissingDependencyError


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_and_missing_codes(suffix, rna, classes):
    pain, age = np.arange(30) % 7 + 1.0, np.r_[999, 998, 32:60]
    table = rna.assign(pain=pain, age=age, subtype=classes).reset_index()
    labels = {
        "subtype": {1: "Luminal", 2: "Basal", 3: "Her2", 4: "Her2"},
        "pain": {1: "none", 7: "worst"},
        "age": {998: "Refused"},
    }
    if suffix == "dta":
        table["age"] = table["age"].where(age != 999)
        table.to_stata("a.dta", write_index=False, value_labels=labels)
    else:
        codes = {"age": [999]}
        pyreadstat.write_sav(table, "a.sav", variable_value_labels=labels, missing_ranges=codes)
    data = read_views(f"a.{suffix}")
    assert list(data.sample_ids) == list(rna.index)
    assert_allclose(data.views[0], np.column_stack([rna, pain, np.where(age > 900, np.nan, age)]))
    assert data.labels[:3].tolist() == ["Luminal", "Basal", "Her2"]
    assert data.annotations["subtype"].cat.categories.tolist() == ["Luminal", "Basal", "Her2"]
    assert not any("--samples-in" in notice for notice in data.notices)


def test_an_ordinal_variable_of_spss_is_ranked_by_its_codes(classes):
    labels = dict.fromkeys("ab", {1: "dull", 2: "sharp", 3: "burning"})  # noqa: RUF024
    table, measures = pd.DataFrame({"a": classes, "b": classes}), {"a": "ordinal", "b": "nominal"}
    pyreadstat.write_sav(table, "a.sav", variable_value_labels=labels, variable_measure=measures)
    names = ["a: dull < sharp < burning", "b=burning", "b=dull", "b=sharp"]
    assert read_views("a.sav").feature_names == [names]


def test_sas_and_its_extra(rna, monkeypatch):
    pyreadstat.write_xport(rna.reset_index(), "a.xpt")
    data = read_views("a.xpt")
    assert list(data.sample_ids) == list(rna.index)
    assert_allclose(data.views[0], rna)
    Path("cut.xpt").write_bytes(Path("a.xpt").read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        read_views("cut.xpt")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(MissingDependencyError, match=r"mvtensor\[spss-sas\]"):
        read_views("a.xpt")


@pytest.mark.parametrize(
    "rows",
    [
        "a,1.5,0,2020-01-02,no\n% remark\n'b c',?,1,?,sí\nd,0,0,?,no\n",
        "{0 a,1 1.5,3 2020-01-02}\n{0 'b c',1 ?,2 1,3 ?,4 sí}\n{0 d,3 ?}\n",
    ],
)
def test_arff(rows):
    header = (
        "% About\n@RELATION two words\n@attribute id string\n@ATTRIBUTE\t'a b'\tinteger % mg\n"
        '@attribute word {0,1}\n@attribute seen date "yyyy-MM-dd"\n'
        "@attribute class{no, sí}\n@data\n"
    )
    Path("a.arff").write_text(header + rows, "utf-8")
    data = read_views("a.arff")
    assert (list(data.sample_ids), data.feature_names) == (["a", "b c", "d"], [["a b", "word"]])
    assert_array_equal(data.views[0], [[1.5, 0], [np.nan, 1], [0, 0]])
    assert data.labels.tolist() == ["no", "sí", "no"]


def save_fcs(name, events, channels=("FSC-A", "FL1-A", "FL2-A", "Time"), **about):
    with Path(name).open("wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), channels, ["", "CD3", "CD4", ""], about)


def test_fcs_is_compensated_and_its_clock_is_no_feature(arrays):
    true = arrays[2]
    spilt = true + np.outer(true[:, 1], [0, 0, 0.25, 0])
    save_fcs("a.fcs", spilt, spillover="2,FL1-A,FL2-A,1,0.25,0,1")
    data = read_views("a.fcs")
    assert (data.feature_names, list(data.annotations)) == ([["FSC-A", "CD3", "CD4"]], ["Time"])
    assert_allclose(data.views[0], true[:, :3], atol=1e-6)
    assert_allclose(read_views("a.fcs", layer="raw").views[0], spilt[:, :3], atol=1e-6)


def test_several_fcs_files_hold_other_cells(arrays):
    save_fcs("a.fcs", arrays[2])
    save_fcs("b.fcs", arrays[2] + 1)
    data = read_views("a.fcs", "b.fcs")
    assert_allclose(data.views[0], np.vstack([arrays[2], arrays[2] + 1])[:, :3], atol=1e-6)
    assert data.annotations["file"].tolist() == ["a"] * 30 + ["b"] * 30
    save_fcs("c.fcs", arrays[2], ("SSC-A", "FL1-A", "FL2-A", "Time"))
    with pytest.raises(InputError, match="differ in the channels 'FSC-A', 'SSC-A'"):
        read_views("a.fcs", "c.fcs")


def save_compressed(group, matrix):
    for part in ("data", "indices", "indptr"):
        group[part] = getattr(matrix, part)


@pytest.mark.parametrize("form", ["hdf5", "dense", "sparse"])
def test_biom(form, counts):
    counts, sites = counts[:30].where(counts > 40, 0), ["gut", "skin"] * 15
    if form == "hdf5":
        with h5py.File("a.biom", "w") as file:
            save_compressed(file.create_group("sample/matrix"), sparse.csr_array(counts.T))
            file["sample/ids"], file["observation/ids"] = list(counts), list(counts.index)
            file["sample/metadata/site"] = sites
    else:
        cells = sparse.coo_array(counts)
        values = counts.to_numpy() if form == "dense" else np.c_[cells.row, cells.col, cells.data]
        table = {
            "rows": [{"id": name, "metadata": None} for name in counts.index],
            "columns": [{"id": n, "metadata": {"site": s}} for n, s in zip(counts, sites)],  # noqa: B905
            "matrix_type": form,
            "data": values.tolist(),
        }
        Path("a.biom").write_text(json.dumps(table))
    data = read_views("a.biom")
    assert (list(data.sample_ids), data.feature_names) == (list(counts), [list(counts.index)])
    assert_array_equal(to_dense(data.views[0]), counts.T)
    assert data.annotations["site"].tolist() == sites


@pytest.mark.parametrize("genomes", [["hg19"], ["hg19", "mm10"]])
def test_cell_ranger_2(genomes, counts):
    with h5py.File("a.h5", "w") as file:
        for group in map(file.create_group, genomes):
            save_compressed(group, sparse.csc_array(counts))
            group["shape"], group["barcodes"] = counts.shape, list(counts)
            group["genes"], group["gene_names"] = list("ENSG" + counts.index), list(counts.index)
    data = read_views("a.h5")
    assert data.view_names == (genomes if genomes[1:] else ["a"])
    assert (list(data.sample_ids), data.feature_names[0]) == (list(counts), list(counts.index))
    assert_array_equal(data.views[0].toarray(), counts.T)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", ["a.h5ad", "a.loom"])
def test_htseq_tallies_are_no_genes(name, lazy, counts):
    table = counts.T.assign(__no_feature=900, __ambiguous=800)
    anndata.AnnData(table).write("a.h5ad")
    with h5py.File("a.loom", "w") as file:
        file["matrix"], file["row_attrs/Gene"] = table.T, list(table)
        file["col_attrs/CellID"] = list(table.index)
    data = read_views(name, lazy=lazy)
    assert_array_equal(to_dense(data.views[0]), counts.T)
    assert data.annotations["__no_feature"].tolist() == [900] * 30


@pytest.mark.parametrize("name", ["a.h5ad", "a.h5mu"])
def test_a_graph_in_obsp_is_read_when_asked_for(name, rna):
    cells, links = anndata.AnnData(rna), sparse.csr_matrix(np.eye(30, k=1))
    cells.obsp["links"] = links
    (cells if name == "a.h5ad" else mudata.MuData({"a": cells})).write(name)
    assert read_views(name).view_names == ["a"]
    data = read_views(name, kinds={"links": "graph"}, lazy=True)
    assert (data.view_names, list(data.pairwise)) == (["a", "links"], ["links"])
    assert (data.views[1] != links).nnz == 0
    assert list(read_views(name, views="links" if name == "a.h5ad" else "a:links").pairwise)


def test_nullable_integers_in_obsm_are_a_view_as_in_the_object(rna, protein):
    cells = anndata.AnnData(rna, obsm={"adt": protein.astype("Int64")})
    cells.obsm["adt"].iloc[0, 0] = pd.NA
    cells.write("a.h5ad")
    assert_array_equal(read_views("a.h5ad").views[1], mvt.as_data(cells).views[1])


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_links_that_are_other_links_turned_are_no_copy(form):
    rng = np.random.default_rng(0)
    cites, words = (1.0 * (rng.random((200, width)) < 0.02) for width in (200, 90))
    views = {"cites": cites + cites.T, "content": words, "inbound": cites[:, :198]}
    views["outbound"] = views["inbound"].T
    io.savemat("a.mat", {name: form(v) for name, v in views.items()} | {"y": np.arange(200) % 7})
    data = read_views("a.mat")
    assert (data.view_names, data.n_samples) == (list(views), 200)


def test_arff_keeps_to_what_it_declares():
    lines = [f"{n}.5,{['F', 'M', '?'][n % 3]},{n % 4 or 'D'}" for n in range(30)]
    header = "@relation r\n@attribute mass real\n@attribute sex {?,F,M}\n@attribute boat string"
    Path("a.arff").write_text("\n".join([header, "@data", *lines]))
    data = read_views("a.arff", kinds={"a": "measurements"})
    assert data.feature_names == [["mass"]]
    assert data.annotations["sex"].value_counts().to_dict() == {"F": 10, "M": 10}
    assert list(data.annotations["boat"][:2]) == ["D", "1"]


def test_a_transport_file_of_two_tables_is_refused(rna):
    pyreadstat.write_xport(rna, "a.xpt")
    one = Path("a.xpt").read_bytes()
    Path("a.xpt").write_bytes(one + one[one.index(b"HEADER RECORD*******MEMB") :])
    with pytest.raises(InputError, match="several tables"):
        read_views("a.xpt")


def test_fcs_may_list_channels_without_a_spillover_matrix(arrays):
    save_fcs("a.fcs", arrays[2], ("FSC-A", "FL1-A", "FL2-A", "HDR-T"), spillover="2,FL1-A,FL2-A")
    assert_allclose(read_views("a.fcs").views[0], arrays[2][:, :3], atol=1e-6)


def test_arff_levels_may_hold_spaces_without_quotes():
    header = "@relation r\n@attribute mass real\n@attribute class {no cure,full cure}\n@data\n"
    Path("a.arff").write_text(header + "1.5,no cure\n2.5,full cure\n" * 9)
    assert read_views("a.arff").labels.tolist() == ["no cure", "full cure"] * 9
