"""The files of omics tools, written here from their specifications."""

import base64
import gzip
import struct
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
from numpy.testing import assert_allclose
from scipy import sparse

from mvtensor import InputError, read_views
from mvtensor.core.data.rows import to_dense

GROUPS = ["Lum A", "Basal", "Her2"] * 10


def tabs(*rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def body(counts, label, **before):
    table = pd.concat([pd.DataFrame(before, counts.index), counts], axis=1)
    return table.to_csv(sep="\t", index_label=label)


def gct_13(counts):
    header, *rows = body(counts, "id", symbol="na", length=range(60)).splitlines(True)
    about = [["subtype", "na", "na", *GROUPS], ["age", "na", "na", -666, *range(41, 70)]]
    return "#1.3\n60\t30\t2\t2\n" + header + tabs(*about) + "".join(rows)


def series(counts):
    ages = [f"age: {age}" for age in range(40, 70)]
    kinds = [f"subtype: {group}" for group in GROUPS]
    ages[3], kinds[3] = kinds[3], ages[3]
    fields = {"title": [f"biopsy {name}" for name in counts], "geo_accession": counts.columns}
    lines = [*fields.items(), ("characteristics_ch1", ages), ("characteristics_ch1", kinds)]
    about = tabs(*([f"!Sample_{key}", *(f'"{cell}"' for cell in row)] for key, row in lines))
    table = f"!series_matrix_table_begin\n{body(counts, 'ID_REF')}!series_matrix_table_end\n"
    return '!Series_title\t"A study"\n' + '!Series_summary\t"More"\n' * 400 + f"\n{about}{table}"


def protein_groups(counts):
    both = counts.add_prefix("Intensity ").mul(2).join(counts.add_prefix("LFQ intensity "))
    table = both.assign(
        Intensity=5, Reverse="", **{"Potential contaminant": "", "iBAQ peptides": 3}
    )
    table.loc["REV__P1"] = table.iloc[0].replace("", "+")
    return table.assign(Score=9.5, id=range(61)).to_csv(sep="\t", index_label="Protein IDs")


def htseq(counts):
    names = ["no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"]
    return pd.concat([counts, pd.DataFrame(900, [f"__{name}" for name in names], counts.columns)])


def plink(counts, separator=" ", **columns):
    ids = {"FID": np.arange(30) // 3, "IID": counts.columns, "PAT": 0, "MAT": 0, "SEX": [1, 2] * 15}
    people = pd.DataFrame(ids | {"PHENOTYPE": [-9, 1, 2] * 10} | columns, counts.columns)
    return people.join(counts.T).to_csv(sep=separator, index=False)


POSITIONS = {"Chr": "1;1", "Start": "5;90", "End": "60;200", "Strand": "+;+", "Length": range(60)}
WRITTEN_AS = {
    "GCT 1.2": lambda c: "#1.2\n60\t30\n" + body(c, "Name", Description=range(60)),
    "GCT 1.2 from a spreadsheet": lambda c: "#1.2\t\t\n60\t30\t\n" + body(c, "NAME", Desc="na"),
    "GCT 1.3": gct_13,
    "GEO": series,
    "cBioPortal": lambda c: body(c, "Hugo_Symbol", Entrez_Gene_Id=range(60)),
    "cBioPortal copy number": lambda c: "#note\n" + body(c, "Hugo_Symbol", Cytoband="1p36"),
    "cBioPortal protein": lambda c: body(c, "Composite.Element.REF"),
    "cBioPortal assay": lambda c: body(c, "ENTITY_STABLE_ID", NAME="a drug", URL=""),
    "featureCounts": lambda c: "# Program:featureCounts\n" + body(c, "Geneid", **POSITIONS),
    "featureCounts with names": lambda c: body(c, "Geneid", **POSITIONS, gene_name="x"),
    "featureCounts from R": lambda c: body(c, "Geneid", **POSITIONS).replace("\t", ","),
    "HTSeq": lambda c: htseq(c).to_csv(sep="\t"),
    "HTSeq turned in R": lambda c: htseq(c).T.to_csv().replace("__", "X__"),
    "MaxQuant": protein_groups,
    "PLINK 1": plink,
    "PLINK from a spreadsheet": lambda c: plink(c, ";"),
    "PLINK 2": lambda c: plink(c, "\t"),
}


def assert_holds(data, counts):
    assert list(data.sample_ids) == list(counts)
    assert data.feature_names[0] == list(counts.index)
    assert_allclose(to_dense(data.views[0]), counts.T)


@pytest.mark.parametrize("form", WRITTEN_AS)
def test_a_format_is_known_by_its_signature(form, counts):
    text = WRITTEN_AS[form](counts)
    Path("a.txt").write_text(text)
    Path("b.dat.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    counts.T[::-1].to_csv("other.csv")
    for files in (["a.txt"], ["b.dat.gz"], ["a.txt", "other.csv"]):
        data = read_views(*files)
        assert_holds(data, counts)
        assert not any(guess.is_weak for guess in data.guesses)
    assert_holds(read_views("a.txt", "other.csv", samples_in="rows"), counts)


@pytest.mark.parametrize("form", WRITTEN_AS)
def test_a_faulty_cell_or_a_cut_line_is_named(form, counts):
    spoilt = counts.astype(object)
    spoilt.iloc[20, 7] = "oops"
    Path("a.txt").write_text(WRITTEN_AS[form](spoilt))
    with pytest.raises(InputError, match=r"a\.txt, line \d+, column .*'oops' is not a"):
        read_views("a.txt")
    Path("a.txt").write_text(WRITTEN_AS[form](counts)[:-60])
    with pytest.raises(InputError, match="truncated"):
        read_views("a.txt")


@pytest.mark.parametrize("write", [gct_13, series])
def test_what_a_file_says_of_its_samples_is_kept(write, counts):
    Path("a.txt").write_text(write(counts))
    counts.T.to_csv("other.csv")
    for data in (read_views("a.txt"), read_views("other.csv", annotations="a.txt")):
        assert data.annotations["subtype"].tolist() == GROUPS
        assert data.annotations["age"].tolist()[1:] == list(range(41, 70))
    assert list(read_views("other.csv", truth="a.txt", labels="subtype").labels) == GROUPS
    Path("a.txt").write_text("".join(write(counts).splitlines(True)[:-1]))
    with pytest.raises(InputError, match="truncated"):
        read_views("a.txt")


def test_geo_samples_go_by_their_titles_where_another_table_does(counts):
    Path("a.txt").write_text(series(counts))
    counts.add_prefix("biopsy ").T[::-1].to_csv("other.csv")
    for data in (read_views("a.txt", "other.csv"), read_views("a.txt", id_column="title")):
        assert_holds(data, counts.add_prefix("biopsy "))
    Path("a.txt").write_text(series(counts[:0]))
    with pytest.raises(InputError, match=r"holds no values.*--annotations"):
        read_views("a.txt")


def test_a_clinical_file_as_a_view_and_as_annotations(counts, samples):
    header = ["PATIENT_ID", "SAMPLE_ID", "AGE", "STAGE", "PURITY"]
    types = ["#STRING", "STRING", "NUMBER", "STRING", "NUMBER"]
    rows = [[f"p{i // 2}", name, 40 + i, i % 4, i / 40] for i, name in enumerate(samples)]
    rows[0][2] = "[Not Applicable]"
    Path("a.txt").write_text(tabs(*[["#Name", *"abcd"]] * 2, types, ["#1", *"1111"], header, *rows))
    data = read_views("a.txt")
    assert (list(data.sample_ids), data.feature_names) == (samples, [["AGE", "PURITY"]])
    assert list(data.annotations) == ["PATIENT_ID", "STAGE"]
    counts.T[::-1].to_csv("rna.csv")
    ages = read_views("rna.csv", annotations="a.txt").annotations["AGE"]
    assert_allclose(ages[::-1], [np.nan, *range(41, 70)])


def test_a_list_of_mutations_is_no_view():
    Path("a.txt").write_text(tabs(["Hugo_Symbol", "Start", "Tumor_Sample_Barcode"], ["A", 1, "s"]))
    with pytest.raises(InputError, match="MAF"):
        read_views("a.txt")


def test_htseq_files_of_one_sample_each_are_one_view(counts):
    for name, column in htseq(counts).items():
        column.to_csv(f"{name}.counts", sep="\t", header=False)
    data = read_views(*(f"{name}.counts" for name in counts))
    assert_holds(data, counts)
    assert data.annotations["__no_feature"].tolist() == [900] * 30


def test_maxquant_quantities_and_marks_can_be_chosen(counts):
    Path("a.txt").write_text(protein_groups(counts))
    assert_holds(read_views("a.txt", layer="Intensity"), counts * 2)
    kept = read_views("a.txt", keep=["Reverse", "Potential contaminant"])
    assert kept.feature_names[0][-1] == "REV__P1"


def test_a_pedigree_becomes_annotations(counts):
    Path("a.raw").write_text(plink(counts, IID=[1, 2, 3] * 10))
    data = read_views("a.raw")
    assert list(data.sample_ids[:4]) == ["0_1", "0_2", "0_3", "1_1"]
    assert_allclose(data.annotations["PHENOTYPE"], [np.nan, 1, 2] * 10)
    assert data.labels is None


def test_a_pedigree_can_annotate_another_view(counts):
    Path("a.raw").write_text(plink(counts))
    counts.to_csv("rna.csv")
    facts = read_views("rna.csv", annotations="a.raw").annotations
    assert_allclose(facts["PHENOTYPE"], [np.nan, 1, 2] * 10)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("keys", [("Gene", "CellID"), ("var_names", "obs_names")])
def test_loom(keys, lazy, counts):
    with h5py.File("a.loom", "w") as file:
        file["matrix"], file["layers/spliced"] = counts, counts * 2
        file[f"row_attrs/{keys[0]}"] = np.array(counts.index, "S")
        file[f"col_attrs/{keys[1]}"] = list(counts)
        file["col_attrs/donor"] = np.array(["Zo&#235;", "Al"] * 15, "S")
        file["col_attrs/umap"] = np.ones((30, 2))
    assert_holds(read_views("a.loom", lazy=lazy, layer="spliced"), counts * 2)
    data = read_views("a.loom", lazy=lazy)
    assert_holds(data, counts)
    assert data.annotations.to_dict("list") == {"donor": ["Zoë", "Al"] * 15}


def serialised(value, attributes=(), kind=None):
    """R's XDR form of a vector or a list, since rdata writes no names on a matrix."""
    if kind is None and isinstance(value, np.ndarray) and value.dtype.kind in "if":
        kind, code = (13, ">i4") if value.dtype.kind == "i" else (14, ">f8")
        cells = struct.pack(">i", value.size) + value.astype(code).tobytes("F")
    elif kind is None:
        kind = 19 if isinstance(value[0], bytes) else 16
        parts = value if kind == 19 else map(characters, value)
        cells = struct.pack(">i", len(value)) + b"".join(parts)
    else:
        cells = b""
    pairs = [struct.pack(">ii", 0x402, 1) + characters(k) + v for k, v in dict(attributes).items()]
    ending = b"".join(pairs) + struct.pack(">i", 254) if pairs else b""
    return struct.pack(">i", kind | 0x200 * bool(pairs)) + cells + ending


def characters(text):
    return struct.pack(">ii", 0x40009, len(text)) + text.encode()


def save_rds(name, value):
    Path(name).write_bytes(gzip.compress(b"X\n" + struct.pack(">iii", 2, 0x40300, 0x20300) + value))


def r_matrix(frame, is_sparse=False):
    shape = serialised(np.array(frame.shape))
    names = serialised([serialised(list(side)) for side in frame.axes])
    if not is_sparse:
        return serialised(frame.to_numpy(), {"dim": shape, "dimnames": names})
    cells = sparse.csc_array(frame, dtype=float)
    slots = {k: serialised(v) for k, v in zip("ipx", (cells.indices, cells.indptr, cells.data))}  # noqa: B905
    return serialised(None, slots | {"Dim": shape, "Dimnames": names}, kind=25)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_r_matrices_alone_and_in_a_list(is_sparse, counts):
    save_rds("a.rds", r_matrix(counts, is_sparse))
    counts.T[::-1].to_csv("other.csv")
    assert_holds(read_views("a.rds", "other.csv"), counts)
    members = [r_matrix(counts, is_sparse), r_matrix(counts[:20].T / 2)]
    save_rds("both.rds", serialised(members, {"names": serialised(["rna", "protein"])}))
    data = read_views("both.rds")
    assert data.view_names == ["rna", "protein"]
    assert_holds(data, counts)


def test_a_missing_integer_in_r_is_no_large_negative_number(counts):
    counts.iloc[0, 0] = -(2**31)
    save_rds("a.rds", r_matrix(counts))
    assert_holds(read_views("a.rds", samples_in="columns"), counts.where(counts > 0))


@pytest.mark.parametrize("has_row_names", [False, True])
def test_r_data_frames(has_row_names, rna, protein, classes):
    rna.iloc[1, 1] = np.nan
    tables = {"rna": rna.assign(subtype=pd.Categorical(classes.astype(str))), "adt": protein[::-1]}
    tables = {
        k: t.rename_axis(None) if has_row_names else t.reset_index() for k, t in tables.items()
    }
    tables["adt"] = tables["adt"].astype(dict.fromkeys(protein, "Int32"))
    # rdata cannot write the text type of pandas 3.
    with pd.option_context("future.infer_string", False):
        for name, table in tables.items():
            table = table.astype({c: object for c in table if table[c].dtype == "str"})
            tables[name] = table.set_axis(table.index.astype(object)) if has_row_names else table
        rdata.write_rda("study.RData", tables | {"k": np.array([3.0])}, compression="xz")
        rdata.write_rds("rna.rds", tables["rna"])
    for name, expected in [("study.RData", [rna, protein]), ("rna.rds", [rna])]:
        data = read_views(name)
        assert list(data.sample_ids) == list(rna.index)
        assert data.labels.tolist() == classes.tolist()
        for view, table in zip(data.views, expected, strict=True):
            assert_allclose(view, table)


@pytest.mark.parametrize("edit", ["blank rows", "decimal commas", "remarks"])
def test_a_portal_file_that_was_edited_in_a_spreadsheet(edit, counts):
    table = (counts + 0.25).assign(note="checked") if edit == "remarks" else counts + 0.25
    text = body(table, "Hugo_Symbol", Entrez_Gene_Id=range(60))
    edited = {"blank rows": text + "\t" * 31 + "\n", "decimal commas": text.replace(".", ",")}
    Path("a.txt").write_text(edited.get(edit, text))
    assert_holds(read_views("a.txt"), counts + 0.25)


def test_a_long_data_frame_with_factors(rna):
    long = rna.rename_axis(columns="feature").stack().reset_index(name="value").assign(view="rna")
    rdata.write_rds("a.rds", long.astype(dict.fromkeys(["sample", "feature", "view"], "category")))
    data = read_views("a.rds")
    assert (list(data.sample_ids), data.feature_names) == (list(rna.index), [list(rna)])
    assert_allclose(data.views[0], rna)


@pytest.mark.filterwarnings("error")
def test_a_workspace_of_r_with_a_function_and_an_na():
    """From R: f <- function(x) x; m <- matrix(c(1.5, NA, 3, 4, 5, 7), 3, ...); save(f, m)."""
    saved = (
        "H4sIAAAAAAAAAwtyiTDmiuBiYGBgZmBhZWZgZgUyGVhDQ9x0LRgYWJiAHEYGFgZOEJ0GFGAGMv6iS1QAid9A/I+B"
        "gek/umQuUJAPyGCz/8EABvUfQCT7IgcOCN9BAEqLQGkZBihAMYg5JRNoFAMvEDOBnQumUZRwAJXkJeamFgPZwlB1"
        "AhCvgeWZig3hLCM4yxiqignm4kQYIwniJ4Z/AM33Cr0mAQAA"
    )
    Path("a.RData").write_bytes(base64.b64decode(saved))
    assert_allclose(np.rint(read_views("a.RData").views[0] * 2), [[3, 8], [np.nan, 10], [6, 14]])


@pytest.mark.parametrize("tool", ["GCT", "MaxQuant"])
def test_a_tools_file_after_a_spreadsheet(tool, counts):
    table = pd.concat([counts, counts.sum().to_frame("Total").T])
    if tool == "GCT":
        table.insert(0, "Description", "na")
        text = '"#1.2";;\n"61";"30";\n' + table.to_csv(sep=";", index_label="Name")
    else:
        text = table.add_prefix("LFQ intensity ").to_csv(sep=";", index_label="Protein IDs")
    Path("a.csv").write_text(text)
    assert_holds(read_views("a.csv"), counts)


def test_a_specified_format_leaves_nothing_to_guess():
    Path("a.gct").write_text("#1.2\n2\t2\nName\tDescription\tA\tB\nloq\t\t1.125\t2\nw\t\tND\t3\n")
    data = read_views("a.gct")
    assert data.feature_names == [["loq", "w"]]
    assert_allclose(data.views[0], [[1.125, np.nan], [2, 3]])
