"""What `mvtensor cluster` spends after the fit, on three .npy views of 100 float32 columns.

python benchmarks/outputs.py [N_SAMPLES [FLAG...]]

The goals: a report under 5 MB at a million samples, and under 3 GB of private memory for the
whole command at ten million, whose input takes 12 GB of the temporary folder.
"""

import json
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from measure import GB, Clusters

from mvtensor.cli.app import main as run_command
from mvtensor.core import progress

# The progress message that opens each part of the work.
PARTS = {
    "Writing labels.csv": "labels.csv",
    "Writing embedding.csv": "embedding.csv",
    "Writing labels.parquet": "labels.parquet",
    "Writing embedding.parquet": "embedding.parquet",
    "Writing model.npz": "model.npz",
    "Sampling for the report": "report.html",
}


class Watch(threading.Thread):
    """The time and the peak private memory of each part."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.part = "reading and fitting"
        self.seconds: Counter[str] = Counter()
        self.peaks: Counter[str] = Counter()

    def hear(self, stage: str, done: int, total: int) -> None:
        self.part = PARTS.get(stage, self.part)

    def run(self) -> None:
        process, before = psutil.Process(), time.perf_counter()
        while True:
            time.sleep(0.01)
            memory, now = process.memory_info(), time.perf_counter()
            self.peaks[self.part] = max(self.peaks[self.part], memory.rss - memory.shared)
            self.seconds[self.part] += now - before
            before = now


def main(n_samples: str = "1000000", *more_flags: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name) / "out"
        data = Clusters(int(n_samples), (100, 100, 100), 20)
        files = map(str, data.save(folder))
        np.save(folder / "truth.npy", data.labels())
        flags = ["-k", str(data.n_clusters), "--truth", str(folder / "truth.npy"), "-o", str(out)]
        watch = Watch()
        watch.start()
        with (
            patch("mvtensor.cli.cluster.progress_bar", nullcontext),
            progress.listening(watch.hear),
        ):
            if status := run_command(["cluster", *files, *flags, *more_flags]):
                sys.exit(status)
        fit = json.loads((out / "summary.json").read_text())["seconds"]
        print(f"\n{'Part':<22}{'Seconds':>8}{'× the fit':>11}{'Peak GB':>9}{'File MB':>9}")
        for part, seconds in watch.seconds.items():
            size = f"{(out / part).stat().st_size / 1e6:9.1f}" if (out / part).exists() else ""
            print(
                f"{part:<22}{seconds:8.1f}{seconds / fit:11.2f}{watch.peaks[part] / GB:9.2f}{size}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
