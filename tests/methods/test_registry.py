"""Methods that another package adds, with the example of docs/architecture.md among them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mvtensor as mvt
from mvtensor.cli.app import main

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(# ward_views\.py\n.*?)```", PAGE, re.DOTALL)[1]
ENTRY_POINTS = re.search(r'entry-points."mvtensor.methods"\]\n(.*?)```', PAGE, re.DOTALL)[1]
SUBCLASSES = """
import mvtensor as mvt

class Tuned(mvt.DTCMVSC):
    def __init__(self, n_clusters, flavour="mild", random_state=None):
        super().__init__(n_clusters, max_iter=3, tol=0, random_state=random_state)
        self.flavour = flavour

class Unlisted(Tuned):
    pass
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A package as pip leaves it, with one method that works and one that cannot be imported."""
    modules = {"ward_views": EXAMPLE, "tuned": SUBCLASSES, "broken": "raise OSError('no licence')"}
    for name, text in modules.items():
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
    info = tmp_path / "outside-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: outside\nVersion: 1.0\n")
    others = "tuned = tuned:Tuned\nbroken = broken:Gone\nauto = broken:Gone\n"
    points = ENTRY_POINTS.replace('"', "") + others
    (info / "entry_points.txt").write_text(f"[mvtensor.methods]\n{points}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield info
    for name in modules:
        sys.modules.pop(name, None)


@pytest.fixture
def data(installed):
    data = mvt.datasets.make_views(90, (6, 4), 3, separation=4, random_state=0)
    for name, table in zip(["a", "b", "truth"], [*data.views, data.labels], strict=True):
        frame = pd.DataFrame(table).add_prefix(name).add_prefix("s", axis=0)
        frame.to_csv(f"{name}.csv", index_label="id")
    return data


def run(line, capsys, status=0):
    actual, printed = main(line.split()), "".join(capsys.readouterr())
    assert actual == status, printed
    return printed


def test_help_and_names_load_no_numerical_library():
    code = (
        "import sys, mvtensor; from mvtensor.cli.app import main; main(['cluster', '--help']);"
        "mvtensor.methods.names(); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_installed_methods_follow_ours_and_cannot_replace_them(installed):
    assert mvt.methods.names()[-3:] == ["broken", "tuned", "ward"]
    assert mvt.methods.get("auto") is mvt.MultiViewClustering
    assert "ward_views" not in sys.modules
    with pytest.raises(mvt.InputError, match=r"no method 'os:system'.*dtcmvsc"):
        mvt.methods.get("os:system")


def test_the_list_gives_traits_and_survives_a_broken_package(installed, capsys):
    printed = run("methods", capsys)
    assert "'broken' (broken:Gone) cannot be loaded. OSError: no licence" in printed
    assert "Reads row order: yes (basis=fourier)" in printed
    assert "missing views, new samples, choosing k, data on disk" in printed
    assert re.search(r"^ward ", printed, re.MULTILINE)


def test_the_documented_method_clusters_and_gets_a_report(data, capsys):
    assert len(EXAMPLE.splitlines()) < 40
    run("cluster a.csv b.csv -k 3 --method ward --set n_components=3 -o out", capsys)
    labels = pd.read_csv("out/labels.csv")["cluster"]
    assert mvt.metrics.score(data.labels, labels)["acc"] == 1
    assert json.loads(Path("out/summary.json").read_text())["settings"]["n_components"] == 3
    assert Path("out/report.html").exists()


def test_the_documented_method_is_benchmarked(data):
    results = mvt.evaluation.benchmark({"blobs": data}, ["ward"], runs=1)
    assert results[["status", "acc"]].to_numpy().tolist() == [["ok", 1]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("ward", "add -k N"),
        ("ward -k 3 --scaling unit", "leave out --scaling"),
        ("ward -k 3 --memory 1GB", "runs in memory alone"),
        ("ward -k 3 --set n_components=-1", "refused the data or a setting"),
        ("broken -k 3", "no licence"),
    ],
)
def test_what_an_outside_method_cannot_do_is_named(data, capsys, flags, message):
    assert message in run(f"cluster a.csv b.csv -o out --method {flags}", capsys, status=1)


def test_a_registered_subclass_saves_loads_and_predicts(data, capsys):
    flags = "-k 3 --method tuned --set flavour=hot --no-report"
    run(f"cluster a.csv b.csv {flags} -o fit", capsys)
    del sys.modules["tuned"]
    model = mvt.load("fit/model.npz")
    assert (type(model).__name__, model.flavour) == ("Tuned", "hot")
    np.testing.assert_array_equal(model.predict(list(data.views)), model.labels_)
    assert "ward_views" not in sys.modules


def test_saving_names_what_would_be_lost(data):
    model = mvt.methods.get("tuned")(3).fit(data)
    model.extra_ = 1
    with pytest.warns(mvt.MvtensorWarning, match="does not list 'extra_'"):
        mvt.save(model, "model.npz")
    with pytest.raises(mvt.InputError, match="Unlisted is not registered"):
        mvt.save(sys.modules["tuned"].Unlisted(3).fit(data), "model.npz")


def test_a_file_imports_nothing_that_is_not_registered(data, installed):
    mvt.save(mvt.methods.get("tuned")(3).fit(data), "model.npz")
    (installed / "entry_points.txt").unlink()
    del sys.modules["tuned"]
    with pytest.raises(mvt.InputError, match="needs the method 'tuned'"):
        mvt.load("model.npz")
    assert "tuned" not in sys.modules
