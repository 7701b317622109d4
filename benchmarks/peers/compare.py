"""Our methods beside other libraries on the 14 named sets. Run it with benchmarks/.peers."""

import argparse
import os
from pathlib import Path

from mvtensor import progress_bar
from mvtensor.bench.summary import is_fair, mean_ranks
from mvtensor.bench.tables import TextTable, accuracy_matrix, as_markdown, percent
from mvtensor.evaluation import Method, benchmark, summarize

# Smallest first: a method that runs out of time is not tried on the larger ones.
SETS = [
    *("3Sources", "WebKB_203", "MSRCV1", "ORL_4view", "BBCSport", "Prokaryotic", "PIE_680_3view"),
    *("Reuters_1200", "100Leaves", "Handwritten", "CiteSeer", "Scene_15", "CCV", "Hdigit_10000"),
]
OURS = ["auto", "dtcmvsc", "slrmvtc", "slrmvtc-graph", "kmeans", "spectral", "best-view"]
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


def against_default(summary):
    by_set = summary.set_index(["method", "dataset"])
    within_limits = summary["failure"].isin(["", "error"]).groupby(summary["dataset"])
    small = summary[within_limits.transform("all")]
    common = mean_ranks(small, "shuffled").set_index("method")["mean_rank"]
    rows = []
    for rank in mean_ranks(summary, "shuffled").itertuples():
        theirs = by_set.loc[rank.method].dropna(subset="acc")
        ours = by_set.loc["auto"].loc[theirs.index]
        gaps = (ours["acc"] - theirs["acc"]).round(3)
        seconds = theirs["cpu_seconds"].sum(), ours["cpu_seconds"].sum()
        rows.append(
            [
                *(rank.method, f"{rank.mean_rank:.2f}", f"{common[rank.method]:.2f}"),
                str(len(theirs)),
                f"{percent(theirs['acc'].mean())} / {percent(ours['acc'].mean())}",
                f"{(gaps < 0).sum()}–{(gaps > 0).sum()}",
                "{:.1f} / {:.1f}".format(*seconds),
                f"{seconds[0] / seconds[1]:.1f}",
                f"{theirs['peak_memory_mb'].max():,.0f} / {ours['peak_memory_mb'].max():,.0f}",
            ]
        )
    n_common = small["dataset"].nunique()
    header = ["Method", "Mean rank", f"Rank on {n_common}", "Sets", "Mean ACC", "Better–worse"]
    header += ["CPU seconds", "Time ratio", "Peak MB"]
    note = "Pairs are the method's figure / the default's, on the sets that the method finished."
    return TextTable("Against the default", note, header, rows)


def losses(summary):
    ours = summary[summary["method"] == "auto"].set_index("dataset")["acc"]
    gaps = (summary["acc"] - summary["dataset"].map(ours)).round(3)
    better = summary[(gaps > 0) & is_fair(summary)].sort_values("acc", ascending=False)
    rows = [
        [name, percent(ours[name]), ", ".join(runs["method"] + " " + runs["acc"].map(percent))]
        for name, runs in better.groupby("dataset", sort=False)
    ]
    header = ["Data set", "Default", "Beaten by"]
    return TextTable("Where the default loses", "ACC.", header, rows, {"Data set", "Beaten by"})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--time-limit", type=float, default=60)
    parser.add_argument("-o", "--output", type=Path, default=Path("out") / "peers")
    options = vars(parser.parse_args())
    # The fits inherit these. With one thread each, CPU time compares like with like.
    os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
    with progress_bar():
        results = benchmark(SETS, OURS + PEERS, memory_limit="8GB", skip_larger=True, **options)
    summary = summarize(results)
    for table in (against_default, accuracy_matrix, losses):
        print(as_markdown(table(summary)))


if __name__ == "__main__":
    main()
