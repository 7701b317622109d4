"""The command's batches, known labels and reference mapping."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import mvtensor as mvt

FIT = "cluster rna.csv adt.csv --annotations facts.csv"
NEW = "predict out new_rna.csv new_adt.csv --no-report"
N_FITTED = 300


@pytest.fixture
def facts(tmp_path, monkeypatch):
    """Three types on three plates. The later samples also hold a fourth type."""
    monkeypatch.chdir(tmp_path)
    rng, ids = np.random.default_rng(0), pd.Index([f"c{i}" for i in range(460)], name="id")
    types = np.append(rng.integers(3, size=N_FITTED), rng.integers(4, size=160))
    plates = rng.integers(3, size=len(ids))
    for name, width in (("rna", 60), ("adt", 30)):
        shifts = rng.normal(size=(4, width))[types] + 1.5 * rng.normal(size=(3, width))[plates]
        table = pd.DataFrame(rng.normal(shifts), ids).add_prefix(name)
        table[:N_FITTED].to_csv(f"{name}.csv")
        table[N_FITTED:].to_csv(f"new_{name}.csv")
    facts = pd.DataFrame({"plate": plates, "type": np.array(["B", "T", "NK", "mono"])[types]}, ids)
    facts["some"] = facts["type"].where((rng.random(len(ids)) < 0.2) & (types < 2))
    facts.assign(gappy=facts["plate"][5:], tube=ids, empty="").to_csv("facts.csv")
    return facts


def labels(folder="out"):
    return pd.read_csv(f"{folder}/labels.csv", index_col=0)


def agreement(facts, folder="out"):
    found = labels(folder)
    return adjusted_rand_score(facts["type"][found.index], found["cluster"])


def test_a_batch_is_pointed_out_and_then_removed(run, facts):
    assert run(f"{FIT} --no-report -o out").count("remove it with --batch 'plate'") == 1
    assert agreement(facts) < 0.6
    assert "looks technical" not in run(f"{FIT} --batch plate --resamples 1 -o out")
    assert agreement(facts) > 0.95
    expected = pd.crosstab(labels()["cluster"], facts["plate"])
    np.testing.assert_array_equal(pd.read_csv("out/batches.csv", index_col=0), expected)
    assert pd.read_csv("out/tree.csv").groupby("n_clusters")["size"].sum().eq(N_FITTED).all()
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert 'id="batches"' in page
    assert 'class="tree"' in page


def test_a_numbered_batch_inside_a_view_is_no_feature(run, facts):
    for name in ("adt.csv", "new_adt.csv"):
        pd.read_csv(name, index_col=0).assign(plate=facts["plate"]).to_csv(name)
    assert "stays a feature" not in run("cluster rna.csv adt.csv --batch plate --no-report -o out")
    assert mvt.load("out/model.npz").n_features_ == [60, 30]
    assert agreement(facts) > 0.95
    run(f"{NEW} --batch plate --max-novelty 0.99 -o new")
    assert agreement(facts, "new") > 0.9


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--batch run", "--batch names 'run', which is no annotation"),
        ("--batch gappy", "'gappy' has no value for 5"),
        ("--batch tube", "'tube' has 300 different values"),
        ("--known kind", "--known names 'kind', which is no annotation"),
        ("--known empty", "'empty' is empty"),
        ("--known tube", "'tube' has 300 different values"),
    ],
)
def test_a_column_that_cannot_serve_is_named(run, facts, flags, message):
    assert message in run(f"{FIT} {flags} -o out", 1)
    assert not Path("out").exists()


def test_a_reference_names_new_samples_and_leaves_a_new_type_out(run, facts):
    run(f"{FIT} --batch plate --known some --no-report -o out")
    pd.read_csv("new_rna.csv", index_col=0).iloc[:, 3:].to_csv("new_rna.csv")
    printed = run(f"{NEW} --annotations facts.csv --batch plate --max-novelty 0.99 -o new")
    assert "lacks 3 of the 60 features" in printed
    found = labels("new").fillna({"name": "none"})
    expected = facts["type"][found.index].replace({"NK": "new 1", "mono": "none"})
    assert (found["name"] == expected).mean() > 0.95
    assert ((found["novelty"] > 0.99) == (found["cluster"] == -1)).all()
    assert json.loads(Path("new/summary.json").read_bytes())["n_novel"] == sum(found["cluster"] < 0)


def test_a_cohort_on_another_scale_is_aligned_without_a_column(run, facts):
    run(f"{FIT} --batch plate --no-report -o out")
    for name in ("rna", "adt"):
        table = pd.read_csv(f"{name}.csv", index_col=0)
        (table[facts["plate"][table.index] == 0] + 8).to_csv(f"new_{name}.csv")
    assert "--align" in run(f"{NEW} -o new")
    assert "another scale" not in run(f"{NEW} --align -o new")
    assert (labels("new")["cluster"] == labels()["cluster"][labels("new").index]).mean() > 0.95
    assert "leave out --align" in run(f"{NEW} --align --batch plate -o new", 1)
