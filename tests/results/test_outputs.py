import csv
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from mvtensor.io.results.tables import write_csv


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
    monkeypatch.setattr("mvtensor.io.results.tables._BLOCK_CELLS", 1000)
    values = np.random.default_rng(0).normal(size=50_001)
    peaks = []
    for n_rows in (5_001, 50_001):
        tracemalloc.start()
        write_csv(tmp_path / "t.csv", {"row": range(n_rows), "x": values[:n_rows]})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < values.nbytes / 10
    np.testing.assert_allclose(pd.read_csv(tmp_path / "t.csv")["x"], values, rtol=1e-6)
