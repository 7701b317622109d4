"""Each paper's ACC less one of its standard deviations, as a mean of five seeds."""

import numpy as np
import pytest

from mvtensor import DTCMVSC, SLRMVTC, metrics, read_views


def mean_accuracy(model, path, shuffled):
    data, accuracies = read_views(path), []
    for seed in range(5):
        rows = np.arange(data.n_samples)
        if shuffled:
            rows = np.random.default_rng(seed).permutation(rows)
        labels = model.set_params(random_state=seed).fit_predict([v[rows] for v in data.views])
        accuracies.append(metrics.score(data.labels[rows], labels)["acc"])
    return 100 * np.mean(accuracies)


# These settings were picked with the labels, as the paper's were.
@pytest.mark.parametrize(
    ("name", "n_clusters", "m", "k", "lambda_consensus", "n_neighbors", "goal"),
    [
        ("100Leaves", 100, 40, 30, 0.5, 10, 70.45),
        ("3Sources", 6, 18, 12, 0.5, 10, 48.15),
        ("WebKB_203", 4, 5, 4, 1, 10, 58.14),
        ("MSRCV1", 7, 8, 7, 1, 15, 84.63),
    ],
)
def test_dtcmvsc_on_shuffled_rows(
    shared_data, name, n_clusters, m, k, lambda_consensus, n_neighbors, goal
):
    model = DTCMVSC(n_clusters, m, k, lambda_consensus=lambda_consensus, n_neighbors=n_neighbors)
    model.set_params(scaling="unit", read_out="paper", max_iter=50, tol=0)
    assert mean_accuracy(model, shared_data / "benchmarks" / f"{name}.mat", shuffled=True) >= goal


def test_slrmvtc_reaches_the_papers_figure_only_on_rows_as_filed(shared_data):
    model, path = (
        SLRMVTC(20, basis="fourier", scaling="unit"),
        shared_data / "benchmarks" / "CCV.mat",
    )
    assert mean_accuracy(model, path, shuffled=False) >= 70.8
    assert mean_accuracy(model, path, shuffled=True) < 12
