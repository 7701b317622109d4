"""Measure the named methods again on the 14 named sets, and rewrite docs/comparisons.md.

The other methods keep their scores in benchmarks/results. Peers need benchmarks/.peers/bin/python.
"""

import argparse
import os
import sys
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from papers.printed import NOT_AVAILABLE, PAPERS

from mvtensor import methods, progress_bar
from mvtensor.bench.labelled import load_sets
from mvtensor.bench.methods import grid_points
from mvtensor.bench.tables import Best, TextTable, as_markdown
from mvtensor.evaluation import Method, benchmark, summarize
from mvtensor.methods.registry import BUILT_IN

HERE = Path(__file__).resolve().parent
RESULTS, PAGE = HERE / "results", HERE.parent / "docs" / "comparisons.md"
START_OF_TABLES = "<!-- benchmarks/comparisons.py writes everything below this line. -->\n"
PUBLISHED, ROW_NUMBER = "-published", "control:row-number"
SMALL_SET, SMALL_SET_RUNS = 1000, 5
CLOSE_ENOUGH = 5
OUR_TIME_LIMIT, PEERS_TIME_LIMIT = 20, 60

PEERS = [
    Method("mvlearn-coreg", "with_mvlearn:CoRegularized"),
    Method("mvlearn-gcca", "with_mvlearn:GeneralizedCCA"),
    Method("imml-eeimvc", "with_imml:EEIMVC"),
    Method("imml-imsr", "with_imml:IMSR"),
    Method("imml-nemo", "with_imml:NEMO"),
    Method("snfpy", "with_snfpy:Fusion"),
    Method("snfpy-cosine", "with_snfpy:Fusion", {"metric": "cosine"}),
    Method("muon-wnn", "with_muon:WeightedNeighbors"),
]
MAIN = ["auto", "dtcmvsc", "slrmvtc"]
RIVALS = [name for name in BUILT_IN if name not in MAIN]
# The authors read a matrix of links as a table of features. Their own `scaling` still applies.
AS_TABLES = {"kinds": "mixed"}
PAPER_SETTINGS = {
    "dtcmvsc": {"scaling": "unit", "balance": None, "read_out": "paper", "n_neighbors": 10},
    "slrmvtc": {"scaling": "unit"},
}


def order_settings(name):
    """The settings under which a method reads the row order."""
    condition = methods.get(name).traits.reads_row_order
    return dict(condition) if isinstance(condition, Mapping) else {}


def published_settings(name):
    return AS_TABLES | PAPER_SETTINGS.get(name, {}) | order_settings(name)


REORDERED = [name for name in RIVALS if order_settings(name)]
ENTRIES = {
    method.name: method
    for method in [
        *map(Method, [*MAIN, "kmeans", "spectral"]),
        *(Method(name, name, AS_TABLES) for name in RIVALS),
        *(Method(n + PUBLISHED, n, published_settings(n)) for n in [*PAPER_SETTINGS, *REORDERED]),
        *PEERS,
    ]
}


def run(sets, chosen, **options):
    with progress_bar():
        results = benchmark(sets, chosen, clock="cpu", on_noise=False, **options)
    summary = summarize(results)
    return summary.assign(acc=100 * summary["acc"], nmi=100 * summary["nmi"])


def measure(name, sets):
    method, options = ENTRIES[name], {"runs": 1, "time_limit": 600}
    if name in REORDERED:
        sets = [each for each in sets if each.data.n_samples < SMALL_SET]
    if method in PEERS:
        options |= {"time_limit": PEERS_TIME_LIMIT, "memory_limit": "8GB", "skip_larger": True}
    elif method.estimator in RIVALS:
        options |= {"time_limit": OUR_TIME_LIMIT, "skip_larger": True}
    reads_order = name.endswith(PUBLISHED) and order_settings(method.estimator)
    return run(sets, [method], order="both" if reads_order else "shuffled", **options)


def shortfall(scores, printed):
    return max(printed[0] - scores["acc"], printed[1] - scores["nmi"])


def against_print(name, dataset, printed):
    """The published form's scores on rows as filed, with its closest settings if it falls short."""

    def scores(points):
        chosen = {
            ", ".join(f"{key}={value}" for key, value in point.items()): point for point in points
        }
        tried = [Method(f"with {k}", name, published_settings(name) | p) for k, p in chosen.items()]
        runs = SMALL_SET_RUNS if dataset.data.n_samples < SMALL_SET else 1
        found = run([dataset], tried, order="filed", runs=runs).set_index("method")
        return [{**found.loc[f"with {text}"], "method": name, "settings": text} for text in chosen]

    found = scores([{}])
    if shortfall(found[0], printed) > CLOSE_ENOUGH:
        model = methods.get(name)(dataset.n_classes, **published_settings(name))
        found += scores(grid_points(model.search_grid()))
    return min(found, key=lambda each: shortfall(each, printed))


def printed_figures():
    """For each rival that a paper scores on one of our sets: the set, its name, ACC and NMI."""
    for set_names, table in PAPERS.values():
        for position, set_name in enumerate(set_names):
            for name, row in table.items():
                if name not in [*NOT_AVAILABLE, *MAIN]:
                    yield set_name, name, row[position]


def stored(name):
    return pd.read_csv(RESULTS / f"{name}.csv")


def store(name, fresh):
    """Replace all rows of the methods in `fresh`."""
    kept = stored(name)
    rows = pd.concat([kept[~kept["method"].isin(fresh["method"])], fresh[kept.columns].round(2)])
    rows.sort_values(list(rows.columns[:3])).to_csv(RESULTS / f"{name}.csv", index=False)


def figure(value):
    return "–" if pd.isna(value) else f"{value:.1f}"


def accuracies(scores, order):
    """A row a method and a column a set. The set "all" holds only totals of time and memory."""
    rows = scores[(scores["order"] == order) & (scores["dataset"] != "all")]
    return rows.pivot(index="method", columns="dataset", values="acc").round(1)


def ranked(scores):
    """Shuffled ACCs by mean rank, and those ranks."""
    acc = accuracies(scores, "shuffled").drop(REORDERED, errors="ignore")
    ranks = acc.rank(ascending=False, na_option="bottom").mean(axis=1).sort_values(kind="stable")
    return acc.loc[ranks.index], ranks


def standings(scores):
    (acc, ranks), shuffled = ranked(scores), scores[scores["order"] == "shuffled"]
    rows = []
    for name, own in acc.iterrows():
        cost, finished = shuffled[shuffled["method"] == name], own.dropna().index
        default = shuffled[(shuffled["method"] == "auto") & shuffled["dataset"].isin(finished)]
        seconds = cost["cpu_seconds"].sum()
        beside = own.mean() - default["acc"].mean(), seconds / default["cpu_seconds"].sum()
        figures = map(figure, [own.mean(), beside[0], seconds, beside[1]])
        peak = f"{cost['peak_memory_mb'].max():,.0f}"
        rows.append([name, figure(ranks[name]), str(len(finished)), *figures, peak])
    note = (
        "Rows are shuffled. A method ranks last on a set that it did not finish, and its other "
        "figures cover the sets that it finished, as do the default's beside them."
    )
    header = ["Method", "Mean rank", "Sets", "Mean ACC", "Less the default's", "CPU seconds"]
    return TextTable("Standings", note, [*header, "Times the default's", "Peak MB"], rows)


def by_set(scores):
    acc = ranked(scores)[0]
    rows = [
        [name, *(Best(figure(v)) if v == acc[d].max() else figure(v) for d, v in own.items())]
        for name, own in acc.iterrows()
    ]
    note = "Rows are shuffled. A dash is a fit that failed or met a limit."
    return TextTable("ACC by set", note, ["Method", *acc], rows)


def as_filed(scores):
    acc = accuracies(scores, "filed")
    rows = [[name, *map(figure, [own.mean(), *own])] for name, own in acc.iterrows()]
    note = "ACC. The control cuts the rows into k equal runs, without a look at the features."
    return TextTable("Rows as filed", note, ["Method", "Mean", *acc], rows)


def reordered(scores):
    acc, rows = accuracies(scores, "shuffled"), []
    for name in acc.index.intersection(REORDERED):
        own = acc.loc[name].dropna()
        means = (acc.loc[each, own.index].mean() for each in (name + PUBLISHED, name, "kmeans"))
        rows.append([name, str(len(own)), *map(figure, means)])
    note = f"Mean ACC on the shuffled sets of under {SMALL_SET:,} samples."
    header = ["Method", "Sets", "Published", "In order of similarity", "k-means"]
    return TextTable("Rows in order of similarity", note, header, rows)


def in_print(found):
    found, rows = found.fillna({"settings": ""}).set_index(["dataset", "method"]), []
    for set_name, name, printed in printed_figures():
        own = found.loc[set_name, name]
        ours = f"{own['acc']:.1f} / {own['nmi']:.1f}"
        ours = Best(ours) if shortfall(own, printed) > CLOSE_ENOUGH else ours
        rows.append([set_name, name, "{:.1f} / {:.1f}".format(*printed), ours, own["settings"]])
    note = (
        f"ACC / NMI of the published forms on rows as filed, averaged over {SMALL_SET_RUNS} seeds "
        f"on sets of under {SMALL_SET:,} samples. Where the defaults fall over {CLOSE_ENOUGH} "
        "points short, the settings are the closest of the method's search grid, **picked with "
        "the labels**. Bold marks a figure that is still that far short."
    )
    header = ["Data set", "Method", "Printed", "Ours", "Settings"]
    return TextTable("The papers' rivals", note, header, rows, {*header[:2], "Settings"})


def page():
    scores = stored("scores")
    tables = [table(scores) for table in (standings, by_set, as_filed, reordered)]
    text = "\n".join(map(as_markdown, [*tables, in_print(stored("printed"))]))
    prose = PAGE.read_text(encoding="utf-8").partition(START_OF_TABLES)[0]
    return f"{prose}{START_OF_TABLES}\n{text}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help=", ".join(ENTRIES))
    parser.add_argument("--printed", action="store_true", help="measure them against the papers")
    options = parser.parse_args()
    known = {name for _, name, _ in printed_figures()} if options.printed else set(ENTRIES)
    if not known.issuperset(options.methods):
        parser.error(f"choose among {', '.join(sorted(known))}")
    # The fits inherit these. With one thread each, CPU time compares like with like.
    os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
    sys.path.append(str(HERE / "peers"))
    # Smallest first: a method that runs out of time is not tried on the larger ones.
    sets = sorted(load_sets("all") if options.methods else [], key=lambda s: s.data.n_samples)
    for name in options.methods:
        if options.printed:
            by_name = {each.name: each for each in sets}
            own = [(by_name[s], figures) for s, n, figures in printed_figures() if n == name]
            store("printed", pd.DataFrame([against_print(name, *pair) for pair in own]))
        else:
            store("scores", measure(name, sets))
    PAGE.write_text(page(), encoding="utf-8")
    print(as_markdown(standings(stored("scores"))))


if __name__ == "__main__":
    main()
