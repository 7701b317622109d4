"""IDs that differ by a tool's habit are matched one to one, and nothing else is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mvtensor import InputError, read_views

CELLS = ["".join(row) for row in np.random.default_rng(0).choice(list("ACGT"), (30, 16))]


def spelt(form):
    return [form.format(i=i + 10, cell=CELLS[i], p=f"TCGA-OR-A5{i + 10}") for i in range(30)]


@pytest.fixture
def read(rna, protein):
    def read(first, second, **flags):
        values = np.resize(rna, (len(first), 5))
        pd.DataFrame(values, first, rna.columns).T.to_csv("a.csv")
        protein.set_axis(second)[::-1].to_csv("b.csv", index_label="sample")
        return read_views("a.csv", "b.csv", **flags)

    return read


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "forms",
    [
        ("P-{i} a", "P.{i}.a"),
        ("7{i}3", "X7{i}3"),
        ("0{i}-b", "X0{i}.b"),
        ("{cell}-1", "{cell}"),
        ("{cell}.1", "{cell}-1"),
        ("well{i}-1", "well{i}"),
        ("{p}-01A-11R-A29S-07", "{p}-01A-21-A39K-20"),
        ("{p}-01A-11R-A29S-07", "{p}-01"),
        ("{p}.01A.11R", "{p}"),
        ("{p}-11A", "{p}-11"),
        ("bam/S{i}_Aligned.sortedByCoord.out.bam", "S{i}"),
    ],
)
def test_a_habit_is_matched_with_a_notice(forms, order, read, protein, classes):
    first, second = map(spelt, forms[::order])
    pd.DataFrame({"subtype": classes}, second).to_csv("facts.csv")
    data = read(first, second, truth="facts.csv", annotations="facts.csv")
    assert list(data.sample_ids) == first
    assert_allclose(data.views[1], protein)
    assert data.labels.tolist() == data.annotations["subtype"].tolist() == classes.tolist()
    assert any("--id-pattern none" in notice for notice in data.notices)
    with pytest.raises(InputError, match="shares none"):
        read(first, second, id_pattern="none", samples_in=["columns", "rows"])


@pytest.mark.parametrize(
    "forms",
    [
        ("{p}-01A-11R", "{p}-11A-11R"),
        ("{p}-01", "{p}-11"),
        ("{p}-11A", "{p}"),
        ("{p}-20A", "{p}"),
        ("{p}-50", "{p}"),
        ("{p}-01A", "{p}-06A"),
        ("{p}-01A", "{p}-01B"),
        ("{cell}-1", "{cell}-2"),
    ],
)
def test_other_tissues_and_wells_are_refused(forms, read):
    with pytest.raises(InputError, match=r"shares none.*--id-pattern"):
        read(*map(spelt, forms))


@pytest.mark.parametrize("form", ["{p}", "{p}-01", "{p}-01A-21-A39K-20"])
def test_normal_tissue_stays_apart_from_its_tumour(form, read, protein):
    data = read(spelt("{p}-01A-11R-A29S-07") + spelt("{p}-11A-11R-A29S-07")[:4], spelt(form))
    assert data.n_samples == 34
    assert_allclose(data.views[1][:30], protein)
    assert np.isnan(data.views[1][30:]).all()


@pytest.mark.parametrize("form", ["{p}", "{p}-01", "{p}-01A-21-A39K-20"])
def test_two_aliquots_are_never_merged(form, read):
    first, again = spelt("{p}-01A-11R-A29S-07"), spelt("{p}-01A-12R-A31N-07")
    data = read(first + again[:1], spelt(form))
    assert data.n_samples == 32
    assert any(first[0] in notice and again[0] in notice for notice in data.notices)
    assert read(first + again[:1], spelt(form), ignore=again[0]).n_samples == 30
    with pytest.raises(InputError, match="do not match one to one"):
        read(first + again, spelt(form))


def test_another_aliquot_among_equal_barcodes_is_another_sample(read):
    first = spelt("{p}-01A-11R-A29S-07")
    assert read(first, [*first[:-1], first[-1].replace("11R", "12R")]).n_samples == 31


def test_a_pattern_of_the_users_own(read, protein):
    first, second = spelt("run7_m{i}_rna"), spelt("m{i}/plasma")
    data = read(first, second, id_pattern=r"(m\d+)")
    assert list(data.sample_ids) == first
    assert_allclose(data.views[1], protein)
    with pytest.raises(InputError, match="do not match one to one"):
        read(first, second, id_pattern=r"m\d")
    with pytest.raises(InputError, match="never merged"):
        read(spelt("{p}-01A"), spelt("{p}-11A"), id_pattern=r"TCGA-..-....")
    with pytest.raises(InputError, match="no regular expression"):
        read(first, second, id_pattern="(")
