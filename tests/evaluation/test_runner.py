import json
import os
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse

from mvtensor.bench import Method, benchmark, datasets, page, summarize
from mvtensor.bench.isolation import Worker
from mvtensor.bench.labelled import LabelledSet, load_sets
from mvtensor.bench.summary import order_effects
from mvtensor.bench.worker import fit
from mvtensor.core import progress
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError

CUT, BY_POSITION, FAULTY = (f"evaluation.toys:{name}" for name in ("Cut", "ByPosition", "Faulty"))


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    """Drawing is most of a small benchmark's time, and has tests of its own."""
    monkeypatch.setattr(page, "render_page", lambda *_: "")


def faulty(fault, **settings):
    return Method(fault, FAULTY, {"fault": fault, **settings})


def test_rows_are_shuffled_by_seed_and_alike_for_every_method(sorted_set, tmp_path):
    logs = [tmp_path / "a", tmp_path / "b"]
    methods = [Method(log.name, CUT, {"log": str(log)}) for log in logs]
    results = benchmark({"toy": sorted_set}, methods, runs=2, seed=5)
    seen = [np.loadtxt(log)[-2:] for log in logs]
    np.testing.assert_array_equal(*seen)
    assert seen[0][:, :2].tolist() == [[5, 3], [6, 3]]
    assert len({*seen[0][:, 2], sorted_set.views[0][0, 0]}) == 3
    assert results["acc"].tolist() == [1, 1, 1, 1]
    row = results.iloc[1]
    assert row[["dataset", "method", "order", "run", "seed"]].tolist() == [
        "toy",
        "a",
        "shuffled",
        1,
        6,
    ]
    assert json.loads(row["settings"]) == {"column": 0, "log": str(logs[0])}
    assert f"numpy={np.__version__}" in row["versions"]
    assert "evaluation.toys=sha256:" in row["versions"]


def test_both_orders_and_the_controls_expose_a_method_that_reads_position(sorted_set):
    results = benchmark([sorted_set], [f"cut={CUT}", f"position={BY_POSITION}"], order="both")
    summary = summarize(results)
    flags = order_effects(summary).set_index("method")["depends_on_order"]
    assert flags.to_dict() == {"cut": False, "position": True}
    filed = summary[summary["order"] == "filed"].set_index("method")["acc"]
    assert filed["control:row-number"] == filed["control:noise:position"] == 1
    assert filed["control:noise:cut"] < 0.5


def test_each_failure_is_a_row_and_the_next_method_still_runs(sorted_set):
    faults = [faulty(name) for name in ("raise", "kill", "hang", "short", "chatter")]
    results = benchmark([sorted_set], [*faults, CUT], runs=1, time_limit=0.5)
    assert results["status"].tolist() == ["error", "crash", "timeout", "error", "ok", "ok"]
    causes = ["RuntimeError: <b>singular", "Killed", "after 0.5 s", "(89,)", "not converged", ""]
    assert all(cause in text for cause, text in zip(causes, results["message"], strict=True))
    assert results["acc"].isna().tolist() == [True] * 4 + [False] * 2
    assert "warm-up" in results["message"][2]


def ends_soon(pid):
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 10
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
    return True


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_crash_is_seen_behind_a_forked_process_and_ends_it(sorted_set, tmp_path):
    method = Method("forking", "evaluation.toys:Forking", {"log": str(tmp_path / "pid")})
    row = benchmark([sorted_set], [method], runs=1, time_limit=20).iloc[0]
    assert row["status"] == "crash"
    assert "exit status 3" in row["message"]
    assert ends_soon(int((tmp_path / "pid").read_text()))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_killed_benchmark_leaves_no_process_behind(tmp_path):
    log = tmp_path / "pid"
    with Worker(60, 10**9) as worker:
        worker.describe("evaluation.toys:Forking")
        process = worker._process
        process._pipe.send(
            partial(fit, "evaluation.toys:Forking", {"log": str(log), "dies": False}, [])
        )
        while not (log.exists() and log.read_text()):
            assert process._child.is_alive()
            time.sleep(0.01)
        # All that the fitting process sees of the benchmark's death.
        process._pipe.close()
        assert ends_soon(int(log.read_text()))


def test_all_stands_for_the_named_sets_among_other_sets(sorted_set, monkeypatch):
    monkeypatch.setattr(datasets, "load", lambda name: sorted_set)
    sets = load_sets(["all", LabelledSet("mine", sorted_set)])
    assert [each.name for each in sets] == [*datasets.names(), "mine"]


def test_what_cannot_be_labels_is_an_error_and_not_a_score(sorted_set):
    results = benchmark([sorted_set], [faulty("nan"), faulty("objects")], runs=1)
    assert results["status"].tolist() == ["error", "error"]
    assert "fractions or NaN" in results["message"][0]


def test_a_method_gets_floats_in_memory_whatever_the_file_held(tmp_path):
    labels = np.arange(20) % 2
    np.save(tmp_path / "view.npy", (16 * labels[:, None]).astype(np.uint8))
    data = MultiViewData([np.load(tmp_path / "view.npy", mmap_mode="r")], labels=labels)
    assert benchmark([data], ["evaluation.toys:Overflowing"], runs=1)["acc"].tolist() == [1]


def test_memory_is_measured_for_each_fit_and_limited(sorted_set):
    results = benchmark([sorted_set], [faulty("hoard", seconds=0.2), CUT], runs=1)
    assert results["peak_memory_mb"].tolist() == pytest.approx([80, 0], abs=8)
    limited = benchmark([sorted_set], [faulty("hoard")], runs=1, memory_limit="40MB")
    assert limited["status"].tolist() == ["out of memory"]


def test_a_time_out_skips_larger_sets_and_is_retried_with_more_time(sorted_set, tmp_path):
    small = MultiViewData([view[::2] for view in sorted_set.views], labels=sorted_set.labels[::2])
    options = {"runs": 1, "skip_larger": True, "output": tmp_path}
    slow = [faulty("hang", seconds=0.3)]
    first = benchmark([small, sorted_set], slow, time_limit=0.05, **options)
    assert first["status"].tolist() == ["timeout", "skipped"]
    assert benchmark([small], slow, time_limit=30, **options)["status"].tolist() == ["ok"]


def test_an_interrupted_benchmark_resumes_even_from_a_torn_record(sorted_set, tmp_path):
    log, folder = tmp_path / "log", tmp_path / "out"
    methods = [Method("cut", CUT, {"log": str(log)})]

    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        benchmark([sorted_set], methods, runs=4, output=folder)
    with (folder / "runs.jsonl").open("a") as file:
        file.write('{"format": 1, "run": {"se')
    log.unlink()
    resumed = benchmark([sorted_set], methods, runs=4, output=folder)
    assert set(np.loadtxt(log)[:, 0]) == {2, 3}
    assert pd.read_csv(folder / "results.csv")["run"].tolist() == [0, 1, 2, 3]

    log.unlink()
    pd.testing.assert_frame_equal(benchmark([sorted_set], methods, runs=4, output=folder), resumed)
    assert not log.exists()

    changed = replace(sorted_set, views=[-view for view in sorted_set.views])
    benchmark([changed], methods, runs=1, output=folder)
    assert log.exists()


def test_a_failure_stands_until_retried(sorted_set, tmp_path):
    methods = [Method("cut", CUT, {"log": str(tmp_path / "absent" / "log")})]

    def status(**options):
        return benchmark([sorted_set], methods, runs=1, output=tmp_path, **options)["status"][0]

    assert status() == "error"
    (tmp_path / "absent").mkdir()
    assert [status(), status(retry=True)] == ["error", "ok"]


def test_a_grid_is_scored_with_labels_and_without(sorted_set):
    results = benchmark([sorted_set], [Method("cut", CUT, grid={"column": [1, 0]})], runs=2)
    assert results["criterion"].notna().sum() == 4
    summary = summarize(results)
    assert summary[["picked_by", "picked", "acc"]].to_numpy().tolist() == [
        ["labels", "column=0", 1],
        ["criterion", "column=0", 1],
    ]


def test_the_checksum_follows_values_and_classes_but_not_storage():
    view, labels = np.array([[0, 2], [3, 0], [0, 0]], dtype=np.uint8), np.array([1, 1, 2])

    def checksum(view, labels=labels):
        return LabelledSet("x", MultiViewData([view], labels=labels)).data_sha256

    assert checksum(view) == checksum(view.astype(float)) == checksum(sparse.csr_array(view))
    assert len({checksum(view), checksum(view[::-1]), checksum(view, labels[::-1])}) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["kmaens"]}, "no method 'kmaens'.*kmeans"),
        ({"methods": ["absent.module:Thing"]}, "Cannot import.*No module named 'absent'"),
        ({"methods": [CUT, CUT]}, "given twice"),
        ({"methods": [f"control:mine={CUT}"]}, "cannot be called"),
        ({"methods": [Method("cut", CUT, {"colour": 1})]}, "no setting 'colour'.*column"),
        ({"methods": [Method("cut", CUT, {"n_clusters": 2})]}, "number of true classes"),
        ({"methods": [Method("cut", CUT, grid={"column": 1})]}, "list of values"),
        ({"datasets": ["Leaves"]}, "neither a file nor.*100Leaves"),
        ({"datasets": [MultiViewData([np.eye(3)])]}, "no true classes"),
        ({"datasets": [MultiViewData([np.eye(3)], labels=np.ones(3))]}, "fewer than two"),
        ({"order": "sorted"}, "order must be"),
        ({"runs": 0}, "runs must be"),
        ({"time_limit": 0}, "time limit"),
    ],
)
def test_mistakes_are_refused_before_any_run(sorted_set, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        benchmark(
            **{"datasets": [sorted_set], "methods": [CUT], **arguments}, output=tmp_path / "o"
        )
    assert not (tmp_path / "o").exists()
