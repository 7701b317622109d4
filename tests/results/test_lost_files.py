"""No command and no call replaces a file that it did not write, or one that was edited since."""

import os
import shutil
from pathlib import Path

import pytest

import mvtensor as mvt
from mvtensor.bench import publish

RELEASED = Path(__file__).parents[1] / "released"
QUICK = "-k 3 --no-report -o out"


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def released(commit, command):
    """A copy with the times that its run would have left, which a checkout does not keep."""
    folder = shutil.copytree(RELEASED / commit / command, Path("out"))
    for path in folder.iterdir():
        os.utime(path, (1e9, 1e9 + (path.name in ("summary.json", "results.html"))))
    return folder


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("cluster genes.csv lipids.csv", ["labels.csv", "summary.json", "report.html"]),
        (f"predict {RELEASED}/58b643f/cluster genes.csv", ["labels.csv", "summary.json"]),
        ("benchmark genes.csv --truth truth.csv", ["results.csv", "summary.csv", "results.md"]),
        ("benchmark genes.csv --truth truth.csv", ["runs.jsonl"]),
        ("demo", ["report.html"]),
        ("demo", ["digits/truth.csv"]),
    ],
)
def test_a_users_files_are_named_before_any_work(run, files, line, names):
    paths = [Path("out", name) for name in names]
    paths[0].parent.mkdir(parents=True)
    for path in paths:
        path.write_text('{"mine": 1}')
    printed = run(f"{line} -o out", 1)
    assert all(path.name in printed.partition("Error")[2] for path in paths)
    assert "--overwrite" in printed
    assert "120 samples" not in printed
    assert contents(paths[0].parent) == {path.name: b'{"mine": 1}' for path in paths}


def test_a_run_is_repeated_into_its_folder_until_a_file_is_edited(run, files):
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    assert "Replaced" not in run(f"cluster {files} {QUICK}")
    said = "Replaced the earlier embedding.csv, labels.csv, model.npz, summary.json."
    assert said in run(f"cluster {files} {QUICK}")
    for name in ("labels.csv", "embedding.csv", "summary.json", "model.npz"):
        Path("out", name).write_bytes((written := contents()[name]) + b"\n")
        assert f": {name} was changed" in run(f"cluster {files} {QUICK}", 1)
        Path("out", name).write_bytes(written)
    Path("out/labels.csv").write_text("edited")
    run(f"cluster {files} {QUICK} --overwrite")
    assert contents()["labels.csv"].startswith(b"sample,cluster")
    assert contents()["report.html"] == b"mine"


@pytest.mark.parametrize("commit", ["06b4dfd", "58b643f"])
@pytest.mark.parametrize("command", ["cluster", "predict"])
def test_a_releases_folder_is_replaced_unless_it_was_edited(run, files, commit, command):
    folder = released(commit, command)
    written = (labels := folder / "labels.csv").read_bytes()
    labels.write_bytes(written.replace(b",0,", b",1,", 1))
    os.utime(labels, (1e9, 1e9))
    (folder / "embedding.csv").touch()
    printed = run(f"cluster {files} {QUICK}", 1)
    assert "labels.csv was changed after its run, embedding.csv was changed" in printed

    shutil.rmtree(folder)
    released(commit, command)
    assert "Replaced the earlier" in run(f"cluster {files} {QUICK}")
    assert set(contents()) == {"labels.csv", "embedding.csv", "summary.json", "model.npz"}


@pytest.mark.parametrize("commit", ["06b4dfd", "58b643f"])
def test_so_is_a_releases_benchmark(files, commit):
    folder = released(commit, "benchmark")
    with publish.destination(folder, (), overwrite=False):
        (folder / "results.md").touch()
    with pytest.raises(mvt.InputError, match=r": results\.md was changed"):
        mvt.bench.benchmark(["unread.mat"], output=folder)


def test_a_report_replaces_only_an_unedited_report(model, tables, files, monkeypatch):
    monkeypatch.setattr("mvtensor.explain.report.figures.as_addresses", lambda _: {})
    path = Path(shutil.copy(RELEASED / "58b643f/cluster/report.html", "."))
    for _ in range(2):
        mvt.write_report(model, tables, path, n_resamples=0)
    path.write_bytes(path.read_bytes().replace(b"<main>", b"<main>My note"))
    for name in (path.name, "genes.csv"):
        with pytest.raises(mvt.InputError, match=f"{name} is not an unedited report"):
            mvt.write_report(model, tables, name)
    mvt.write_report(model, tables, path, n_resamples=0, overwrite=True)
    assert b"My note" not in path.read_bytes()


def test_predict_is_repeated_beside_its_model(run, files, model):
    mvt.save(model, "model.npz")
    for said in ("Results", "Replaced the earlier"):
        assert said in run(f"predict model.npz {files} --no-report -o .")
    assert Path("model.npz").exists()
