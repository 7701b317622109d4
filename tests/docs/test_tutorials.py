"""Follow each tutorial as a reader would, and check what its text claims.

Every `python`, `toml` and `sh` block runs in order. One that starts with a file's name in a comment
is saved under that name.
"""

import os
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from docs.stand_ins import ANTIBODIES, make_up_cells, make_up_cohort
from matplotlib import pyplot
from sklearn.neighbors import kneighbors_graph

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

    def follow(page, *, is_real=True):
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
        if is_real and request.config.getoption("--redraw"):
            for picture in pictures:
                shutil.copy(picture, DOCS / "images")
        return names

    yield follow
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)
    pyplot.close("all")


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
def test_subtypes(follow, monkeypatch):
    """On the cohort, where MVTENSOR_TEST_COHORT names its folder, or else on made-up patients."""
    if folder := os.environ.get("MVTENSOR_TEST_COHORT"):
        monkeypatch.setenv("MVTENSOR_DATA", folder)
    else:
        monkeypatch.setattr("mvtensor.datasets.load", lambda name: make_up_cohort())
    names = follow("subtypes.md", is_real=bool(folder))
    assert names["survival"].permutation_p_value < 0.05
    assert names["related"]["rank"].idxmin() == "subtype"
    assert names["verdict"]["n"].sum() == len(names["later"])
    assert names["verdict"]["marker_agreement"].min() > 0.5


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*(not unique|intersecting)")
@pytest.mark.parametrize("is_real", [False, True], ids=["made-up", "real"])
def test_single_cells(follow, request, is_real):
    pytest.importorskip("scanpy")
    if is_real:
        for path in (request.getfixturevalue("shared_data") / "practice/citeseq_pbmc").iterdir():
            Path(path.name).symlink_to(path)
    else:
        make_up_cells()
    names = follow("cite-seq.md", is_real=is_real)
    antibodies = names["markers"].query("view == 'adt'").groupby("cluster").head(3)
    assert set(ANTIBODIES) <= set(antibodies["feature"])
    mdata = names["mudata"].read("cells.h5mu")
    shares = pd.crosstab(mdata.obs["mvtensor"], mdata.obs["batch"], normalize="index")["first"]
    assert len(shares) == 6
    assert shares.between(0.3, 0.7).all()
    # On the map, a cell's neighbours are of its own cluster, and of either batch.
    near = kneighbors_graph(mdata.obsm["X_umap"], 10).tocoo()
    cluster, batch = (mdata.obs[name].to_numpy() for name in ("mvtensor", "batch"))
    assert (cluster[near.row] == cluster[near.col]).mean() > 0.9
    assert (batch[near.row] == batch[near.col]).mean() < 0.6


def test_tissue(follow):
    names = follow("tissue.md")
    alone, with_positions = names["scores"]
    assert alone < 0.4 < 0.75 < with_positions
    assert metrics.score(names["later"].labels, names["found"].labels)["ari"] > 0.75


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
    assert (pd.read_parquet("out/labels.parquet")["cluster"] == labels).mean() > 0.999


def test_comparing_methods(follow, named_sets):
    names = follow("comparing-methods.md")
    loss = names["accuracy"]["filed"] - names["accuracy"]["shuffled"]
    assert loss["slrmvtc-fourier"] > 0.35
    assert loss.drop("slrmvtc-fourier").max() < 0.1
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
