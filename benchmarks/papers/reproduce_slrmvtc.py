"""SLR-MVTC's tables 3 and 4 and figures 3 and 4, on CCV with rows as filed and shuffled.

This is the published form, with the Fourier basis, and not our default.
"""

import numpy as np
from sklearn.cluster import KMeans
from study import cell, draw_grid, main, panels, show, shuffled, with_settings

from mvtensor import SLRMVTC, datasets, metrics
from mvtensor.evaluation import Method, summarize

SETTINGS = {
    "basis": "fourier",
    "n_bands": 22,
    "gamma": 1e-5,
    "lambda_noise": 1e-4,
    "scaling": "unit",
}
ABLATIONS = {"SLR-MVTC": {}, "w/o LR": {"gamma": 0.0}, "w/o LF": {"n_bands": None}}
ORDERS = ("filed", "shuffled")

# Long, Liu, Ren and Zhu, tables 3 and 4: the rows of CCV.
PAPER_TABLE_3 = {
    "pair_f": ("F-score", "65.53 ± 1.70"),
    "pair_precision": ("Precision", "65.28 ± 1.92"),
    "pair_recall": ("Recall", "65.80 ± 1.78"),
    "nmi": ("NMI", "74.54 ± 0.53"),
    "ari": ("ARI", "63.42 ± 1.81"),
    "acc": ("ACC", "72.84 ± 2.07"),
}
PAPER_TABLE_4 = {"SLR-MVTC": "72.84 ± 2.07", "w/o LR": "72.53 ± 3.70", "w/o LF": "43.92 ± 0.24"}


def tables(study):
    methods = [Method(name, "slrmvtc", SETTINGS | change) for name, change in ABLATIONS.items()]
    summary = summarize(study.run("tables", ["CCV"], methods, order="both", runs=5))
    ours = summary.set_index(["method", "order"])
    names, published = zip(*PAPER_TABLE_3.values(), strict=True)
    rows = [["Paper", *published]]
    for order in ORDERS:
        rows.append([order, *(cell(ours.loc["SLR-MVTC", order], s) for s in PAPER_TABLE_3)])
    show("Table 3", ["Rows", *names], rows)
    rows = [
        [
            *(name, paper, *(cell(ours.loc[name, order]) for order in ORDERS)),
            cell(ours.loc[f"control:noise:{name}", "filed"]),
        ]
        for name, paper in PAPER_TABLE_4.items()
    ]
    show("Table 4, ACC", ["Variant", "Paper", "Filed", "Shuffled", "Noise, filed"], rows)


def sensitivity(study):
    weights = [10.0**power for power in range(-7, 0)]
    methods = [
        Method("weights", "slrmvtc", SETTINGS, {"gamma": weights[::2], "lambda_noise": weights}),
        Method("bands", "slrmvtc", SETTINGS, {"n_bands": list(range(2, 41, 4))}),
    ]
    runs = with_settings(study.run("sensitivity", ["CCV"], methods, order="both", runs=1))
    figure, (axes,) = panels(1, 3, width=4.3, height=3.4)
    for ax, order in zip(axes, ORDERS, strict=False):
        chosen = runs[(runs["method"] == "weights") & (runs["order"] == order)]
        draw_grid(ax, chosen, "lambda_noise", "gamma", f"ACC, rows {order}")
    lines = runs[runs["method"].str.endswith("bands")]
    for (method, order), line in lines.groupby(["method", "order"]):
        label = order if method == "bands" else "noise, filed"
        axes[2].plot(line["n_bands"], 100 * line["acc"], marker=".", label=label)
    axes[2].set(xlabel="n_bands", ylim=(0, 100), title="ACC")
    axes[2].legend(frameon=False, ncols=3, fontsize="small")
    study.save(figure, "slrmvtc-sensitivity")


def convergence(study):
    filed = datasets.load("CCV")
    figure, ((left, right),) = panels(1, 2, width=4.8)
    cases = {"filed": (filed.views, filed.labels), "shuffled": shuffled("CCV")}
    for order, (views, truth) in cases.items():
        residuals, accuracies = _by_iteration(views, truth)
        steps = np.arange(1, len(residuals) + 1)
        left.semilogy(steps, residuals, label=order)
        right.plot(steps, accuracies, label=order)
        print(f"{order}: {len(steps)} iterations, ACC {np.round(accuracies).astype(int)}")
    left.set(xlabel="Iteration", title="Largest residual")
    right.set(xlabel="Iteration", title="ACC", ylim=(0, 100))
    left.legend(frameon=False)
    study.save(figure, "slrmvtc-convergence")


def _by_iteration(views, truth):
    n_clusters, accuracies = len(np.unique(truth)), []

    def score(_, embedding):
        labels = KMeans(n_clusters, n_init=3, random_state=0).fit_predict(embedding)
        accuracies.append(100 * metrics.score(truth, labels)["acc"])

    model = SLRMVTC(n_clusters, **SETTINGS, random_state=0).fit(views, callback=score)
    return [
        max(v for k, v in step.items() if "residual" in k) for step in model.history_
    ], accuracies


if __name__ == "__main__":
    main("slrmvtc", __doc__, [tables, sensitivity, convergence])
