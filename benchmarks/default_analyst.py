"""The default method on practitioners' data, beside each view on its own.

    python benchmarks/default_analyst.py FOLDER

FOLDER holds breast_tcga/, citeseq_pbmc/ and 3sources_incomplete_416.mat. ACC is in percent, a
mean of three seeds. A single view is scored on the samples that have it.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from default_sets import fit, percent

import mvtensor as mvt
from mvtensor.core.data import absent_rows

SEEDS = range(3)


def accuracy(views, truth, n_clusters):
    """All samples are clustered, and those of known class are scored."""
    known = pd.notna(truth) & (truth != "unknown")
    fits = (fit(views, n_clusters, seed) for seed in SEEDS)
    return np.mean([percent(truth[known], model.labels_[known]) for model in fits])


def report(name, data, truth, n_clusters):
    views = list(data.views)
    chosen = [fit(views, "auto", seed).n_clusters_ for seed in SEEDS]
    print(f"{name}, k = {n_clusters} (auto chooses {chosen})")
    print(f"  all views: {accuracy(views, truth, n_clusters):.1f}")
    for view_name, view in zip(data.view_names, views, strict=True):
        rows = np.flatnonzero(~absent_rows(view))
        alone = accuracy([view[rows]], truth[rows], n_clusters)
        print(f"  {view_name} alone ({len(rows):,} samples): {alone:.1f}")


def classes(path, column, data):
    return pd.read_csv(path, index_col=0)[column].reindex(data.sample_ids).to_numpy()


def main(folder):
    tumours, cells = folder / "breast_tcga", folder / "citeseq_pbmc"
    data = mvt.read_views(*(tumours / f"{name}.csv" for name in ("mrna", "mirna", "protein")))
    report("Breast tumours", data, classes(tumours / "subtype.csv", "subtype", data), 3)
    data = mvt.read_views(*sorted(cells.glob("GSM*")))
    report("CITE-seq cells", data, classes(cells / "truth_InHouse.csv", "trueType", data), 6)
    data = mvt.read_views(folder / "3sources_incomplete_416.mat")
    report("News stories", data, data.labels.astype(object), 6)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
