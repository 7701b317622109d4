"""Plain tables as omics work leaves them are read right, or the doubt is named with its flag."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mvtensor import InputError, read_views


def told(data, text):
    return any(text in notice for notice in data.notices)


@pytest.mark.parametrize("corner", ["", "sample", "ID", "gene"])
@pytest.mark.parametrize("turned", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize(("n_genes", "n_apart"), [(60, 0), (25, 0), (60, 9)])
def test_tables_over_the_same_genes(corner, turned, n_genes, n_apart, counts):
    tables = [counts.iloc[:, : 30 - n_apart], np.log(counts).iloc[:n_genes, n_apart:]]
    for name, table, is_turned in zip("ab", tables, turned, strict=True):
        label = "" if is_turned and corner == "gene" else corner
        (table.T if is_turned else table).to_csv(f"{name}.csv", index_label=label)
    data = read_views("a.csv", "b.csv")
    assert list(data.sample_ids) == list(counts)
    assert_allclose(data.views[1][n_apart:], tables[1].T)


@pytest.mark.parametrize("turn", [pd.DataFrame.copy, pd.DataFrame.transpose])
def test_other_samples_over_the_same_genes_are_refused(turn, counts):
    turn(counts.iloc[:, :15]).to_csv("a.csv")
    turn(counts.iloc[:, 15:]).to_csv("b.csv")
    with pytest.raises(InputError, match=r"shares none of its 15 sample IDs.*--samples-in"):
        read_views("a.csv", "b.csv")


def test_where_both_sides_are_shared_and_look_alike_the_doubt_is_named(counts):
    countries = [
        f"Land of {name.strip('0123456789').lower()}{'x' * i}"
        for i, name in enumerate(counts.index)
    ]
    table = counts.set_axis(countries).set_axis([f"Y{1990 + i}" for i in range(30)], axis=1)
    table.to_csv("a.csv")
    (table * 2).to_csv("b.csv")
    data = read_views("a.csv", "b.csv")
    assert data.n_samples == 60
    assert told(data, "The evidence is weak: if that is wrong, pass --samples-in columns")


FACTS = {
    "Length": lambda c, rng: rng.integers(900, 9000, 60),
    "padj": lambda c, rng: rng.random(60),
    "m/z": lambda c, rng: rng.uniform(100, 900, 60),
    "log2FoldChange": lambda c, rng: rng.normal(size=60),
    "baseMean": lambda c, rng: c.mean(axis=1),
    "gc": lambda c, rng: rng.integers(38, 42, 60) * 100,
}


@pytest.mark.parametrize("position", [0, 12, 30])
@pytest.mark.parametrize("name", FACTS)
@pytest.mark.parametrize("scale", [np.positive, np.log])
def test_a_fact_about_the_features_is_no_sample(name, position, scale, counts):
    table = scale(counts)
    table.insert(position, name, FACTS[name](table, np.random.default_rng(0)))
    table.to_csv("a.csv", index_label="gene")
    table.to_csv("b.csv", index_label="gene")
    for data in (read_views("a.csv"), read_views("a.csv", "b.csv")):
        assert_allclose(data.views[0], scale(counts).T)
        assert told(data, f"--keep {name}")
    assert read_views("a.csv", keep=name).n_samples == 31


def test_a_sample_with_an_odd_name_stays(counts):
    counts = counts.rename(columns={counts.columns[-1]: "Pool"})
    counts.to_csv("a.csv", index_label="gene")
    data = read_views("a.csv")
    assert data.n_samples == 30
    assert told(data, "--ignore Pool")
    (counts * [*[1] * 29, 1000]).to_csv("a.csv", index_label="gene")
    counts.T.to_csv("b.csv", index_label="sample")
    assert not np.isnan(read_views("a.csv", "b.csv").views[0]).any()


@pytest.mark.parametrize("names", [["Total"], ["Library size", "Mapped reads"]])
def test_totals_below_the_genes_are_no_features(names, counts):
    totals = pd.DataFrame([counts.sum()] * len(names), names)
    pd.concat([counts, totals]).to_csv("a.csv", index_label="gene")
    assert_allclose(read_views("a.csv").views[0], counts.T)


def test_a_block_of_statistics_under_an_unknown_heading(counts):
    logged, rng = np.log(counts), np.random.default_rng(0)
    logged.T.to_csv("b.csv", index_label="sample")
    statistics = {"t": rng.normal(size=60), "AveExpr": logged.median(axis=1), "p": rng.random(60)}
    logged.assign(**statistics).rename(str.lower).to_csv("a.csv", index_label="Compound")
    assert_allclose(read_views("a.csv", "b.csv").views[0], logged.T)


@pytest.mark.parametrize("name", ["protein", "gene", "peak", "marker", "cells", "cases"])
@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("position", [0, 2])
def test_an_amount_is_not_taken_for_what_its_heading_could_mean(name, has_ids, position, rna):
    table = rna.set_axis(["fat", "sugar", "salt", "fibre", "energy"], axis=1)
    table.insert(position, name, np.random.default_rng(0).permutation(90)[:30])
    table.to_csv("a.csv", index=has_ids, index_label="food")
    data = read_views("a.csv")
    assert data.feature_names == [list(table)]
    assert_allclose(data.views[0], table)


def test_genes_may_go_by_their_numbers(counts):
    counts.set_axis(np.arange(60) * 37 + 5).to_csv("a.csv", index_label="gene")
    assert_allclose(read_views("a.csv").views[0], counts.T)


@pytest.mark.parametrize("name", ["GT_04", "gt_04"])
def test_a_name_in_a_series_has_no_role(name, counts):
    counts = counts.rename(columns={counts.columns[3]: name})
    header, rows = counts.to_csv(sep="\t", index_label="gene").split("\n", 1)
    Path("a.txt").write_text(f"{header}\nunit" + "\tnormalized_count" * 30 + f"\n{rows}")
    assert_allclose(read_views("a.txt").views[0], counts.T)
    dosages = counts.set_axis([f"GT_{i:02d}" for i in range(30)], axis=1) % 3
    dosages.to_csv("b.csv", index_label="sample")
    assert_allclose(read_views("b.csv").views[0], dosages)


@pytest.mark.parametrize("header_ends", ["", "\t"])
def test_a_short_header_with_a_tab_at_each_line_end(header_ends, counts):
    header, rows = counts.to_csv(sep="\t", index_label=False).split("\n", 1)
    Path("a.txt").write_text(f"{header}{header_ends}\n" + rows.replace("\n", "\t\n"))
    data = read_views("a.txt", samples_in="columns")
    assert list(data.sample_ids) == list(counts)
    assert_allclose(data.views[0], counts.T)


@pytest.fixture
def long(rna, protein):
    parts = {"rna": rna, "protein": protein.set_axis(rna.columns[:3], axis=1)}
    lines = pd.concat({name: part.stack() for name, part in parts.items()})
    return lines.rename_axis(["view", "sample", "feature"]).reset_index(name="value")


LONG_AS = {
    "plain": lambda t: t,
    "shuffled": lambda t: t.sample(frac=1, random_state=0).sort_values("view", ascending=False),
    "values first": lambda t: t.iloc[:, ::-1],
    "other headings": lambda t: t.set_axis(["assay", "mouse", "analyte", "level"], axis=1),
    "a group": lambda t: t.assign(group=t["sample"] < "P-15", age=t["sample"].str[2:].astype(int)),
}


@pytest.mark.parametrize("form", LONG_AS)
@pytest.mark.parametrize("suffix", ["csv", "numbered.csv", "xlsx", "parquet"])
def test_a_long_table_is_pivoted(form, suffix, long, rna, protein):
    table = LONG_AS[form](long)
    save = {"xlsx": table.to_excel, "parquet": table.to_parquet}.get(suffix, table.to_csv)
    save(f"a.{suffix}", index=suffix == "numbered.csv")
    data = read_views(f"a.{suffix}")
    assert data.view_names == ["rna", "protein"]
    for view, names, wide in zip(data.views, data.feature_names, (rna, protein), strict=True):
        found = pd.DataFrame(view, data.sample_ids, names)
        assert_allclose(found.loc[wide.index, rna.columns[: wide.shape[1]]], wide)
    assert list(data.annotations) == (["group", "age"] if form == "a group" else [])


@pytest.mark.parametrize(
    ("form", "headings"), [("0{}", ["sample", "gene", "count"]), ("{}", ["Var1", "Var2", "value"])]
)
def test_a_long_table_beside_a_wide_one(form, headings, counts, rna):
    ids = [form.format(101 + 3 * i) for i in range(30)]
    long = counts.set_axis(ids, axis=1).unstack().reset_index().set_axis(headings, axis=1)
    long.iloc[:, [1, 0, 2]].to_csv("a.csv", index=False)
    rna.set_axis(ids)[::-1].to_csv("b.csv", index_label="sample")
    data = read_views("a.csv", "b.csv")
    assert_allclose(data.views[0], counts.T)
    assert_allclose(data.views[1], rna)


def test_the_gaps_and_faults_of_a_long_table(long):
    long[1:].to_csv("a.csv", index=False)
    data = read_views("a.csv")
    assert np.isnan(data.views[0]).sum() == 1
    assert told(data, "1 cells have no line")
    assert read_views("a.csv", long=["feature", "sample", "value", "view"]).n_samples == 5
    assert read_views("a.csv", long="none", id_column="none").n_samples == len(long) - 1
    pd.concat([long, long[:1]]).to_csv("a.csv", index=False)
    with pytest.raises(
        InputError, match="line 242: the sample 'P-00' has a second value for 'TP53'"
    ):
        read_views("a.csv")


def test_a_long_table_as_people_type_it(long, rna):
    long.loc[0, "feature"] = " TP53 "
    Path("a.csv").write_text("Keys,,,Values\n" + long.to_csv(index=False) + ",Total,,99\n")
    assert_allclose(read_views("a.csv").views[0], rna)


def test_a_long_table_without_a_header(long, rna):
    long[long["view"] == "rna"].iloc[:, 1:].to_csv("a.csv", index=False, header=False)
    data = read_views("a.csv")
    assert_allclose(data.views[0], rna)
    assert [guess.value for guess in data.guesses if guess.is_weak] == ["1,2,3"]


@pytest.mark.parametrize("name", ["TCGA-P6-A5OG-01A", "QC2", "A0FJ", "KQXBZ"])
def test_an_outlying_sample_with_a_code_of_another_form_stays(name, counts):
    (counts * [*[1] * 29, 1000]).set_axis([*counts.columns[:-1], name], axis=1).to_csv("a.csv")
    data = read_views("a.csv", samples_in="columns")
    assert (data.n_samples, data.notices) == (30, [])


def test_a_sample_above_a_total_is_no_statistic(rna):
    rna = rna.rename(index={"P-28": "Steve", "P-29": "Norway"})
    pd.concat([rna, rna.sum().to_frame("Total").T]).to_csv("a.csv")
    assert_allclose(read_views("a.csv").views[0], rna)


@pytest.mark.parametrize("form", ["{}", "S{i}_rna", "{group}_rep{i}"])
@pytest.mark.parametrize("facts", [["log2FC", "pvalue"], ["mzmed", "rtmed"], ["Length"]])
def test_facts_about_the_rows_turn_a_lone_table(form, facts, counts):
    groups, rng = ["ctrl", "treated", "KO"], np.random.default_rng(0)
    ids = [form.format(name, i=i + 1, group=groups[i % 3]) for i, name in enumerate(counts)]
    table = pd.DataFrame(rng.normal(size=counts.shape), counts.index, ids)
    table.assign(**{name: rng.normal(size=60) for name in facts}).to_csv("a.csv")
    data = read_views("a.csv")
    assert list(data.sample_ids) == ids
    assert_allclose(data.views[0], table.T)


def test_a_long_table_with_facts_about_each_feature(long, rna):
    table = long[long["view"] == "rna"]
    limits = table["feature"].map(dict(zip(rna, [0.1, 0.2, 0.3, 0.4, 0.5], strict=True)))
    columns = {"SampleID": table["sample"], "OlinkID": "OID" + table["feature"], "LOD": limits}
    pd.DataFrame(columns | {"Assay": table["feature"], "NPX": table["value"]}).to_csv("a.csv")
    assert_allclose(read_views("a.csv").views, [rna])


@pytest.mark.parametrize("name", ["mean", "row sums"])
def test_a_footer_is_known_by_its_values(name, rna):
    footer = rna.mean() if name == "mean" else rna.sum()
    pd.concat([rna, footer.to_frame("Gesamt").T]).to_csv("a.csv")
    assert_allclose(read_views("a.csv").views[0], rna)


@pytest.mark.parametrize("form", [r"D:\raw\{}.raw", "star/{}/Aligned.out.bam", "{}.mzML Peak area"])
def test_ids_inside_file_names(form, counts):
    counts.T.to_csv("a.csv", index_label="sample")
    counts.rename(columns=form.format).to_csv("b.csv", index_label="gene")
    assert list(read_views("a.csv", "b.csv").sample_ids) == list(counts)


def test_the_pattern_for_added_text_is_offered_and_not_applied(counts):
    counts.T.to_csv("a.csv", index_label="sample")
    counts.rename(columns="run 2/{}_N".format).to_csv("b.csv", index_label="gene")
    with pytest.raises(InputError, match="They match under") as refusal:
        read_views("a.csv", "b.csv")
    pattern = str(refusal.value).partition("under --id-pattern '")[2].partition("'")[0]
    assert list(read_views("a.csv", "b.csv", id_pattern=pattern).sample_ids) == list(counts)


@pytest.mark.parametrize(
    ("about", "form"),
    [
        ({"Symbol": "Pzp", "Chr": 6, "Length": np.arange(60) * 97 + 900}, "WT{}"),
        ({"row m/z": np.arange(60) + 0.5, "row retention time": 1.25}, "run {0}{0}.mzML Peak area"),
    ],
)
def test_facts_about_the_rows_may_outnumber_a_few_samples(about, form):
    values = pd.DataFrame(np.random.default_rng(0).normal(17, 0.1, (60, 4)))
    values = values.rename(columns=form.format)
    table = pd.DataFrame({"EntrezID": range(11287, 11347), **about}).join(values)
    table.to_csv("a.csv", index=False)
    assert_allclose(read_views("a.csv").views[0], values.T)


def test_a_header_of_numbers_may_repeat_a_word_between_them(counts):
    table, calls = counts.iloc[:, :6], [f",{n + 1},call" for n in range(6)]
    lines = [gene + "".join(f",{value},A" for value in row) for gene, row in table.iterrows()]
    Path("a.csv").write_text("\n".join(["Gene Accession" + "".join(calls), *lines]))
    data = read_views("a.csv")
    assert list(data.sample_ids) == list("123456")
    assert_allclose(data.views[0], table.T)


def test_levels_alone_do_not_make_features_of_patients_numbers(counts):
    table = counts.iloc[:, :5].set_axis(["TP53", "MYC", "EGFR", "KIT", "ALK"], axis=1)
    table.set_axis(np.arange(60) * 37 + 1000).to_csv("a.csv", index_label="patient_id")
    with pytest.raises(InputError, match="--samples-in"):
        read_views("a.csv")


def test_categories_without_a_header_are_features_and_the_last_the_classes(rna, classes):
    answers = {"a": ["u", "v"] * 15, "b": ["x", "x", "y"] * 10, "c": np.array([*"_pqr"])[classes]}
    rna.iloc[:, :2].assign(**answers).to_csv("a.csv", header=False, index=False)
    data = read_views("a.csv")
    assert data.feature_names == [["1", "2", "3=u", "3=v", "4=x", "4=y"]]
    assert data.labels.tolist() == answers["c"].tolist()


def test_answers_may_all_be_text_though_some_are_numbers():
    levels = {"doors": ["2", "4", "more"], "size": ["small", "big"], "price": ["low", "high"]}
    levels |= {"safety": ["poor", "fair", "good"], "colour": ["red", "blue"]}
    rng = np.random.default_rng(0)
    pd.DataFrame({n: rng.choice(own, 40) for n, own in levels.items()}).to_csv("a.csv", index=False)
    assert "doors=more" in read_views("a.csv").feature_names[0]


def test_one_fact_among_measurements_turns_no_table(ids):
    names = ["age", "bmi", "chr", "crp", "ldl", "hdl", "il6", "il8", "il10"]
    table = pd.DataFrame(np.random.default_rng(0).normal(range(9), 1, (30, 9)), ids, names)
    table.to_csv("a.csv", index_label="id")
    assert_allclose(read_views("a.csv").views[0], table)
