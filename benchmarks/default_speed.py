"""The default method's speed and memory goals. Each is a ratio within one run.

python benchmarks/default_speed.py [kmeans] [predict] [auto] [memory] [growth] [counts] [landmarks]
MVTENSOR_OTHER=path/to/another/src python benchmarks/default_speed.py checkout

The kmeans part shows faiss too if `faiss-cpu` is installed.
"""

import importlib.util
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from default_sets import cohorts, corpus, fit, named_set, percent
from measure import GB, Clusters, isolated, run_parts, timed
from scipy import sparse

MILLION = Clusters(1_000_000, (100, 100, 100), 20)
SEEDS = range(3)
TIMED_NAMED = ("100Leaves", "BBCSport", "MSRCV1", "Scene_15")
TIMED_CORPUS = ("chowdary", "gas", "hipc", "mice_protein", "mushroom", "penguins")


def _runs(clusters, labels_with_seed):
    """The median seconds, and the ACC of each seed."""
    runs = [timed(labels_with_seed, seed) for seed in SEEDS]
    accuracies = [round(clusters.accuracy(labels), 1) for _, labels in runs]
    return np.median([seconds for seconds, _ in runs]), accuracies


def _default_runs(clusters, views, n_clusters):
    return _runs(clusters, lambda seed: fit(views, n_clusters, seed).labels_)


def _on_a_sample(table, seed):
    from sklearn.cluster import KMeans

    rows = np.random.default_rng(seed).choice(len(table), 20_000, replace=False)
    return KMeans(MILLION.n_clusters, n_init=1, random_state=seed).fit(table[rows]).predict(table)


def _mini_batch(table, seed):
    from sklearn.cluster import MiniBatchKMeans

    return MiniBatchKMeans(MILLION.n_clusters, random_state=seed).fit(table).labels_


def _faiss(table, seed):
    import faiss

    means = faiss.Kmeans(table.shape[1], MILLION.n_clusters, seed=seed)
    means.train(table)
    return means.assign(table)[1]


def kmeans():
    """At most 4 times as long as k-means fitted on 20,000 rows. All sides work in float32."""
    views = MILLION.views()
    runs = {"the default": _default_runs(MILLION, views, MILLION.n_clusters)}
    table = np.hstack(views)
    peers = {"k-means on a sample": _on_a_sample, "mini-batch k-means": _mini_batch}
    for name, peer in (
        peers | ({"faiss": _faiss} if importlib.util.find_spec("faiss") else {})
    ).items():
        runs[name] = _runs(MILLION, lambda seed, peer=peer: peer(table, seed))
    for name, (seconds, accuracies) in runs.items():
        ratio = runs["the default"][0] / seconds
        print(f"  {name}: {seconds:.2f} s, ACC {accuracies}; the default takes {ratio:.1f} times")


def predict():
    """At most twice as long as one product of each view with 50 directions."""
    views, directions = MILLION.views(), np.ones((100, 50), np.float32)
    model = fit([view[:100_000] for view in views], MILLION.n_clusters, 0)
    runs = [
        (timed(model.predict, views)[0], timed(lambda: [view @ directions for view in views])[0])
        for _ in range(5)
    ]
    ours, product = np.median(runs, axis=0)
    print(f"  {ours:.2f} s against {product:.2f} s: {ours / product:.1f} times")


def auto():
    """Choosing k takes at most 1.3 times as long as a fit with it given; 1.5 on 20,000 rows."""
    for clusters in (MILLION, MILLION._replace(n_samples=20_000)):
        views = clusters.views()
        given, chosen = (_default_runs(clusters, views, k) for k in (clusters.n_clusters, "auto"))
        ratio = f"{chosen[0]:.1f} s, {chosen[0] / given[0]:.2f} times"
        print(f"  {clusters.n_samples:,} rows: {ratio}; ACC {chosen[1]} against {given[1]}")


def _fit_a_million():
    fit(MILLION.views(), MILLION.n_clusters, 0)


def memory():
    """Peak memory under 2.5 times the input, the input included."""
    print(f"  {isolated(_fit_a_million).peak / MILLION.n_bytes:.2f} times the input")


def growth():
    """A million rows take at most 12 times as long as 100,000."""
    tenth = MILLION._replace(n_samples=100_000)
    small, large = (_default_runs(c, c.views(), c.n_clusters)[0] for c in (tenth, MILLION))
    print(f"  {small:.1f} s and {large:.1f} s: {large / small:.1f} times")


def simulated_cells(n_cells, n_genes=20_000, n_types=15, n_batches=10):
    """Sparse genes, about 5% non-zero, and antibodies; with each cell's type and batch."""
    rng = np.random.default_rng(0)
    types, batches = rng.integers(n_types, size=n_cells), rng.integers(n_batches, size=n_cells)
    rates = rng.lognormal(0, 1.5, n_genes) * np.where(rng.random((n_types, n_genes)) < 0.03, 6, 1)
    effects, n_reads = rng.lognormal(0, 0.3, (n_batches, n_genes)), n_genes // 15
    genes = np.empty((n_cells, n_reads), np.int32)
    for kind, batch in np.ndindex(n_types, n_batches):
        rows, odds = (
            np.flatnonzero((types == kind) & (batches == batch)),
            rates[kind] * effects[batch],
        )
        pool = rng.choice(n_genes, 2**20, p=odds / odds.sum()).astype(np.int32)
        genes[rows] = pool[rng.integers(2**20, size=(len(rows), n_reads))]
    starts = np.arange(0, genes.size + 1, n_reads, dtype=np.int32)
    reads = sparse.csr_array(
        (np.ones(genes.size, np.float32), genes.ravel(), starts), (n_cells, n_genes)
    )
    reads.sum_duplicates()
    levels = rng.normal(3, 1, (n_types, 30))[types] + rng.normal(0, 0.3, (n_batches, 30))[batches]
    antibodies = rng.poisson(rng.lognormal(levels, 0.7)).astype(np.float32)
    return [reads.copy(), antibodies], types, batches


def _fit_cells():
    import psutil

    views, types, batches = simulated_cells(200_000)
    # Forget the peak of making the data.
    Path("/proc/self/clear_refs").write_text("5")
    before = psutil.Process().memory_info().rss
    seconds, model = timed(fit, views, "auto", 0, batches)
    density = views[0].nnz / np.prod(views[0].shape)
    return (
        before,
        f"{density:.1%} non-zero: {seconds:.0f} s, ARI {percent(types, model.labels_, 'ari'):.1f}",
    )


def counts():
    """200,000 cells × 20,000 genes with antibodies and ten batches: under 3 GB beyond the input."""
    (before, summary), peak, _ = isolated(_fit_cells)
    print(f"  {summary}, {(peak - before) / GB:.2f} GB more")


def landmarks():
    """A fifth of the rows as landmarks loses at most 2 points of ACC. Five seeds."""
    for one in map(named_set, ["Hdigit_10000", "CCV"]):
        exact, fifth = (
            np.mean(
                [
                    percent(one.truth, fit(one.views, one.n_classes, s, n_landmarks=count).labels_)
                    for s in range(5)
                ]
            )
            for count in (len(one.truth), len(one.truth) // 5)
        )
        print(f"  {one.name}: {exact:.1f} exact, {fifth:.1f} on a fifth")


def _cpu_seconds(views, n_clusters):
    start = time.process_time()
    fit(views, n_clusters, 0)
    return time.process_time() - start


def _package_folder():
    return Path(sys.modules["mvtensor"].__file__).parent


def _worker(source):
    """A process that imports the package from that folder. It starts with our search path."""
    sys.path.insert(0, str(source))
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    pool.submit(_cpu_seconds, [np.random.default_rng(0).random((100, 20))], 2).result()
    sys.path.pop(0)
    print(f"  {pool.submit(_package_folder).result()}")
    return pool


def checkout():
    """A fit takes no more CPU time than with the source in MVTENSOR_OTHER. Best of two turns."""
    if "MVTENSOR_OTHER" not in os.environ:
        print("  MVTENSOR_OTHER is not set.")
        return
    sets = [*map(named_set, TIMED_NAMED), *cohorts()]
    sets += [one for one in corpus("design") if one.name in TIMED_CORPUS]
    other = Path(os.environ["MVTENSOR_OTHER"], "mvtensor").resolve(strict=True).parent
    with _worker(Path(__file__).parents[1] / "src") as ours, _worker(other) as theirs:

        def ratio(*task):
            turns = [pool.submit(_cpu_seconds, *task).result() for pool in (ours, theirs) * 2]
            return min(turns[::2]) / min(turns[1::2])

        ratios = {one.name: [ratio(one.views, k) for k in (one.n_classes, "auto")] for one in sets}
    ratios["geometric mean"] = np.exp(np.log(list(ratios.values())).mean(axis=0))
    for name, (given, chosen) in ratios.items():
        print(f"  {name}: {given:.2f} times with k given, {chosen:.2f} with k chosen")


if __name__ == "__main__":
    run_parts(__doc__, kmeans, predict, auto, memory, growth, counts, landmarks, checkout)
