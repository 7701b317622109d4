import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from mvtensor.bench import page
from mvtensor.cli.app import main

CUT = "evaluation.toys:Cut"


@pytest.fixture
def toy_file(sorted_set, tmp_path):
    cell = np.empty((1, 2), dtype=object)
    cell[0, 0], cell[0, 1] = sorted_set.views
    savemat(tmp_path / "toy.mat", {"X": cell, "y": np.repeat([1, 2, 3], 30)[:, None]})
    return tmp_path / "toy.mat"


def run(*arguments):
    return main(["benchmark", *map(str, arguments)])


def test_every_built_in_method_runs_and_every_file_is_written(toy_file, tmp_path, capsys):
    methods = ["auto", "dtcmvsc", "slrmvtc", "slrmvtc-graph", "kmeans", "spectral", "best-view"]
    flags = ["--methods", ",".join(methods), "--methods", "<i>=evaluation.toys:Faulty"]
    flags += ["--set", "<i>.fault=raise", "--order", "both", "--runs", 1]
    assert run(toy_file, *flags, "-o", tmp_path / "out") == 0

    results = pd.read_csv(tmp_path / "out" / "results.csv")
    controls = ["control:row-number", *(f"control:noise:{name}" for name in [*methods, "<i>"])]
    assert list(results["method"].unique()) == [*methods, "<i>", *controls]
    assert set(results["dataset"]) == {"toy"}
    assert set(results["file_sha256"]) == {hashlib.sha256(toy_file.read_bytes()).hexdigest()}
    shuffled = results[results["order"] == "shuffled"].set_index("method")
    assert (shuffled.loc[methods, "seconds"] > 0).all()
    assert (shuffled.loc[methods, "acc"].drop("slrmvtc") > 0.9).all()
    assert list(shuffled.index[shuffled["chosen_with_labels"]]) == ["best-view"]

    html = (tmp_path / "out" / "results.html").read_text(encoding="utf-8")
    assert html.count('<img src="data:image/svg') == 3
    assert "&lt;b&gt;singular" in html
    assert "<i>" not in html
    for name in ("results.md", "results.tex", "results.html"):
        assert "Mean rank" in (tmp_path / "out" / name).read_text(encoding="utf-8")
    printed = capsys.readouterr()
    assert "3 of 25 fits did not finish" in printed.err
    assert "<i> on toy, error: RuntimeError: <b>singular" in printed.err
    assert "control:noise:slrmvtc-graph" in printed.out


def test_tables_join_into_one_set_and_flags_make_a_grid(sorted_set, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "render_page", lambda *_: "")
    ids = pd.Index([f"s{i}" for i in range(90)], name="id")
    tables = dict(zip(["a", "b"], sorted_set.views, strict=True), truth=sorted_set.labels)
    for name, values in tables.items():
        frame = pd.DataFrame(values, index=ids).add_prefix(name)
        (frame[::-1] if name == "truth" else frame).to_csv(tmp_path / f"{name}.csv")
    files = [tmp_path / "a.csv", tmp_path / "b.csv", "--truth", tmp_path / "truth.csv"]
    flags = ["--methods", CUT, "--grid", f"{CUT}.column=0,1", "--runs", 1]
    assert run(*files, *flags, "-o", tmp_path / "out") == 0
    results = pd.read_csv(tmp_path / "out" / "results.csv")
    assert results[["dataset", "method"]].to_numpy().tolist() == [["a+b", CUT]] * 2
    assert [json.loads(text)["column"] for text in results["settings"]] == [0, 1]
    assert results["acc"][0] == 1
    table = (tmp_path / "out" / "results.md").read_text(encoding="utf-8")
    assert "(chosen with labels)" in table
    assert "(chosen without labels)" in table


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--methods", "nope"], "no method 'nope'"),
        (["--grid", "rank=1,2"], "METHOD.NAME=VALUE"),
        (["--set", "dtcmvsc.rank=2"], "one of 'auto', 'kmeans', 'spectral'"),
        (["--memory-limit", "lots"], "such as '2GB'"),
    ],
)
def test_a_mistake_is_named_and_leaves_earlier_results(toy_file, tmp_path, capsys, flags, message):
    (tmp_path / "results.csv").write_text("earlier")
    assert run(toy_file, *flags, "-o", tmp_path) == 1
    assert message in " ".join(capsys.readouterr().err.split())
    assert (tmp_path / "results.csv").read_text() == "earlier"
