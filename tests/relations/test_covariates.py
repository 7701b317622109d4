import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

import mvtensor as mvt
from mvtensor.core.data import as_data
from mvtensor.core.data.rows import loaded

RNG = np.random.default_rng(0)
CLASSES, PURITY = np.arange(240) % 3, RNG.random(240)
CLEAN = RNG.normal(size=(240, 40)) + 0.8 * RNG.normal(size=(3, 40))[CLASSES]
TABLE = CLEAN + 15 * np.outer(PURITY, RNG.normal(size=40))
IDS = [f"p{i}" for i in range(240)]
FACTS = pd.DataFrame({"purity": PURITY, "sex": RNG.choice(["f", "m"], 240)}, IDS)


def fit(views, regress_out, method=mvt.MultiViewClustering):
    return method(3, random_state=0).fit(views, regress_out=regress_out)


def residuals(view, regress_out):
    model = mvt.MultiViewClustering(scaling=None)
    return model._tables(as_data([view]), None, regress_out=regress_out)[0].views[0]


@pytest.mark.parametrize("method", [mvt.MultiViewClustering, mvt.DTCMVSC, mvt.SLRMVTC])
def test_a_covariate_no_longer_makes_the_clusters(method):
    assert ari(CLASSES, fit([TABLE], FACTS.reset_index(drop=True), method).labels_) > 0.95


def test_the_residuals_are_those_of_least_squares_wherever_the_view_lives(tmp_path):
    terms = np.column_stack([PURITY - PURITY.mean()])
    expected = TABLE - terms @ np.linalg.lstsq(terms, TABLE)[0]
    np.save(tmp_path / "view.npy", TABLE)
    on_disk = np.load(tmp_path / "view.npy", mmap_mode="r")
    for view in (
        TABLE,
        on_disk,
        sparse.csr_array(TABLE),
        da.from_array(TABLE),
        torch.tensor(TABLE),
    ):
        np.testing.assert_allclose(loaded(residuals(view, PURITY)), expected, atol=1e-9)
    assert not isinstance(residuals(on_disk, PURITY), np.ndarray)


def test_missing_cells_do_not_keep_the_covariate():
    gaps = np.random.default_rng(1).random(TABLE.shape) < 0.3
    found = residuals(np.where(gaps, np.nan, TABLE), PURITY)
    for part in (np.where(gaps, np.nan, found), np.where(gaps, found, np.nan)):
        assert pd.DataFrame(part).apply(pd.Series(PURITY).cov).abs().max() < 1e-9


def test_a_wide_sparse_view_is_not_made_dense():
    rng = np.random.default_rng(0)
    rates = np.full((240, 3000), 0.02)
    rates[:, :300] += 0.2 * (np.arange(300) // 100 == CLASSES[:, None])
    rates[:, 300:700] += 1.5 * np.where(np.arange(400) % 2, PURITY[:, None], 1 - PURITY[:, None])
    model = fit([sparse.csr_array(rng.poisson(rates * 0.8))], PURITY)
    assert model._relations_.widths == [200]
    assert ari(CLASSES, model.labels_) > 0.95


def test_covariates_are_matched_by_id_in_the_fit_and_for_new_samples(tmp_path):
    table = pd.DataFrame(TABLE, IDS)
    mvt.save(fit([table[:150]], FACTS[::-1]), tmp_path / "model.npz")
    model, new = mvt.load(tmp_path / "model.npz"), table[150:]
    assert ari(CLASSES[150:], model.predict([new], regress_out=FACTS.iloc[::-1, ::-1])) > 0.95
    annotated = mvt.MultiViewData([new.to_numpy()], sample_ids=new.index, annotations=FACTS)
    assert ari(CLASSES[150:], model.predict(annotated)) > 0.95
    with pytest.raises(mvt.InputError, match="The fit removed 'purity', 'sex'"):
        model.predict([new])
    with pytest.raises(mvt.InputError, match="has 'x', but the fit saw only 'f', 'm'"):
        model.predict([new], regress_out=FACTS.assign(sex="x"))
    assert mvt.explain.stability(model, [table[:150]], n_resamples=1)["stability"].min() > 0.9
    assert mvt.explain.markers(model, [table[:150]])["effect"].abs().min() > 1


def test_only_a_covariate_that_coincides_with_the_clusters_is_named():
    stage = pd.DataFrame({"stage": CLASSES + RNG.normal(0, 0.1, 240), "purity": PURITY})
    ordered = CLEAN + 1.5 * CLASSES[:, None]
    with pytest.warns(mvt.MvtensorWarning, match="covariate 'stage' coincides with clusters"):
        residuals(ordered, stage)
    with warnings.catch_warnings(action="error"):
        residuals(TABLE, PURITY)


@pytest.mark.parametrize(
    ("first", "message"),
    [(np.nan, "no value for 1 of the 240"), (">89", "also holds '>89'"), (-999, "holds '-999'")],
)
def test_a_covariate_with_a_gap_or_a_code_is_refused(first, message):
    with pytest.raises(mvt.InputError, match=message):
        residuals(TABLE, pd.DataFrame({"age": [first, *(30 + 50 * PURITY[1:])]}))


def test_ids_are_no_covariate():
    with pytest.raises(mvt.InputError, match="text with 240 different values"):
        residuals(TABLE, pd.Series(IDS))
