"""`mvtensor demo`: the whole of `cluster`, on real data that scikit-learn ships."""

import filecmp
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mvtensor.cli.console import make_console
from mvtensor.cli.options import OutputFolder, command_line

if TYPE_CHECKING:
    import numpy as np

_N_DIGITS = 10
_N_DIRECTIONS = 8


def demo(*, output: OutputFolder = Path("mvtensor-demo"), overwrite: bool = False) -> None:
    """Cluster three views of 1,797 handwritten digits. Needs no files and no network.

    Parameters
    ----------
    output
        The folder for the results. The input tables go into its subfolder "digits".
    overwrite
        Replace files in the folder even if no run wrote them, or they were changed since.
    """
    from sklearn.datasets import load_digits

    from mvtensor.cli.cluster import cluster
    from mvtensor.io.results.destinations import results_folder
    from mvtensor.io.results.tables import write_csv

    digits = load_digits()
    tables = {f"{name}.csv": columns for name, columns in digit_views(digits.images).items()}
    files, truth = [output / "digits" / name for name in tables], output / "digits" / "truth.csv"
    tables[truth.name] = {"digit": digits.target}
    ids = [f"image{number:04}" for number in range(len(digits.images))]
    with TemporaryDirectory() as made:
        for name, columns in tables.items():
            write_csv(Path(made, name), {"id": ids, **columns})
        # A table that is there already is no loss if it is the same, whoever wrote it.
        same = dict.fromkeys(filecmp.cmpfiles(made, truth.parent, tables, shallow=False)[0], True)
        with results_folder(
            truth.parent, list(tables), overwrite=overwrite, unrecorded=lambda _: same
        ) as staging:
            shutil.copytree(made, staging.path, dirs_exist_ok=True)

    console = make_console()
    console.print("Three views of the UCI handwritten digits (Alpaydin and Kaynak), as CSV tables:")
    flags = {"-k": _N_DIGITS, "--truth": truth, "-o": output}
    console.print(f"$ {command_line('cluster', files, flags)}\n", style="bold")
    cluster(*files, n_clusters=str(_N_DIGITS), truth=truth, output=output, overwrite=overwrite)
    console.print(f"\nOpen {(output / 'report.html').resolve().as_uri()}")


def digit_views(images: "np.ndarray") -> "dict[str, dict[str, np.ndarray]]":
    """Named columns for three descriptions of images of shape (n_samples, 8, 8)."""
    import numpy as np

    side = range(images.shape[1])
    pixels = {f"row{i + 1}_col{j + 1}": images[:, i, j] for i in side for j in side}

    inked = images > images.max() / 2
    sides = {
        "left": inked,
        "right": inked[:, :, ::-1],
        "top": inked.mT,
        "bottom": inked.mT[..., ::-1],
    }
    outline = {
        f"{name}_margin{i + 1}": np.cumprod(~lines[:, i], axis=1).mean(axis=1)
        for name, lines in sides.items()
        for i in side
    }

    down, right = np.gradient(images, axis=(1, 2))
    slope, angle = np.hypot(down, right), np.arctan2(-down, right)
    halves = {"upper": slice(4), "lower": slice(4, 8)}, {"left": slice(4), "right": slice(4, 8)}
    edges = {}
    for degrees in range(0, 360, 360 // _N_DIRECTIONS):
        strength = slope * np.cos(angle - np.radians(degrees)).clip(0) ** 4
        for height, rows in halves[0].items():
            for hand, columns in halves[1].items():
                total = strength[:, rows, columns].sum(axis=(1, 2))
                edges[f"{height}_{hand}_{degrees}deg"] = total.round(3)
    return {"pixels": pixels, "outline": outline, "edges": edges}
