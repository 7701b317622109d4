"""Run the tutorials' `sh` and `python` blocks, and check what their text claims.

The real data cannot be shipped, so each also runs on made-up files of the same layout. A block
marked `py` or `r` needs something that the project does not depend on, and is not run.
"""

import os
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from mvtensor.core.data import as_data

TUTORIALS = Path(__file__).parents[2] / "docs" / "tutorials"
ANTIBODIES = ["CD19", "CD14", "CD56", "CD4", "CD8a", "CD16"]


def make_up_cohort():
    rng = np.random.default_rng(0)
    ids, codes = pd.Index([f"T{i}" for i in range(90)]), rng.integers(3, size=90)
    views = {
        name: pd.DataFrame(rng.normal(size=(3, 30))[codes] + rng.normal(size=(90, 30)), ids)
        for name in ("rna", "mirna", "cnv", "rppa")
    }
    views["mutation"] = pd.DataFrame(rng.random((90, 20)) < 0.1, ids).astype(int)
    data = as_data({name: table.add_prefix(name) for name, table in views.items()})
    days = rng.exponential(400 * 3.0**codes)
    facts = {"subtype": [f"COC{code}" for code in codes], "age": rng.integers(20, 80, 90)}
    facts |= {"time": days.clip(max=2000), "event": (days < 2000).astype(int)}
    facts |= {"sex": rng.choice(["F", "M"], 90), "stage": rng.choice(["I", "II"], 90)}
    return replace(data, annotations=pd.DataFrame(facts, ids))


def make_up_cells():
    rng = np.random.default_rng(0)
    barcodes, types = [f"CELL{i}-1" for i in range(150)], np.arange(150) % 6
    rna = rng.poisson(rng.lognormal(size=(60, 6))[:, types])
    adt = rng.poisson(10 + 300 * np.eye(6)[:, types])
    pd.DataFrame(rna, [f"G{j}" for j in range(60)], barcodes).to_csv("GSM4476363_RNA_raw.csv.gz")
    pd.DataFrame(adt, ANTIBODIES, barcodes).to_csv("GSM4476364_ADT_raw.csv")


@pytest.fixture(params=["made-up", "real"])
def follow(request, tmp_path, monkeypatch, run):
    def follow(page, folder, make_up):
        monkeypatch.chdir(tmp_path)
        if request.param == "made-up":
            make_up()
        else:
            for path in (request.getfixturevalue("shared_data") / "practice" / folder).iterdir():
                Path(path.name).symlink_to(path)
        return run_page(page, run)

    return follow


def run_page(page, run):
    text, names = (TUTORIALS / page).read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        else:
            run(shlex.split(code.removeprefix("mvtensor")))
    pyplot.close("all")
    return names


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
def test_subtypes(request, tmp_path, monkeypatch, run):
    """On the cohort, where MVTENSOR_TEST_COHORT names its folder, or else on made-up patients."""
    if folder := os.environ.get("MVTENSOR_TEST_COHORT"):
        monkeypatch.setenv("MVTENSOR_DATA", folder)
    else:
        monkeypatch.setattr("mvtensor.datasets.load", lambda name: make_up_cohort())
    monkeypatch.chdir(tmp_path)
    names = run_page("subtypes.md", run)
    assert names["survival"].permutation_p_value < 0.05
    assert names["related"]["p"].idxmin() == "subtype"
    assert names["new"].sample_ids.tolist() == names["later"].tolist()
    pictures = sorted(tmp_path.glob("*.png"))
    assert [picture.name for picture in pictures] == ["cohort-heatmap.png", "cohort-survival.png"]
    for picture in pictures if folder and request.config.getoption("--redraw") else ():
        shutil.copy(picture, TUTORIALS.parent / "images")


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*(not unique|intersecting)")
def test_cite_seq(follow):
    pytest.importorskip("mudata")
    names = follow("cite-seq.md", "citeseq_pbmc", make_up_cells)
    antibodies = names["markers"].query("view == 'adt'").groupby("cluster").head(3)
    assert set(ANTIBODIES) <= set(antibodies["feature"])
    assert names["mdata"].obs["mvtensor"].nunique() == 6
