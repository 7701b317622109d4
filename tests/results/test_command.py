import errno
import json
import os
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mvtensor as mvt
from mvtensor.cli.options import parse_scaling, parse_settings

QUICK = "-k 3 --no-report -o out"


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text(), parse_constant=pytest.fail)


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_files_to_results_with_no_other_flag(run, files, truth):
    printed = run(f"cluster {files} --truth truth.csv -o out")
    assert set(contents()) == {
        "labels.csv",
        "embedding.csv",
        "summary.json",
        "model.npz",
        "report.html",
    }
    labels, model = pd.read_csv("out/labels.csv"), mvt.load("out/model.npz")
    assert list(labels) == ["sample", "cluster", "confidence"]
    assert labels["sample"].tolist() == truth.index.tolist()
    assert (
        mvt.metrics.score(truth, labels["cluster"].to_numpy())["acc"]
        == summary()["scores"]["acc"]
        == 1
    )
    np.testing.assert_allclose(labels["confidence"], model.confidence_, rtol=1e-6)
    np.testing.assert_allclose(
        pd.read_csv("out/embedding.csv", index_col=0), model.embedding_, rtol=1e-6
    )
    assert [view["name"] for view in summary()["views"]] == ["genes", "lipids"]
    assert len(summary()["stability"]) == 3
    assert "120 samples in 3 clusters (number chosen from the data)" in printed
    assert "ACC 100.0%" in printed


def test_flags_reach_the_method_and_the_recorded_command_repeats_the_run(run, files):
    flags = "--method dtcmvsc --set rank=2 --set lambda-latent=5e-1 --scaling lipids=none"
    run(f"cluster {files} {QUICK} {flags} --seed 7 --ignore gene_a,gene_b --memory 1GB")
    first = contents()
    expected = {"rank": 2, "lambda_latent": 0.5, "scaling": ["auto", None], "random_state": 7}
    assert summary()["settings"].items() >= expected.items()
    assert summary()["views"][0]["n_features"] == 7
    run(shlex.split(summary()["command"])[1:])
    assert contents()["embedding.csv"] == first["embedding.csv"]


def test_a_memory_limit_leaves_arrays_on_disk_and_changes_nothing(run, files, tables):
    for name, table in tables.items():
        np.save(name, table.to_numpy())
    assert "on disk" not in run(f"cluster genes.npy lipids.npy {QUICK}")
    expected = pd.read_csv("out/labels.csv")
    assert "on disk" in run("cluster genes.npy lipids.npy -k 3 --memory 1MB --resamples 1 -o out")
    pd.testing.assert_frame_equal(pd.read_csv("out/labels.csv"), expected, atol=1e-4)


@pytest.mark.parametrize(("basis", "n_notices"), [("fourier", 1), ("graph", 0)])
def test_only_the_fourier_basis_gets_the_row_order_notice(run, files, basis, n_notices):
    printed = run(f"cluster {files} {QUICK} --method slrmvtc --set basis={basis}")
    assert printed.count("row order") == str(summary()["notices"]).count("row order") == n_notices


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("absent.csv", 1, "absent.csv"),
        ("--method dtcmvsc", 1, "add -k N"),
        ("--method best", 2, "dtcmvsc"),
        ("-k three", 1, "whole number"),
        ("-k 0", 1, "whole number"),
        ("-k 500", 1, "500"),
        ("--seed -1", 2, "--seed"),
        ("--set rank", 1, "NAME=VALUE"),
        ("--set colour=red", 1, "no setting 'colour'"),
        ("--set n_clusters=3", 1, "with -k"),
        ("-k 3 --method dtcmvsc --set rank=many", 1, "rank"),
        ("--scaling sideways", 1, "sideways"),
        ("--scaling unit,unit,unit", 1, "scaling"),
        ("--scaling sugars=unit", 1, "the views are 'genes', 'lipids'"),
        ("--memory lots", 1, "lots"),
        ("--device cuda:99", 1, "cuda|torch"),
        ("--colour", 2, "--colour"),
        ("--basis graph", 2, "--set NAME=VALUE"),
    ],
)
def test_a_mistake_gets_a_message_and_no_folder(run, files, flags, status, message):
    error = run(f"cluster {files} {flags} -o out", status).partition("Error: ")[2]
    assert any(word in error for word in message.split("|"))
    assert not Path("out").exists()


@pytest.fixture
def at_home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--truth labels.csv -o .", "is an input"),
        ("--truth=~/labels.csv -o .", "is an input"),
        ("--truth labels.csv --output=~", "is an input"),
        ("--truth labels.csv -o new/..", "is an input"),
        ("-o .", "is no earlier result"),
    ],
)
def test_an_input_is_not_overwritten(run, files, at_home, flags, message):
    Path("truth.csv").rename("labels.csv")
    before = contents(".")
    assert message in run(f"cluster {files} {flags}", 1)
    assert contents(".") == before


def test_results_beside_the_inputs_can_be_made_again(run, files):
    for n_clusters in (2, 3):
        run(f"cluster {files} -k {n_clusters} --no-report -o .")
        assert summary(".")["n_clusters"] == n_clusters


def test_a_tilde_is_the_home_folder_in_every_path(run, files, at_home, tables):
    assert "labels.csv" in run(f"cluster {files} -k 3 --no-report --output=~/out")
    run("predict ~/out ~/genes.csv --output=~/predicted")
    mvt.save(model := mvt.load("~/out/model.npz"), "~/copy.npz")
    mvt.write_report(model, tables, "~/report.html", n_resamples=0)
    written = {path.name for path in Path().iterdir()}
    assert {"out", "predicted", "copy.npz", "report.html"} <= written
    assert "~" not in written


def test_a_full_disk_leaves_the_earlier_results_whole(run, files, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    run(f"cluster {files} {QUICK}")
    earlier = contents()
    monkeypatch.setattr(np, "savez", full)
    printed = run(f"cluster {files} -k 2 -o out", 1)
    assert "Error: out: No space left on device." in printed
    assert contents() == earlier


@pytest.mark.skipif(os.name != "posix", reason="needs SIGHUP")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_run_that_is_told_to_stop_cleans_up(run, files, monkeypatch, request, name):
    number = getattr(signal, name)
    request.addfinalizer(partial(signal.signal, number, signal.signal(number, signal.SIG_DFL)))
    monkeypatch.setattr(np, "savez", lambda *_, **__: signal.raise_signal(number))
    with pytest.raises(SystemExit, match=str(128 + number)):
        run(f"cluster {files} {QUICK}")
    assert not Path("out").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_stops_cleanly(run, files):
    run(f"cluster {files} {QUICK}")
    earlier = contents()
    endless = f"cluster {files} {QUICK} --method dtcmvsc --set tol=0 --set max_iter=54321"
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "mvtensor", *endless.split()],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"/54321" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"Interrupted." not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 130
    assert b"Traceback" not in shown
    assert contents() == earlier


@pytest.mark.parametrize("method", ["auto", "dtcmvsc", "slrmvtc --set basis=graph"])
def test_predict_writes_labels_as_cluster_does(run, files, tables, method):
    run(f"cluster {files} {QUICK} --method {method}")
    Path("new").mkdir()
    for name, table in tables.items():
        table.iloc[:-31:-1, ::-1].to_csv(f"new/{name}.csv")
    run("predict out new/lipids.csv new/genes.csv --truth truth.csv -o predicted")
    fitted, new = (pd.read_csv(f"{name}/labels.csv", index_col=0) for name in ("out", "predicted"))
    assert [name for name in new if name != "novelty"] == list(fitted)
    assert new["cluster"].to_dict() == fitted["cluster"][-30:].to_dict()
    assert summary("predicted")["n_scored"] == 30


def test_predict_knows_files_of_other_names_by_their_columns(run, files, tables):
    run(f"cluster {files} {QUICK}")
    fitted = pd.read_csv("out/labels.csv")["cluster"]
    tables["genes"][:1].to_csv("one_patient.csv")
    assert "is the model's view 'genes'" in run(
        "predict out one_patient.csv --no-report -o predicted"
    )
    assert pd.read_csv("predicted/labels.csv")["cluster"].tolist() == [fitted[0]]

    for name, table in zip("ba", tables.values(), strict=True):
        np.save(name, table.to_numpy())
    run("predict out a.npy b.npy --no-report -o predicted")
    assert pd.read_csv("predicted/labels.csv")["cluster"].equals(fitted)

    tables["genes"].drop(columns="gene_b").to_csv("fewer.csv")
    assert "lacks 1 of the 9 features" in run("predict out fewer.csv --no-report -o predicted")
    assert pd.read_csv("predicted/labels.csv")["cluster"].equals(fitted)
    tables["genes"].iloc[:, 7:].to_csv("fewer.csv")
    assert "too few are left" in run("predict out fewer.csv --no-report -o predicted", 1)


def test_predict_says_when_it_goes_by_order_or_lacks_a_flag_of_the_fit(run, files, tables):
    tables["genes"].iloc[:, :4].to_csv("genes.csv")
    run(f"cluster {files} {QUICK} --missing=-999")
    for name, table in zip("ba", tables.values(), strict=True):
        np.save(name, table.to_numpy()[:, :4])
    printed = run("predict out b.npy a.npy --no-report -o predicted")
    assert "taken in the fitted order: 'genes', 'lipids'" in printed
    assert "The fit read its files with --missing=-999," in printed
    assert summary("predicted")["cluster_sizes"] == summary()["cluster_sizes"]
    assert "Notice" not in run(f"predict out {files} --missing=-999 -o predicted")


def test_predict_refuses_what_would_mislead_or_lose_results(run, files):
    run(f"cluster {files} {QUICK} --method slrmvtc --set basis=fourier")
    earlier = contents()
    assert "graph" in run(f"predict out/model.npz {files} -o predicted", 1)
    assert "holds the results of a fit" in run(f"predict out/model.npz {files} -o out", 1)
    assert "genes.csv is not a saved model" in run(f"predict {files} -o predicted", 1)
    assert "is a saved model, not data" in run("cluster out/model.npz -o predicted", 1)
    assert contents() == earlier
    assert not Path("predicted").exists()


def test_the_demo_finds_the_digits(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "report.html" in run("demo")
    assert summary("mvtensor-demo")["scores"]["acc"] > 0.8


@pytest.mark.parametrize("command", ["", "cluster"])
def test_help_loads_no_numerical_library(command):
    line = [sys.executable, "-X", "importtime", "-m", "mvtensor", *command.split(), "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "Cluster the samples" in result.stdout
    assert "numpy" not in result.stderr.split()


def test_settings_and_scalings_are_parsed():
    settings = parse_settings(["a=1", "b = 1e-3", "c=None", "d=false", "e=l21", "f=[2, 9]"])
    assert settings == {"a": 1, "b": 0.001, "c": None, "d": False, "e": "l21", "f": [2, 9]}
    assert parse_scaling("unit", "xy") == "unit"
    assert parse_scaling("none, unit", "xy") == [None, "unit"]
    assert parse_scaling("y=unit", "xy") == ["auto", "unit"]
