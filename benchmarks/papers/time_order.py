"""SLR-MVTC where the order of rows is time: one person's activities, from UCI's HAPT."""

import argparse
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from study import Study, cell, show

from mvtensor import MultiViewData
from mvtensor.evaluation import Method, summarize

# The data set's own windows: 2.56 s at 50 Hz, overlapping by half.
WINDOW, STEP = 128, 64
N_BASIC_ACTIVITIES = 6
BAND_EDGES = [1, 3, 6, 12, 24, 48]


def read_experiment(folder):
    """The windows of experiment 1 that lie inside one of the six basic activities."""
    signals = [np.loadtxt(folder / f"{name}_exp01_user01.txt") for name in ("acc", "gyro")]
    activity = np.zeros(len(signals[0]), dtype=int)
    for experiment, _, code, first, last in np.loadtxt(folder / "labels.txt", dtype=int):
        if experiment == 1 and code <= N_BASIC_ACTIVITIES:
            activity[first - 1 : last] = code
    codes = windows(activity)
    kept = (codes[:, 0] > 0) & (codes == codes[:, :1]).all(axis=1)
    views = [features(windows(signal)[kept]) for signal in signals]
    return MultiViewData(views, ["accelerometer", "gyroscope"], labels=codes[kept, 0])


def windows(signal):
    return sliding_window_view(signal, WINDOW, axis=0)[::STEP]


def features(cuts):
    """For each axis: the mean, the extremes, and the logarithm of the power in six bands."""
    power = np.add.reduceat(np.abs(np.fft.rfft(cuts)) ** 2, BAND_EDGES, axis=-1)
    levels = np.stack([cuts.mean(axis=-1), cuts.min(axis=-1), cuts.max(axis=-1)], axis=-1)
    return np.concatenate([levels, np.log(power)], axis=-1).reshape(len(cuts), -1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds acc_exp01_user01.txt, gyro_..., labels.txt"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("out") / "hapt")
    arguments = parser.parse_args()
    data = read_experiment(arguments.folder)
    methods = ["slrmvtc-fourier", Method("6 bands", "slrmvtc-fourier", {"n_bands": 6})]
    methods += ["slrmvtc", "auto", "kmeans"]
    results = Study(arguments.output).run("runs", {"HAPT": data}, methods, order="both", runs=5)
    ours = summarize(results).set_index(["method", "order"])
    rows = [
        [
            *(name, cell(ours.loc[name, "filed"]), cell(ours.loc[name, "shuffled"])),
            cell(ours.loc[f"control:noise:{name}", "filed"]),
        ]
        for name in results.loc[results["order"] == "shuffled", "method"].unique()
    ]
    rows.append(["the row number alone", cell(ours.loc["control:row-number", "filed"]), "", ""])
    show(f"ACC on {data.n_samples} windows", ["Method", "In time order", "Shuffled", "Noise"], rows)


if __name__ == "__main__":
    main()
