"""Whole fits of both papers' methods, labels included, beside their transcriptions."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
from measure import GB, Clusters, isolated, run_parts, timed
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from mvtensor import DTCMVSC, SLRMVTC
from mvtensor.core import progress

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reference import dtcmvsc as dtcmvsc_paper
from reference import slrmvtc as slrmvtc_paper

SETTINGS = {"scaling": None, "tol": 0, "random_state": 0}
TALL = Clusters(40_000, (77, 30, 64, 125), 20, 0.35, np.float64, unit_rows=True)
WIDE = Clusters(5_000, (512, 2048, 1024), 100, 0.25, unit_rows=True, sorted_by_class=True)
FAST_DTCMVSC = DTCMVSC(20, 30, 20, max_iter=50, **SETTINGS)
FAST_SLRMVTC = SLRMVTC(100, basis="fourier", max_iter=25, **SETTINGS)
REUTERS_ROWS, REUTERS_WIDTHS = 18_758, (21_531, 24_892, 34_251, 15_506, 11_547)


def random_svd(matrix: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    return randomized_svd(matrix, count, random_state=0)


def transcribed_dtcmvsc(views: list[np.ndarray]) -> np.ndarray:
    consensus, _, _ = dtcmvsc_paper.dtcmvsc(
        views, dtcmvsc_paper.start(views, 30, random_svd), 20, 50
    )
    graph = kneighbors_graph(normalize(consensus), 10, mode="distance")
    graph.data = 1 / (1 + graph.data**2)
    spectral = SpectralClustering(20, affinity="precomputed", eigen_solver="lobpcg", random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return spectral.fit_predict(graph.maximum(graph.T))


def transcribed_slrmvtc(views: list[np.ndarray]) -> np.ndarray:
    embedding, _ = slrmvtc_paper.slrmvtc(views, slrmvtc_paper.start(views, 100, random_svd), 25)
    return KMeans(100, n_init=10, random_state=0).fit_predict(embedding)


def cpu_timed(function: Callable, views: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """Processor seconds on one thread, which other work on the machine hardly changes."""
    with threadpool_limits(1):
        start = process_time()
        labels = function(views)
        return process_time() - start, labels


def race(data: Clusters, model: BaseEstimator, transcription: Callable) -> None:
    """Both sides get the same float64 arrays."""
    views = data._replace(dtype=np.float64).views()
    # A first short fit loads the libraries and the compiled loops.
    clone(model).set_params(max_iter=1).fit(views)
    fast, ours = cpu_timed(model.fit_predict, views)
    slow, theirs = cpu_timed(transcription, views)
    print(f"  transcription {slow:.1f} s, ACC {data.accuracy(theirs):.1f}")
    print(f"  ours {fast:.2f} s, ACC {data.accuracy(ours):.1f}: {slow / fast:.1f} times faster")


def dtcmvsc() -> None:
    """40,000 × (77, 30, 64, 125), 50 iterations. Goal: 40 times faster."""
    race(TALL, FAST_DTCMVSC, transcribed_dtcmvsc)


def slrmvtc() -> None:
    """5,000 × (512, 2048, 1024), 25 iterations, sorted by class."""
    race(WIDE, FAST_SLRMVTC, transcribed_slrmvtc)
    rows = np.random.default_rng(0).permutation(WIDE.n_samples)
    labels = FAST_SLRMVTC.fit_predict([view[rows] for view in WIDE.views()])
    print(f"  ours on shuffled rows: ACC {WIDE.accuracy(labels[np.argsort(rows)]):.1f}")


def products() -> None:
    """SLR-MVTC beside two products a view and iteration, in float32. Goal: 2.2 times in all."""
    views, marks = WIDE.views(), []
    projections = [np.ones((width, 100), np.float32) for width in WIDE.widths]

    def multiply(stage: str, *_: int) -> None:
        """The products run between the iterations, so that both meet the same load."""
        if stage == "Iterating":
            start = process_time()
            for view, projection in zip(views, projections, strict=True):
                view.T @ (view @ projection)
            marks.append((start, process_time()))

    clone(FAST_SLRMVTC).set_params(max_iter=1).fit(views)
    with progress.listening(multiply):
        seconds, _ = cpu_timed(FAST_SLRMVTC.fit_predict, views)
    starts, ends = np.transpose(marks)
    iteration, bare = np.mean(starts[1:] - ends[:-1]), ends - starts
    print(f"  iteration {iteration:.3f} s, products {bare.mean():.3f} s")
    print(f"  {iteration / bare.mean():.2f} times; the whole fit {seconds / bare.sum() - 1:.2f}")


def bases() -> None:
    """SLR-MVTC on 50,000 × (512, 2048, 1024), in float32. Goal: the graph basis is no slower."""
    data, seconds = WIDE._replace(n_samples=50_000), {}
    views = data.views()
    for basis in ("fourier", "graph"):
        model = clone(FAST_SLRMVTC).set_params(basis=basis)
        clone(model).set_params(max_iter=1).fit(WIDE._replace(n_samples=1200).views())
        seconds[basis], labels = cpu_timed(model.fit_predict, views)
        print(f"  {basis} {seconds[basis]:.1f} s, ACC {data.accuracy(labels):.1f}", flush=True)
    print(f"  {seconds['graph'] / seconds['fourier']:.2f} times as long")


def fit(data: Clusters, model: BaseEstimator) -> float:
    # A first small fit loads the libraries and the compiled loops.
    model.fit(data._replace(n_samples=1200).views())
    return timed(model.fit, data.views())[0]


def growth() -> None:
    """Ten times the rows. Goal: at most 12 times the time and the memory."""
    for data, model in [(TALL, FAST_DTCMVSC), (WIDE, FAST_SLRMVTC)]:
        more = data._replace(n_samples=10 * data.n_samples)
        small, large = isolated(fit, data, model), isolated(fit, more, model)
        print(
            f"  {type(model).__name__}: {small.result:.2f} s to {large.result:.2f} s, "
            f"{large.result / small.result:.1f} times; {small.peak / GB:.2f} GB to "
            f"{large.peak / GB:.2f} GB, {large.peak / small.peak:.1f} times"
        )


def cifar() -> None:
    """SLR-MVTC on 50,000 × (512, 2048, 1024). Goal: a peak under 3 times the input."""
    data = WIDE._replace(n_samples=50_000)
    run = isolated(fit, data, FAST_SLRMVTC)
    print(f"  {run.result:.1f} s, {run.peak / GB:.2f} GB, {run.peak / data.n_bytes:.2f} times")


def fit_sparse(model: BaseEstimator) -> float:
    rng = np.random.default_rng(0)
    views = [
        sparse.random_array((REUTERS_ROWS, w), density=0.003, format="csr", dtype="f", rng=rng)
        for w in REUTERS_WIDTHS
    ]
    return timed(model.fit, views)[0]


def reuters() -> None:
    """18,758 × 107,727, 0.3% non-zero. Goals: under 3 GB for DTCMVSC, 12 GB for SLR-MVTC."""
    for model in (DTCMVSC(6, max_iter=50, tol=0), SLRMVTC(6, basis="fourier", max_iter=25, tol=0)):
        run = isolated(fit_sparse, model.set_params(random_state=0))
        print(f"  {type(model).__name__}: {run.result:.0f} s, {run.peak / GB:.2f} GB", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Neighbouring rows")
    run_parts(__doc__, dtcmvsc, slrmvtc, products, bases, growth, cifar, reuters)
