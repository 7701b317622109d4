"""Small tables with planted clusters, and fits of them that the tests share."""

import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import mvtensor as mvt
from mvtensor.cli.app import main

mpl.use("agg")


@pytest.fixture(scope="session")
def truth():
    classes = np.random.default_rng(0).permutation(np.repeat(["a", "b", "c"], [50, 40, 30]))
    return pd.Series(classes, index=[f"s{i:03}" for i in range(120)], name="class")


@pytest.fixture(scope="session")
def tables(truth):
    """In "genes", `gene_a` marks class a most, and so on. "lipids" cannot tell b from c."""
    rng = np.random.default_rng(1)
    members = pd.get_dummies(truth).to_numpy(dtype=float)
    genes = np.hstack([12 * members, 5 * members, 5 * members]) + rng.normal(size=(120, 9))
    lipids = 5 * members[:, :1] * [1, -1, 1, -1] + rng.normal(size=(120, 4))
    names = [f"{kind}_{name}" for kind in ("gene", "second", "third") for name in "abc"]
    return {
        "genes": pd.DataFrame(genes, index=truth.index, columns=names),
        "lipids": pd.DataFrame(lipids, index=truth.index, columns=[f"lipid{j}" for j in range(4)]),
    }


@pytest.fixture(scope="session")
def clinical(truth):
    """Class a dies soonest, and is oldest. Sex is unrelated. The rows are in another order."""
    rng = np.random.default_rng(2)
    days = rng.exponential(truth.map({"a": 300, "b": 900, "c": 2000})).round()
    followed = rng.uniform(200, 2500, len(truth)).round()
    columns = {
        "time": np.minimum(days, followed),
        "event": (days <= followed).astype(int),
        "age": rng.normal(60 + 10 * (truth == "a"), 8).round(),
        "sex": rng.choice(["F", "M"], len(truth)),
        "grade": truth.map({"a": "high", "b": "low", "c": "low"}),
    }
    return pd.DataFrame(columns, truth.index).iloc[rng.permutation(len(truth))]


@pytest.fixture(scope="session")
def fit():
    makers = {
        "auto": lambda k, **more: mvt.MultiViewClustering(k, **more),
        "dtcmvsc": lambda k, **more: mvt.DTCMVSC(k, **more),
        "fourier": lambda k, **more: mvt.SLRMVTC(k, basis="fourier", **more),
        "graph": lambda k, **more: mvt.SLRMVTC(k, basis="graph", **more),
    }

    def fit(views, method="auto", n_clusters=3, **settings):
        with warnings.catch_warnings(action="ignore"):
            return makers[method](n_clusters, **({"random_state": 0} | settings)).fit(views)

    return fit


@pytest.fixture(scope="session")
def model(fit, tables):
    return fit(tables)


@pytest.fixture(scope="session")
def cluster_of(model, truth):
    return {name: c for c, name in mvt.metrics.match_clusters(truth, model.labels_).items()}


@pytest.fixture
def files(tables, truth, tmp_path, monkeypatch):
    """The tables as CSV files in the working folder, beside truth.csv."""
    monkeypatch.chdir(tmp_path)
    for name, table in (tables | {"truth": truth}).items():
        table.to_csv(f"{name}.csv", index_label="id")
    return "genes.csv lipids.csv"


@pytest.fixture
def run(capsys):
    """Run a command line, check its status, and give all that it printed."""

    def run(line, status=0):
        actual = main(line.split() if isinstance(line, str) else line)
        printed = "".join(capsys.readouterr())
        assert actual == status, printed
        return printed

    return run
