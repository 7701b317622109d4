"""Fits on memory-mapped files larger than the memory that they may use. Needs 13 GB in TMPDIR."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import GB, Clusters, isolated, read_through, run_parts, timed
from sklearn.base import BaseEstimator

from mvtensor import DTCMVSC, SLRMVTC, MultiViewClustering
from mvtensor.core.blocks.sources import MappedArray

TALL = Clusters(10_000_000, (100, 100, 100), 20)
WIDE = Clusters(280_000, (512, 2048, 1024), 20, unit_rows=True, sorted_by_class=True)


def fit_files(paths: list[Path], model: BaseEstimator) -> tuple[float, float, np.ndarray]:
    """Seconds, passes over the input, and labels."""
    views, rows_read, read = [np.load(p, mmap_mode="r") for p in paths], [], MappedArray.__getitem__

    def counted(view: MappedArray, rows: slice) -> np.ndarray:
        rows_read.append(rows.stop - rows.start)
        return read(view, rows)

    MappedArray.__getitem__ = counted
    read_through(paths)
    seconds, _ = timed(model.fit, views)
    return seconds, sum(rows_read) / sum(map(len, views)), model.labels_


def fit_in_memory(data: Clusters, model: BaseEstimator) -> float:
    return timed(model.fit, data.views())[0]


def report(data: Clusters, paths: list[Path], model: BaseEstimator) -> float:
    run = isolated(fit_files, paths, model)
    seconds, passes, labels = run.result
    print(
        f"  {type(model).__name__}: {seconds:.0f} s, {run.private / GB:.2f} GB private, "
        f"{passes:.1f} passes, ACC {data.accuracy(labels):.1f}",
        flush=True,
    )
    return seconds


def memory() -> None:
    """The default on 3.6 GB. Goal: a peak of a tenth of that, libraries included, in two passes."""
    data = TALL._replace(n_samples=3_000_000)
    with TemporaryDirectory() as folder:
        run = isolated(fit_files, data.save(Path(folder)), MultiViewClustering(20, random_state=0))
    seconds, passes, labels = run.result
    print(
        f"  {seconds:.0f} s, {passes:.2f} passes, ACC {data.accuracy(labels):.1f}; of the input, "
        f"{run.private / data.n_bytes:.3f} private, and {run.peak / data.n_bytes:.3f} with files"
    )


def tall() -> None:
    """10,000,000 × 300. Goals: under 3 GB, 2 passes, 1.5 times the in-memory cost a row."""
    part = TALL._replace(n_samples=4_000_000)
    with TemporaryDirectory() as folder:
        paths = TALL.save(Path(folder))
        for model in (MultiViewClustering(20, random_state=0), DTCMVSC(20, random_state=0)):
            on_disk = report(TALL, paths, model) / TALL.n_samples
            in_memory = isolated(fit_in_memory, part, model).result / part.n_samples
            print(
                f"    {on_disk * 1e6:.2f} µs a row, and {in_memory * 1e6:.2f} µs on "
                f"{part.n_samples:,} rows in memory: {on_disk / in_memory:.2f} times"
            )


def wide() -> None:
    """SLR-MVTC on 280,000 × (512, 2048, 1024), sorted by class. Goal: under 2 GB."""
    with TemporaryDirectory() as folder:
        model = SLRMVTC(20, max_iter=25, tol=0, random_state=0)
        report(WIDE, WIDE.save(Path(folder)), model)


if __name__ == "__main__":
    run_parts(__doc__, memory, tall, wide)
