"""The flags that say what a view holds, what it weighs and what to remove from it."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import mvtensor as mvt
from mvtensor.cli.options import parse_weights

QUICK = "-k 3 --no-report -o out"


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_bytes())


def agreement(truth, folder="out"):
    found = pd.read_csv(f"{folder}/labels.csv", index_col=0)["cluster"]
    return adjusted_rand_score(truth[found.index], found)


def test_a_kind_is_shown_and_reaches_the_fit(run, files, tables, truth):
    genes = tables["genes"]
    pd.DataFrame(cdist(genes, genes), truth.index, truth.index).to_csv("apart.csv")
    genes.iloc[:, :2].to_csv("xy.csv")
    given = "lipids.csv apart.csv xy.csv --kind xy=coordinates,lipids=mixed"
    shown = [view["kind"] for view in json.loads(run(f"inspect {given} --json"))["views"]]
    assert shown == ["mixed", "distances", "coordinates"]
    assert "xy: 2 features, coordinates" in run(f"cluster {given} {QUICK}")
    assert [view["kind"] for view in summary()["views"]] == shown
    assert agreement(truth) == 1


def test_a_file_with_one_view_lends_it_its_name(run, files, tables):
    np.savez("genes.npz", x=tables["genes"])
    np.savez("xy.npz", x=tables["genes"].iloc[:, :2])
    assert "xy:x: 2 features, coord" in run(
        f"cluster genes.npz xy.npz --kind xy=coordinates {QUICK}"
    )


def test_batches_and_covariates_in_a_views_table_are_removed(run, files, tables, truth):
    rng = np.random.default_rng(0)
    facts = pd.DataFrame(rng.integers(2, size=(120, 2)), truth.index, ["site", "plate, row"])
    facts["purity"] = rng.normal(size=120)
    genes = tables["genes"] + facts.to_numpy() @ (20 * rng.normal(size=(3, 9)))
    genes.join(facts).to_csv("genes.csv")
    run(f"cluster genes.csv --ignore site,purity {QUICK}")
    assert agreement(truth) < 0.5
    flags = f"--batch site --batch 'plate, row' --regress-out purity {QUICK}"
    assert "stays a feature" not in run(shlex.split(f"cluster genes.csv {flags}"))
    assert mvt.load("out/model.npz").n_features_ == [9]
    assert agreement(truth) > 0.9
    first = Path("out/embedding.csv").read_bytes()
    run(shlex.split(summary()["command"])[1:])
    assert Path("out/embedding.csv").read_bytes() == first


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--kind graph", "VIEW=KIND"),
        ("--kind genes=tree", "The kinds are"),
        ("--kind genes=graph,genes=mixed", "two kinds"),
        ("--kind sugars=graph", "the views are 'genes', 'lipids'"),
        ("--batch gene_a", "--regress-out"),
        ("--batch lipid0,site", "--batch names 'site', which is no annotation"),
        ("--regress-out age", "--regress-out names 'age', which is no annotation"),
        ("--method dtcmvsc --view-weights 1,2", "leave out --view-weights"),
    ],
)
def test_a_mistake_is_named(run, files, flags, message):
    assert message in run(f"cluster {files} {flags} {QUICK}", 1)
    assert not Path("out").exists()


def test_weights_are_given_by_name_or_in_order():
    assert parse_weights("y=2,x=0.5", "xy") == parse_weights("0.5, 2", "xy") == {"x": 0.5, "y": 2}
    for text, message in [("1", "a number for each"), ("x=a", "a number"), ("z=1", "names 'z'")]:
        with pytest.raises(mvt.InputError, match=message):
            parse_weights(text, "xy")


@pytest.mark.parametrize("k", ["3", "auto"])
def test_with_no_evidence_of_clusters_the_summary_starts_with_that(run, files, k):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(150, 6)) * np.arange(1, 7))
    lines = run(f"cluster noise.npy -k {k} --no-report -o out").split("\n\n")[1].splitlines()
    assert "no evidence of clusters" in lines[0]
    assert "a partition of a continuum" in lines[0]
    assert summary()["has_clusters"] is False
    assert f"p {summary()['p_value']:#.2g} against" in lines[2]


def test_weights_reach_the_fit(run, files):
    assert "genes 25%" in run(f"cluster {files} --view-weights genes=1,lipids=3 {QUICK}")
    assert [view["weight"] for view in summary()["views"]] == pytest.approx([0.25, 0.75])
