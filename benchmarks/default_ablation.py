"""What each part of the default method is worth: mean ARI in percent with that part taken out.

    python benchmarks/default_ablation.py

k is given. The columns are the corpus's check sets, the cohorts, and 30 simulations.
"""

from dataclasses import dataclass

import numpy as np
from default_sets import Labelled, cohorts, corpus, fit, percent
from simulator import draw_case

from mvtensor.methods.default import Fuse, Partition, Stages
from mvtensor.methods.default.consensus import expected_agreements


@dataclass(frozen=True)
class Unsharpened(Fuse):
    def sharpen(self, coordinates, own, shared):
        return np.eye(coordinates.shape[1])


@dataclass(frozen=True)
class Unweighted(Fuse):
    def __call__(self, views, n_landmarks, link, given):
        return super().__call__(views, n_landmarks, link, np.ones(len(views)))


@dataclass(frozen=True)
class EqualVotes(Partition):
    def __call__(self, ensemble, n_clusters):
        found = self.candidates(ensemble, n_clusters)
        return found[expected_agreements(found, np.zeros(len(found))).argmax()]


@dataclass(frozen=True)
class OneVoter(Partition):
    def __call__(self, ensemble, n_clusters):
        return self.candidates(ensemble, n_clusters)[2]


PARTS = {
    "Nothing: the whole method": {},
    "Scaling by kind (z-scores for all)": {"scaling": "standard"},
    "View weights (equal ones)": {"stages": Stages(fuse=Unweighted())},
    "Sharpening": {"stages": Stages(fuse=Unsharpened())},
    "The voters' weights (equal ones)": {"stages": Stages(partition=EqualVotes())},
    "All voters but Ward's on the smoothed views": {"stages": Stages(partition=OneVoter())},
}


def ari(one, settings):
    model = fit(one.views, one.n_classes, 0, kinds=one.kinds, **settings)
    return percent(one.truth, model.labels_, "ari")


def main():
    simulated = [Labelled("", *draw_case(seed)[:2]) for seed in range(1, 60, 2)]
    columns = corpus("check"), cohorts(), simulated
    for name, settings in PARTS.items():
        figures = [f"{np.mean([ari(one, settings) for one in sets]):.1f}" for sets in columns]
        print("|", " | ".join([name, *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
