"""The labelled sets that the default method's benchmarks share, always in shuffled order.

The named sets load as docs/datasets.md says. The rest lie in the folder that MVTENSOR_DATA names.
"""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets as bundled

import mvtensor as mvt
from mvtensor import datasets

MOST_SMALL_SAMPLES = 5000
UNLABELLED = -1


class Labelled(NamedTuple):
    """All samples are clustered, and those whose `truth` is known are scored."""

    name: str
    views: list
    truth: np.ndarray
    batch: np.ndarray | None = None
    field: str = ""
    kinds: list | None = None
    """What a user would declare: coordinates are never guessed."""

    @property
    def n_classes(self):
        return len(np.unique(self.truth[self.truth != UNLABELLED]))

    def rows(self, rows):
        batch = None if self.batch is None else self.batch[rows]
        square = (len(self.truth),) * 2 if self.field == "graph" else None
        views = [view[rows][:, rows] if view.shape == square else view[rows] for view in self.views]
        return self._replace(views=views, truth=self.truth[rows], batch=batch)

    def shuffled(self, seed):
        return self.rows(np.random.default_rng(seed).permutation(len(self.truth)))


def labelled(name, views, classes, batch=None, field="", kinds=None):
    views = [sparse.csr_array(v) if sparse.issparse(v) else np.asarray(v) for v in views]
    truth = pd.factorize(np.asarray(classes), sort=True)[0]
    return Labelled(name, views, truth, batch, field, kinds).shuffled(0)


def named_set(name):
    data = datasets.load(name)
    return labelled(name, data.views, data.labels)


def named_sets(most_samples=np.inf):
    every = map(named_set, sorted(path.stem for path in folder("benchmarks").glob("*.mat")))
    return [one for one in every if len(one.truth) <= most_samples]


def folder(name):
    return Path(os.environ["MVTENSOR_DATA"], name)


def read(name, files, column=None, table=None):
    with warnings.catch_warnings(action="ignore"):
        data = mvt.read_views(*files, annotations=table)
    classes = data.annotations[column].replace("unknown", None) if column else data.labels
    batch = np.asarray(data.annotations["batch"]) if "batch" in data.annotations else None
    return labelled(name, data.views, classes, batch)


def cohorts():
    tables = [folder("cohorts") / name / "clinical.csv" for name in COHORTS]
    return [read(t.parent.name, sorted(t.parent.glob("*.gz")), "subtype", t) for t in tables]


def cells():
    return [read(path.stem, [path], "cell_type") for path in sorted(folder("cells").glob("*.h5mu"))]


def corpus(part):
    """The "design" sets are free to use. Of the "check" sets, look only at the mean."""
    table = pd.read_csv(folder("corpus") / "sets.csv").query("part == @part")
    return [corpus_set(row.set, row.views, row.field) for row in table.itertuples()]


def corpus_set(name, listed, field):
    names = [entry.partition(":")[0] for entry in listed.split()]
    views = [stored_view(folder("corpus") / name / f"{view}.npz") for view in names]
    classes = pd.read_csv(folder("corpus") / name / "truth.csv")["class"]
    kinds = ["coordinates" if view == "xy" else "auto" for view in names]
    return labelled(name, views, classes, None, field, kinds if "xy" in names else None)


def stored_view(path):
    with np.load(path) as arrays:
        return arrays["x"] if "x" in arrays else sparse.load_npz(path)


def other_sets():
    """Sets that played no part in the design, though some share samples with a named one."""
    layouts, practice = folder("layouts"), folder("practice")
    tumours, blood = practice / "breast_tcga", practice / "citeseq_pbmc"
    found = [read(name, [layouts / f"{name}.mat"]) for name in OTHER_FILES]
    found += [
        read("news_416", [practice / "3sources_incomplete_416.mat"]),
        read("breast", sorted(tumours.glob("*r[no]*.csv")), "subtype", tumours / "subtype.csv"),
        read("blood", sorted(blood.glob("GSM*")), "trueType", blood / "truth_InHouse.csv"),
        read("citeseq_demo", [layouts / "citeseq_demo.h5mu"], "protein_annotations"),
        read("AML_citeseq", [layouts / "AML_citeseq.h5ad"], "condensed_cell_type"),
    ]
    for name in ("iris", "wine", "breast_cancer", "digits"):
        table, classes = getattr(bundled, f"load_{name}")(return_X_y=True)
        found.append(labelled(name, [table], classes))
    return found


COHORTS = ("ACC", "AML", "BRCA_348", "BRCA_769", "KIPAN")
OTHER_FILES = (
    *("BBC4view_trailing_bytes", "Reuters_600_triplets", "MSRC_msr1_truth", "UCI_X1X2X3_gt"),
    *("TwoMoon_y0", "synthetic3d_structs"),
)
COLLECTIONS = {"named": named_sets, "cohorts": cohorts, "cells": cells, "other": other_sets}


def fit(views, n_clusters, seed, batch=None, known=None, **settings):
    with warnings.catch_warnings(action="ignore", category=mvt.MvtensorWarning):
        model = mvt.MultiViewClustering(n_clusters, random_state=seed, **settings)
        return model.fit(views, batch=batch, known=known)


def percent(truth, labels, measure="acc"):
    known = truth != UNLABELLED
    return 100 * mvt.metrics.score(truth[known], labels[known])[measure]
