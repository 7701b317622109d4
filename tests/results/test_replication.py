"""Whether the clusters of a fit come back in a second cohort."""

import copy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mvtensor as mvt
from mvtensor import explain
from mvtensor.explain.patients import as_latex
from mvtensor.explain.validation.in_group import in_group_test

pytestmark = pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")


def replication(model, new, **options):
    return explain.replication(model, new, n_draws=99, **options)


def rows_of(tables, rows):
    return {name: table[rows] for name, table in tables.items()}


def gaussian_like(tables, n_samples, seed):
    weights = np.random.default_rng(seed).normal(size=(n_samples, len(tables["genes"])))
    mixed = weights / np.sqrt(weights.shape[1])
    return {
        name: pd.DataFrame(mixed @ (t - t.mean()).to_numpy(), columns=t.columns) + t.mean()
        for name, t in tables.items()
    }


@pytest.fixture(scope="module")
def first(fit, tables):
    return fit(rows_of(tables, np.s_[:60]))


@pytest.fixture(scope="module")
def later(tables):
    return rows_of(tables, np.s_[60:])


def test_the_in_group_proportion_by_hand():
    # Only the point at 5.4 has its nearest neighbour, at 5, in the other group.
    points, labels = np.array([[0, 1, 2.1, 4.7, 5, 5.4, 8, 9, 10.1]]).T, np.arange(9) // 5
    table = in_group_test(points, labels, 0 * labels, np.arange(2), 9, np.random.default_rng(0))
    assert table["igp"].tolist() == [1, 0.75]


def test_a_cut_through_a_gaussian_seldom_passes_even_where_views_are_missing():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(100):
        points, strata = rng.normal(size=(50, 6)) * [4, 2, 1, 3, 1, 1], rng.integers(2, size=50)
        points[strata == 1, 3:] = 0
        labels = (points[:, 0] > 0).astype(int)
        p_values.append(in_group_test(points, labels, strata, np.arange(1), 19, rng)["p"][0])
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1
    assert 0.35 < np.mean(p_values) < 0.7


@pytest.mark.parametrize("method", ["auto", "dtcmvsc", "graph"])
def test_real_clusters_replicate_from_a_loaded_model(fit, tables, later, method, tmp_path):
    model, later = fit({"genes": tables["genes"][:60]}, method), {"genes": later["genes"]}
    mvt.save(model, tmp_path / "model.npz")
    table = replication(mvt.load(tmp_path / "model.npz"), later)
    assert table["replicates"].tolist() == [True] * 3
    assert table["share_fitted"].tolist() == (np.bincount(model.labels_) / 60).tolist()
    assert table["n"].tolist() == np.bincount(model.predict(later)).tolist()
    assert table[["igp", "marker_agreement", "fresh_overlap"]].min(axis=None) > 0.8
    assert table.attrs["fresh_ari"] > 0.8


def test_a_slim_model_gives_the_same_verdict(first, later, tmp_path):
    mvt.save(first, tmp_path / "model.npz", slim=True)
    slim = mvt.load(tmp_path / "model.npz")
    assert replication(slim, later)["replicates"].all()
    assert "We clustered 60 samples" in explain.methods_paragraph(slim)


def test_a_gaussian_with_the_same_covariance_does_not(first, tables):
    table = pd.concat([replication(first, gaussian_like(tables, 100, seed)) for seed in range(7)])
    assert table["replicates"].mean() <= 0.05
    assert table["marker_agreement"].min() > 0.8


def test_copies_of_samples_are_no_evidence(first, tables):
    cloud = gaussian_like(tables, 40, 0)
    copies = {name: pd.concat([table] * 8, ignore_index=True) for name, table in cloud.items()}
    table = replication(first, copies)
    assert table.attrs["n_samples"] == 40
    assert not table["replicates"].any()


def test_a_cluster_whose_markers_differ_does_not(first, later):
    other = copy.deepcopy(first)
    for view in other._summary_.views:
        view.z_scores[:2] = view.z_scores[[1, 0]]
    assert replication(other, later)["note"][:2].str.contains("markers differ").all()


def test_a_cohort_that_lacks_a_subtype_a_view_and_some_features(first, later, truth):
    genes = later["genes"][truth[60:] != "c"].drop(columns=["third_a", "second_b"])
    table = replication(first, {"genes": genes})
    assert table["replicates"].tolist() == (table["n"] > 0).tolist()
    assert table["replicates"].sum() == 2
    assert table["marker_agreement"].min() > 0.9


def test_another_platform_is_judged_after_alignment(first, later):
    shifted = {name: 3 * table + 50 for name, table in later.items()}
    assert replication(first, shifted, align=True)["replicates"].all()


def test_a_fit_from_disk_keeps_the_same_markers(fit, tables, tmp_path):
    np.save(tmp_path / "genes.npy", tables["genes"])
    stored, held = (
        fit([np.load(tmp_path / "genes.npy", mode)], "dtcmvsc")._summary_ for mode in ("r", None)
    )
    np.testing.assert_allclose(stored.views[0].z_scores, held.views[0].z_scores, atol=1e-5)


@pytest.mark.parametrize("n_samples", [1, 6])
def test_a_few_samples_get_no_verdict(first, later, n_samples):
    table = replication(first, rows_of(later, np.s_[:n_samples]))
    assert (table["p"] == 1).all()
    assert table["note"].all()


def test_sparse_counts(fit):
    rng = np.random.default_rng(0)
    counts = sparse.csr_array(rng.poisson(rng.gamma(0.3, 2, (2, 200))[np.arange(120) % 2]))
    assert replication(fit([counts[:60]], n_clusters=2), [counts[60:]])["replicates"].all()


def test_the_fitted_samples_are_named_as_no_evidence(first, tables):
    with pytest.warns(mvt.MvtensorWarning, match="60 of the new samples have the ID of a fitted"):
        replication(first, tables)


def test_a_model_that_cannot_serve_says_why(fit, tables):
    with pytest.raises(mvt.InputError, match="can place new samples"):
        replication(SimpleNamespace(labels_=[0, 1]), tables)
    with pytest.raises(mvt.InputError, match="basis"):
        replication(fit(tables, "fourier", max_iter=2), tables)


@pytest.mark.parametrize("name", ["06b4dfd/models/default.npz", "58b643f/models/default.slim.npz"])
def test_a_model_of_an_earlier_format_is_judged_without_markers(name):
    path = Path(__file__).parents[1] / "released" / name
    model = mvt.load(path)
    views = mvt.read_views(*(path.parents[1] / f"{view}.csv" for view in model.view_names_))
    with pytest.warns(mvt.MvtensorWarning, match="saved without its markers"):
        table = replication(model, views)
    assert table["replicates"].all()
    assert table["marker_agreement"].isna().all()


def test_halves_of_the_kidney_cancers_replicate_and_a_gaussian_does_not(fit, shared_data):
    files = {"genes": "rna", "mirna": "mirna"}
    tables = {
        name: pd.read_csv(shared_data / f"cohorts/KIPAN/{file}.csv.gz", index_col=0).sort_index()
        for name, file in files.items()
    }
    in_first = np.random.default_rng(0).random(633) < 0.5
    model = fit(rows_of(tables, in_first))
    assert replication(model, rows_of(tables, ~in_first))["replicates"].all()
    assert not replication(model, gaussian_like(tables, 316, 0))["replicates"].any()


def test_the_table_of_patients():
    facts = pd.DataFrame({"age_$": [50, 60, 70, 71, 80, -999], "sex": ["F", "f", *"MMM", None]})
    table = explain.patient_table(pd.Series([*"aaabbb"]), facts)
    assert table["b"].to_dict() == {
        ("Samples", ""): "3",
        ("age_$", "median (quartiles)"): "75.5 (73.2–77.8)",
        ("age_$", "unknown"): "1",
        ("sex", "F"): "0 (0%)",
        ("sex", "M"): "2 (100%)",
        ("sex", "unknown"): "1",
    }
    lines = [" ".join(line.split()) for line in as_latex(table).splitlines()]
    assert r"& M & 3 (60\%) & 1 (33\%) & 2 (100\%) & \\" in lines
    assert any(line.startswith(r"age\_\$ &") for line in lines)


def test_the_methods_paragraph_says_what_was_done_and_no_more(fit, model, tables, clinical):
    plain = explain.methods_paragraph(model)
    assert "120 samples on the views genes (9 features" in plain
    assert f"mvtensor {mvt.__version__}" in plain
    assert "\nFred and Jain, 2005." in plain
    assert "Cox" not in plain
    survival = explain.survival(
        model, clinical["time"], clinical["event"], adjust=clinical["age"], n_permutations=0
    )
    text = explain.methods_paragraph(fit(tables, "dtcmvsc", max_iter=3), survival=survival)
    assert "max_iter=3" in text
    assert "adjusted for age" in text
    assert "\nCox, 1972." in text
    assert "Fred" not in text
    assert "permutations" not in text
