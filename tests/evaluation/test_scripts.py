"""The scripts behind the docs' figures reach into the package, so they can fall behind it."""

import importlib
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mvtensor import datasets
from mvtensor.bench.labelled import load_sets
from mvtensor.bench.tables import as_markdown
from mvtensor.core.data import as_data

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def script(monkeypatch):
    for folder in (".", "papers", "peers"):
        monkeypatch.syspath_prepend(BENCHMARKS / folder)
    return importlib.import_module


def test_the_three_stages_of_dtcmvsc_separate_the_classes_more_and_more(
    script, shared_data, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("MVTENSOR_DATA", str(shared_data))
    script("reproduce_dtcmvsc").tsne(script("study").Study(tmp_path))
    silhouettes = re.findall(r"classes (0\.\d+)", capsys.readouterr().out)
    assert len(silhouettes) == 3
    assert silhouettes == sorted(silhouettes)
    assert (tmp_path / "dtcmvsc-tsne.png").stat().st_size < 50_000


def test_activity_windows_keep_their_time_order(script, shared_data):
    data = script("time_order").read_experiment(shared_data / "practice" / "hapt")
    assert [view.shape for view in data.views] == [(170, 27)] * 2
    stretches = data.labels[np.flatnonzero(np.diff(data.labels, prepend=0))]
    assert stretches.tolist() == [5, 4, 5, 6, 4, 6, 1, 3, 2, 3, 2, 3, 2]


def test_a_peer_is_compared_only_on_the_sets_that_it_finished(script):
    rows = [
        ("auto", "A", 50, 1),
        ("auto", "B", 90, 100),
        ("peer", "A", 60, np.nan),
        ("peer", "B", np.nan, np.nan),
        ("peer", "all", np.nan, 12),
    ]
    scores = pd.DataFrame(rows, columns=["method", "dataset", "acc", "cpu_seconds"])
    table = script("comparisons").standings(scores.assign(order="shuffled", peak_memory_mb=7))
    assert table.rows[1] == ["peer", "1.5", "1", "60.0", "10.0", "12.0", "12.0", "7"]


def test_the_printed_figures_are_the_papers(script, shared_data):
    published = pd.read_csv(shared_data / "published.csv")
    ours = {
        (method.lower().replace("slrmvtc", "slr-mvtc"), name.removesuffix("_203")): figures
        for names, table in script("printed").PAPERS.values()
        for method, row in table.items()
        for name, figures in zip(names, row, strict=True)
    }
    assert ours == {(r.method.lower(), r.dataset): (r.acc, r.nmi) for r in published.itertuples()}


def test_the_comparisons_page_shows_the_stored_results(script):
    comparisons = script("comparisons")
    assert comparisons.PAGE.read_text(encoding="utf-8") == comparisons.page()
    assert set(comparisons.stored("scores")["method"]) >= set(comparisons.ENTRIES)


def test_one_method_is_measured_again_and_a_miss_is_marked(script, tmp_path, monkeypatch):
    comparisons = script("comparisons")
    sets = load_sets({"blobs": datasets.make_views(60, (8, 6), 3, separation=4, random_state=0)})
    monkeypatch.setattr(
        comparisons, "RESULTS", shutil.copytree(comparisons.RESULTS, tmp_path / "r")
    )
    monkeypatch.setattr(comparisons, "PAPERS", {"a paper": (["blobs"], {"awmvc": [(110, 110)]})})
    monkeypatch.setattr(comparisons, "SMALL_SET_RUNS", 1)
    others = comparisons.stored("scores").query("method != 'awmvc'")
    comparisons.store("scores", comparisons.measure("awmvc", sets))
    scores = comparisons.stored("scores")
    assert scores.query("method == 'awmvc'")[["dataset", "acc"]].values.tolist() == [["blobs", 100]]
    assert len(scores) == len(others) + 1
    found = pd.DataFrame([comparisons.against_print("awmvc", sets[0], (110, 110))])
    assert "**100.0 / 100.0**" in as_markdown(comparisons.in_print(found))


def test_a_graphs_columns_are_shuffled_with_its_rows():
    data = datasets.make_views(40, (5,), 2, random_state=0)
    links = (data.labels[:, None] == data.labels) * 1.0
    (one,) = load_sets({"linked": replace(as_data([data.views[0], links]), labels=data.labels)})
    rows = one.row_order("shuffled", 0)
    table, graph = one.views(rows)
    assert (table == data.views[0][rows]).all()
    assert (graph == links[rows][:, rows]).all()
