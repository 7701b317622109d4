"""What a cohort study adds to `mvtensor cluster`, and how well labels bear missing features.

python benchmarks/cohort_study.py FOLDER

The folder has a .csv.gz file for each view, and clinical.csv with the columns time and event.
The goals: the whole study takes at most twice as long as `cluster` alone, and 90% of the labels
stay when 5% of the features are missing.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import mvtensor as mvt

N_RUNS, N_DRAWS, MISSING = 3, 5, 0.05


def cpu_seconds(arguments: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "mvtensor", *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_the_study(files: list[Path], clinical: Path) -> None:
    with tempfile.TemporaryDirectory() as out:
        alone = ["cluster", *map(str, files), "-o", out]
        study = [*alone, "--annotations", str(clinical), "--survival", "time,event"]
        # The commands take turns, so that a busy moment slows both alike.
        runs = [(cpu_seconds(alone), cpu_seconds(study)) for _ in range(N_RUNS)]
    first, second = map(statistics.median, zip(*runs, strict=True))
    print(f"CPU seconds: {first:.1f} alone, {second:.1f} as a study; ratio {second / first:.2f}")


def labels_kept(files: list[Path]) -> None:
    data, rng = mvt.read_views(*files), np.random.default_rng(0)
    named = zip(data.view_names, data.views, data.feature_names, strict=True)
    tables = {name: pd.DataFrame(view, data.sample_ids, names) for name, view, names in named}
    with warnings.catch_warnings(action="ignore"):
        model = mvt.MultiViewClustering(random_state=0).fit(tables)
        whole, kept = model.predict(tables), []
        for _ in range(N_DRAWS):
            fewer = {
                n: t.sample(frac=1 - MISSING, axis=1, random_state=rng) for n, t in tables.items()
            }
            kept.append(np.mean(model.predict(fewer) == whole))
    print(f"Labels kept: {np.mean(kept):.1%} on average, and at least {min(kept):.1%}")


def main(folder: str) -> None:
    files = sorted(Path(folder).glob("*.csv.gz"))
    labels_kept(files)
    time_the_study(files, Path(folder) / "clinical.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])
