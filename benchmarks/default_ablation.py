"""What each part of the default method is worth: mean ACC in percent with that part taken out.

    python benchmarks/default_ablation.py [--seeds N] [--parts N ...] [FILE ...]

The columns are the named sets of up to 5,000 samples; the same with classes thinned to unequal
sizes; and any other labelled files. The last leaves each named set out in turn, thinned or not, and
counts how often the rest still favour the whole method.
"""

import argparse
from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np
from default_sets import MOST_SMALL_SAMPLES, fit, labelled, named_sets, percent

import mvtensor as mvt
from mvtensor.methods.default import fusion, labelling, reduction
from mvtensor.ops.partition import cuts
from mvtensor.ops.scaling import kinds

SMALLEST_SHARE, FEWEST_ROWS = 0.1, 5


def thinned(one):
    """Class sizes fall in even ratios, in a random order of the classes."""
    classes = np.random.default_rng(0).permutation(np.unique(one.truth))
    rows = []
    for name, share in zip(classes, np.geomspace(1, SMALLEST_SHARE, len(classes)), strict=True):
        members = np.flatnonzero(one.truth == name)
        rows.extend(members[: max(FEWEST_ROWS, round(share * len(members)))])
    return one.rows(np.sort(rows))


def unsharpened(self, coordinates, *arguments, sharpen=fusion.Fuse.sharpen):
    return np.eye(coordinates.shape[1]), sharpen(self, coordinates, *arguments)[1]


def first_start(points, fits):
    return fits[0]


def unwhitened(view):
    return np.eye(len(view.variances))


def instead(owner, name, value):
    return partial(patch.object, owner, name, value)


PARTS = {
    "Nothing: the whole method": nullcontext,
    "Scaling by kind (z-scores for all but words)": partial(
        patch.dict,
        kinds.SCALING_OF_KIND,
        {kind: "standard" for kind, name in kinds.SCALING_OF_KIND.items() if name != "tfidf"},
    ),
    "Half whitening": instead(reduction.ReducedView, "half_whitening", property(unwhitened)),
    "Sharpening by the other views": instead(fusion.Fuse, "sharpen", unsharpened),
    "View weights (equal ones)": instead(fusion, "weigh", lambda a: np.ones(len(a)) / len(a)),
    "Smoothing": instead(fusion.Fuse, "smooth", lambda _, walk, points: points),
    "The mixture (its starts only)": instead(
        labelling.Partition, "refined", lambda _, points, start: start
    ),
    "The mixture's second start": instead(labelling, "better_fit", first_start),
    "The neighbours' vote": instead(cuts, "vote", lambda graph, labels: cuts.consecutive(labels)),
    "The merge": instead(labelling.Partition, "choose", lambda _, fused, mixed, merged: mixed),
    "The mixture (the merge only)": instead(
        labelling.Partition, "choose", lambda _, fused, mixed, merged: merged
    ),
}


def accuracies(sets, n_seeds):
    def accuracy(one, seed):
        return percent(one.truth, fit(one.views, one.n_classes, seed).labels_)

    return np.mean([[accuracy(one, seed) for one in sets] for seed in range(n_seeds)], axis=0)


def folds_won(gains):
    return f"{np.sum(gains.sum() - gains > 0)} of {len(gains)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--parts", type=int, nargs="+", default=range(1, len(PARTS)))
    options = parser.parse_args()
    named = named_sets(MOST_SMALL_SAMPLES)
    others = [labelled(path, mvt.read_views(path)) for path in options.files]
    groups = [group for group in (named, list(map(thinned, named)), others) if group]
    totals = []
    for name, taken_out in (list(PARTS.items())[index] for index in [0, *options.parts]):
        with taken_out():
            columns = [accuracies(group, options.seeds) for group in groups]
        totals.append(columns[0] + columns[1])
        figures = [f"{column.mean():.1f}" for column in columns]
        folds = folds_won(totals[0] - totals[-1]) if len(totals) > 1 else ""
        print("|", " | ".join([name, *figures, folds]), "|", flush=True)


if __name__ == "__main__":
    main()
