"""From runs to figures: means, the two picks from a grid, mean ranks and the effect of order."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mvtensor.bench.methods import CONTROL

SCORES = ["acc", "nmi", "ari", "macro_f1", "pair_f", "pair_precision", "pair_recall", "purity"]
BY_LABELS = "labels"
BY_CRITERION = "criterion"

# Gaps between filed and shuffled ACC: too small to matter, and more than seeds alone cause.
_SMALL_GAP, _LARGE_GAP = 0.05, 0.25


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """Average a benchmark's runs.

    Parameters
    ----------
    results : DataFrame
        What `benchmark` returned, or ``results.csv`` as pandas reads it.

    Returns
    -------
    DataFrame
        A row for each ``dataset``, ``method``, ``order`` and ``picked_by``, with each score's
        mean and sample deviation (``acc``, ``acc_std``, ...), how many runs ``finished``,
        ``seconds``, ``cpu_seconds``, ``peak_memory_mb``, and how many ``fits`` ``failed``, with the
        commonest ``failure``.

        A grid gives two rows. ``picked_by == "labels"`` is the setting with the best mean ACC,
        which needs the true classes. ``picked_by == "criterion"`` takes in each run the setting
        with the best `neighbor_agreement`. ``picked`` names the setting, or the commonest, and
        ``seconds`` covers the whole grid.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> planted = mvt.datasets.make_views(90, n_clusters=3, separation=3, random_state=0)
    >>> results = mvt.evaluation.benchmark({"planted": planted}, ["kmeans"], runs=2)
    >>> summarize(results)[["method", "acc", "acc_std", "finished"]]
       method  acc  acc_std  finished
    0  kmeans  1.0      0.0         2
    """
    rows = [
        {"dataset": dataset, "method": method, "order": order, **figures}
        for (dataset, method, order), runs in results.groupby(
            ["dataset", "method", "order"], sort=False
        )
        for figures in _figures(runs, is_control=method.startswith(CONTROL))
    ]
    return pd.DataFrame(rows)


def _figures(runs: pd.DataFrame, is_control: bool) -> Iterator[dict[str, object]]:
    finished = runs[runs["status"] == "ok"]
    failures = runs["status"][runs["status"] != "ok"]
    cost = {
        "seconds": finished.groupby("run")["seconds"].sum().mean(),
        "cpu_seconds": finished.groupby("run")["cpu_seconds"].sum().mean(),
        "peak_memory_mb": finished["peak_memory_mb"].max(),
        "fits": len(runs),
        "failed": len(failures),
        "failure": failures.mode().iloc[0] if len(failures) else "",
    }
    uses_labels = bool(runs["chosen_with_labels"].any())
    if runs["settings"].nunique() == 1:
        picks = {BY_LABELS if uses_labels else "": finished}
    else:
        picks = {BY_LABELS: _best_by_labels(finished)}
        if not (is_control or uses_labels):
            picks[BY_CRITERION] = finished.loc[finished.groupby("run")["criterion"].idxmax()]
    for picked_by, picked in picks.items():
        yield {
            "picked_by": picked_by,
            **picked[SCORES].mean(),
            **picked[SCORES].std().add_suffix("_std"),
            "finished": len(picked),
            **cost,
            "picked": _name_setting(picked["settings"], runs["settings"]),
        }


def _best_by_labels(finished: pd.DataFrame) -> pd.DataFrame:
    if finished.empty:
        return finished
    # A setting that failed on some seeds must not win on the strength of the others.
    by_setting = finished.groupby("settings", sort=False)["acc"].agg(["size", "mean"])
    complete = by_setting[by_setting["size"] == by_setting["size"].max()]
    return finished[finished["settings"] == complete["mean"].idxmax()]


def _name_setting(picked: pd.Series, tried: pd.Series) -> str:
    """The commonest of the picked settings, by the values that vary in the grid."""
    if picked.empty:
        return ""
    settings = json.loads(picked.mode().iloc[0])
    others = [json.loads(text) for text in tried.unique()]
    varying = [name for name in settings if any(o.get(name) != settings[name] for o in others)]
    return ", ".join(f"{name}={settings[name]}" for name in varying)


def is_fair(summary: pd.DataFrame) -> pd.Series:
    """Mark the figures that a user without labels could get."""
    return (summary["picked_by"] != BY_LABELS) & ~summary["method"].str.startswith(CONTROL)


def ranked_order(summary: pd.DataFrame) -> str:
    return "shuffled" if (summary["order"] == "shuffled").any() else "filed"


def mean_ranks(summary: pd.DataFrame, order: str) -> pd.DataFrame:
    """Rank by mean ACC on each set, 1 being best, and average over the sets.

    Methods without a finished run share the last places. Controls, and figures picked with the
    labels, are not ranked.
    """
    fair = summary[is_fair(summary) & (summary["order"] == order)].copy()
    # Rounded, so that equal scores tie whatever the order of their sums.
    fair["rank"] = (
        fair["acc"].round(9).groupby(fair["dataset"]).rank(ascending=False, na_option="bottom")
    )
    ranks = fair.groupby(["method", "picked_by"], sort=False).agg(
        mean_rank=("rank", "mean"), sets_finished=("acc", "count"), seconds=("seconds", "sum")
    )
    return ranks.sort_values("mean_rank", kind="stable").reset_index()


def order_effects(summary: pd.DataFrame) -> pd.DataFrame:
    """Set filed ACC beside shuffled, and flag gaps that seeds do not explain."""
    filed, shuffled = (summary[summary["order"] == order] for order in ("filed", "shuffled"))
    keys = ["dataset", "method", "picked_by"]
    both = filed.merge(shuffled, on=keys, suffixes=("_filed", "_shuffled"))
    variance = sum(
        both[f"acc_std_{order}"] ** 2 / both[f"finished_{order}"] for order in ("filed", "shuffled")
    )
    freedom = both["finished_filed"] + both["finished_shuffled"] - 2
    by_chance = stdtrit(freedom.astype(float), 0.995) * np.sqrt(variance)
    gap = both["acc_filed"] - both["acc_shuffled"]
    depends = gap.abs() > by_chance.fillna(_LARGE_GAP).clip(_SMALL_GAP, _LARGE_GAP)
    return both[[*keys, "acc_filed", "acc_shuffled"]].assign(gap=gap, depends_on_order=depends)
