"""Input that gets one clear error, and awkward input that just works."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mvtensor import DTCMVSC, SLRMVTC, Compute, InputError, MvtensorWarning, metrics


def with_cell(view, value):
    view = view.astype(type(value) if isinstance(value, complex) else view.dtype)
    view[4, 2] = value
    return view


BAD_VIEWS = {
    "no views": (lambda a, b: [], "no views"),
    "one bare table": (lambda a, b: a, r"Pass one table as \[table\]"),
    "a path": (lambda a, b: ["rna.csv"], "'view1' is text.*read_views"),
    "lengths": (lambda a, b: {"rna": a, "atac": b[:-1]}, "'atac' has 119 rows.*'rna' has 120"),
    "no columns": (lambda a, b: [a, b[:, :0]], "'view2' is empty"),
    "no rows": (lambda a, b: [a[:0], b[:0]], "'view1' is empty"),
    "all missing": (lambda a, b: [a, b * np.nan], "'view2' is empty"),
    "a vector": (lambda a, b: [a, b[:, 0]], "'view2' must be a table"),
    "ragged": (lambda a, b: [[[1, 2], [3]]], "'view1' has rows of different lengths"),
    "text": (lambda a, b: [a, b.astype(str)], "'view2' holds text"),
    "text column": (
        lambda a, b: [pd.DataFrame(a).assign(age=["old", *b[1:, 0]])],
        "'view1' has text.*'age'",
    ),
    "complex": (lambda a, b: [a, with_cell(b, 1j)], "'view2' holds complex"),
    "infinity": (lambda a, b: [a, with_cell(b, -np.inf)], "'view2' has an inf.*row 5, column 3"),
    "sparse infinity": (lambda a, b: [sparse.csr_array(with_cell(a, np.inf))], "row 5, column 3"),
    "overflow": (lambda a, b: [with_cell(a, 1e300)], "'view1' has a value too large"),
    "few samples": (lambda a, b: [a[:3], b[:3]], "n_clusters is 4, but there are only 3 samples"),
}


@pytest.mark.parametrize("case", BAD_VIEWS)
def test_bad_views_are_named(estimator, views, case):
    spoil, message = BAD_VIEWS[case]
    with pytest.raises(InputError, match=message):
        estimator.fit(spoil(*views))


@pytest.mark.parametrize("value", [-1, np.nan, "many", [1, 2, 3], True])
def test_every_bad_parameter_is_named(estimator, views, value):
    for name, original in estimator.get_params().items():
        if isinstance(original, bool) and isinstance(value, bool):
            continue
        with pytest.raises(InputError, match=name):
            estimator.set_params(**{name: value}).fit(views)
        estimator.set_params(**{name: original})


@pytest.mark.parametrize(
    ("sizes", "message"), [((5, 5), "must be less than"), ((200, 5), "too large for 120 samples")]
)
def test_impossible_sizes_are_named(views, sizes, message):
    with pytest.raises(InputError, match=message):
        DTCMVSC(4, *sizes).fit(views)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"memory": "lots"}, "memory must be a size"),
        ({"memory": 2}, "at least 1MB"),
        ({"workers": 0}, "workers must be"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
    ],
)
def test_bad_compute_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Compute(**settings)


AWKWARD_VIEWS = {
    "constant column": lambda a, b: [np.hstack([a, np.full((120, 1), 0.1)]), b],
    "constant view": lambda a, b: [a, b, np.full((120, 3), 7.0)],
    "view of zeros": lambda a, b: [a, b, sparse.csr_array((120, 700))],
    "zero rows": lambda a, b: [v * (np.arange(120) > 1)[:, None] for v in (a, b)],
    "one column": lambda a, b: [a, b, a[:, :1]],
    "tiny units": lambda a, b: [a * 1e-12, b * 1e-12],
}


@pytest.mark.filterwarnings("error", "ignore:.*(is all zeros|Repeated rows|Outliers).* 1 sample")
@pytest.mark.parametrize("case", AWKWARD_VIEWS)
def test_awkward_views_just_work(placing, views, truth, case):
    placing.fit(AWKWARD_VIEWS[case](*views))
    assert np.isfinite(placing.embedding_).all()
    assert np.isfinite(placing.confidence_).all()
    assert metrics.score(truth, placing.labels_)["acc"] > 0.9


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scaling", ["unit", None])
@pytest.mark.parametrize("case", AWKWARD_VIEWS)
def test_awkward_views_give_finite_results_under_any_scaling(estimator, views, case, scaling):
    estimator.set_params(scaling=scaling).fit(AWKWARD_VIEWS[case](*views))
    assert np.isfinite(estimator.embedding_).all()
    assert set(estimator.labels_) <= {0, 1, 2, 3}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("n_copies", [2, 15])
def test_repeated_rows_share_a_label(placing, views, n_copies):
    n_rows = 120 // n_copies
    labels = placing.fit_predict([np.tile(view[:n_rows], (n_copies, 1)) for view in views])
    assert (labels.reshape(n_copies, n_rows) == labels[:n_rows]).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("n_samples", "n_clusters"), [(120, 1), (5, 5), (2, 2), (3, 2)])
def test_the_extremes_of_n_clusters(estimator, views, n_samples, n_clusters):
    estimator.set_params(n_clusters=n_clusters).fit([view[:n_samples] for view in views])
    assert estimator.labels_.shape == (n_samples,)
    assert set(estimator.labels_) <= set(range(n_clusters))
    assert np.isfinite(estimator.confidence_).all()


def test_scattered_missing_cells_are_filled_and_counted(placing, views, truth):
    views[0][[3, 50], [1, 2]] = np.nan
    with pytest.warns(MvtensorWarning, match="2 in all"):
        placing.fit(views)
    assert placing.n_filled_cells_ == 2
    assert metrics.score(truth, placing.labels_)["acc"] > 0.95


def test_the_fourier_basis_refuses_a_missing_view_and_points_to_the_default(views):
    views[1][7] = np.nan
    with pytest.raises(InputError, match=r"'view2' is missing for 1 of 120.*MultiViewClustering"):
        SLRMVTC(4, basis="fourier").fit(views)


def test_the_fourier_basis_refuses_new_samples_and_points_to_the_graph(views):
    with pytest.raises(InputError, match="basis='graph'"):
        SLRMVTC(4, basis="fourier").fit(views).predict(views)
