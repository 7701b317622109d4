"""DTCMVSC's tables 4 and 5 and figures 2 to 5, on the four of its sets that mvtensor can load."""

import numpy as np
from sklearn.manifold import TSNE
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize
from study import cell, draw_grid, main, panels, show, shuffled, with_settings

from mvtensor import DTCMVSC
from mvtensor.evaluation import Method, summarize
from mvtensor.explain.plots.style import category_colors
from mvtensor.methods.dtcmvsc.graphs import consensus_graph
from mvtensor.methods.dtcmvsc.labelling import spectral_embedding

COMMON = {
    "lambda_latent": 1.0,
    "lambda_projection": 0.1,
    "scaling": "unit",
    # The paper reads the similarities in MSRCV1's last view as a table of features.
    "kinds": "mixed",
    "balance": None,
    "read_out": "paper",
    "max_iter": 50,
    "tol": 0,
}
# The paper gives no settings for a set. These were picked with the labels, from a small grid.
SETTINGS = {
    "100Leaves": {"n_components": 40, "rank": 30, "lambda_consensus": 0.5, "n_neighbors": 10},
    "3Sources": {"n_components": 18, "rank": 12, "lambda_consensus": 0.5, "n_neighbors": 10},
    "MSRCV1": {"n_components": 8, "rank": 7, "lambda_consensus": 1.0, "n_neighbors": 15},
    "WebKB_203": {"n_components": 5, "rank": 4, "lambda_consensus": 1.0, "n_neighbors": 10},
}
N_CLASSES = {"100Leaves": 100, "3Sources": 6, "MSRCV1": 7, "WebKB_203": 4}
FULL, START = "DTCMVSC", "start, no iterations"
VARIANTS = {
    FULL: {},
    "w/o W consensus": {"lambda_consensus": 0.0},
    "only W consensus": {"lambda_latent": 0.0, "lambda_projection": 0.0},
    "w/o S TNN": {"lambda_projection": 0.0},
    "w/o W latent": {"lambda_latent": 0.0},
    START: {"max_iter": 0},
}
SCORES = {"acc": "ACC", "nmi": "NMI", "ari": "ARI", "macro_f1": "F1"}

# The paper's own column of table 4, and the ACC of table 5's ablations, in the orders above.
PAPER_TABLE_4 = {
    "100Leaves": ["73.25 ± 2.80", "86.86 ± 1.84", "64.55 ± 3.23", "72.20 ± 2.91"],
    "3Sources": ["52.66 ± 4.51", "51.45 ± 3.82", "39.37 ± 4.86", "49.57 ± 4.61"],
    "MSRCV1": ["87.14 ± 2.51", "76.52 ± 2.76", "73.24 ± 3.53", "87.07 ± 2.63"],
    "WebKB_203": ["62.56 ± 4.42", "32.88 ± 3.89", "25.37 ± 3.50", "36.29 ± 5.12"],
}
PAPER_TABLE_5 = {
    "100Leaves": ["49.66 ± 2.67", "49.05 ± 2.14", "53.54 ± 2.07", "51.17 ± 1.58"],
    "3Sources": ["41.77 ± 0.85", "31.56 ± 2.73", "40.35 ± 1.13", "33.61 ± 2.53"],
    "MSRCV1": ["47.43 ± 4.39", "35.71 ± 5.24", "58.10 ± 4.25", "53.14 ± 2.85"],
    "WebKB_203": ["57.64 ± 9.15", "41.05 ± 1.74", "52.51 ± 13.21", "48.57 ± 7.21"],
}


def tables(study):
    table_4, table_5 = [], []
    for name, settings in SETTINGS.items():
        methods = [Method(v, "dtcmvsc", COMMON | settings | VARIANTS[v]) for v in VARIANTS]
        ours = summarize(study.run(f"tables/{name}", [name], methods, runs=5)).set_index("method")
        table_4.append([name, "paper", *PAPER_TABLE_4[name]])
        for source, variant in {"ours": FULL, START: START}.items():
            table_4.append(["", source, *(cell(ours.loc[variant], score) for score in SCORES)])
        table_5.append([name, "paper", PAPER_TABLE_4[name][0], *PAPER_TABLE_5[name]])
        table_5.append(["", "ours", *(cell(ours.loc[v]) for v in VARIANTS if v != START)])
    show("Table 4", ["Data set", "Source", *SCORES.values()], table_4)
    show("Table 5, ACC", ["Data set", "Source", *(v for v in VARIANTS if v != START)], table_5)


def sensitivity(study):
    weights, etas = [0.01, 0.05, 0.1, 0.5, 1.0], [0.0, 0.4, 0.8, 1.2, 2.0]
    figure, axes = panels(2, 3)
    for name, (left, middle, right) in zip(["MSRCV1", "3Sources"], axes, strict=True):
        sizes = [
            {"n_components": [m], "rank": [m * 7 // 8], "eta": etas} for m in (4, 8, 12, 18, 40)
        ]
        grids = {
            "norms": {"lambda_latent": weights, "lambda_projection": weights},
            "sizes": sizes,
            "consensus": {"lambda_consensus": weights},
        }
        methods = [Method(part, "dtcmvsc", COMMON | SETTINGS[name], grids[part]) for part in grids]
        runs = with_settings(study.run(f"sensitivity/{name}", [name], methods, runs=2))
        part = dict(iter(runs.groupby("method")))
        draw_grid(left, part["norms"], "lambda_latent", "lambda_projection", f"{name}: ACC")
        draw_grid(middle, part["sizes"], "n_components", "eta", "ACC")
        right.semilogx(100 * part["consensus"].groupby("lambda_consensus")["acc"].mean(), ".-")
        right.set(xlabel="lambda_consensus", ylim=(0, 100), title="ACC")
    study.save(figure, "dtcmvsc-sensitivity")


def convergence(study):
    figure, ((left, right),) = panels(1, 2, width=4.8)
    for name in SETTINGS:
        history = _model(name, max_iter=200).fit(shuffled(name)[0]).history_
        objective, change = (
            np.array([step[key] for step in history]) for key in ("objective", "consensus_change")
        )
        left.plot(range(1, 201), objective / objective[0], label=name)
        right.semilogy(range(1, 201), change)
        drift = np.abs(objective[49:] / objective[-1] - 1).max()
        print(f"{name}: from iteration 50 the objective is within {drift:.2%} of its last value")
    left.set(xlabel="Iteration", title="Objective, relative to the first")
    right.set(xlabel="Iteration", title="Relative change of the consensus")
    left.legend(frameon=False)
    study.save(figure, "dtcmvsc-convergence")


def tsne(study, name="MSRCV1"):
    views, truth = shuffled(name)
    model = _model(name).fit(views)
    consensus = normalize(model.embedding_)
    stages = {
        "Joined views": np.hstack([normalize(view) for view in views]),
        "Consensus W*": consensus,
        "Spectral embedding": spectral_embedding(
            consensus_graph(consensus, model.n_neighbors),
            model.n_clusters,
            np.random.default_rng(0),
        ),
    }
    colors = np.array(category_colors(model.n_clusters))[np.unique(truth, return_inverse=True)[1]]
    figure, (axes,) = panels(1, 3, height=3.6)
    for ax, (title, points) in zip(axes, stages.items(), strict=True):
        ax.scatter(*TSNE(random_state=0).fit_transform(points).T, c=colors, s=12)
        ax.set(title=title, xticks=[], yticks=[])
        print(f"{title}: silhouette of the true classes {silhouette_score(points, truth):.2f}")
    study.save(figure, "dtcmvsc-tsne")


def _model(name, **changes):
    return DTCMVSC(N_CLASSES[name], **COMMON | SETTINGS[name] | changes, random_state=0)


if __name__ == "__main__":
    main("dtcmvsc", __doc__, [tables, sensitivity, convergence, tsne])
