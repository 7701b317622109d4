"""How well `novelty` finds a class that the fit never saw, and how well it is calibrated.

python benchmarks/novelty.py [design] [check] [other] [small]

Up to three classes of a set are left out in turn. Two thirds of the other rows are fitted, with k
given, and the rest are new. Only fits that separate their classes count.
"""

import warnings

import numpy as np
import pandas as pd
from default_sets import COLLECTIONS, UNLABELLED, corpus, fit, percent
from measure import run_parts
from sklearn.metrics import roc_auc_score

from mvtensor.datasets import make_views

MOST_ROWS, SEPARATED_ARI = 1500, 60


def trials(one):
    rows = np.flatnonzero(one.truth != UNLABELLED)[:MOST_ROWS]
    classes = np.flatnonzero(np.bincount(one.truth[rows]) >= 5)
    for left_out in np.random.default_rng(0).permutation(classes)[: 3 * (len(classes) > 2)]:
        is_fitted = (np.arange(len(rows)) % 3 > 0) & (one.truth[rows] != left_out)
        fitted, new = rows[is_fitted], rows[~is_fitted]
        model = fit([view[fitted] for view in one.views], len(set(one.truth[fitted])), 0)
        if (ari := percent(one.truth[fitted], model.labels_, "ari")) < SEPARATED_ARI / 2:
            return
        with warnings.catch_warnings(action="ignore"):
            found = model.assign([view[new] for view in one.views])
        is_new = one.truth[new] == left_out
        if ari >= SEPARATED_ARI:
            yield {
                "set": one.name,
                "AUROC": 100 * roc_auc_score(is_new, found.novelty),
                "ordinary over 0.95": 100 * np.mean(found.novelty[~is_new] > 0.95),
                "fitted ARI": ari,
                "new ARI": percent(one.truth[new][~is_new], found.labels[~is_new], "ari"),
            }


def show(sets, with_each=True):
    tables = (one for one in sets if one.field not in ("spatial", "graph"))
    table = pd.DataFrame(row for one in tables for row in trials(one)).groupby("set").mean()
    if with_each:
        print(table.round(1).to_string())
    print(f"  Mean of {len(table)} sets:", table.mean().round(1).to_dict())


def design():
    """The corpus's design sets."""
    show(corpus("design"))


def check():
    """Its check sets, as a mean alone."""
    show(corpus("check"), with_each=False)


def other():
    """The named sets, the cohorts and the rest."""
    show(one for name in ("named", "cohorts", "other") for one in COLLECTIONS[name]())


def small():
    """Of ordinary new samples, 50% should have a novelty over 0.5, and 5% over 0.95."""
    for n_rows, width in [(30, 10), (30, 1000), (60, 100), (100, 1000), (400, 100)]:
        found = []
        for seed in range(5):
            views = make_views(n_rows + 300, (width, width), 3, random_state=seed).views
            model = fit([view[:n_rows] for view in views], 3, seed)
            found += list(model.assign([view[n_rows:] for view in views]).novelty)
        shares = [f"{np.mean(np.array(found) > level):.1%}" for level in (0.5, 0.95)]
        print(f"  {n_rows} samples, 2 × {width} features:", *shares)


if __name__ == "__main__":
    run_parts(__doc__, design, check, other, small)
