"""Delimited text as people save it gives the clean table, or an error that names the place."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mvtensor import InputError, read_views


def with_line(text, position, line):
    lines = text.splitlines()
    lines.insert(position, line)
    return "\n".join(lines) + "\n"


def as_r_table(frame, **options):
    """R's write.table: quoted names, and no heading above the row names."""
    return frame.to_csv(index_label=False, quoting=csv.QUOTE_NONNUMERIC, **options)


SAVED_AS = {
    "plain": lambda f: f.to_csv(),
    "tabs": lambda f: f.to_csv(sep="\t"),
    "bars": lambda f: f.to_csv(sep="|"),
    "aligned": lambda f: f.reset_index().to_string(index=False),
    "decimal commas": lambda f: f.to_csv(sep=";", decimal=","),
    "quoted decimal commas": lambda f: f.to_csv(decimal=","),
    "spaces and decimal commas": lambda f: f.to_csv(sep=" ", decimal=","),
    "thousands": lambda f: f.map("{:,.2f}".format).to_csv(),
    "german thousands": lambda f: f.map(
        lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,"))
    ).to_csv(sep=";"),
    "minus signs": lambda f: f.map(lambda x: str(x).replace("-", "−")).to_csv(),
    "byte-order mark": lambda f: "\ufeff" + f.to_csv(),
    "windows": lambda f: f.to_csv(lineterminator="\r\n"),
    "old mac": lambda f: f.to_csv(lineterminator="\r"),
    "all quoted": lambda f: f.to_csv(quoting=csv.QUOTE_ALL),
    "padded": lambda f: f.to_csv().replace(",", " , "),
    "trailing separator": lambda f: f.to_csv().replace("\n", ",\n"),
    "separator line": lambda f: "sep=;\n" + f.to_csv(sep=";"),
    "title": lambda f: "Expression, run 3\n\n" + f.to_csv(),
    "padded title": lambda f: "Expression,,,,,\n,,,,,\n" + f.to_csv(),
    "comments": lambda f: "# made by a pipeline\n# version: 2\n" + f.to_csv(),
    "empty rows": lambda f: with_line(with_line(f.to_csv(), 9, ",,,,,"), 4, "") + ",,,,,\n\n",
    "units": lambda f: with_line(f.to_csv(), 1, ",mg,mg,g,g,g"),
    "total": lambda f: f.to_csv() + "Total,1,2,3,4,5\n",
    "footnote": lambda f: f.to_csv() + "\nSource: the lab\n",
    "padded footnote": lambda f: f.to_csv() + ",,,,,\nSource: the lab,,,,,\n",
    "code fence": lambda f: f"```csv\n{f.to_csv()}```\n",
    "header again": lambda f: f[:12].to_csv() + f[12:].to_csv(),
    "two header rows": lambda f: pd.concat({"run": f}, axis=1).to_csv(),
    "geo series": lambda f: (
        f"!Series_title\tRun\n!begin\n{f.T.to_csv(sep=chr(9), index_label='ID_REF')}!end\n"
    ),
    "gene positions": lambda f: f.T.assign(Chr="chr1", Start=7, Length=range(5))[
        ["Chr", "Start", "Length", *f.index]
    ].to_csv(index_label="Geneid"),
    "blank corner": lambda f: f.rename_axis(None).to_csv(),
    "row numbers": lambda f: f.reset_index().to_csv(),
    "ids last": lambda f: f.assign(sample=f.index).to_csv(index=False),
    "other order": lambda f: f.sample(frac=1, random_state=0).to_csv(),
    "samples in columns": lambda f: f.T.to_csv(),
    "columns under a sample corner": lambda f: f.T.to_csv(index_label="sample"),
    "no header": lambda f: f.to_csv(header=False),
    "r table": lambda f: as_r_table(f, sep=" "),
    "r table in columns": lambda f: as_r_table(f.T, sep="\t"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_gives_the_clean_result(form, rna, protein, ids):
    protein.to_csv("protein.csv")
    Path("rna.csv").write_text(SAVED_AS[form](rna), encoding="utf-8", newline="")
    data = read_views("protein.csv", "rna.csv")
    assert data.view_names == ["protein", "rna"]
    assert list(data.sample_ids) == ids
    assert_allclose(data.views[1], rna)
    assert data.feature_names[1] == (None if form == "no header" else list(rna))


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip"])
def test_compressed_text(suffix, rna):
    rna.to_csv(f"rna.csv{suffix}")
    data = read_views(f"rna.csv{suffix}")
    assert data.view_names == ["rna"]
    assert_allclose(data.views[0], rna)


@pytest.mark.parametrize("spelling", ["", "NA", "NaN", "n/a", "NULL", "-", "?", ".", "#DIV/0!"])
@pytest.mark.parametrize("row", [0, 20])
def test_spellings_of_a_missing_value(spelling, row, rna):
    rna.iloc[row, 1] = np.nan
    rna.to_csv("rna.csv", na_rep=spelling)
    assert_allclose(read_views("rna.csv").views[0], rna)


@pytest.mark.parametrize("spelling", ["-999", "below limit"])
def test_further_spellings_can_be_named(spelling, rna):
    rna.iloc[3, 1] = np.nan
    rna.to_csv("rna.csv", na_rep=spelling)
    assert_allclose(read_views("rna.csv", missing=spelling).views[0], rna)


@pytest.mark.parametrize("heading", ["sample", "", "tube"])
def test_ids_stay_text(heading, rna):
    rna.index = pd.Index([f"{i:03d}" for i in range(7, 36)] + ["1e3"], name=heading)
    rna.to_csv("rna.csv")
    assert list(read_views("rna.csv").sample_ids) == list(rna.index)


def test_an_id_spelt_like_a_missing_value_is_kept(rna):
    rna.rename(index={"P-04": "NA"}).to_csv("rna.csv")
    assert read_views("rna.csv").sample_ids[4] == "NA"


def test_repeated_feature_names_are_kept(rna):
    rna.columns = ["A", "B", "A", "A", "C"]
    rna.to_csv("rna.csv")
    data = read_views("rna.csv")
    assert data.feature_names == [list(rna)]
    assert_allclose(data.views[0], rna)


@pytest.mark.parametrize("header", [True, False])
def test_tables_without_ids_match_by_position(header, rna, protein):
    rna.to_csv("rna.csv", index=False, header=header)
    protein.to_csv("protein.csv", index=False, header=header)
    data = read_views("rna.csv", "protein.csv")
    assert data.sample_ids is None
    assert_allclose(data.views[0], rna)
    assert_allclose(data.views[1], protein)
    assert any("by position" in notice for notice in data.notices)


@pytest.mark.parametrize("dtype", [float, int])
def test_the_numbered_header_that_pandas_writes_is_no_sample(dtype, arrays):
    values = (arrays[0] * 50).astype(dtype)
    pd.DataFrame(values).to_csv("a.csv", index=False)
    pd.DataFrame(values).to_csv("b.csv")
    assert_allclose(read_views("a.csv").views[0], values)
    assert_allclose(read_views("b.csv").views[0], values)


def test_without_ids_the_lengths_tell_gaps_from_missing_samples(rna, protein):
    protein.to_csv("protein.csv", index=False)
    Path("gaps.csv").write_text(with_line(rna.to_csv(index=False), 5, ",,,,") + ",,,,\n")
    assert_allclose(read_views("gaps.csv", "protein.csv").views[0], rna)
    rna.iloc[4] = np.nan
    rna.to_csv("absent.csv", index=False)
    data = read_views("absent.csv", "protein.csv")
    assert_allclose(data.views[0], rna)
    assert any("line 6" in notice for notice in data.notices)


def test_a_header_of_years(protein):
    protein.set_axis([2001, 2002, 2003], axis=1).to_csv("a.csv", index_label="country")
    assert_allclose(read_views("a.csv").views[0], protein)


def test_a_sample_of_nothing_but_text_is_refused(rna):
    Path("rna.csv").write_text(with_line(rna.to_csv(), 9, "X,a,b,c,d,e"))
    with pytest.raises(InputError, match="line 10, column 'TP53': 'a' is not a number"):
        read_views("rna.csv")


def test_flags_override_the_layout(rna):
    rna.index = pd.Index(np.arange(30) * 7 + 100, name="tube")
    Path("rna.txt").write_text("1:2:3:4:5:6\n" + rna.to_csv(sep=":", decimal=","))
    flags = {"separator": ":", "decimal": ",", "header_row": 2, "id_column": "tube"}
    data = read_views("rna.txt", ignore=["MYC", "KIT"], **flags)
    assert data.sample_ids[1] == "107"
    assert_allclose(data.views[0], rna.drop(columns=["MYC", "KIT"]))


def test_the_id_column_can_be_named_by_its_number(rna):
    rna.index = np.arange(30) * 7 + 100
    rna.to_csv("rna.csv", header=False)
    assert read_views("rna.csv", id_column=1).sample_ids[1] == "107"


def test_a_misspelt_name_is_refused(rna):
    rna.to_csv("rna.csv")
    with pytest.raises(InputError, match=r"--ignore names 'myc'.*Did you mean 'MYC'"):
        read_views("rna.csv", ignore="myc")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_flag(encoding, rna):
    rna.rename(index={"P-29": "Zoë"}).to_csv("rna.csv", encoding=encoding)
    with pytest.raises(InputError, match=r"rna\.csv.*--encoding"):
        read_views("rna.csv")
    assert read_views("rna.csv", encoding=encoding).sample_ids[-1] == "Zoë"


@pytest.mark.parametrize("position", [1, 12, 700])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("X,1,2,3", "has 4 cells, but the table has 6"),
        ("X,1,2,3,4,5,6", "has 7 cells, but the table has 6"),
        ("X,1,high,3,4,5", "column 'MYC': 'high' is not a number"),
        ("X,1,5%,3,4,5", "column 'MYC': '5%' is not a number"),
        ("X,1,inf,3,4,5", "column 'MYC': the value is infinite"),
        (",1,2,3,4,5", "has no sample ID"),
        ("s0,1,2,3,4,5", "'s0' is repeated"),
    ],
)
def test_a_faulty_line_is_named(line, message, position, rna):
    long = pd.concat([rna] * 25).set_axis(pd.Index([f"s{i}" for i in range(750)], name="id"))
    Path("rna.csv").write_text(with_line(long.to_csv(), position, line))
    with pytest.raises(InputError, match=message) as raised:
        read_views("rna.csv")
    assert "rna.csv" in str(raised.value)
    assert f"line {position + 1}" in str(raised.value)


@pytest.mark.parametrize("separator", [",", " "])
def test_a_quoted_separator_does_not_hide_a_short_line(separator):
    lines = ["id,x,y", *(f'"s{i}",1.5,2.5' for i in range(700)), '"a,b",1.5']
    Path("a.txt").write_text("\n".join(lines).replace(",", separator))
    with pytest.raises(InputError, match="line 702"):
        read_views("a.txt")


def test_a_number_that_reads_both_ways_is_refused(protein):
    (protein * 100 + 1000).map("{:,}".format).to_csv("protein.tsv", sep="\t")
    with pytest.raises(InputError, match=r"line 2.*--decimal"):
        read_views("protein.tsv")
    assert_allclose(read_views("protein.tsv", decimal=".").views[0], protein * 100 + 1000)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"sample,x,y\n", "no rows of data"),
        ("a.csv", b'id,x\n"a,1\nb,2\nc,3\n', "quotation mark"),
        ("a.csv", b"id,x,y\na,1.5 mg,2 mg\nb,2.5 mg,3 mg\nc,3.5 mg,4 mg\n", "No table of numbers"),
        ("a.csv", b"<!DOCTYPE html><html>", "a web page"),
        ("a.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 999)[:-12], "truncated"),
        ("a.mat", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.npy", b"\x80\x04anything", "pickle"),
        ("a.rds", b"anything", "another kind"),
        ("a.json", b"anything", "are not read"),
        *[(f"a.{kind}", b"a,b\n1,2\n" * 99, "another kind") for kind in ("mat", "npy", "npz")],
        *[(f"a.{kind}", b"a,b\n1,2\n" * 99, "another kind") for kind in ("xlsx", "h5mu", "mtx")],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named(name, contents, message, rna):
    rna.to_csv("rna.csv")
    Path(name).write_bytes(contents)
    with pytest.raises(InputError, match=message) as raised:
        read_views("rna.csv", name)
    assert name in str(raised.value)


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("names", ["plain", "blank corner", "repeated"])
def test_a_word_in_the_first_sample_does_not_make_it_the_header(names, width, rna):
    table = rna.iloc[:, :width].astype(object)
    table.iloc[0, -1] = "trace"
    table = table.set_axis(["A"] * width, axis=1) if names == "repeated" else table
    table.to_csv("rna.csv", index_label=None if names != "blank corner" else "")
    with pytest.raises(InputError, match=r"line 2, column '\w+': 'trace' is not a number"):
        read_views("rna.csv")


@pytest.mark.parametrize("index", [True, False])
def test_a_word_in_the_first_line_without_a_header_is_refused(index, rna):
    table = rna.astype(object)
    table.iloc[0, 2] = "high"
    table.to_csv("rna.csv", header=False, index=index)
    with pytest.raises(InputError, match=r"line 1, column \d: 'high' is not a number"):
        read_views("rna.csv")


@pytest.mark.parametrize("row", [0, 29])
def test_a_first_or_last_sample_of_text_is_no_row_of_units(row, rna):
    table = rna.astype(object)
    table.iloc[row] = "failed"
    table.to_csv("rna.csv")
    with pytest.raises(InputError, match=f"line {row + 2}, .*'failed' is not a number"):
        read_views("rna.csv")


def test_statistics_below_the_table_are_no_samples(rna):
    pd.concat([rna, rna.describe()]).to_csv("rna.csv")
    assert_allclose(read_views("rna.csv").views[0], rna)
    rna.rename(index={"P-29": "Max"}).to_csv("rna.csv")
    assert read_views("rna.csv").sample_ids[-1] == "Max"


@pytest.mark.parametrize(
    ("name", "step", "is_feature"),
    [("index", -2, False), ("Unnamed: 0.1", 1, False), ("X", 1, False), ("X", 2, True)],
)
def test_row_numbers_beside_the_ids_are_no_feature(name, step, is_feature, rna):
    table = rna.reset_index()
    table.insert(0, name, 100 + step * np.arange(30))
    table.to_csv("rna.csv", index=False)
    assert read_views("rna.csv").feature_names == [[name] * is_feature + list(rna)]


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_points_among_whole_numbers_may_mark_thousands(separator, protein):
    table = protein * 25
    table.map(lambda count: f"{count:,}".replace(",", ".")).to_csv("a.txt", sep=separator)
    with pytest.raises(InputError, match=r"could mark thousands.*--decimal"):
        read_views("a.txt")
    assert_allclose(read_views("a.txt", decimal=",").views[0], table)
    protein.assign(dose=[f"{1 + n / 8:.3f}" for n in range(30)]).to_csv("a.txt", sep=separator)
    assert read_views("a.txt").views[0][1, -1] == 1.125


@pytest.mark.parametrize(("name", "pack"), [("rna.csv", gzip.compress), ("rna.csv.gz", bytes)])
def test_a_download_may_be_packed_whatever_its_name_says(name, pack, rna):
    Path(name).write_bytes(pack(rna.to_csv().encode()))
    assert_allclose(read_views(name).views[0], rna)


def test_a_file_may_be_padded_with_zero_bytes(rna):
    Path("rna.csv").write_bytes(rna.to_csv().encode() + bytes(300))
    assert_allclose(read_views("rna.csv").views[0], rna)
