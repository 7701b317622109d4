"""The scripts behind the docs' figures reach into the package, so they can fall behind it."""

import importlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mvtensor import datasets
from mvtensor.bench.labelled import load_sets
from mvtensor.bench.summary import SCORES, summarize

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
    runs = pd.DataFrame(
        [
            ("A", "auto", "ok", 0.5, 1.0),
            ("A", "peer", "ok", 0.6, 12.0),
            ("B", "auto", "ok", 0.9, 100.0),
            ("B", "peer", "timeout", np.nan, np.nan),
        ],
        columns=["dataset", "method", "status", "acc", "cpu_seconds"],
    )
    same = {"order": "shuffled", "run": 0, "settings": "{}", "chosen_with_labels": False}
    figures = dict.fromkeys([*SCORES[1:], "seconds", "peak_memory_mb"], 1.0)
    summary, compare = summarize(runs.assign(**same, **figures)), script("compare")
    table = compare.against_default(summary)
    peer = dict(zip(table.header, table.rows[1], strict=True))
    assert [peer["Mean ACC"], peer["Time ratio"]] == ["60.0 / 50.0", "12.0"]
    assert compare.losses(summary).rows == [["A", "50.0", "peer 60.0"]]


def test_the_printed_figures_are_the_papers(script, shared_data):
    published = pd.read_csv(shared_data / "published.csv")
    ours = {
        (method.lower().replace("slrmvtc", "slr-mvtc"), name.removesuffix("_203")): figures
        for names, table in script("printed").PAPERS.values()
        for method, row in table.items()
        for name, figures in zip(names, row, strict=True)
    }
    assert ours == {(r.method.lower(), r.dataset): (r.acc, r.nmi) for r in published.itertuples()}


def test_the_leaderboard_marks_a_miss_and_replaces_only_a_pages_tables(
    script, tmp_path, monkeypatch
):
    board, page = script("leaderboard"), tmp_path / "page.md"
    sets = load_sets({"blobs": datasets.make_views(60, (8, 6), 3, separation=4, random_state=0)})
    printed = {"AFMC": [(50, 50)], "awmvc": [(110, 110)], "fpmvs-cag": [(90, 90)]}
    monkeypatch.setattr(board, "load_sets", lambda _: sets)
    monkeypatch.setattr(board, "PAPERS", {"a paper": (["blobs"], printed)})
    monkeypatch.setattr(board, "SMALL_SET_RUNS", 1)
    flags = ["-o", tmp_path / "runs", "--page", page, "--methods", "awmvc", "fpmvs-cag"]
    monkeypatch.setattr("sys.argv", ["leaderboard", *map(str, flags)])
    page.write_text(f"Prose.\n{board.START_OF_TABLES}Old tables.", encoding="utf-8")
    board.main()
    text = re.sub(" +", " ", page.read_text(encoding="utf-8"))
    assert text.startswith("Prose.")
    assert "Old tables" not in text
    assert "| AFMC | 50.0 / 50.0 | | | not available |" in text
    assert "| awmvc | 110.0 / 110.0 | **100.0 / 100.0** |" in text
    assert "| fpmvs-cag | 90.0 / 90.0 | 100.0 / 100.0 | 100.0 / 100.0 | defaults |" in text
