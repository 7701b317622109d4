"""The default's mean ARI, in percent, on all the real sets. It takes a few minutes.

    python benchmarks/default_scores.py [PART ...] [--set CONSTANT=VALUE ...] [--each]

The parts are design, check, named, cohorts, cells and other. The check sets must shape no rule, so
only their mean is shown. "plain" is the best of four plain methods for each set, picked with the
labels, and "behind" counts the sets on which that is over 20 points ahead with k given.
"missed" counts those that are recovered well, with ARI over 50, and yet said to have no clusters.
"""

import argparse
import ast
import importlib.util
import sys
import time
from pathlib import Path

import pandas as pd

CONSTANTS = "mvtensor.methods.default.constants"
PARTS = ("design", "check", "named", "cohorts", "cells", "other")
WAYS = ("given", "chosen")


def load_constants():
    """Before the package, whose modules then see any change that is made to them."""
    package = Path(importlib.util.find_spec("mvtensor").origin).parent
    spec = importlib.util.spec_from_file_location(
        CONSTANTS, package / "methods/default/constants.py"
    )
    sys.modules[CONSTANTS] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def scores(parts, ways=WAYS, **settings):
    from default_sets import COLLECTIONS, corpus, folder

    peers = pd.read_csv(folder("corpus") / "peers.csv")
    peers = peers[~peers.method.str.startswith("mvtensor")]
    plain = 100 * peers.groupby(["set", "k_given"]).ari.max()
    return pd.DataFrame(
        {"part": part} | _scores_of(one, ways, plain, settings)
        for part in parts
        for one in (COLLECTIONS[part]() if part in COLLECTIONS else corpus(part))
    )


def _scores_of(one, ways, plain, settings):
    from default_sets import fit, percent

    row = {"field": one.field, "set": one.name, "classes": one.n_classes, "missed": False}
    settings = settings | ({"kinds": one.kinds} if one.kinds else {})
    for way in ways:
        start, n_clusters = time.process_time(), one.n_classes if way == "given" else "auto"
        model = fit(one.views, n_clusters, 0, one.batch, **settings)
        row[f"{way} s"] = time.process_time() - start
        row[way] = percent(one.truth, model.labels_, "ari")
        row[f"{way} plain"] = plain.get((one.name, way == "given"), float("nan"))
        row["missed"] |= row[way] > 50 and model.has_clusters_ is False
    behind = row.get("given plain", 0) - row.get("given", 0) > 20
    return row | {"k": model.n_clusters_, "behind": behind}


def summary(table, by):
    means = table.drop(columns=["classes", "k", "behind", "missed"]).groupby(by, sort=False)
    counts = table.groupby(by, sort=False)[["behind", "missed"]].sum()
    return means.mean(numeric_only=True).join(counts).round(2).to_string(na_rep="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--set", nargs="*", default=[], metavar="CONSTANT=VALUE")
    parser.add_argument("--ways", nargs="*", default=WAYS)
    parser.add_argument("--each", action="store_true", help="show each set but the check sets")
    options = parser.parse_args()
    constants = load_constants() if options.set else None
    for name, _, value in (change.partition("=") for change in options.set):
        if not hasattr(constants, name):
            parser.error(f"there is no constant {name}")
        setattr(constants, name, ast.literal_eval(value))
    table = scores(options.parts, options.ways)
    if options.each:
        print(table[table.part != "check"].drop(columns="field").round(1).to_string(na_rep=""))
    if "design" in options.parts:
        print(summary(table[table.part == "design"], "field"), end="\n\n")
    corpus = table[table.field != ""].assign(part="corpus")
    print(summary(pd.concat([table, corpus]), "part"))


if __name__ == "__main__":
    main()
