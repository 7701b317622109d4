"""Instruments' and portals' reports, with made-up values under the tools' own headings."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mvtensor import InputError, read_views


def assert_holds(data, counts):
    assert len(data.views) == 1
    assert (list(data.sample_ids), data.feature_names[0]) == (list(counts), list(counts.index))
    assert_allclose(data.views[0], counts.T)


def told(data, text):
    return any(text in notice for notice in data.notices)


def wide(counts, key, forms, **about):
    """A column for each sample in each of the `forms`. The last has the counts themselves."""
    parts = [(counts + len(forms) - n).rename(columns=f.format) for n, f in enumerate(forms, 1)]
    return pd.concat([pd.DataFrame({key: counts.index, **about}, counts.index), *parts], axis=1)


def long(counts, sample, feature, value, **more):
    lines = counts.rename_axis(index=feature, columns=sample).stack().reset_index(name=value)
    return lines.assign(**more)


def olink(counts):
    controls = long(counts.iloc[:, :2], *OLINK).assign(SampleID="CONTROL_1")
    lines = pd.concat([long(counts, *OLINK), controls], ignore_index=True)
    return lines.assign(OlinkID="OID" + lines["Assay"], LOD=lines.index / 7, Index=lines.index % 9)


def gistic(counts):
    about = {"Descriptor": "1q22", "q values": 0.01, "Amplitude Threshold": "0: t<0.1"}
    calls = wide(counts, "Unique Name", ["{}"], **about)
    return pd.concat([calls, calls.assign(**{"Amplitude Threshold": "Actual Copy Change Given"})])


OLINK = "SampleID", "Assay", "NPX"
FRAGPIPE = ["{} Spectral Count", "{} Total Intensity", "{} Intensity", "{} MaxLFQ Intensity"]
REPORTS = {
    "FragPipe": lambda c: wide(
        c, "Protein", FRAGPIPE, **{"Entry Name": "x", "Combined Spectral Count": 3}
    ),
    "Spectronaut": lambda c: wide(
        c, "PG.ProteinGroups", ["[1] {}.raw.PG.Qvalue", "[1] {}.raw.PG.Quantity"]
    ),
    "Spectronaut long": lambda c: pd.concat(
        long(c, "R.FileName", "PG.ProteinGroups", "PG.Quantity", **{"F.PeakArea": n})
        for n in range(2)
    ),
    "DIA-NN": lambda c: wide(c, "Protein.Group", ["{}"], Genes="x", **{"N.Sequences": 4}),
    "DIA-NN long": lambda c: long(c, "Run", "Protein.Group", "PG.MaxLFQ", RT=1.5),
    "TMT-Integrator": lambda c: wide(c, "Index", ["{}"], NumberPSM=3, ReferenceIntensity=2.5),
    "MaxQuant decoys": lambda c: pd.concat(
        wide(own, "Protein IDs", ["LFQ intensity {}"], Decoy=mark)
        for own, mark in ((c, ""), (c[:3], "+"))
    ),
    "Olink": olink,
    "cBioPortal long": lambda c: long(c, "Sample_Id", "Hugo_Symbol", "Value", Entrez_Gene_Id=""),
    "GISTIC": gistic,
    "any tool's quantities": lambda c: wide(c, "gene_id", ["{}_fpkm", "{}_count"]),
    "a quantity beside the bare name": lambda c: wide(c, "gene_id", ["{}_LFQ", "{}"]),
    "MSstats": lambda c: long(c, "Run", "PeptideSequence", "Intensity", BioReplicate=1),
    "NanoString": lambda c: pd.concat(
        wide(own, "Name", ["{}"], Accession="NM_1", CodeClass=kind)[
            ["CodeClass", "Name", "Accession", *c]
        ]
        for own, kind in ((c, "Endogenous"), (c[:3], "Negative"))
    ),
    "MAGeCK": lambda c: wide(c, "sgRNA", ["{}"], Gene="A1CF"),
    "mothur": lambda c: wide(c.T, "Group", ["{}"], label=0.03, numOtus=60)[
        ["label", "Group", "numOtus", *c.index]
    ],
    "CIBERSORT": lambda c: wide(c.T, "Mixture", ["{}"]).assign(
        **{"P-value": 0.01, "Correlation": 0.5, "RMSE": 0.9}
    ),
    "Proteome Discoverer": lambda c: wide(c, "Accession", ["Abundances_{}"], **{"# PSMs": 7}),
    "PEAKS": lambda c: wide(c, "Peptide", ["{} Area"], **{"-10LgP": 60.5, "Avg. Area": 9.5}),
    "QIIME": lambda c: wide(c, "#OTU ID", ["{}"]).assign(taxonomy="k__Bacteria"),
    "MetaboLights": lambda c: wide(
        c, "database_identifier", ["{}"], charge=1, metabolite_identification=c.index
    ),
    "Biocrates": lambda c: pd.concat(
        pd.DataFrame(
            {"Plate Bar Code": 1, "Sample Bar Code": 2, "Sample Type": kind}, own.index
        ).join(wide(own, "Sample Identification", ["{}"], **{"Well Position": 70}))
        for own, kind in ((c.T, "Sample"), (c.T[:2], "Blank"))
    ),
    "FragPipe contaminants": lambda c: pd.concat(
        wide(own, "Protein", ["{} MaxLFQ Intensity"])
        for own in (c, c[:3].rename("sp|Cont_{}".format))
    ),
    "MS-DIAL": lambda c: wide(
        c, "Alignment ID", ["{}"], **{"Average Rt(min)": 1.5, "MS/MS spectrum": "50:1"}
    ),
    "FragPipe plex": lambda c: wide(
        c, "Protein", ["{}"], **{"Razor Intensity": 5, "#": 1, "Indistinguishable Proteins": ""}
    ),
    "HUMAnN": lambda c: wide(c, "# Gene Family", ["{}"]),
    "Cuffdiff": lambda c: wide(c, "tracking_id", ["{}_conf_lo", "{}_FPKM"]).assign(x_status="OK"),
    "GISTIC arms": lambda c: wide(c, "Chromosome Arm", ["{}"]),
    "regions": lambda c: wide(c, "chrom", ["{}"], start=9, end=99, name=c.index).assign(chrom="X"),
    "Metabolon": lambda c: wide(c, "BIOCHEMICAL", ["{}"], SUPER_PATHWAY="Lipid", RI=9, MASS=1.5),
    "Bracken": lambda c: wide(c, "name", ["{}_num"], taxonomy_id=9, taxonomy_lvl="S").join(
        (c / 900).add_suffix("_frac")
    ),
    "a counter": lambda c: wide(c, "gene", ["{}"], S0=range(1, 61)),
}
SAVED_AS = {
    "a.tsv": lambda table, name: table.to_csv(name, sep="\t", index=False),
    "a.csv": lambda table, name: table.to_csv(name, sep=";", decimal=",", index=False),
    "a.parquet": lambda table, name: table.to_parquet(name, index=False),
    "a.xlsx": lambda table, name: table.to_excel(name, index=False),
}


@pytest.mark.parametrize("name", SAVED_AS)
@pytest.mark.parametrize("tool", REPORTS)
def test_a_report_gives_one_quantity_of_each_sample(tool, name, counts):
    counts = counts.iloc[:, :6] + 0.25
    SAVED_AS[name](REPORTS[tool](counts), name)
    assert_holds(read_views(name), counts)


@pytest.mark.parametrize("heading", [False, ""])
@pytest.mark.parametrize("tool", ["FragPipe", "NanoString", "Olink"])
def test_a_report_may_have_the_row_numbers_that_r_writes(tool, heading, counts):
    table = REPORTS[tool](counts).reset_index(drop=True)
    table.to_csv("a.txt", sep="\t", index_label=heading)
    assert_holds(read_views("a.txt"), counts)


def test_a_taxon_that_a_metaphlan_2_file_lacks_is_zero():
    header = "#SampleID\tMetaphlan2_Analysis\n"
    Path("gut.txt").write_text(f"{header}k__Bacteria\t90.5\nk__Archaea\t9.5\n")
    Path("skin.txt").write_text(f"{header}k__Bacteria\t100.0\n")
    data = read_views("gut.txt", "skin.txt")
    assert list(data.sample_ids) == ["gut", "skin"]
    assert_allclose(data.views[0], [[90.5, 9.5], [100, 0]])


def test_a_long_report_without_a_known_quantity_needs_its_columns_named(counts):
    roles = ["R.Label", "FG.Id", "F.PeakArea"]
    long(counts, *roles)[roles].to_csv("a.tsv", sep="\t", index=False)
    with pytest.raises(InputError, match=r"fragments of each run.*--long"):
        read_views("a.tsv")
    assert_holds(read_views("a.tsv", long=roles), counts)


def test_protein_groups_are_no_lineages(counts):
    groups = [f"P{n};Q{n};R{n}" if 20 < n < 40 else f"P{n}" for n in range(59)]
    table = wide(counts := counts.set_axis(["REV__P", *groups]), "Protein IDs", ["Intensity {}"])
    table.to_csv("a.txt", sep="\t", index=False)
    assert_holds(read_views("a.txt"), counts)


def test_a_mark_on_every_line_drops_none(counts):
    long(counts, *OLINK, Sample_Type="CONTROL", LOD=1.5).to_csv("a.csv", index=False)
    assert_holds(read_views("a.csv"), counts)


def test_files_of_exon_counts_are_one_view(counts):
    counts = counts.iloc[:, :3].set_axis([f"FBgn{n:07d}:001" for n in range(60)])
    for sample, column in counts.items():
        tallies = "_ambiguous\t4\n_empty\t900\n"
        Path(f"{sample}.txt").write_text(column.to_csv(sep="\t", header=False) + tallies)
    assert_holds(read_views(*(f"{sample}.txt" for sample in counts)), counts)


def test_of_progenesis_blocks_the_first_is_read(counts):
    about = {"Highest mean condition": "A", "Description": "a protein"}
    table = pd.concat([wide(counts, "Accession", ["{}"], Mass=9.5, **about), counts * 2], axis=1)
    Path("a.csv").write_text(",,,,Normalized abundance\n,,,,A\n" + table.to_csv(index=False))
    assert_holds(data := read_views("a.csv"), counts)
    assert told(data, "first block")


def test_files_of_an_unknown_tool_with_a_sample_each_need_their_quantity(counts):
    counts = counts.iloc[:, :4]
    for sample, column in counts.items():
        own = pd.DataFrame({"depth": column, "breadth": column / 900})
        own.to_csv(f"{sample}.tsv", sep="\t", index_label="gene")
    paths = [f"{sample}.tsv" for sample in counts]
    with pytest.raises(InputError, match=r"one sample each.*'depth', 'breadth' with --layer"):
        read_views(*paths)
    assert_holds(read_views(*paths, layer="depth"), counts)
    assert len(read_views(*paths, layer="none").views) == 4
    assert read_views(paths[0], layer="depth").n_samples == 1


def test_a_note_in_a_last_column_without_a_heading_shifts_no_sample(counts):
    table = REPORTS["MAGeCK"](counts).assign(sgRNA=range(1, 61), **{"": ["checked"] + [""] * 59})
    table.to_csv("a.tsv", sep="\t", index=False)
    with pytest.raises(InputError, match="line 2"):
        read_views("a.tsv")


def test_a_report_with_samples_in_rows_gives_up_the_columns_that_flags_name(counts, classes):
    REPORTS["CIBERSORT"](counts).assign(label=classes).to_csv("a.csv", index=False)
    data = read_views("a.csv", keep="RMSE")
    assert data.feature_names == [[*counts.index, "RMSE"]]
    assert data.labels.tolist() == classes.tolist()


def test_kraken_reports_give_their_species():
    top = " 10.00\t10\t10\tU\t0\tunclassified\n 90.00\t90\t0\tG\t561\t  Escherichia\n"
    Path("gut.txt").write_text(top + " 90.00\t90\t90\tS\t562\t    Escherichia coli\n")
    Path("skin.txt").write_text(top + " 70.00\t70\t70\tS\t564\t    Escherichia fergusonii\n")
    data = read_views("gut.txt", "skin.txt")
    assert data.feature_names == [["Escherichia coli", "Escherichia fergusonii"]]
    assert_allclose(data.views[0], [[90, 0], [0, 70]])


def test_the_quantity_is_named_and_can_be_chosen(counts):
    REPORTS["FragPipe"](counts).to_csv("a.csv", index=False)
    assert told(read_views("a.csv"), "'MaxLFQ Intensity' was read")
    assert_holds(read_views("a.csv", layer="Intensity"), counts + 1)


@pytest.mark.parametrize(
    ("quantity", "totals", "runs"),
    [
        ("Reporter intensity corrected", ["1", "2"], ["1 a", "2 a", "1 b", "2 b"]),
        ("Intensity", ["L", "H", "a", "b"], ["L a", "H a", "L b", "H b"]),
        ("LFQ intensity", [], ["1", "1 b", "2", "2 b"]),
    ],
)
def test_maxquant_totals_are_no_samples(quantity, totals, runs, counts):
    table = counts.iloc[:, : len(totals) + 4].set_axis([*totals, *runs], axis=1)
    wide(table, "Protein IDs", [quantity + " {}"]).to_csv("a.txt", sep="\t", index=False)
    assert_holds(read_views("a.txt"), table[runs])


@pytest.mark.parametrize("n_quantities", [1, 3])
def test_firehose_names_the_quantities_in_a_second_line(n_quantities, counts):
    parts = {"raw_count": counts, "scaled_estimate": counts / 9, "transcript_id": counts.map(hex)}
    parts = dict(list(parts.items())[:n_quantities])
    table = pd.concat(parts, axis=1).swaplevel(axis=1)[list(counts)]
    top, second, _, *rows = table.rename_axis("x").to_csv(sep="\t").splitlines(True)
    Path("a.txt").write_text(f"Hybridization REF{top}gene_id{second}{''.join(rows)}")
    assert_holds(read_views("a.txt"), counts)


def test_a_list_of_alterations_has_zeros_elsewhere_and_segments_are_refused(counts):
    calls = counts % 5 - 2
    lines = long(calls, "Sample_Id", "Hugo_Symbol", "Value")
    lines[lines["Value"] != 0].to_csv("a.txt", sep="\t", index=False)
    data = read_views("a.txt")
    found = pd.DataFrame(data.views[0].T, data.feature_names[0], data.sample_ids)
    assert_allclose(found.loc[calls.index, calls.columns], calls)
    Path("a.seg").write_text("ID\tchrom\tloc.start\tloc.end\tseg.mean\na\t1\t5\t9\t0.1\n")
    with pytest.raises(InputError, match="segments"):
        read_views("a.seg")


def test_olinks_wide_sheet(counts):
    genes, table = list(counts.index), counts.T
    table = pd.concat([table, table[:2].set_axis(["CONTROL_1"] * 2)])
    table = table.assign(**{"Plate ID": "p1", "QC Deviation from median": 0.02})
    top = [["NPX data"], ["Panel", *["Inflammation"] * 62], ["Assay", *table]]
    top += [["OlinkID", *(f"OID{n}" for n in range(60))], []]
    end = [[], ["LOD", *[0.5] * 60], ["Missing Data freq.", 0, *["5%"] * 59]]
    rows = pd.DataFrame([*top, *table.reset_index().to_numpy().tolist(), *end], dtype=object)
    rows.to_csv("a.csv", header=False, index=False)
    data = read_views("a.csv")
    assert data.feature_names == [genes]
    assert_holds(data, counts)


TALLIES = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]


def star(column):
    column = pd.concat([pd.Series(900, TALLIES), column])
    return pd.DataFrame({"unstranded": column, "stranded_first": 1, "stranded_second": 2})


def feature_counts(column):
    about = dict.fromkeys(["Chr", "Start", "End", "Strand", "Length"], 1)
    return pd.DataFrame(about | {column.name: column}).to_csv(sep="\t", index_label="Geneid")


ONE_SAMPLE = {
    "{}.rna_seq.augmented_star_gene_counts.tsv": lambda c: (
        "# gene-model: GENCODE v36\n" + star(c).to_csv(sep="\t", index_label="gene_id")
    ),
    "{}_ReadsPerGene.out.tab": lambda c: star(c).to_csv(sep="\t", header=False),
    "{}.fc.txt": feature_counts,
    "{}/quant.sf": lambda c: pd.DataFrame(
        {"Length": 9, "EffectiveLength": 8, "TPM": c / 3, "NumReads": c}
    ).to_csv(sep="\t", index_label="Name"),
    "{}.FPKM.txt": lambda c: c.to_csv(sep="\t", header=False),
    "{}/counts.csv": lambda c: c.rename("count").to_csv(index_label="gene"),
}


@pytest.mark.parametrize("form", ONE_SAMPLE)
def test_files_of_one_sample_each_are_one_view(form, counts):
    counts = counts.iloc[:, :4]
    paths = [Path(form.format(name)) for name in counts]
    for path, name in zip(paths, counts, strict=True):
        path.parent.mkdir(exist_ok=True)
        path.write_text(ONE_SAMPLE[form](counts[name]))
    assert_holds(read_views(*paths), counts)
    paths[2].write_text(ONE_SAMPLE[form](counts.iloc[:-3, 2]))
    with pytest.raises(InputError, match=r"lacks 3 features.*truncated"):
        read_views(*paths)


def test_files_of_one_feature_each_stay_views(rna):
    for name in rna:
        rna[name].to_csv(f"{name}.csv")
    assert read_views(*(f"{name}.csv" for name in rna)).view_names == list(rna)


def test_tallies_are_no_genes_in_a_file_of_any_kind(counts):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(counts.T.assign(__no_feature=900, __ambiguous=7)).write_h5ad("a.h5ad")
    assert_holds(read_views("a.h5ad"), counts)


@pytest.mark.parametrize("form", ["d__Bacteria;g__{}", "Prevotella sp. {}", "Bacteroides_{}"])
def test_an_age_beside_taxa_is_no_feature(form, counts):
    taxa = counts.rename(index=form.format)
    taxa.T.assign(AGE=np.linspace(20, 80, 30)).to_csv("a.csv", index_label="index")
    assert_holds(read_views("a.csv"), taxa)


def test_a_column_that_is_asked_for_as_a_fact_is_nothing_else(rna):
    rna.assign(plate=[1, 2] * 15, site=["a", "b", "c"] * 10).to_csv("a.csv")
    data = read_views("a.csv", facts=["plate", "site", "elsewhere"], kinds={"a": "mixed"})
    assert (data.feature_names, list(data.annotations)) == ([list(rna)], ["plate", "site"])
    assert data.labels is None


@pytest.fixture
def metabolites(counts):
    return counts.set_axis([f"{name.lower()}-ic acid"[::-1] for name in counts.index])


@pytest.mark.parametrize("corner", ["", "Samples", "Name"])
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_levels_settle_which_side_has_the_samples(corner, unit, metabolites):
    table = metabolites / metabolites.mean() * unit
    for saved in (table, table.T):
        saved.to_csv("a.csv", index_label=corner)
        assert_holds(read_views("a.csv"), table)


def test_where_names_and_levels_conflict_the_flag_is_asked_for(counts):
    counts.T.to_csv("a.csv", index_label="sample")
    assert_holds(read_views("a.csv"), counts)
    turned = counts.set_axis([f"S{n}" for n in range(60)]).set_axis(counts.index[:30], axis=1)
    turned.to_csv("a.csv", index_label="sample")
    with pytest.raises(InputError, match="--samples-in rows or --samples-in columns"):
        read_views("a.csv")
    assert_holds(read_views("a.csv", samples_in="columns"), turned)


@pytest.mark.parametrize("form", ["S{}", "Mouse{}", "{1}_{0}"])
@pytest.mark.parametrize("corner", [None, "", "ID"])
@pytest.mark.parametrize("files", [["a.csv"], ["a.csv", "b.csv"]])
def test_numbered_rows_at_many_levels_raise_the_question(form, corner, files, counts):
    names = [form.format(n + 1, ["ctrl", "treated"][n % 2]) for n in range(30)]
    table = (counts**1.5).round().set_axis(names, axis=1).set_axis(range(1, 61))
    for name in files:
        table.to_csv(name, index=corner is not None, index_label=corner)
    with pytest.raises(InputError, match=r"may be the samples.*--samples-in columns"):
        read_views(*files)
    assert list(read_views(*files, samples_in="columns").sample_ids) == names


@pytest.mark.parametrize("form", ["band_{}", "t{}", "V{}", "S{}"])
def test_numbered_samples_may_differ_in_level(form, counts):
    table = np.log(counts).set_axis([form.format(n + 1) for n in range(30)], axis=1)
    (table.assign(label=[1, 2] * 30) if form == "S{}" else table).to_csv("a.csv", index=False)
    assert read_views("a.csv").n_samples == 60


def with_words(form, parts):
    """A column for each sample and word."""
    tables = [table.rename(columns=partial(form.format, word)) for word, table in parts.items()]
    pd.concat(tables, axis=1).to_csv("a.csv", index_label="gene")


@pytest.mark.parametrize("form", ["{1} {0}", "{1}_{0}", "{0}.{1}"])
@pytest.mark.parametrize("other", [lambda c: c * 1.01, lambda c: c * 100, lambda c: c % 3])
def test_of_unknown_quantities_that_differ_in_kind_one_is_read(form, other, counts):
    with_words(form, {"Foo": counts, "Bar": other(counts)})
    data = read_views("a.csv")
    assert_holds(data, counts)
    assert told(data, "only 'Foo' was read")
    assert_holds(read_views("a.csv", layer="Bar"), other(counts))
    assert read_views("a.csv", layer="none").n_samples == 60


def test_words_beside_alike_values_stay_samples(counts):
    with_words("{1} {0}", {"liver": counts, "lung": counts * 2})
    data = read_views("a.csv")
    assert data.n_samples == 60
    assert told(data, "--layer liver")
    assert_holds(read_views("a.csv", layer="lung"), counts * 2)
    with_words("{1}_{0}", {"tumour": counts * 100, "normal": counts})
    data = read_views("a.csv")
    assert data.n_samples == 60
    assert not told(data, "--layer")


def test_names_that_another_table_has_are_samples(counts):
    with_words("{1} {0}", {"liver": counts * 100, "lung": counts})
    pd.read_csv("a.csv", index_col=0).T.to_csv("b.csv", index_label="sample")
    assert read_views("a.csv", "b.csv").n_samples == 60


def test_groups_of_samples_at_several_levels_are_not_turned(counts):
    values = np.random.default_rng(0).poisson(50 * 3 ** (np.arange(60) % 4), (30, 60)).T
    pd.DataFrame(values, [f"s{n}" for n in range(60)], counts.columns).to_csv("a.csv")
    assert read_views("a.csv").n_samples == 60


def test_bounds_are_values_and_bands_are_not(rna):
    table = rna.astype(object).assign(band=["<50", ">=50"] * 15)
    table.iloc[:3, 0], rna.iloc[:3, 0] = [">8", "<= 0.5", "<LOD"], [8, 0.5, np.nan]
    table.to_csv("a.csv")
    data = read_views("a.csv")
    assert_holds(data, rna.T)
    assert told(data, "bounds")


@pytest.mark.parametrize("ending", ["\n", ""])
def test_trimmed_lines_are_read_and_a_cut_one_is_refused(ending, rna):
    rna.iloc[1::2, -2:] = np.nan
    text = "\n".join(line.rstrip("\t") for line in rna.to_csv(sep="\t").splitlines())
    Path("a.txt").write_text(text + ending)
    assert_holds(read_views("a.txt"), rna.T)
    Path("a.txt").write_text(text[:-12] + ending)
    with pytest.raises(InputError, match="truncated"):
        read_views("a.txt")


@pytest.mark.parametrize("about", [{"RSD": np.linspace(1, 9, 60)}, {"class": ["a", "b"] * 30}])
@pytest.mark.parametrize("is_turned", [False, True])
def test_a_sheet_about_the_features_is_left_out(is_turned, about, counts):
    counts = counts.iloc[:, :8]
    with pd.ExcelWriter("a.xlsx") as book:
        (counts if is_turned else counts.T).to_excel(book, sheet_name="Data")
        pd.DataFrame(about, counts.index).to_excel(book, sheet_name="More", index_label="Name")
    data = read_views("a.xlsx")
    assert_holds(data, counts)
    assert data.labels is None


@pytest.mark.parametrize("ids", [[f"ko{n}" for n in range(8)], [*"abcdefgh"]])
def test_of_two_sheets_of_numbers_about_the_same_features_the_data_is_read(ids, counts):
    counts = counts.iloc[:, :8].set_axis(ids, axis=1)
    about = pd.DataFrame({"mass": np.linspace(90, 900, 60), "drift": np.geomspace(1, 9, 60)})
    with pd.ExcelWriter("a.xlsx") as book:
        about.set_axis(counts.index).to_excel(book, sheet_name="More", index_label="metabolite")
        counts.to_excel(book, sheet_name="Data", index_label="metabolite")
    assert_holds(read_views("a.xlsx"), counts)


def test_a_signature_at_the_end_of_a_wide_header_is_seen(counts):
    counts = pd.concat([counts.add_suffix(f"x{n}") for n in range(11)], axis=1)
    REPORTS["CIBERSORT"](counts.T).to_csv("a.csv", index=False)
    assert_holds(read_views("a.csv"), counts.T)


def test_a_total_below_a_report_may_be_named_in_another_column(counts):
    table = REPORTS["NanoString"](counts)
    total = ",".join(["Total", "", "", *map(str, table[list(counts)].sum())])
    Path("a.csv").write_text(table.to_csv(index=False) + total)
    assert_holds(read_views("a.csv"), counts)
