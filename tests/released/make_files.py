"""Store what a release writes. Run it once, with that release's source on the path:

PYTHONPATH=RELEASE/src python tests/released/make_files.py COMMIT
"""

import inspect
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mvtensor as mvt
from mvtensor.cli.app import main as run

N_FITTED, N_NEW = 60, 12
MODELS = {
    "default": lambda: mvt.MultiViewClustering(),
    "default-landmarks": lambda: mvt.MultiViewClustering(3, n_landmarks=40),
    "default-guided": lambda: mvt.MultiViewClustering(3),
    "dtcmvsc": lambda: mvt.DTCMVSC(3, max_iter=5, tol=0),
    "slrmvtc-graph": lambda: mvt.SLRMVTC(3, basis="graph", max_iter=5, tol=0),
    "slrmvtc-fourier": lambda: mvt.SLRMVTC(3, basis="fourier", max_iter=5, tol=0),
    "dtcmvsc-kernel": lambda: mvt.DTCMVSC(3, kernel="rbf", max_iter=5, tol=0),
    "s2mvtc": lambda: mvt.methods.get("s2mvtc")(3),
}
# 06b4dfd lacked these.
LATER = "default-guided", "dtcmvsc-kernel", "s2mvtc"


def write_tables():
    data = mvt.datasets.make_views(N_FITTED + N_NEW, (4, 6), 3, separation=2, random_state=0)
    ids = pd.Index([f"s{number:03}" for number in range(N_FITTED + N_NEW)], name="id")
    levels, rates = data.views
    tables = {"levels": levels.round(3), "counts": np.round(10 * np.exp(rates / 2)).astype(int)}
    for name, values in (tables | {"truth": data.labels}).items():
        table = pd.DataFrame(values, ids).add_prefix(name)
        table[:N_FITTED].to_csv(f"{name}.csv")
        if name != "truth":
            table[N_FITTED:].to_csv(f"new_{name}.csv")


def read(prefix=""):
    return {name: pd.read_csv(f"{prefix}{name}.csv", index_col=0) for name in ("levels", "counts")}


def write_models():
    Path("models").mkdir()
    expected = {}
    for name, make in MODELS.items():
        if name in LATER and mvt.__version__ == "0.1.0":
            continue
        model, facts = make().set_params(random_state=0), {}
        if name == "default-guided":
            facts = {"batch": np.arange(N_FITTED) % 2, "known": ["first", *[None] * (N_FITTED - 1)]}
        mvt.save(model.fit(read(), **facts), f"models/{name}.npz")
        expected[f"{name}.fitted_labels"] = model.labels_
        if name in ("slrmvtc-fourier", "s2mvtc"):
            continue
        found = model.assign(read("new_"))
        for part in ("labels", "confidence", "embedding", "novelty"):
            if getattr(found, part, None) is not None:
                expected[f"{name}.{part}"] = getattr(found, part)
        if "slim" in inspect.signature(mvt.save).parameters:
            mvt.save(model, f"models/{name}.slim.npz", slim=True)
    np.savez_compressed("expected.npz", **expected)


def main(commit):
    folder = Path(__file__).resolve().parent / commit
    # This fails where the release has its files already: they never change.
    folder.mkdir()
    os.chdir(folder)
    write_tables()
    write_models()
    for line in (
        "cluster levels.csv counts.csv -k 3 --resamples 0 -o cluster",
        "predict cluster/model.npz new_levels.csv new_counts.csv -o predict",
        "benchmark levels.csv counts.csv --truth truth.csv --methods kmeans --runs 1 -o benchmark",
    ):
        assert run(line.split()) == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
