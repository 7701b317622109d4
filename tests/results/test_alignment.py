"""A second cohort from another platform keeps its labels, under every method that places it."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mvtensor as mvt
from mvtensor.methods.alignment.quantiles import (
    GRID,
    FeatureMap,
    PooledMap,
    normal_scores,
    quantile_table,
    sparse_quantile_table,
    values_at,
    without_extremes,
)

pytestmark = pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
RNG = np.random.default_rng(0)
TYPES = np.arange(300) % 3
LOGS = RNG.normal(8, 2, 90) + RNG.normal(0, 0.6, (4, 90))[[*TYPES, *[3] * 40]]
TABLE = pd.DataFrame(2 ** (LOGS + RNG.normal(0, 0.7, LOGS.shape))).add_prefix("gene")
OLD, NEW, NOVEL = TABLE[:150], TABLE[150:300], TABLE[300:]
CHANGES = {
    "constant": lambda table: table + 5000,
    "unit": lambda table: table / 1000,
    "z-scores": lambda table: (table - table.mean()) / table.std(),
    "logs": np.log2,
    "log ratios": lambda table: np.log2(table / table.median()),
    "gains": lambda table: table * np.geomspace(0.01, 100, 90) + np.linspace(-900, 900, 90),
    "a third": lambda table: table.iloc[:, ::3],
}


@cache
def fitted(method=mvt.MultiViewClustering):
    return method(3, random_state=0).fit({"rna": OLD})


def told(views, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        placed = fitted().assign(views, **options)
    return placed, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("method", [mvt.MultiViewClustering, mvt.DTCMVSC, mvt.SLRMVTC])
def test_labels_survive_the_platform(method, change):
    found = fitted(method).predict({"rna": CHANGES[change](NEW)}, align=True)
    assert np.mean(found == fitted(method).predict({"rna": NEW})) > 0.97


@pytest.mark.parametrize("change", list(CHANGES)[:-1])
def test_another_scale_is_aligned_unasked_and_novelty_judged_after(change):
    placed, notices = told({"rna": CHANGES[change](NEW)})
    assert "another scale" in notices
    assert np.mean(placed.labels == fitted().predict({"rna": NEW})) > 0.97
    assert np.mean(placed.novelty > 0.99) < 0.1


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 3), slice(4)])
def test_the_fitted_scale_is_left_alone_in_silence(rows):
    placed, notices = told({"rna": NEW[rows]}, align=True)
    assert not notices
    assert_array_equal(placed.embedding, fitted().transform({"rna": NEW[rows]}))


def test_a_new_type_is_not_taken_for_another_scale():
    placed, notices = told({"rna": NOVEL})
    assert "unlike" in notices
    assert np.median(placed.novelty) > 0.99


def test_replicates_of_one_sample_keep_its_label():
    replicates = NEW.to_numpy()[0] * np.random.default_rng(0).lognormal(0, 0.01, (12, 90))
    assert_array_equal(fitted().predict([replicates]), fitted().predict({"rna": NEW})[0])


def test_too_few_samples_on_another_scale_are_refused():
    with pytest.raises(mvt.InputError, match=r"another scale.*'rna'.*10 samples"):
        fitted().predict({"rna": NEW[:3] * 1000})


@pytest.mark.parametrize("n_samples", [1, 9])
def test_a_few_log_ratios_to_a_reference_are_refused(n_samples):
    old, new = np.log2(OLD), np.log2(NEW[:n_samples])
    model = mvt.MultiViewClustering(3, random_state=0).fit({"rna": old})
    with pytest.raises(mvt.InputError, match="another scale"):
        model.predict({"rna": new - old.mean()})


def test_mutations_are_on_the_fitted_scale_however_many_a_patient_has():
    rates = np.where(np.arange(60) == TYPES[:, None], 0.9, 0.02)
    hits = 1.0 * (np.random.default_rng(0).random(rates.shape) < rates)
    model = mvt.MultiViewClustering(3, random_state=0).fit([hits[:150]])
    with warnings.catch_warnings(action="error"):
        model.predict([np.ones((1, 60))])
        for start in range(150, 290, 12):
            model.predict([hits[start : start + 12]])


def test_the_methods_paragraph_names_the_alignment_that_was_made():
    def paragraph(table):
        verdict = mvt.explain.replication(fitted(), {"rna": table}, align=True, n_draws=9)
        return mvt.explain.methods_paragraph(fitted(), replication=verdict)

    assert "normalisation" not in paragraph(NEW)
    assert "view 'rna' by quantile normalisation of the pooled values" in paragraph(NEW / 1000)
    both = paragraph(CHANGES["z-scores"](NEW.iloc[:, ::2]))
    assert "normalisation of each feature. The new samples lacked features" in both


def test_a_slim_model_does_not_spell_out_an_extreme_sample(tmp_path):
    table = np.log2(OLD[:45])
    table.iloc[0] += 5 + np.random.default_rng(0).random(90)
    model = mvt.MultiViewClustering(3, random_state=0).fit({"rna": table})
    mvt.save(model, tmp_path / "slim.npz", slim=True)
    with np.load(tmp_path / "slim.npz") as archive:
        rows = np.vstack([archive[name] for name in archive if archive[name].shape[-1:] == (90,)])
    assert np.isclose(rows, table.iloc[0]).mean(axis=1).max() < 0.1
    new = {"rna": CHANGES["z-scores"](np.log2(NEW))}
    assert np.mean(mvt.load(tmp_path / "slim.npz").predict(new) == model.predict(new)) > 0.95


def test_extrapolated_quantiles_keep_ties_and_order():
    rare, odd = 1.0 * (GRID > 2), np.where(GRID > 2, 9, GRID)
    table = without_extremes(np.column_stack([GRID, 2 * GRID, odd, rare]), 0.05)
    assert_allclose(table, np.column_stack([GRID, 2 * GRID, GRID, rare]), atol=1e-6)


def test_some_subtypes_are_not_spread_over_all():
    one, two = NEW[::3], NEW[TYPES[150:] > 0]
    for some in (one * 1000, CHANGES["z-scores"](two)):
        found = fitted().predict({"rna": some}, align=True)
        assert_array_equal(found, fitted().predict({"rna": NEW.loc[some.index]}))
    assert "cannot be known" in told({"rna": CHANGES["z-scores"](one)}, align=True)[1]


def test_each_batch_is_aligned_by_itself():
    mixed = pd.concat([NEW[:50], np.log2(NEW[50:100]), NEW[100:] * 100]).sample(
        frac=1, random_state=0
    )
    model = fitted(mvt.DTCMVSC)
    placed = model.assign({"rna": mixed}, batch=mixed.index // 50)
    assert np.mean(placed.labels == model.predict({"rna": NEW.loc[mixed.index]})) > 0.97


def test_storage_and_saving_change_nothing(tmp_path):
    values = NEW.to_numpy() / 1000
    values[4, :5] = np.nan
    np.save(tmp_path / "new.npy", values)
    mvt.save(fitted(), tmp_path / "model.npz")
    expected = fitted().predict([values])
    for view in (sparse.csr_array(values), np.load(tmp_path / "new.npy", mmap_mode="r")):
        assert_array_equal(mvt.load(tmp_path / "model.npz").predict([view]), expected)


def test_quantiles_are_values_that_occur_and_skip_gaps():
    rows = np.column_stack([np.arange(100.0), np.r_[np.full(99, np.nan), 7], np.full(100, np.nan)])
    table = quantile_table(rows)
    assert_array_equal(table[:, 0], [0, 2, 6, 15, 30, 50, 69, 84, 93, 97, 99])
    assert_array_equal(table[5, 1:], [7, np.nan])
    assert_allclose(normal_scores(table[:, :1], table[:, :1])[:, 0], GRID)
    assert_allclose(values_at(np.array([[0.25], [9]]), table[:, :1]), [[59.5], [99]])


def test_sparse_rows_give_the_quantiles_of_dense_ones():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(80, 30)) * (rng.random((80, 30)) < np.linspace(0, 1, 30))
    assert_array_equal(sparse_quantile_table(sparse.csr_array(rows)), quantile_table(rows))


def test_the_maps_undo_a_change_and_keep_what_was_not_detected():
    smooth, rare, common = 10 * GRID, 1.0 * (GRID > 2), 1.0 * (GRID > 0)
    old, new = np.column_stack([smooth, rare]), np.column_stack([3 * smooth + 1, 4 * common - 1])
    mapping = FeatureMap.between(new, old, np.zeros(2), np.ones(2))
    assert_allclose(mapping(np.array([[1.0, -1], [7, 3]]), np.arange(2)), [[0, 0], [2, 1]])
    assert_allclose(PooledMap.between(2 * old + 5, old)(np.array([5.0, 12]), None), [0, 3.5])
