"""How well the default method clusters, beside plain methods. Scores are in percent.

python benchmarks/default_quality.py [hard] [simulated] [named] [cohorts] [cells] [other] ...
"""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from default_sets import COLLECTIONS, UNLABELLED, fit, percent
from hard_cases import CASES, clear, groups
from measure import run_parts
from plain import plain_labels
from scipy import sparse
from simulator import draw_case
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

SEEDS, ODD_SEEDS = range(3), range(1, 600, 2)


def show(rows, by="set"):
    table = pd.DataFrame(rows).groupby(by, sort=False).mean()
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string(), flush=True)


def f1_scores(truth, labels):
    """Of each class, when each cluster is named after its commonest one."""
    truth, labels = truth[truth != UNLABELLED], labels[truth != UNLABELLED]
    names = pd.crosstab(labels, truth).idxmax(axis=1)
    return 100 * f1_score(truth, names[labels], average=None)


def best_plain(views, truth, n_clusters):
    views = [view.toarray() if sparse.issparse(view) else view for view in views]
    return max(percent(truth, found, "ari") for found in plain_labels(views, n_clusters).values())


def hard():
    """Everyday inputs with no k given: the worst of five draws."""
    for name, draw in CASES.items():
        cases = [draw(np.random.default_rng(seed)) for seed in ODD_SEEDS[:5]]
        fits = [(fit(views, "auto", 0), truth) for views, truth in cases]
        if cases[0][1] is None:
            print(f"  {name}: clusters reported in {sum(m.has_clusters_ for m, _ in fits)} of 5")
            continue
        ari = min(percent(truth, m.labels_, "ari") for m, truth in fits)
        smallest = min(f1_scores(t, m.labels_)[np.bincount(t).argmin()] for m, t in fits)
        print(f"  {name}: ARI {ari:.0f}, F1 of the smallest group {smallest:.0f}", flush=True)


def simulated():
    """ARI on the simulator's odd seeds, which played no part in the design."""
    rows = []
    for views, truth, _ in map(draw_case, ODD_SEEDS):
        given, chosen = (fit(views, k, 0).labels_ for k in (truth.max() + 1, "auto"))
        row = {"given": percent(truth, given, "ari"), "chosen": percent(truth, chosen, "ari")}
        row["best plain"] = best_plain(views, truth, truth.max() + 1)
        rows.append(row | {"over 5 behind": 100 * (row["best plain"] - row["given"] > 5)})
    print(pd.DataFrame(rows).mean().round(1).to_string())


def _real(collection):
    rows = []
    for one in COLLECTIONS[collection]():
        chosen = [fit(one.views, "auto", seed, one.batch).labels_ for seed in SEEDS]
        alike = np.mean([percent(*pair, "ari") for pair in combinations(chosen, 2)])
        plain = best_plain(one.views, one.truth, one.n_classes) if one.batch is None else np.nan
        for seed, labels in zip(SEEDS, chosen, strict=True):
            given = fit(one.views, one.n_classes, seed, one.batch).labels_
            row = {name: percent(one.truth, given, name) for name in ("acc", "nmi", "ari")}
            row |= {"best plain ari": plain, "classes": one.n_classes, "chosen": labels.max() + 1}
            row |= {"its ari": percent(one.truth, labels, "ari"), "between seeds": alike}
            rows.append(row | {"its f1": f1_scores(one.truth, labels).mean(), "set": one.name})
    show(rows)


def named():
    """The 14 named sets, with k given and with k chosen."""
    _real("named")


def cohorts():
    """Patient cohorts, against their published subtypes."""
    _real("cohorts")


def cells():
    """Single cells, with the batch given where there is one."""
    _real("cells")


def other():
    """Sets that played no part in the design."""
    _real("other")


def known():
    """ACC on the rest when a random tenth is labelled."""
    rows = []
    for one in COLLECTIONS["named"]():
        is_known = np.random.default_rng(0).random(len(one.truth)) < 0.1
        plain = fit(one.views, one.n_classes, 0)
        guided = fit(one.views, one.n_classes, 0, known=np.where(is_known, one.truth, None))
        with warnings.catch_warnings(action="ignore"):
            regression = LogisticRegression().fit(plain.embedding_[is_known], one.truth[is_known])
        found = {"known=": guided.labels_, "unlabelled": plain.labels_}
        found["regression"] = regression.predict(plain.embedding_)
        rest = np.where(is_known, UNLABELLED, one.truth)
        rows.append({"set": one.name} | {k: percent(rest, labels) for k, labels in found.items()})
    show(rows)


def failures():
    """AUROC of `sample_view_weights_` when one of two views failed for 30% of the samples."""
    rows = []
    for rng in map(np.random.default_rng, ODD_SEEDS[:10]):
        truth = groups(rng, [100] * rng.integers(3, 8))
        sound, view = (clear(rng, truth, rng.integers(20, 100)) for _ in range(2))
        failed = rng.random((len(truth), 1)) < 0.3
        spoilt = {"zeros": 0, "noise": rng.normal(size=view.shape)}
        for name, values in (spoilt | {"shuffled columns": rng.permuted(view, axis=0)}).items():
            weights = fit([sound, np.where(failed, values, view)], "auto", 0).sample_view_weights_
            rows.append({"failure": name, "AUROC": 100 * roc_auc_score(failed, -weights[:, 1])})
    show(rows, "failure")


if __name__ == "__main__":
    run_parts(__doc__, hard, simulated, named, cohorts, cells, other, known, failures)
