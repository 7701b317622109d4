import csv
import errno
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mvtensor.core.errors import InputError
from mvtensor.io.results import output_folder, write_csv

NAMES = ["a.txt", "b.txt", "c.txt"]
EARLIER = {"a.txt": "old a", "c.txt": "old c", "notes.txt": "mine"}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write_results(folder, then_raise=None, inputs=()):
    with output_folder(folder, NAMES, inputs=inputs) as staging:
        (staging / "a.txt").write_text("new a")
        (staging / "b.txt").write_text("new b")
        if then_raise:
            raise then_raise


@pytest.fixture
def folder(tmp_path):
    for name, text in EARLIER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_results_replace_the_earlier_run_and_nothing_else(folder):
    write_results(folder)
    assert contents(folder) == {"a.txt": "new a", "b.txt": "new b", "notes.txt": "mine"}


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failed_run_leaves_earlier_results_whole(folder, error):
    with pytest.raises(type(error)):
        write_results(folder, then_raise=error)
    assert contents(folder) == EARLIER


@pytest.mark.parametrize("n_moves", range(1, 5))
def test_an_interrupt_between_any_two_moves_is_undone(folder, monkeypatch, n_moves):
    moves, replace = [], Path.replace

    def interrupted(source, target):
        moves.append(replace(source, target))
        if len(moves) == n_moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_results(folder)
    assert contents(folder) == EARLIER


def test_a_failed_run_leaves_no_new_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write_results(tmp_path / "deep" / "out", then_raise=KeyboardInterrupt())
    assert contents(tmp_path) == {}


def test_an_input_is_never_replaced_even_under_another_name(folder):
    (folder / "link").symlink_to(folder / "c.txt")
    with pytest.raises(InputError, match=r"c\.txt is an input"):
        write_results(folder, inputs=[folder / "absent", folder / "link"])
    assert (folder / "c.txt").read_text() == "old c"


@pytest.mark.parametrize(
    ("destination", "message"), [("a.txt", "is a file"), ("a.txt/out", "Cannot write")]
)
def test_a_bad_destination_is_refused_on_entry(folder, destination, message):
    with pytest.raises(InputError, match=message):
        output_folder(folder / destination, NAMES).__enter__()


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_ordinary_text_reads_back_unchanged(tmp_path):
    ids = ["007", "AAAC-1", "-5", "+1.5e3", "a,b", 'say "x"', "two\nlines", "Zoë", "5%s", "NA"]
    write_csv(tmp_path / "t.csv", {"sample": ids, "row": range(len(ids))})
    assert read_rows(tmp_path / "t.csv")[1:] == [[id_, str(i)] for i, id_ in enumerate(ids)]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "＝1"])
def test_formulas_are_made_text_in_cells_and_headers(tmp_path, text):
    write_csv(tmp_path / "t.csv", {text: np.array([text])})
    assert read_rows(tmp_path / "t.csv") == [["'" + text], ["'" + text]]


def test_numbers_keep_their_sign_and_missing_values_are_empty(tmp_path):
    frame = pd.DataFrame({"x": [-0.25, np.nan], "n": [-2, 3], "t": [None, "a"]}, index=[9, 4])
    write_csv(tmp_path / "t.csv", frame)
    assert (tmp_path / "t.csv").read_text() == "x,n,t\n-0.25,-2,\n,3,a\n"


def test_numbers_read_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=200) * 10.0 ** rng.integers(-30, 30, size=200)
    columns = {
        "single": values.astype(np.float32),
        "double": values,
        "swapped": values.astype(">f8"),
        "endless": np.append(values[2:], [np.inf, -np.inf]),
        "whole": rng.integers(-(2**63), 2**63, size=200),
    }
    write_csv(tmp_path / "t.csv", columns)
    table = pd.read_csv(tmp_path / "t.csv", float_precision="round_trip")
    for name, column in columns.items():
        np.testing.assert_array_equal(table[name].to_numpy(column.dtype), column)


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("mvtensor.io.results.csv._BLOCK_CELLS", 1000)
    values = np.random.default_rng(0).normal(size=50_001)
    tracemalloc.start()
    write_csv(tmp_path / "t.csv", {"row": range(len(values)), "x": values})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2
    np.testing.assert_allclose(pd.read_csv(tmp_path / "t.csv")["x"], values, rtol=1e-6)
