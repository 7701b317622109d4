"""True classes are found, matched to their samples, and never left among the features."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from mvtensor import InputError, read_views


@pytest.fixture
def subtypes(rna, classes):
    rna.to_csv("rna.csv")
    names = np.array(["", "Lum A", "Basal", "Her2"])[classes]
    return pd.DataFrame({"subtype": names, "split": ["train", "test"] * 15}, rna.index)


SAVED_AS = {
    "plain": lambda f: f.to_csv(),
    "other order": lambda f: f[::-1].to_csv(sep=";"),
    "no header": lambda f: f.to_csv(header=False, sep="\t"),
    "title": lambda f: "Subtypes,,\n\n" + f.to_csv(),
    "row numbers": lambda f: f.reset_index().to_csv(),
    "r table": lambda f: f.to_csv(sep=" ", index_label=False),
    "ids last": lambda f: f.reset_index().iloc[:, ::-1].to_csv(index=False),
    "more samples": lambda f: f.to_csv() + "other,Basal,test\n",
    "a row twice": lambda f: pd.concat([f, f[:1]]).to_csv(),
    "in a row": lambda f: f.T.to_csv(),
    "no ids": lambda f: f.to_csv(index=False),
    "bare": lambda f: "\n".join(f["subtype"]),
    "one-hot": lambda f: pd.get_dummies(f["subtype"], dtype=int).to_csv(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_label_files_as_people_save_them(form, subtypes):
    Path("truth.csv").write_text(SAVED_AS[form](subtypes))
    assert list(read_views("rna.csv", truth="truth.csv").labels) == list(subtypes["subtype"])


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("y.txt", lambda y: np.savetxt("y.txt", y)),
        ("y.txt", lambda y: np.savetxt("y.txt", [y], fmt="%d")),
        ("y.csv", lambda y: pd.Series(y).to_csv("y.csv")),
        ("y.csv", lambda y: pd.Series(y).to_csv("y.csv", index=False)),
        ("y.csv", lambda y: pd.Series(y - 1).add(1).rename("x").to_csv("y.csv", index=False)),
        ("y.npy", lambda y: np.save("y.npy", y)),
        ("y.mat", lambda y: savemat("y.mat", {"c": y})),
        ("y.xlsx", lambda y: pd.DataFrame({"kind": y}).to_excel("y.xlsx", index=False)),
        ("y.parquet", lambda y: pd.DataFrame({"kind": y}).to_parquet("y.parquet")),
    ],
)
def test_labels_by_position_in_every_format(name, save, classes, arrays):
    np.save("a.npy", arrays[0])
    save(classes)
    assert read_views("a.npy", truth=name).labels.tolist() == classes.tolist()


def test_a_zero_based_series_with_its_heading(classes, arrays):
    np.save("a.npy", arrays[0])
    pd.Series(classes - 1).to_csv("y.csv", index=False)
    assert read_views("a.npy", truth="y.csv").labels.tolist() == (classes - 1).tolist()


def test_another_column_can_be_named(subtypes):
    subtypes.to_csv("truth.csv")
    data = read_views("rna.csv", truth="truth.csv", labels="split")
    assert list(data.labels) == list(subtypes["split"])
    with pytest.raises(InputError, match="Did you mean 'split'"):
        read_views("rna.csv", truth="truth.csv", labels="splits")


def test_samples_without_a_class_get_none(subtypes):
    subtypes.iloc[0, 0] = "NA"
    subtypes[:-1].to_csv("truth.csv")
    labels = read_views("rna.csv", truth="truth.csv").labels
    assert list(labels) == [None, *subtypes["subtype"][1:-1], None]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.rename(index=str.lower).to_csv(), "shares none of its 30 sample IDs"),
        (lambda f: f.to_csv() + "P-00,Her2,test\n", "repeats the sample IDs 'P-00'"),
        (lambda f: f.assign(subtype=np.arange(30) / 7)[["subtype"]].to_csv(), "holds no classes"),
        (lambda f: f[1:].to_csv(index=False), "29 labels"),
        (lambda f: "\n".join([*f["subtype"], "Basal"]), "31 labels"),
    ],
)
def test_labels_that_do_not_fit_are_refused(spoil, message, subtypes):
    Path("truth.csv").write_text(spoil(subtypes))
    with pytest.raises(InputError, match=rf"truth\.csv.*{message}"):
        read_views("rna.csv", truth="truth.csv")


def test_labels_without_ids_are_refused_when_tables_differ_in_order(subtypes, protein):
    protein[::-1].to_csv("protein.csv")
    subtypes.to_csv("truth.csv", index=False)
    with pytest.raises(InputError, match="different orders"):
        read_views("rna.csv", "protein.csv", truth="truth.csv")


@pytest.mark.parametrize("heading", ["label", "Class", "y", "target", "cluster", "cell_type"])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_label_column_is_never_a_feature(heading, suffix, rna, classes):
    table = rna.assign(**{heading: classes})
    getattr(table, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(f"rna.{suffix}")
    data = read_views(f"rna.{suffix}")
    assert_allclose(data.views[0], rna)
    assert data.labels.tolist() == classes.tolist()
    unscored = read_views(f"rna.{suffix}", labels="none")
    assert unscored.labels is None
    assert_allclose(unscored.views[0], rna)


def test_a_named_label_column_leaves_every_view(rna, protein, classes):
    rna.assign(stage=classes).to_csv("rna.csv")
    protein.assign(stage=classes).T.to_csv("protein.csv")
    pd.Series(classes, rna.index, name="stage").to_csv("truth.csv")
    for how in ({"labels": "stage"}, {"truth": "truth.csv"}):
        data = read_views("rna.csv", "protein.csv", **how)
        assert data.feature_names == [list(rna), list(protein)]
        assert data.labels.tolist() == classes.tolist()


def test_a_measurement_may_share_the_label_files_heading(subtypes, rna):
    subtypes.rename(columns={"subtype": "MYC"}).to_csv("truth.csv")
    assert_allclose(read_views("rna.csv", truth="truth.csv").views[0], rna)


def test_a_coordinate_called_y_is_a_feature(protein):
    protein.set_axis(["x", "y", "z"], axis=1).floordiv(10).to_csv("places.csv")
    data = read_views("places.csv")
    assert data.feature_names == [["x", "y", "z"]]
    assert data.labels is None


@pytest.mark.parametrize("name", ["subtypes.csv", "labels.txt", "gt.npy", "classes.csv"])
def test_a_label_file_among_the_views_is_no_view(name, subtypes, classes):
    subtypes.assign(subtype=classes)[["subtype"]].to_csv("subtypes.csv")
    np.savetxt("labels.txt", classes, fmt="%d")
    pd.get_dummies(pd.Series(classes, subtypes.index), dtype=int).to_csv("classes.csv")
    np.save("gt.npy", classes)
    data = read_views("rna.csv", name)
    assert data.view_names == ["rna"]
    assert data.labels.tolist() == classes.tolist()


def test_the_last_column_of_a_table_without_a_header_holds_the_classes(rna, classes):
    rna.assign(c=classes).to_csv("rna.csv", header=False, index=False)
    data = read_views("rna.csv")
    assert_allclose(data.views[0], rna)
    assert data.labels.tolist() == classes.tolist()
    assert read_views("rna.csv", labels="none").views[0].shape == (30, 6)


def test_one_hot_columns_beside_the_features(rna, classes):
    marks = pd.get_dummies(pd.Series(classes, rna.index), prefix="class", dtype=int)
    rna.join(marks).to_csv("rna.csv")
    data = read_views("rna.csv")
    assert_allclose(data.views[0], rna)
    assert data.labels.tolist() == classes.tolist()


def test_a_column_that_numbers_the_true_classes_is_no_feature(rna, subtypes, classes):
    rna.assign(code=classes).to_csv("rna.csv")
    subtypes.to_csv("truth.csv")
    data = read_views("rna.csv", truth="truth.csv")
    assert_allclose(data.views[0], rna)
    assert data.feature_names == [list(rna)]


def test_another_column_of_few_numbers_stays_with_a_notice(rna, subtypes):
    rna.assign(stage=np.arange(30) // 10).to_csv("rna.csv")
    subtypes.to_csv("truth.csv")
    data = read_views("rna.csv", truth="truth.csv")
    assert data.feature_names == [[*rna, "stage"]]
    assert any("--labels stage" in notice for notice in data.notices)


@pytest.mark.parametrize("lazy", [False, True])
def test_classes_at_the_end_of_an_array_are_no_feature(lazy, arrays, classes):
    np.save("last.npy", np.c_[arrays[0], classes])
    np.save("first.npy", np.c_[classes, arrays[1]])
    data = read_views("last.npy", "first.npy", lazy=lazy)
    assert data.labels.tolist() == classes.tolist()
    for view, expected in zip(data.views, arrays, strict=False):
        np.testing.assert_array_equal(view[:], expected)

    np.save("other.npy", np.sort(classes))
    for options in ({"labels": "none"}, {"truth": "other.npy"}):
        assert read_views("last.npy", lazy=lazy, **options).views[0].shape == (30, 8)


def test_clusters_that_were_written_back_are_no_true_classes(rna, classes):
    cells = anndata.AnnData(rna)
    cells.obs["mvtensor"] = pd.Categorical(classes.astype(str))
    cells.write("cells.h5ad")
    assert read_views("cells.h5ad").labels is None


@pytest.mark.parametrize("slip", ["Late", "late.", "ｌａｔｅ"])
def test_classes_that_are_spelt_alike_are_pointed_out(slip, rna):
    rna.assign(label=[slip, "early", *["late", "early"] * 14]).to_csv("a.csv")
    data = read_views("a.csv")
    assert len(set(data.labels)) == 3
    assert any(f"{slip!r}, 'late' are spelt alike" in notice for notice in data.notices)


def test_labels_may_name_their_file(subtypes):
    subtypes.to_csv("pam.csv")
    expected = read_views("rna.csv", truth="pam.csv").labels.tolist()
    assert read_views("rna.csv", "pam.csv", labels="pam").labels.tolist() == expected


def test_classes_beside_other_whole_numbers_without_a_header_are_pointed_out(rna, classes):
    rna.assign(dose=np.arange(30) * 3, c=classes).to_csv("a.csv", header=False)
    assert any("--labels 8" in notice for notice in read_views("a.csv").notices)
    assert read_views("a.csv", labels="8").labels.tolist() == classes.tolist()
