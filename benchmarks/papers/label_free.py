"""What `LabelFreeSearch` gains over each paper method's defaults, and loses against the labels."""

import numpy as np
import pandas as pd
from study import main, show

from mvtensor import DTCMVSC, SLRMVTC, datasets
from mvtensor.bench.tables import percent
from mvtensor.evaluation import Method, summarize

MOST_SAMPLES = 2000


def dtcmvsc(study):
    _compare(study, "dtcmvsc", DTCMVSC)


def slrmvtc(study):
    _compare(study, "slrmvtc", SLRMVTC)


def _compare(study, method, make_estimator):
    figures = {}
    for name in datasets.names():
        data = datasets.load(name)
        if data.n_samples > MOST_SAMPLES:
            continue
        grid = make_estimator(len(np.unique(data.labels))).search_grid()
        methods = [Method("grid", method, grid=grid), Method("defaults", method)]
        runs = study.run(f"{method}/{name}", {name: data}, methods, runs=1)
        picks = summarize(runs).set_index("picked_by")["acc"]
        figures[name] = {
            "Defaults": picks[""],
            "Chosen without labels": picks["criterion"],
            "Chosen with labels": picks["labels"],
            "Worst of the grid": runs["acc"].min(),
        }
    table = pd.DataFrame(figures).T
    table.loc["Mean"] = table.mean()
    rows = [[name, *map(percent, row)] for name, row in table.iterrows()]
    show(method, ["Data set", *table.columns], rows, "ACC, rows shuffled, one seed.")


if __name__ == "__main__":
    main("label-free", __doc__, [dtcmvsc, slrmvtc])
