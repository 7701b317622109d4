"""Whole fits on a GPU, from NumPy arrays to labels on the host, beside the same fits on the CPU."""

import argparse

import torch
from measure import Clusters, timed

from mvtensor import SLRMVTC, Compute, MultiViewClustering, metrics

CASES = [
    (
        SLRMVTC(100, basis="fourier", scaling=None, max_iter=25, tol=0, random_state=0),
        Clusters(50_000, (512, 2048, 1024), 100, unit_rows=True, sorted_by_class=True),
        2,
    ),
    (MultiViewClustering(20, random_state=0), Clusters(10_000_000, (100, 100, 100), 20), 10),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="'cpu' runs the same path on CPU tensors")
    parser.add_argument("--share", type=float, default=1, help="the share of the rows to use")
    options = parser.parse_args()
    compute = Compute(device=torch.device(options.device))
    for model, full_size, goal in CASES:
        data = full_size._replace(n_samples=int(options.share * full_size.n_samples))
        # The first fit starts the device and loads its libraries.
        model.fit(data._replace(n_samples=2000).views(), compute=compute)
        views = data.views()
        seconds, labels = timed(model.fit_predict, views, compute=compute)
        host_seconds, host_labels = timed(model.fit_predict, views)
        print(
            f"{type(model).__name__} on {data.n_samples:,} rows: {seconds:.2f} s on "
            f"{options.device} (goal at full size on an H100: {goal} s), {host_seconds:.2f} s with "
            f"NumPy; {metrics.score(host_labels, labels)['acc']:.1%} of the labels agree"
        )


if __name__ == "__main__":
    main()
