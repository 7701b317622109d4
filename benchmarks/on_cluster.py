"""Fits on local one-thread Dask workers that read the files themselves. Needs 13 GB in TMPDIR."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil
from measure import GB, Clusters, read_through, run_parts, timed
from sklearn.base import BaseEstimator

from mvtensor import DTCMVSC, SLRMVTC, Compute, MultiViewClustering
from mvtensor.core.blocks import Blocks, Partial
from mvtensor.core.blocks.cluster import connect

TALL = Clusters(10_000_000, (100, 100, 100), 20)
WIDE = Clusters(140_000, (512, 2048, 1024), 20, unit_rows=True, sorted_by_class=True)
LINK_BYTES_A_SECOND = 1.25e9


def loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def fit(paths: list[Path], model: BaseEstimator, n_workers: int) -> tuple[float, dict[str, list]]:
    """Seconds, and for each kernel the bytes that each of its sweeps sent between processes."""
    moved, sweep = {}, Blocks.sweep

    def counted(blocks: Blocks, kernel: Callable, *arguments: Any, **options: Any) -> Partial:
        before = loopback_bytes()
        result = sweep(blocks, kernel, *arguments, **options)
        moved.setdefault(kernel.__name__.strip("_"), []).append(loopback_bytes() - before)
        return result

    with connect([], Compute(workers=n_workers)) as client, patch.object(Blocks, "sweep", counted):
        client.run(lambda: import_module(type(model).__module__).__name__)
        views = [np.load(path, mmap_mode="r") for path in paths]
        read_through(paths)
        seconds, _ = timed(model.fit, views, compute=Compute(scheduler=client.scheduler.address))
        return seconds, moved


def compare(paths: list[Path], model: BaseEstimator) -> tuple[float, int]:
    (one, _), (two, moved) = fit(paths, model, 1), fit(paths, model, 2)
    print(
        f"  {type(model).__name__}: {one:.0f} s on one, {two:.0f} s on two: {one / two:.2f} times"
    )
    for kernel, sweeps in moved.items():
        print(f"    {kernel}: {len(sweeps)} × {np.mean(sweeps) / 1e6:,.0f} MB", flush=True)
    return one, sum(map(sum, moved.values()))


def default() -> None:
    """The default on 3,000,000 × 300, as in on_disk.py."""
    with TemporaryDirectory() as folder:
        paths = TALL._replace(n_samples=3_000_000).save(Path(folder))
        compare(paths, MultiViewClustering(20, random_state=0))


def tall() -> None:
    """10,000,000 × 300. Goal: two workers 1.6 times faster, on a fit of a minute or more."""
    with TemporaryDirectory() as folder:
        paths, scale = TALL.save(Path(folder)), 1e9 / TALL.n_samples
        for model in (MultiViewClustering(20, random_state=0), DTCMVSC(20, random_state=0)):
            seconds, moved = compare(paths, model)
            print(
                f"    Estimate for a billion rows on 100 workers: {seconds * scale / 100:.0f} s of "
                f"work, and {moved * scale / GB:.0f} GB to move, which takes "
                f"{moved * scale / LINK_BYTES_A_SECOND:.0f} s at 10 Gbit/s"
            )


def wide() -> None:
    """SLR-MVTC on 140,000 × (512, 2048, 1024), 25 iterations. Goal: the same 1.6 times."""
    with TemporaryDirectory() as folder:
        compare(WIDE.save(Path(folder)), SLRMVTC(20, max_iter=25, tol=0, random_state=0))


if __name__ == "__main__":
    run_parts(__doc__, default, tall, wide)
