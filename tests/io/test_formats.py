"""Workbooks, Parquet, NumPy, Matrix Market, 10x, AnnData and MuData."""

import gzip
import sys
from pathlib import Path

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import psutil
import pytest
import zarr
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.io import mmwrite

from mvtensor import InputError, MvtensorError, read_views
from mvtensor.core.data import as_data
from mvtensor.io import limits

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:mudata")


def test_a_workbook_has_a_sheet_for_each_view(rna, protein, classes):
    with pd.ExcelWriter("study.xlsx") as book:
        pd.DataFrame({"About": ["Made in May", "Ask the lab"]}).to_excel(book, sheet_name="Notes")
        rna.to_excel(book, sheet_name="RNA", startrow=3, startcol=1)
        book.sheets["RNA"]["A1"] = "Table S1. Expression"
        protein[::-1].T.to_excel(book, sheet_name="Protein")
        pd.Series(classes, rna.index, name="subtype").to_excel(book, sheet_name="Clinical")
    data = read_views("study.xlsx")
    assert data.view_names == ["RNA", "Protein"]
    assert_allclose(data.views[0], rna)
    assert_allclose(data.views[1], protein)
    assert data.labels.tolist() == classes.tolist()
    assert read_views("study.xlsx", views="RNA").view_names == ["RNA"]


def test_numeric_ids_in_a_workbook_match_those_in_text(rna, protein):
    numbers = pd.Index(np.arange(30) * 3 + 1000, name="patient")
    rna.set_axis(numbers).to_excel("rna.xlsx")
    protein.set_axis(numbers)[::-1].to_csv("protein.csv")
    data = read_views("rna.xlsx", "protein.csv")
    assert data.sample_ids[0] == "1000"
    assert_allclose(data.views[1], protein)


def test_text_in_a_sheet_is_named(rna):
    rna.astype(object).assign(MYC=[*rna["MYC"][:-1], "oops"]).to_excel("rna.xlsx")
    with pytest.raises(InputError, match="sheet 'Sheet1', row 31, column 'MYC': 'oops'"):
        read_views("rna.xlsx")


@pytest.mark.parametrize("arrange", [lambda f: f, pd.DataFrame.reset_index])
def test_parquet(arrange, rna, ids):
    rna = rna.astype(np.float32)
    rna.iloc[2, 2] = np.nan
    arrange(rna).assign(label=np.arange(30) % 3).to_parquet("rna.parquet")
    data = read_views("rna.parquet")
    assert list(data.sample_ids) == ids
    assert data.views[0].dtype == np.float32
    assert_allclose(data.views[0], rna)


def test_parquet_with_a_vector_in_each_cell(arrays, ids):
    columns = {"id": ids, "image": list(arrays[0]), "text": list(arrays[1])}
    pd.DataFrame(columns).to_parquet("embeddings.parquet")
    data = read_views("embeddings.parquet")
    assert data.view_names == ["image", "text"]
    assert_allclose(data.views[1], arrays[1])


def test_npz(arrays, classes, ids):
    np.savez("set.npz", *arrays, classes, np.array(ids))
    data = read_views("set.npz")
    assert [view.shape[1] for view in data.views] == [7, 40, 4]
    assert data.labels.tolist() == classes.tolist()
    assert list(data.sample_ids) == ids


def test_a_file_for_each_array(arrays):
    np.save("a.npy", arrays[0].astype(">f4"))
    sparse.save_npz("b.npz", sparse.csc_array(arrays[1]))
    mmwrite("c.mtx", sparse.coo_array(arrays[2].T))
    np.save("images.npy", arrays[1][:, :36].reshape(30, 6, 6))
    data = read_views("a.npy", "b.npz", "c.mtx", "images.npy")
    assert data.views[0].dtype == np.float32
    assert_allclose(data.views[1].toarray(), arrays[1])
    assert_allclose(data.views[2].toarray(), arrays[2])
    assert_allclose(data.views[3], arrays[1][:, :36])


class LeavesAFile:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_nothing_is_unpickled(name, arrays):
    objects = np.array([LeavesAFile(), LeavesAFile()])
    np.save("a.npy", objects)
    np.savez("a.npz", view=arrays[0], more=objects)
    with pytest.raises(InputError, match="pickled"):
        read_views(name)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(("prefix", "suffix"), [("", ".gz"), ("GSM1_", "")])
def test_a_10x_folder_has_a_view_for_each_feature_type(prefix, suffix, rna, protein, ids):
    def write(name, text):
        contents = gzip.compress(text.encode()) if suffix else text.encode()
        Path(f"run/{prefix}{name}{suffix}").write_bytes(contents)

    Path("run").mkdir()
    mmwrite("counts.mtx", sparse.coo_array(np.hstack([rna, protein]).T))
    write("matrix.mtx", Path("counts.mtx").read_text())
    write("barcodes.tsv", "\n".join(ids))
    kinds = dict.fromkeys(rna, "Gene Expression") | dict.fromkeys(protein, "Antibody Capture")
    write("features.tsv", "".join(f"id_{name}\t{name}\t{kind}\n" for name, kind in kinds.items()))
    data = read_views("run")
    assert data.view_names == ["Gene Expression", "Antibody Capture"]
    assert data.feature_names == [list(rna), list(protein)]
    assert list(data.sample_ids) == ids
    assert_allclose(data.views[1].toarray(), protein)
    write("barcodes.tsv", "\n".join(ids[1:]))
    with pytest.raises(InputError, match=r"barcodes\.tsv.* has 29"):
        read_views("run")


def test_a_10x_hdf5_file(protein, ids):
    counts = sparse.csc_array(protein.T)
    with h5py.File("run.h5", "w") as file:
        for part in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{part}"] = getattr(counts, part)
        file["matrix/barcodes"] = np.array(ids, dtype="S")
        file["matrix/features/name"] = np.array(protein.columns, dtype="S")
        file["matrix/features/feature_type"] = np.array(["Antibody Capture"] * 3, dtype="S")
    data = read_views("run.h5")
    assert list(data.sample_ids) == ids
    assert_allclose(data.views[0].toarray(), protein)


@pytest.fixture
def cells(rna, protein, classes):
    obs = pd.DataFrame({"batch": ["a", "b"] * 15, "cell_type": classes.astype(str)}, rna.index)
    cells = anndata.AnnData(sparse.csr_matrix(rna), obs, pd.DataFrame(index=rna.columns))
    cells.layers["counts"] = rna.to_numpy() * 2
    cells.obsm["antibodies"] = protein
    cells.obsm["X_pca"] = rna.to_numpy()[:, :4]
    return cells


def test_h5ad_has_x_and_the_measured_tables_of_obsm(cells, rna, protein, classes):
    cells.write_h5ad("cells.h5ad")
    data = read_views("cells.h5ad")
    assert data.view_names == ["cells", "antibodies"]
    assert data.feature_names == [list(rna), list(protein)]
    assert_allclose(data.views[0].toarray(), rna)
    assert data.labels.tolist() == classes.tolist()
    chosen = read_views("cells.h5ad", views=["X", "X_pca"], layer="counts", labels="batch")
    assert chosen.view_names == ["cells", "X_pca"]
    assert_allclose(chosen.views[0], rna * 2)
    assert list(chosen.labels[:2]) == ["a", "b"]


def test_h5ad_is_split_by_feature_type(cells):
    cells.var["feature_types"] = ["GEX", "GEX", "ADT", "GEX", "ADT"]
    cells.write_h5ad("cells.h5ad")
    data = read_views("cells.h5ad", ignore="antibodies")
    assert data.feature_names == [["TP53", "MYC", "KIT"], ["EGFR", "ALK"]]


def test_h5mu_modalities_may_have_different_cells(cells, protein, classes):
    mudata.MuData({"rna": cells, "adt": anndata.AnnData(protein[:4:-1])}).write("cells.h5mu")
    data = read_views("cells.h5mu")
    assert data.view_names == ["rna", "adt"]
    assert np.isnan(data.views[1][:5]).all()
    assert_allclose(data.views[1][5:], protein[5:])
    assert data.labels.tolist() == classes.tolist()
    assert read_views("cells.h5mu", views=["adt", "rna:X_pca"]).views[1].shape == (30, 4)


def test_a_damaged_sparse_matrix_is_refused(cells):
    cells.write_h5ad("cells.h5ad")
    with h5py.File("cells.h5ad", "r+") as file:
        file["X/indices"][3] = 10**6
    with pytest.raises(InputError, match="damaged sparse matrix"):
        read_views("cells.h5ad")


SAVERS = {
    "a.npy": lambda f: np.save("a.npy", f),
    "a.npz": lambda f: np.savez_compressed("a.npz", f),
    "a.mtx": lambda f: mmwrite("a.mtx", sparse.coo_array(f)),
    "a.xlsx": lambda f: f.to_excel("a.xlsx"),
    "a.parquet": lambda f: f.to_parquet("a.parquet"),
    "a.h5ad": lambda f: anndata.AnnData(f).write_h5ad("a.h5ad"),
    "a.csv.gz": lambda f: f.to_csv("a.csv.gz"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_truncated_file_is_refused(name, rna):
    SAVERS[name](rna)
    Path(name).write_bytes(Path(name).read_bytes()[:-200])
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        read_views(name)


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_past_the_size_limit_is_refused(name, rna, monkeypatch):
    SAVERS[name](rna)
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match=f"{name} is too large"):
        read_views(name)


def test_a_huge_declared_shape_is_refused_before_allocating():
    Path("a.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n9000000000 9 1\n1 1 1\n"
    )
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (10**9, 10**5), "f8", chunks=(10, 10))
    for name in ("a.mtx", "a.h5"):
        with pytest.raises(InputError, match="too large"):
            read_views(name)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.xlsx", "python_calamine", "excel"),
        ("a.parquet", "pyarrow.parquet", "parquet"),
        ("a.h5ad", "anndata.io", "mudata"),
    ],
)
def test_a_missing_extra_gets_its_install_line(name, module, extra, rna, monkeypatch):
    SAVERS[name](rna)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MvtensorError, match=rf'pip install "mvtensor\[{extra}\]"'):
        read_views(name)


def test_a_tiny_file_cannot_declare_a_shape_that_only_just_fits():
    Path("a.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n100 20000000 1\n1 1 1\n"
    )
    sparse.save_npz("a.npz", sparse.coo_array(([1.0], ([0], [0])), shape=(100, 20_000_000)))
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (10**9, 2), "u1", chunks=(1000, 2))
    zarr.create_array("a.zarr", shape=(10**9, 2), dtype="u1", chunks=(1000, 2))
    for name in ("a.mtx", "a.npz", "a.h5", "a.zarr"):
        for lazy in (False, True):
            with pytest.raises(InputError, match=rf"{name}.* is too large.*The limit"):
                read_views(name, lazy=lazy)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layers", [["logged"], ["alpha", "counts"]])
def test_a_modality_with_only_layers(layers, rna, protein):
    tables = {name: protein.to_numpy() * (name != "alpha") for name in layers}
    bare = anndata.AnnData(obs=protein[[]], var=protein.T[[]], layers=tables)
    both = mudata.MuData({"rna": anndata.AnnData(rna), "adt": bare})
    both.write("cells.h5mu")
    bare.write_h5ad("adt.h5ad")
    for data in (read_views("cells.h5mu"), read_views("adt.h5ad"), as_data(both), as_data(bare)):
        assert_allclose(data.views[-1], protein)
    (guess,) = (each for each in read_views("adt.h5ad").guesses if each.flag == "--layer")
    assert (guess.value, guess.is_weak) == (layers[-1], len(layers) > 1)


def test_tables_in_obsm_are_told_by_whole_words(rna):
    measured = ["membrane_proteins", "probes", "pulsing", "spatial_counts"]
    derived = ["X_mvtensor", "scVI", "rnaPCA", "umap3d", "cell_embeddings", "class_probs", "pca"]
    cells = anndata.AnnData(rna, obsm=dict.fromkeys(measured + derived, rna.to_numpy()))
    cells.obsm["spatial_counts"] = rna.to_numpy().astype(int)
    cells.write_h5ad("X.h5ad")
    for data in (read_views("X.h5ad"), as_data(cells)):
        assert data.view_names == ["X", *sorted(measured)]


@pytest.mark.parametrize("lazy", [False, True])
def test_more_parquet_parts_than_files_may_be_open(lazy):
    resource = pytest.importorskip("resource")
    Path("parts").mkdir()
    n_open = psutil.Process().num_fds()
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3))).add_prefix("f")
    for row in table.index:
        table[row : row + 1].to_parquet(f"parts/part-{row}.parquet", index=False)
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (n_open + 40, before[1]))
    try:
        assert_allclose(read_views("parts", lazy=lazy).views[0][:], table)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_shuffled_parquet_table_with_a_missing_code(lazy, rna):
    table = rna.reset_index().sample(frac=1, random_state=0)
    table.assign(MYC=table["MYC"].mask(table["MYC"] < 0, -999)).to_parquet("a.parquet")
    data = read_views("a.parquet", missing="-999", lazy=lazy)
    assert list(data.sample_ids) == list(table.pop("sample"))
    assert_allclose(data.views[0][:], table.assign(MYC=table["MYC"].mask(table["MYC"] < 0)))


def test_a_column_of_obs_can_be_ignored(cells):
    cells.write_h5ad("cells.h5ad")
    assert list(read_views("cells.h5ad", ignore="batch").annotations) == ["cell_type"]


def test_a_structured_array_is_a_table(rna):
    np.save("a.npy", rna.to_records(index=False))
    data = read_views("a.npy")
    assert data.feature_names == [list(rna)]
    assert_allclose(data.views[0], rna)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("separator", "::"),
        ("decimal", ";"),
        ("samples_in", "cols"),
        ("header_row", -1),
        ("min_overlap", 25),
        ("long", ["sample", "gene", "gene"]),
        ("id_pattern", "("),
        ("encoding", "ansi-x"),
        ("lazy", "yes"),
    ],
)
def test_a_bad_option_is_named_before_any_file_is_opened(option, value):
    with pytest.raises(InputError, match=f"^(--)?{option.replace('_', '-')} "):
        read_views("absent.csv", **{option: value})
