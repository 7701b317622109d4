"""Every method on the 14 named sets, and the papers' tables rebuilt. Run it again to resume.

The published methods run in their published forms, some of which read the row order.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from papers.printed import NOT_AVAILABLE, PAPERS

from mvtensor import methods, progress_bar
from mvtensor.bench.labelled import load_sets
from mvtensor.bench.methods import grid_points
from mvtensor.bench.summary import mean_ranks
from mvtensor.bench.tables import Best, TextTable, as_markdown, percent
from mvtensor.evaluation import Method, benchmark, summarize

# The papers print nothing for these, which show what is to be had without tuning.
YARDSTICKS = ["kmeans", "auto"]
CLOSE_ENOUGH = 5
# The papers' tables are few fits, and each must finish.
TABLE_TIME_LIMIT = 600
# On small sets one seed can move a score by ten points, so their tables average five, as in print.
SMALL_SET, SMALL_SET_RUNS = 1000, 5
START_OF_TABLES = "<!-- The leaderboard command writes everything below this line. -->\n"


class Board:
    def __init__(self, options):
        self.options = options
        # From cheap to dear, so that a time-out on a wide set does not skip a narrow one.
        sets = sorted(
            load_sets("all"), key=lambda s: sum(v.shape[0] * v.shape[1] for v in s.data.views)
        )
        self.sets = {each.name: each for each in sets}

    def run(self, set_names, chosen, **settings):
        """All runs share one journal, so none is made twice."""
        settings = {"runs": self.options.runs, "clock": "cpu", "on_noise": False} | settings
        with progress_bar():
            sets = [self.sets[name] for name in set_names]
            return benchmark(sets, chosen, output=self.options.output, **settings)

    def at_defaults(self):
        chosen, limit = list(map(published, self.options.methods)), self.options.time_limit
        return self.run(self.sets, chosen, order="both", time_limit=limit, skip_larger=True)

    def against_print(self, set_name, printed):
        """Scores by method and order, and the settings of those that needed more than defaults."""
        dataset = self.sets[set_name]
        runs = max(self.options.runs, SMALL_SET_RUNS if dataset.data.n_samples < SMALL_SET else 1)

        def scores(chosen, order):
            results = self.run(
                [set_name], chosen, order=order, runs=runs, time_limit=TABLE_TIME_LIMIT
            )
            return results.groupby(["method", "order"])[["acc", "nmi"]].mean()

        names = [name for name in (*printed, *YARDSTICKS) if name in self.options.methods]
        if not names:
            return pd.DataFrame(), {}
        at_defaults = scores(list(map(published, names)), "both")
        gaps = {
            n: shortfall(at_defaults.loc[n, "filed"], printed[n]) for n in names if n in printed
        }
        tried = [
            Method(f"{name} {point}", name, published_settings(name) | point)
            for name in gaps
            if gaps[name] > CLOSE_ENOUGH
            for point in grid_points(
                methods.get(name)(dataset.n_classes, **published_settings(name)).search_grid()
            )
        ]
        if not tried:
            return at_defaults, {}
        filed, picked = scores(tried, "filed"), {}
        for trial in tried:
            gap = shortfall(filed.loc[trial.name, "filed"], printed[trial.estimator])
            if gap < gaps[trial.estimator]:
                gaps[trial.estimator], picked[trial.estimator] = gap, trial.settings
        return scores([published(n, picked.get(n)) for n in names], "both"), picked


def shortfall(scores, printed):
    return max(printed[0] - 100 * scores["acc"], printed[1] - 100 * scores["nmi"])


def order_settings(name):
    """The settings under which a method reads the row order."""
    traits = getattr(methods.get(name), "traits", None) if name in methods.names() else None
    condition = getattr(traits, "reads_row_order", False)
    return dict(condition) if isinstance(condition, Mapping) else {}


def published_settings(name):
    return order_settings(name)


def published(name, settings=None):
    return Method(name, name, settings or published_settings(name))


def label(name):
    return f"{name} †" if order_settings(name) else name


def standings(summary, ranks):
    acc = summary.pivot_table("acc", "dataset", ["order", "method"], dropna=False)
    rows = []
    for rank in ranks.itertuples():
        own = acc.xs(rank.method, axis=1, level="method").dropna().mean()
        scores = [own["shuffled"], own["filed"], own["filed"] - own["shuffled"]]
        rows.append(
            [
                label(rank.method),
                f"{rank.mean_rank:.1f}",
                str(rank.sets_finished),
                *map(percent, scores),
            ]
        )
    note = (
        "The rank is by ACC on shuffled rows, and a method comes last on a set that it did not "
        "finish. Its mean ACCs cover the sets that it finished in both orders, so they compare "
        "only between methods that finished the same sets. † marks a published form that "
        "reads the row order, which the method's defaults do not."
    )
    header = ["Method", "Mean rank", "Sets finished", "Shuffled", "Filed", "Filed − shuffled"]
    return TextTable("Standings", note, header, rows)


def matrix(summary, names, order, column, title, note, show):
    shown = summary[summary["order"] == order]
    values = shown.pivot(index="method", columns="dataset", values=column)
    failures = shown.pivot(index="method", columns="dataset", values="failure")
    values = values.loc[[name for name in names if name in values.index]]

    def cell(name, dataset):
        if pd.isna(value := values.at[name, dataset]):
            return "–" if failures.at[name, dataset] in ("timeout", "skipped") else "failed"
        is_best = (column, order) == ("acc", "shuffled") and value == values[dataset].max()
        return Best(show(value)) if is_best else show(value)

    rows = [[label(name), *(cell(name, d) for d in values)] for name in values.index]
    return TextTable(title, note, ["Method", *values], rows)


def paper_rows(board, set_name, printed):
    scores, picked = board.against_print(set_name, printed)
    for name in (*printed, *YARDSTICKS):
        if name in board.options.methods:
            cells = [" / ".join(map(percent, scores.loc[name, o])) for o in ("filed", "shuffled")]
            settings = ", ".join(f"{key}={value}" for key, value in picked.get(name, {}).items())
            cells.append(settings or "defaults")
            if (
                name in printed
                and shortfall(scores.loc[name, "filed"], printed[name]) > CLOSE_ENOUGH
            ):
                cells[0] = Best(cells[0])
        elif name in NOT_AVAILABLE:
            cells = ["", "", "not available"]
        else:
            continue
        in_print = "{:.1f} / {:.1f}".format(*printed[name]) if name in printed else ""
        yield [set_name, label(name), in_print, *cells]


def paper_table(board, paper):
    set_names, table = PAPERS[paper]
    rows = []
    for position, set_name in enumerate(set_names):
        rows += paper_rows(board, set_name, {name: row[position] for name, row in table.items()})
    note = (
        f"ACC / NMI. Where the defaults fall over {CLOSE_ENOUGH} points short of either printed "
        "figure, the settings are the closest of the method's search grid, **picked with the "
        "labels** on rows as filed. Bold marks a figure that is still that far short."
    )
    header = ["Data set", "Method", "Printed", "Filed", "Shuffled", "Settings"]
    return TextTable(f"The table of {paper}", note, header, rows, {*header[:2], "Settings"})


def tables(board):
    # These run first, so that the folder's results.csv and its page are left as the defaults'.
    in_print = [paper_table(board, paper) for paper in PAPERS]
    results = board.at_defaults()
    summary = summarize(results)
    ranks = mean_ranks(summary, "shuffled")
    names = [*ranks["method"], "control:row-number"]
    unfinished = f"A dash is a fit that went over {board.options.time_limit:g} s of CPU time, or "
    unfinished += "that was skipped after one that did."
    yield standings(summary, ranks)
    yield matrix(summary, names, "shuffled", "acc", "ACC, rows shuffled", unfinished, percent)
    note = "The control cuts the rows into k equal runs, without a look at the features."
    yield matrix(summary, names, "filed", "acc", "ACC, rows as filed", note, percent)
    note = "On shuffled rows, with scaling and labelling, and without imports or compilation."
    yield matrix(summary, names, "shuffled", "cpu_seconds", "CPU seconds", note, "{:.1f}".format)
    note = "The rise in resident memory over the input, on shuffled rows."
    yield matrix(summary, names, "shuffled", "peak_memory_mb", "Peak MB", note, "{:,.0f}".format)
    yield from in_print


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("out/leaderboard"))
    parser.add_argument("--methods", nargs="+", default=[*methods.names(), "kmeans"])
    parser.add_argument("--runs", type=int, default=1, help="how many seeds")
    parser.add_argument("--time-limit", type=float, default=600, help="CPU seconds for one fit")
    parser.add_argument("--page", type=Path, help="a page whose tables to replace")
    options = parser.parse_args()
    if options.page and START_OF_TABLES not in options.page.read_text(encoding="utf-8"):
        parser.error(f"{options.page} lacks the line {START_OF_TABLES.strip()}")
    text = "\n".join(map(as_markdown, tables(Board(options))))
    (options.output / "leaderboard.md").write_text(text, encoding="utf-8")
    if options.page:
        prose = options.page.read_text(encoding="utf-8").partition(START_OF_TABLES)[0]
        options.page.write_text(f"{prose}{START_OF_TABLES}\n{text}", encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
