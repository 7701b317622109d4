"""What the scripts that reproduce a paper share: their command line, runs, tables and figures."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from mvtensor import datasets, progress_bar
from mvtensor.bench.tables import TextTable, as_markdown, percent
from mvtensor.evaluation import benchmark


@dataclass(frozen=True)
class Study:
    folder: Path

    def run(self, part, sets, methods, **options):
        """A benchmark in a folder of its own, so that it resumes and keeps every run."""
        with progress_bar():
            results = benchmark(sets, methods, output=self.folder / part, **options)
        failed = results[results["status"] != "ok"]
        for row in failed.drop_duplicates(["method", "message"]).itertuples():
            print(f"{row.method} on {row.dataset}: {row.status}. {row.message}")
        return results

    def save(self, figure, name):
        self.folder.mkdir(parents=True, exist_ok=True)
        figure.set_dpi(80)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        # A palette makes the file a third of the size.
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        image.quantize(128, Image.Quantize.FASTOCTREE).save(
            self.folder / f"{name}.png", optimize=True
        )
        print(f"Wrote {self.folder / name}.png\n")


def main(name, description, parts):
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("-o", "--output", type=Path, default=Path("out") / name)
    arguments = parser.parse_args()
    for part in arguments.only:
        by_name[part](Study(arguments.output))


def shuffled(name):
    data = datasets.load(name)
    rows = np.random.default_rng(0).permutation(data.n_samples)
    return [view[rows] for view in data.views], data.labels[rows]


def show(title, header, rows, note="Percent, mean ± deviation of five seeds."):
    print(as_markdown(TextTable(title, note, header, rows, worded={header[0], "Source", "Rows"})))


def cell(row, score="acc"):
    return percent(row[score], row[f"{score}_std"])


def with_settings(results):
    """Each setting as a column beside the scores."""
    settings = pd.DataFrame(map(json.loads, results["settings"]), index=results.index)
    return results.join(settings)


def panels(n_rows, n_columns, width=3.9, height=3.1):
    figure = Figure((width * n_columns, height * n_rows), layout="constrained")
    return figure, figure.subplots(n_rows, n_columns, squeeze=False)


def draw_grid(ax, runs, rows, columns, title):
    """Mean ACC over two settings, on one colour scale for all panels."""
    grid = 100 * runs.pivot_table("acc", rows, columns)
    ax.imshow(grid, cmap="Blues", vmin=0, vmax=110, aspect="auto")
    for (row, column), value in np.ndenumerate(grid):
        color = "white" if value > 60 else "black"
        ax.text(column, row, f"{value:.0f}", ha="center", va="center", color=color)
    ax.set_xticks(range(grid.shape[1]), [f"{value:g}" for value in grid.columns], fontsize="small")
    ax.set_yticks(range(grid.shape[0]), [f"{value:g}" for value in grid.index], fontsize="small")
    ax.set(xlabel=columns, ylabel=rows, title=title)
