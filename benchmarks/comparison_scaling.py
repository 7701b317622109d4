"""CPU time and memory from 10,000 to 100,000 samples, for the methods that are near linear in n.

Iterations are fixed at five, since their number depends on the data and not on its size.
"""

import argparse
import sys
from pathlib import Path

from mvtensor import datasets, methods
from mvtensor.bench.tables import TextTable, as_markdown
from mvtensor.evaluation import Method, benchmark

SIZES = 10_000, 100_000
# n log n gives 12.5, and a larger array no longer fits the cache. A quadratic cost gives 100.
LARGEST_RATIO = 25


def near_linear():
    for name in methods.names():
        estimator = methods.get(name)(5)
        if ".comparison." in estimator.__module__ and estimator.traits.cost in (
            "linear",
            "n log n",
        ):
            fixed = {"max_iter": 5, "tol": 0, "n_clusterings": 5}
            yield Method(name, name, {k: v for k, v in fixed.items() if hasattr(estimator, k)})
    yield Method("dtcmvsc-rbf", "dtcmvsc", {"kernel": "rbf", "max_iter": 5, "tol": 0})
    yield "kmeans"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("out/comparison-scaling"))
    sets = {str(n): datasets.make_views(n, (30, 20), 5, random_state=0) for n in SIZES}
    results = benchmark(sets, near_linear(), runs=1, clock="cpu", output=parser.parse_args().output)
    rows, ratios = [], []
    for name, runs in results.groupby("method", sort=False):
        (small, large), memory = runs["cpu_seconds"], runs["peak_memory_mb"]
        ratios.append(large / small)
        times = f"{small:.2f}", f"{large:.1f}", f"{ratios[-1]:.1f}"
        rows.append([name, *times, *(f"{size:,.0f}" for size in memory)])
    header = ["Method", "s at 10,000", "s at 100,000", "Ratio", "MB at 10,000", "MB at 100,000"]
    print(as_markdown(TextTable("Cost in n", "Two views of 30 and 20 columns.", header, rows)))
    return not all(ratio < LARGEST_RATIO for ratio in ratios)


if __name__ == "__main__":
    sys.exit(main())
