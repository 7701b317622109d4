"""Follow each tutorial as a reader would, and check what its text claims.

Every `python`, `toml` and `sh` block runs in order. One that starts with a file's name in a comment
is saved under that name. The cohort tutorial is followed in `tests/results`.
"""

import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

from mvtensor import metrics
from mvtensor.cli.app import main

DOCS = Path(__file__).parents[2] / "docs"


def install_this_folder():
    """What pip would leave for the package in the working folder, which is on the path."""
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    info = Path(f"{project['name'].replace('-', '_')}-{project['version']}.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, points in project["entry-points"].items():
            print(f"[{group}]", *map(" = ".join, points.items()), sep="\n", file=file)


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    if line == "pip install .":
        install_this_folder()
    else:
        assert (program, main(arguments)) == ("mvtensor", 0), line


@pytest.fixture
def follow(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def follow(page):
        text, names = (DOCS / "tutorials" / page).read_text(encoding="utf-8"), {}
        for language, code in re.findall(r"^```(sh|python|toml)\n(.*?)^```", text, re.M | re.S):
            if file := re.match(r"# (\w+\.(py|toml))\n", code):
                Path(file[1]).write_text(code, encoding="utf-8")
            elif language == "python":
                exec(compile(code, page, "exec"), names)
            else:
                for line in code.splitlines():
                    run_line(line)
        pictures = set(re.findall(r"\]\(\.\./images/(.*?)\)", text))
        assert pictures == {path.name for path in tmp_path.glob("*.png")} != set()
        if request.config.getoption("--redraw"):
            for picture in pictures:
                shutil.copy(picture, DOCS / "images")
        return names

    yield follow
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)
    pyplot.close("all")


def test_embeddings(follow):
    names = follow("embeddings.md")
    accuracy = names["accuracy"].loc["both", "mvtensor"]
    assert accuracy > names["accuracy"]["k-means"].max()
    held_out = metrics.score(names["truth"][1500:], names["new"].labels)["acc"]
    assert held_out > accuracy - 0.05


def test_larger_than_memory(follow):
    names = follow("larger-than-memory.md")
    labels = names["model"].labels_
    assert sum(path.stat().st_size for path in Path().glob("*.npy")) // 10**6 == 192
    assert metrics.score(names["truth"], labels)["macro_f1"] > 0.98
    assert (names["labels"] == labels[-50_000:]).mean() > 0.999
    assert (pd.read_csv("out/labels.csv")["cluster"] == labels).mean() > 0.999


def test_comparing_methods(follow, named_sets):
    names = follow("comparing-methods.md")
    loss = names["accuracy"]["filed"] - names["accuracy"]["shuffled"]
    assert loss["slrmvtc"] > 0.35
    assert loss.drop("slrmvtc").max() < 0.1
    assert names["summary"].query("method == 'control:row-number'")["acc"].item() == 1
    assert names["tuned"]["acc"]["labels"] >= names["tuned"]["acc"]["criterion"]
    assert Path("scores/results.tex").stat().st_size


def test_adding_a_method(follow, capsys):
    names = follow("adding-a-method.md")
    assert metrics.score(names["data"].labels, names["search"].labels_)["acc"] > 0.95
    assert pd.read_csv("scores/results.csv")["status"].tolist() == ["ok"] * 6
    assert "Summed neighbour graphs" in capsys.readouterr().out
    written = pd.read_csv("out/labels.csv")["cluster"]
    assert metrics.score(names["data"].labels, written)["acc"] > 0.95
    assert Path("out/report.html").stat().st_size
