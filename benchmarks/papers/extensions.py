"""What our extensions gain on the named sets, at their defaults and on shuffled rows."""

import warnings

import numpy as np
from study import main, show, shuffled

from mvtensor import DTCMVSC, SLRMVTC, datasets, metrics
from mvtensor.bench.tables import percent
from mvtensor.core.data import select_rows
from mvtensor.methods.fitting import in_memory

SEED = 1
LACKING, LABELLED = 0.3, 0.1


def with_gaps(views):
    """A share of the samples each lack one view, drawn at random."""
    rng, n = np.random.default_rng(SEED), views[0].shape[0]
    lacking = np.where(rng.random(n) < LACKING, rng.integers(len(views), size=n), -1)
    rows = [np.where(lacking == index, -1, np.arange(n)) for index in range(len(views))]
    return [select_rows(in_memory(view), kept) for view, kept in zip(views, rows, strict=True)]


def report(title, scores_of):
    table = {name: scores_of(*shuffled(name)) for name in datasets.names()}
    header = ["Data set", *next(iter(table.values()))]
    rows = {name: list(scores.values()) for name, scores in table.items()}
    rows["Mean"] = np.mean(list(rows.values()), axis=0)
    cells = [[name, *map(percent, scores)] for name, scores in rows.items()]
    show(title, header, cells, "ACC in percent, one seed.")


def dtcmvsc(_):
    def scores_of(views, truth):
        def fit(views=views, known=None, **settings):
            model = DTCMVSC(len(set(truth)), random_state=SEED, **settings)
            return model.fit(views, known=known).labels_

        def acc(labels, rows=slice(None)):
            return metrics.score(truth[rows], labels[rows])["acc"]

        plain, rest = fit(), np.random.default_rng(SEED).random(len(truth)) >= LABELLED
        return {
            "Paper": acc(plain),
            "Whole, spectral": acc(fit(read_out="spectral")),
            "30% lack a view": acc(fit(with_gaps(views))),
            "Linear, k-means": acc(fit(read_out="kmeans")),
            "RBF": acc(fit(kernel="rbf")),
            "The rest, paper": acc(plain, rest),
            "The rest, 10% known": acc(fit(known=np.where(rest, None, truth)), rest),
        }

    report("DTCMVSC", scores_of)


def slrmvtc(_):
    def scores_of(views, truth):
        model = SLRMVTC(len(set(truth)), basis="graph", random_state=SEED)
        inputs = {"Whole": views, "30% lack a view": with_gaps(views)}
        return {k: metrics.score(truth, model.fit_predict(v))["acc"] for k, v in inputs.items()}

    report("SLR-MVTC, graph basis", scores_of)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main("extensions", __doc__, [dtcmvsc, slrmvtc])
