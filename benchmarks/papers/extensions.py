"""What our extensions gain on the small named sets, at their defaults and on shuffled rows."""

import warnings

import numpy as np
from study import main, show, shuffled

from mvtensor import DTCMVSC, SLRMVTC, datasets, metrics
from mvtensor.bench.baselines import JoinedKMeans
from mvtensor.bench.tables import percent
from mvtensor.core.data import select_rows
from mvtensor.methods.fitting import in_memory

SEED = 1
LACKING, LABELLED = 0.3, 0.1
# A tenth of a small set is some twenty labels, and which they are decides the score.
SMALL_SET, SMALL_SET_DRAWS = 600, 5
MOST_SAMPLES = 2000


def with_gaps(views):
    """A share of the samples each lack one view, drawn at random."""
    rng, n = np.random.default_rng(SEED), views[0].shape[0]
    lacking = np.where(rng.random(n) < LACKING, rng.integers(len(views), size=n), -1)
    rows = [np.where(lacking == index, -1, np.arange(n)) for index in range(len(views))]
    return [select_rows(in_memory(view), kept) for view, kept in zip(views, rows, strict=True)]


def labels_of(views, truth, known=None, **settings):
    return DTCMVSC(len(set(truth)), random_state=SEED, **settings).fit(views, known=known).labels_


def acc(truth, labels):
    return metrics.score(truth, labels)["acc"]


def report(title, scores_of):
    sets = {name: shuffled(name) for name in datasets.names()}
    table = {name: scores_of(*both) for name, both in sets.items() if len(both[1]) <= MOST_SAMPLES}
    header = ["Data set", *next(iter(table.values()))]
    rows = {name: list(scores.values()) for name, scores in table.items()}
    rows["Mean"] = np.mean(list(rows.values()), axis=0)
    cells = [[name, *map(percent, scores)] for name, scores in rows.items()]
    show(title, header, cells, "ACC in percent, one seed.")


def dtcmvsc(_):
    def scores_of(views, truth):
        plain, rng = labels_of(views, truth), np.random.default_rng(SEED)
        draws = SMALL_SET_DRAWS if len(truth) < SMALL_SET else 1
        on_the_rest = []
        for rest in rng.random((draws, len(truth))) >= LABELLED:
            guided = labels_of(views, truth, np.where(rest, None, truth))
            on_the_rest.append([acc(truth[rest], each[rest]) for each in (plain, guided)])
        unguided, guided = np.mean(on_the_rest, axis=0)
        return {
            "Whole": acc(truth, plain),
            "30% lack a view": acc(truth, labels_of(with_gaps(views), truth)),
            "RBF": acc(truth, labels_of(views, truth, kernel="rbf")),
            "The rest, none known": unguided,
            "The rest, 10% known": guided,
        }

    report("DTCMVSC", scores_of)


def rings(_):
    rows = []
    for n_samples in (200, 1000, 10_000):
        scores = []
        for rng in map(np.random.default_rng, range(5)):
            truth = rng.integers(2, size=n_samples)
            angles = rng.uniform(0, 2 * np.pi, (2, n_samples))
            views = np.stack([np.cos(angles), np.sin(angles)], axis=2) * (1 + truth[:, None]) / 2
            views = list(views + 0.05 * rng.normal(size=views.shape))
            found = [labels_of(views, truth, kernel=kernel) for kernel in ("linear", "rbf")]
            plainest = JoinedKMeans(2, random_state=SEED).fit_predict(views)
            scores.append([acc(truth, labels) for labels in (plainest, *found)])
        rows.append(
            [f"{n_samples:,}", *map(percent, np.mean(scores, 0), np.std(scores, 0, ddof=1))]
        )
    show("Two rings", ["Samples", "k-means", "Linear", "RBF"], rows)


def slrmvtc(_):
    def scores_of(views, truth):
        model = SLRMVTC(len(set(truth)), basis="graph", random_state=SEED)
        inputs = {"Whole": views, "30% lack a view": with_gaps(views)}
        return {name: acc(truth, model.fit_predict(each)) for name, each in inputs.items()}

    report("SLR-MVTC, graph basis", scores_of)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main("extensions", __doc__, [dtcmvsc, rings, slrmvtc])
