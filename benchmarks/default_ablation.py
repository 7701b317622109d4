"""What each part of the default method is worth: mean ARI in percent with that part taken out.

    python benchmarks/default_ablation.py

k is given. The columns are the named sets of up to 2,000 samples, the cohorts, and 60 of the
simulator's odd seeds. Only the last played no part in the design.
"""

from dataclasses import dataclass

import numpy as np
from default_sets import Labelled, cohorts, fit, named_sets, percent
from simulator import draw_case

from mvtensor.methods.default import Fuse, Partition, Stages


@dataclass(frozen=True)
class Unsharpened(Fuse):
    def sharpen(self, coordinates, own, shared):
        return np.eye(coordinates.shape[1])


@dataclass(frozen=True)
class Unweighted(Fuse):
    def weigh(self, views):
        return np.ones(len(views)) / len(views)


@dataclass(frozen=True)
class FirstCandidate(Partition):
    def candidates(self, terrain, n_clusters, rng):
        yield next(super().candidates(terrain, n_clusters, rng))


PARTS = {
    "Nothing: the whole method": {},
    "Scaling by kind (z-scores for all)": {"scaling": "standard"},
    "The noise edge": {"stages": Stages(fuse=Fuse(noise_share=1e9, most_noise_weight=1))},
    "View weights (equal ones)": {"stages": Stages(fuse=Unweighted())},
    "Sharpening by the other views": {"stages": Stages(fuse=Unsharpened())},
    "Smoothing": {"stages": Stages(fuse=Fuse(smoothing_steps=0))},
    "All partitions but the first": {"stages": Stages(partition=FirstCandidate())},
}


def mean_ari(sets, settings):
    fits = (fit(one.views, one.n_classes, 0, **settings).labels_ for one in sets)
    return np.mean(
        [percent(one.truth, labels, "ari") for one, labels in zip(sets, fits, strict=True)]
    )


def main():
    simulated = [Labelled("", *draw_case(seed)[:2]) for seed in range(1, 120, 2)]
    columns = named_sets(2000), cohorts(), simulated
    for name, settings in PARTS.items():
        figures = [f"{mean_ari(sets, settings):.1f}" for sets in columns]
        print("|", " | ".join([name, *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
