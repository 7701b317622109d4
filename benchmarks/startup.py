"""The command on small inputs, where a run is mostly start-up, beside importing its libraries."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measure import run_parts

N_RUNS = 9


def seconds(arguments: list[str]) -> tuple[float, float]:
    """By the clock and on the processor. Python may cache compiled modules, as pip does."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def compare(imports: str, commands: dict[str, list[str]]) -> None:
    runs = {imports: ["-c", imports]} | {n: ["-m", "mvtensor", *c] for n, c in commands.items()}
    # The commands take turns, so that a busy moment slows them all alike.
    rounds = [{name: seconds(words) for name, words in runs.items()} for _ in range(N_RUNS)]
    for name in runs:
        wall, cpu = (median(times[name][clock] for times in rounds) for clock in (0, 1))
        ratios = (median(t[name][clock] / t[imports][clock] for t in rounds) for clock in (0, 1))
        print(
            f"  {name}: {wall:.2f} s, {next(ratios):.2f} of the import; "
            f"on the processor {cpu:.2f} s, {next(ratios):.2f}"
        )


def usage() -> None:
    """The help. Goal: under a third of importing scikit-learn."""
    compare("import sklearn", {"--help": ["--help"], "cluster --help": ["cluster", "--help"]})


def cohort() -> None:
    """220 breast tumours in MVTENSOR_TEST_DATA, with the report. Goal: twice the imports."""
    data = os.environ.get("MVTENSOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")
    folder = Path(data, "practice", "breast_tcga")
    files = [str(folder / f"{view}.csv") for view in ("mrna", "mirna", "protein")]
    with TemporaryDirectory() as out:
        imports = "import sklearn.cluster, pandas, matplotlib.pyplot"
        compare(imports, {"cluster": ["cluster", *files, "-o", out]})


if __name__ == "__main__":
    run_parts(__doc__, usage, cohort)
