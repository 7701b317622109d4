"""Whether real halves of a cohort replicate and Gaussians do not, and what the report costs.

python benchmarks/second_cohort.py verdicts FOLDER...
python benchmarks/second_cohort.py time FOLDER [SOURCE]

A folder has a .csv.gz file for each view, and clinical.csv with the columns time and event. The
goal: `predict --survival` takes at most twice as long with its report as without. SOURCE is the
src folder of another version, whose `predict --survival` is then timed too.
"""

import os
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

N_SPLITS, N_GAUSSIANS, N_RUNS = 3, 3, 3
Tables = dict[str, pd.DataFrame]


def read_tables(folder: Path) -> Tables:
    files = sorted(folder.glob("*.csv.gz"))
    return {file.name.removesuffix(".csv.gz"): pd.read_csv(file, index_col=0) for file in files}


def patients(tables: Tables) -> pd.Index:
    return pd.Index(sorted(set().union(*(table.index for table in tables.values()))))


def halves(tables: Tables, rng: np.random.Generator) -> list[Tables]:
    ids = rng.permutation(patients(tables))
    return [{n: t[t.index.isin(ids[start::2])] for n, t in tables.items()} for start in (0, 1)]


def gaussian_like(tables: Tables, rng: np.random.Generator) -> Tables:
    """As many patients, with the same means, covariance and missing views."""
    ids = patients(tables)
    mixing = pd.DataFrame(rng.standard_normal((len(ids), len(ids))) / np.sqrt(len(ids)), ids, ids)
    return {
        name: mixing.loc[table.index, table.index] @ (table - table.mean()).fillna(0) + table.mean()
        for name, table in tables.items()
    }


def verdicts(*folders: str) -> None:
    print("Cohort: clusters that replicate in the other half (their patients), and in a Gaussian")
    for folder in map(Path, folders):
        tables, real, null = read_tables(folder), [], []
        for seed in range(N_SPLITS):
            rng = np.random.default_rng(seed)
            first, second = halves(tables, rng)
            with warnings.catch_warnings(action="ignore"):
                model = mvt.MultiViewClustering(random_state=0).fit(first)
                real.append(mvt.explain.replication(model, second, n_draws=199))
                for _ in range(N_GAUSSIANS):
                    cloud = gaussian_like(second, rng)
                    null.append(mvt.explain.replication(model, cloud, n_draws=199))
        found, by_chance = pd.concat(real), pd.concat(null)
        share = found["n"][found["replicates"]].sum() / found["n"].sum()
        print(
            f"{folder.name}: {found['replicates'].sum()} of {len(found)} ({share:.0%}), "
            f"and {by_chance['replicates'].sum()} of {len(by_chance)}"
        )


def cpu_seconds(arguments: list[str], source: str | None = None) -> float:
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    command, before = (
        [sys.executable, "-m", "mvtensor"],
        resource.getrusage(resource.RUSAGE_CHILDREN),
    )
    subprocess.run([*command, *arguments], check=True, capture_output=True, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time(folder: str, source: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as work:
        files: list[list[str]] = [[], []]
        for half, tables in enumerate(halves(read_tables(Path(folder)), np.random.default_rng(0))):
            Path(work, str(half)).mkdir()
            for name, table in tables.items():
                files[half].append(f"{work}/{half}/{name}.csv")
                table.to_csv(files[half][-1])
        versions = {"with the report": (None, []), "without": (None, ["--no-report"])}
        versions |= {"the other version": (source, [])} if source else {}
        study = ["--annotations", f"{folder}/clinical.csv", "--survival", "time,event"]
        commands = {}
        for name, (path, flags) in versions.items():
            model = f"{work}/model{bool(path)}"
            if not Path(model).exists():
                cpu_seconds(["cluster", *files[0], "--no-report", "-o", model], path)
            commands[name] = (
                ["predict", model, *files[1], *study, *flags, "-o", f"{work}/{name}"],
                path,
            )
        # The commands take turns, so that a busy moment slows all alike.
        runs = [[cpu_seconds(*command) for command in commands.values()] for _ in range(N_RUNS)]
    medians = [statistics.median(seconds) for seconds in zip(*runs, strict=True)]
    for name, seconds in zip(commands, medians, strict=True):
        print(f"{name}: {seconds:.1f} CPU seconds; ratio {medians[0] / seconds:.2f}")


if __name__ == "__main__":
    {"verdicts": verdicts, "time": time}[sys.argv[1]](*sys.argv[2:])
