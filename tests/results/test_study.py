"""A cohort study in one command."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mvtensor as mvt

STUDY = "-k 3 --annotations clinical.csv --survival time,event"
QUICK = "--no-report --permutations 99"


@pytest.fixture
def cohort(files, clinical):
    clinical.to_csv("clinical.csv", index_label="id")
    return files


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text(), parse_constant=pytest.fail)


def test_from_files_to_survival_curves(run, cohort, clinical, truth):
    printed = run(f"cluster {cohort} {STUDY} --adjust age --resamples 2 -o out")
    written = {path.name for path in Path("out").iterdir()}
    assert written == set(summary()["files"])
    figures = "survival hazard_ratios associations heatmap consensus consensus_by_k"
    assert written >= {f"{name}.svg" for name in figures.split()}
    model = mvt.load("out/model.npz")
    expected = mvt.explain.survival(model, clinical.time, clinical.event, adjust=clinical.age)
    assert summary()["survival"]["p_value"] == pytest.approx(expected.p_value, rel=1e-6, abs=0)
    assert f"log-rank p {expected.p_value:.1e}" in printed
    pd.testing.assert_frame_equal(pd.read_csv("out/survival_curves.csv"), expected.curves)
    np.testing.assert_allclose(
        pd.read_csv("out/hazard_ratios.csv")["p"], expected.hazard_ratios["p"]
    )
    q = pd.read_csv("out/associations.csv", index_col=0)["q"]
    assert (q < 0.05).to_dict() == {"age": True, "sex": False, "grade": True}
    samples = pd.read_csv("out/consensus_samples.csv", index_col=0)
    assert samples["cluster_at_3"].to_dict() == dict(zip(truth.index, model.labels_, strict=True))
    assert pd.read_csv("out/consensus_matrix.csv", index_col=0).shape == (120, 120)
    assert pd.read_csv("out/heatmap.csv")["cluster"].is_monotonic_increasing
    assert pd.read_csv("out/markers.csv")["q"].min() < 1e-10


def test_a_later_run_removes_the_earlier_study_and_nothing_else(run, cohort):
    run(f"cluster {cohort} {STUDY} {QUICK} --figures pdf --tracks sex -o out")
    assert Path("out/survival.pdf").read_bytes().startswith(b"%PDF")
    assert "--figures pdf" in shlex.join(shlex.split(summary()["command"]))
    Path("out/consensus_matrix.csv").write_text("mine")
    run(f"cluster {cohort} -k 3 --no-report -o out")
    left = {path.name for path in Path("out").iterdir()}
    assert left == {
        "labels.csv",
        "embedding.csv",
        "summary.json",
        "model.npz",
        "consensus_matrix.csv",
    }


def test_a_file_of_ones_own_beside_the_inputs_is_safe(run, cohort):
    Path("markers.csv").write_text("mine")
    run(f"cluster {cohort} -k 3 --no-report -o .")
    assert "markers.csv is no earlier result" in run(f"cluster {cohort} {STUDY} -o .", 1)
    assert Path("markers.csv").read_text() == "mine"


def test_outcomes_among_the_views_are_set_aside_or_else_their_test_is_refused(run, cohort):
    printed = run(f"cluster {cohort} clinical.csv -k 3 --no-report -o out")
    assert printed.count("'time', 'event' became annotations, as outcomes") == 1
    assert "--keep time,event" in " ".join(summary()["notices"])
    kept = "--keep time --survival time,event"
    refusal = run(f"cluster {cohort} clinical.csv {kept} -o other", 1)
    assert "refused: 'time' is also a feature of the view 'clinical'" in refusal


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--survival time", "two columns"),
        ("--survival days,event", "--survival names 'days'"),
        ("--survival time,grade", "'grade' holds 'high', 'low'"),
        ("--survival event,time", "time comes before"),
        ("--survival time,event --adjust weight", "--adjust names 'weight'"),
        ("--survival time,event --adjust time", "the outcome itself"),
        ("--adjust age", "need --survival"),
        ("--tracks weight", "--tracks names 'weight'"),
        ("--method slrmvtc -k 3 --batch sex", "does not take --batch"),
    ],
)
def test_a_mistake_is_named_before_the_fit(run, cohort, flags, message, monkeypatch):
    monkeypatch.setattr("mvtensor.methods.fitting.fit_on", pytest.fail)
    assert message in run(f"cluster {cohort} --annotations clinical.csv {flags} -o out", 1)
    assert not Path("out").exists()


def test_a_validation_cohort_gets_its_survival_against_the_fits_reference(run, cohort, tables):
    run(f"cluster {cohort} {STUDY} {QUICK} --reference 2 -o out")
    tables["genes"][:80].drop(columns="third_a").to_csv("later.csv")
    flags = f"--annotations clinical.csv --survival time,event {QUICK} --show-in years --cutoff 4"
    assert "in 80 samples" in run(f"predict out later.csv {flags} -o new")
    assert summary("new")["survival"]["p_value"] < 0.001
    assert pd.read_csv("new/hazard_ratios.csv")["note"][2] == "reference"
    assert pd.read_csv("new/survival_curves.csv")["time"].max() == 4
    assert Path("new/survival.svg").exists()
    assert not Path("new/report.html").exists()
    assert "one of the clusters" in run(f"predict out later.csv {flags} --reference 7 -o new", 1)


def test_parquet_holds_what_csv_does(run, files):
    pytest.importorskip("pyarrow")
    run(f"cluster {files} -k 3 --no-report -o out")
    expected = {name: pd.read_csv(f"out/{name}.csv") for name in ("labels", "embedding")}
    run(f"cluster {files} -k 3 --no-report --format parquet -o out")
    assert not list(Path("out").glob("*.csv"))
    for name, table in expected.items():
        found = pd.read_parquet(f"out/{name}.parquet")
        pd.testing.assert_frame_equal(found, table, check_dtype=False, rtol=1e-6)
    assert "holds the results of a fit" in run(f"predict out {files} -o out", 1)
