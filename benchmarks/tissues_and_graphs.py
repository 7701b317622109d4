"""The goals for coordinates and graphs.

python benchmarks/tissues_and_graphs.py [accuracy] [tissue_speed] [graph_speed]
"""

import numpy as np
import pandas as pd
from default_sets import corpus_set, fit, folder, percent
from measure import Clusters, run_parts, timed
from scipy import sparse

import mvtensor as mvt


def accuracy():
    """Mean ARI with k given, beside each set's best plain method. Goal: no lower in any field."""
    sets = pd.read_csv(folder("corpus") / "sets.csv").query("field in ['spatial', 'graph']")
    peers = pd.read_csv(folder("corpus") / "peers.csv")
    plain = peers[peers["k_given"] & ~peers["method"].str.startswith("mvtensor")]
    scores = []
    for row in sets.itertuples():
        one = corpus_set(row.set, row.views, row.field)
        labels = fit(one.views, one.n_classes, 0, kinds=one.kinds).labels_
        scores.append(percent(one.truth, labels, "ari") / 100)
    best = sets["set"].map(plain.groupby("set")["ari"].max())
    print(
        sets.assign(default=scores, best_plain=best)
        .groupby("field")[["default", "best_plain"]]
        .mean()
        .round(3)
    )


def tissue_speed():
    """200,000 cells with 500 genes. Goal: at most twice as long with coordinates as without."""
    data = mvt.datasets.make_tissue(200_000, 500, 7, random_state=0)
    _compare(data.views, data.labels, [None, "coordinates"])


def graph_speed():
    """100 features and 10 links a sample. Goal: the time grows as the links do."""
    rng = np.random.default_rng(0)
    for n_samples in (50_000, 200_000):
        clusters = Clusters(n_samples, [100], 10, separation=0.15, sorted_by_class=True)
        labels = clusters.labels()
        starts = np.arange(n_samples).repeat(10)
        classes = np.where(
            rng.random(len(starts)) < 0.6, labels[starts], rng.choice(labels, len(starts))
        )
        ends = rng.integers(labels.searchsorted(classes), labels.searchsorted(classes, "right"))
        graph = sparse.csr_array((np.ones(len(starts)), (starts, ends)), (n_samples,) * 2)
        print(f"{n_samples:,} samples")
        _compare([*clusters.views(), graph], labels, [None, "graph"])


def _compare(views, truth, kinds):
    n_clusters = truth.max() + 1
    fit([views[0][:: len(truth) // 500]], n_clusters, 0)  # Loads the compiled loops.
    plain, without = timed(fit, views[:1], n_clusters, 0)
    seconds, model = timed(fit, views, n_clusters, 0, kinds=kinds)
    print(f"  without: {plain:.1f} s, ARI {percent(truth, without.labels_, 'ari') / 100:.2f}")
    print(
        f"  with {kinds[1]}: {seconds:.1f} s, ARI {percent(truth, model.labels_, 'ari') / 100:.2f}"
    )
    print(f"  {seconds / plain:.2f} times as long")


if __name__ == "__main__":
    run_parts(__doc__, accuracy, tissue_speed, graph_speed)
