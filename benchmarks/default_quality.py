"""The default method on hard, simulated and shapeless data. Scores are in percent.

python benchmarks/default_quality.py [hard] [simulated] [nulls] [sameness] [known] [failures]
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from default_sets import UNLABELLED, cohorts, corpus, fit, named_sets, percent
from hard_cases import CASES, clear, groups
from measure import run_parts
from null_sets import SHAPES, continuum, gaussian_like
from plain import plain_labels
from scipy import sparse
from simulator import draw_case
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

ODD_SEEDS = range(1, 200, 2)


def show(rows, by="set"):
    table = pd.DataFrame(rows).groupby(by, sort=False).mean()
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string(), flush=True)


def f1_scores(truth, labels):
    """Of each class, when each cluster is named after its commonest one."""
    truth, labels = truth[truth != UNLABELLED], labels[truth != UNLABELLED]
    names = pd.crosstab(labels, truth).idxmax(axis=1)
    return 100 * f1_score(truth, names[labels], average=None)


def dense(views):
    return [view.toarray() if sparse.issparse(view) else view for view in views]


def best_plain(views, truth, n_clusters):
    found = plain_labels(dense(views), n_clusters).values()
    return max(percent(truth, labels, "ari") for labels in found)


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


def nulls():
    """How often data with no clusters is said to have some, with k chosen."""
    sources = [one for one in cohorts() if one.name in ("KIPAN", "BRCA_348")]
    sources.append(next(one for one in corpus("design") if one.name == "glioma"))
    draws = {f"Gaussian like {o.name}": partial(gaussian_like, dense(o.views)) for o in sources}
    draws |= {shape.__name__.replace("_", " "): partial(continuum, shape) for shape in SHAPES}
    for name, draw in draws.items():
        fits = [fit(draw(np.random.default_rng(seed)), "auto", 0) for seed in ODD_SEEDS[:20]]
        print(f"  {name}: {sum(model.has_clusters_ for model in fits)} of {len(fits)}", flush=True)


def sameness():
    """ARI, with k chosen, against the plain fit, on the real sets of up to 2,000 samples."""
    rows, rng = [], np.random.default_rng(0)
    for one in cohorts() + named_sets() + corpus("design"):
        if len(one.truth) > 2000:
            continue
        views, order = [view.astype(float) for view in one.views], rng.permutation(len(one.truth))
        changed = {
            "views' order": views[::-1],
            "columns' order": [view[:, rng.permutation(view.shape[1])] for view in views],
            "float32": [view.astype(np.float32) for view in views],
            "unit": [view * 1000 for view in views],
        }
        found = {name: fit(other, "auto", 0).labels_ for name, other in changed.items()}
        shuffled = fit([view[order] for view in views], "auto", 1).labels_
        found["rows' order and seed"] = shuffled[np.argsort(order)]
        plain = fit(views, "auto", 0).labels_
        rows.append({"set": one.name} | {k: percent(plain, v, "ari") for k, v in found.items()})
    show(rows)


def known():
    """ACC on the rest when a random tenth is labelled."""
    rows = []
    for one in named_sets():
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
    run_parts(__doc__, hard, simulated, nulls, sameness, known, failures)
