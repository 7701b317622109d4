import json

import numpy as np
import pandas as pd
import pytest

from mvtensor.cli.app import main

FILES = ["rna.csv", "protein.csv", "--truth", "truth.csv"]


@pytest.fixture(autouse=True)
def files(in_scratch_folder, rna, protein, classes):
    rna.iloc[0, 0] = np.nan
    rna.rename(columns={"TP53": "[red]TP53"})[:-2].to_csv("rna.csv")
    protein[5:].T.to_csv("protein.csv")
    pd.Series(classes, rna.index, name="subtype").to_csv("truth.csv")


def test_json(capsys):
    assert main(["inspect", *FILES, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["n_samples"], found["n_complete_samples"], found["n_classes"]) == (30, 23, 3)
    keys = ("name", "n_features", "n_missing_samples", "n_missing_cells")
    assert [[view[key] for key in keys] for view in found["views"]] == [
        ["rna", 5, 2, 1],
        ["protein", 3, 5, 0],
    ]
    assert "--samples-in" in found["notices"][0]


def test_there_are_no_classes_without_labels(capsys):
    assert main(["inspect", "rna.csv", "--json", "--ignore", "MYC,KIT"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["n_classes"] is None
    assert found["views"][0]["n_features"] == 3


def test_text(capsys):
    assert main(["inspect", *FILES]) == 0
    printed = capsys.readouterr().out
    for part in ("30 samples, 23 of them in every view", "measurements", "[red]TP53", "3 classes"):
        assert part in printed


def test_cluster_prints_the_same_in_short_and_predict_turns_new_tables(capsys, rna):
    assert main(["cluster", *FILES, "-k", "2", "--no-report", "-o", "out"]) == 0
    printed = capsys.readouterr().out
    assert "30 samples in 2 views, with 3 known classes" in printed
    assert "rna: 5 features, measurements, 2 samples missing, 1 cell missing" in printed
    rna.rename(columns={"TP53": "[red]TP53"})[1:4].T.to_csv("rna.csv")
    assert main(["predict", "out", "rna.csv", "-o", "new"]) == 0
    assert list(pd.read_csv("new/labels.csv")["sample"]) == ["P-01", "P-02", "P-03"]


def test_a_mistake_gets_a_message(capsys):
    assert main(["inspect", "absent.csv"]) == 1
    assert "absent.csv does not exist" in capsys.readouterr().err


def test_each_guess_has_a_value_a_reason_and_a_flag_that_gives_the_same_reading(capsys):
    def inspect(*flags):
        assert main(["inspect", "protein.csv", "--truth", "truth.csv", "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    found = inspect()
    guesses = {guess["flag"]: guess["value"] for guess in found["guesses"] if guess["reason"]}
    expected = {"--separator": ",", "--header-row": "1", "--id-column": "1"}
    assert guesses == expected | {"--samples-in": "columns"}
    forced = inspect(*(f"{flag}={value}" for flag, value in guesses.items()))
    assert forced["views"] == found["views"]
    assert [guess for guess in forced["guesses"] if guess["place"] == "protein.csv"] == []
    assert main(["inspect", *FILES]) == 0
    assert "--samples-in columns: the samples are in columns, since" in capsys.readouterr().out
