"""Whether labels survive a change of platform, on halves of each cohort. Figures are percent.

python benchmarks/platforms.py [changes] [papers] [subsets]

A model is fitted on one half. The other half is changed in every view, and its labels are compared
with those that it gets unchanged.
"""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from default_sets import folder
from measure import run_parts

import mvtensor as mvt

COHORTS = {"ACC": 2, "AML": 8, "BRCA_348": 4, "BRCA_769": 4, "KIPAN": 3, "PAAD": 2}


def log_ratios(view, rng):
    """To the cohort's own median. Values that are not yet logarithms are logged first."""
    is_unlogged = view.min(axis=None) >= 0 and view.max(axis=None) > 100
    logs = np.log2(view + 1) if is_unlogged else view
    return logs - logs.median()


def gain_and_offset(view, rng):
    gains, offsets = rng.lognormal(0, 0.5, view.shape[1]), rng.normal(0, 2, view.shape[1])
    return view * gains + offsets * view.std()


def z_scores(view, rng):
    return (view - view.mean()) / view.std().replace(0, 1)


def a_third(view, rng):
    """Of a view that has hundreds of features."""
    return view.sample(frac=1 / 3, axis=1, random_state=rng) if view.shape[1] > 200 else view


CHANGES = {
    "none": lambda view, rng: view,
    "constant": lambda view, rng: view + 2,
    "unit": lambda view, rng: view * 1000,
    "z-scores": z_scores,
    "log ratios": log_ratios,
    "gain, offset": gain_and_offset,
    "a third": a_third,
    "z of a third": lambda view, rng: z_scores(a_third(view, rng), rng),
}


@cache
def halves(name):
    files = sorted((folder("cohorts") / name).glob("*.gz"))
    views = {path.name.split(".")[0]: pd.read_csv(path, index_col=0) for path in files}
    ids = np.random.default_rng(0).permutation(sorted({i for v in views.values() for i in v.index}))
    return [of_samples(views, half) for half in (ids[::2], ids[1::2])]


def of_samples(views, ids):
    return {name: view[view.index.isin(ids)] for name, view in views.items()}


def changed(views, change):
    rng = np.random.default_rng(0)
    return {name: CHANGES[change](view, rng) for name, view in views.items()}


def assigned(model, views, **options):
    """The labels and novelty by sample, and all that the user was told."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        placed = model.assign(views, **options)
    novelty = np.nan if placed.novelty is None else placed.novelty
    table = pd.DataFrame({"label": placed.labels, "novelty": novelty}, placed.sample_ids)
    return table, " ".join(str(warning.message) for warning in caught)


@cache
def fitted(method, name):
    with warnings.catch_warnings(action="ignore"):
        return method(COHORTS[name], random_state=0).fit(halves(name)[0])


def kept(method, align):
    rows, novel = {}, []
    for name in COHORTS:
        model, new = fitted(method, name), halves(name)[1]
        before = assigned(model, new)[0].label
        after = {c: assigned(model, changed(new, c), align=align)[0] for c in CHANGES}
        rows[name] = {c: 100 * (table.label == before).mean() for c, table in after.items()}
        novel.append({c: 100 * (table.novelty > 0.99).mean() for c, table in after.items()})
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    if method is mvt.MultiViewClustering:
        table.loc["novel"] = pd.DataFrame(novel).mean()
    print(f"{method.__name__}, align={align}\n{table.round(1).to_string()}", flush=True)


def changes():
    """The labels that the default keeps, and the mean share of samples with novelty over 0.99."""
    kept(mvt.MultiViewClustering, True)
    kept(mvt.MultiViewClustering, False)


def papers():
    """The labels that the papers' methods keep."""
    kept(mvt.DTCMVSC, True)
    kept(mvt.SLRMVTC, True)


def subsets():
    """A half with one cluster alone, or without one: labels kept, and whether the user is told."""
    rows = []
    for name in ("AML", "BRCA_348", "BRCA_769", "KIPAN"):
        model, new = fitted(mvt.MultiViewClustering, name), halves(name)[1]
        labels = assigned(model, new)[0].label
        for cluster in labels.value_counts().index[:3]:
            for part, keep in {"alone": labels == cluster, "without": labels != cluster}.items():
                for change in ("none", "constant", "z-scores"):
                    some = changed(of_samples(new, labels.index[keep]), change)
                    table, told = assigned(model, some, align=True)
                    share, is_told = (table.label == labels[keep]).mean(), "cannot be known" in told
                    row = {"kept": share, "told": is_told, "neither": share < 0.9 and not is_told}
                    rows.append({"cluster": part, "change": change} | row)
    print((100 * pd.DataFrame(rows).groupby(["cluster", "change"]).mean()).round(1).to_string())


if __name__ == "__main__":
    run_parts(__doc__, changes, papers, subsets)
