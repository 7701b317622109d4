from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff

import mvtensor as mvt
from mvtensor import explain
from mvtensor.explain.outcomes.coding import says_event
from mvtensor.explain.outcomes.logrank import statistics

# Freireich's leukaemia trial, whose results every textbook prints: weeks in remission.
PLACEBO = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
RELAPSED = [6, 6, 6, 7, 10, 13, 16, 22, 23]
CENSORED = [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
WEEKS, EVENTS = np.array(PLACEBO + RELAPSED + CENSORED), np.repeat([1, 0], [30, 12])
TRIAL = SimpleNamespace(labels_=np.repeat([0, 1], 21))


def survival(labels, time, event, **options):
    model = SimpleNamespace(labels_=np.asarray(labels))
    return explain.survival(model, time, event, **({"n_permutations": 0} | options))


def test_the_textbook_trial():
    result = explain.survival(TRIAL, WEEKS, EVENTS, reference=1)
    assert (result.statistic, result.p_value) == pytest.approx((16.79, 4.17e-5), rel=1e-3)
    assert result.permutation_p_value <= 3e-4
    assert result.clusters.to_numpy()[:, :3].tolist() == [[21, 21, 8], [21, 9, 23]]
    ratio = result.hazard_ratios.loc[0, ["hazard_ratio", "lower", "upper"]]
    assert ratio.tolist() == pytest.approx([4.817, 2.147, 10.81], rel=1e-3)
    week = result.curves.set_index(["cluster", "time"]).loc[1, 10]
    assert week.tolist() == pytest.approx([0.7529, 0.5032, 0.8894, 15, 1, 1], abs=1e-4)
    assert result.at_risk([0, 10, 23, 36]).to_numpy().tolist() == [[21, 8, 1, 0], [21, 15, 6, 0]]


def test_the_survival_statistics_agree_with_r():
    """The numbers are from R's survival 3.5-3: survfit, survdiff, coxph, cox.zph and anova."""
    i = pd.Series(range(90))
    time, event = i * 37 % 23 // (1 + i % 3) + i % 5, i * 7 % 10 < 7
    adjust = pd.DataFrame({"a": 40 + i * 11 % 31 - 2 * (i % 5), "b": i % 4 == 0})
    result = explain.survival(i % 3, time, event, adjust=adjust, n_permutations=0)
    assert result.clusters.to_numpy()[:, 2:].tolist() == [[15, 9, 21], [9, 5, 12], [6, 4, 9]]
    expected = {
        "pairs": (result.pairwise["statistic"], [8.22475373, 15.77359451, 3.63267422]),
        "ratios": (
            result.hazard_ratios["upper"].dropna(),
            [5.8193124, 10.592696, 1.0430795, 1.9150763],
        ),
        "drift": (result.proportional_hazards["p"], [0.7287768, 0.5634110, 0.6071209, 0.8782082]),
        "added": (
            [result.likelihood_ratio, result.likelihood_ratio_p_value],
            [19.114876, 7.067363e-5],
        ),
        "order": (
            [result.concordance, result.concordance_without_clusters],
            [0.6692995, 0.5369162],
        ),
    }
    for name, (found, in_r) in expected.items():
        np.testing.assert_allclose(found, in_r, rtol=1e-6, err_msg=name)
    resting = survival([0] * 4 + [1] * 4, [1, 2, 5, 9] * 2, [1, 1, 1, 1, 1, 1, 0, 0])
    assert resting.clusters["median"].tolist() == [3.5, 2]


def test_curves_that_cross_are_flagged():
    time = np.concatenate([np.arange(40, 80), np.arange(1, 21), np.arange(100, 120)])
    assert (
        "not proportional for 'cluster'" in survival(np.arange(80) // 40, time, [1] * 80).notices[0]
    )


def test_another_unit_and_a_cutoff():
    weeks = pd.Series(WEEKS, name="WEEKS_IN_REMISSION")
    result = survival(TRIAL.labels_, weeks, EVENTS, show_in="days", cutoff=70)
    by_hand = survival(TRIAL.labels_, WEEKS.clip(max=10) * 7, EVENTS * (WEEKS <= 10))
    pd.testing.assert_frame_equal(result.curves, by_hand.curves)
    assert result.p_value == by_hand.p_value
    assert mvt.plots.survival(result).get_xlabel() == "Days"
    with pytest.raises(mvt.InputError, match="--time-unit"):
        survival(TRIAL.labels_, WEEKS, EVENTS, show_in="years")
    guessed = survival(TRIAL.labels_, WEEKS * 365.25, EVENTS, show_in="years")
    assert guessed.clusters["median"].tolist() == pytest.approx([8, 23])
    assert "taken to be in days" in guessed.notices[0]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_another_tools_labels_are_matched_by_id_and_keep_their_names(dtype, model, clinical, truth):
    outcome = clinical["time"], clinical["event"]
    result = explain.survival(truth.astype(dtype), *outcome, reference="c", n_permutations=0)
    assert result.p_value == pytest.approx(explain.survival(model, *outcome).p_value)
    assert result.clusters["n"].to_dict() == {"a": 50, "b": 40, "c": 30}
    assert result.hazard_ratios.set_index("level")["note"]["c"] == "reference"
    assert result.at_risk([0])[0].to_dict() == {"a": 50, "b": 40, "c": 30}
    assert mvt.plots.hazard_ratios(result).get_yticklabels()[0].get_text() == "a"
    related = explain.associations(truth.astype(dtype).mask(truth.index < "s010"), clinical)
    assert related.loc["grade", ["n", "rank"]].tolist() == [110, 1]


def test_labels_follow_the_rows_of_a_sorted_table():
    table = pd.DataFrame({"cluster": TRIAL.labels_, "time": WEEKS, "event": EVENTS})
    moved = table.sort_values("time")
    result = explain.survival(table["cluster"], moved["time"], moved["event"], n_permutations=0)
    assert result.statistic == pytest.approx(16.79, rel=1e-3)


def test_series_are_matched_by_id_and_adjustments_agree_with_statsmodels(model, clinical, truth):
    facts = clinical.assign(age=clinical["age"].mask(clinical.index == "s000"))
    result = explain.survival(model, facts["time"], facts["event"], adjust=facts[["age", "sex"]])
    table = facts.loc[truth.index].assign(cluster=model.labels_)
    assert result.statistic == pytest.approx(survdiff(table.time, table.event, table.cluster)[0])
    ratios, table = result.hazard_ratios.query("note == ''"), table.dropna()
    design = [table[v] if level is None else table[v] == level for v, level in ratios.values[:, :2]]
    expected = PHReg(table.time + 1, np.array(design, float).T, table.event, ties="efron").fit()
    np.testing.assert_allclose(ratios[["lower", "upper"]], np.exp(expected.conf_int()), rtol=1e-5)
    assert len(ratios) == 4
    assert "leaves out 1 more, for an unknown 'age'" in result.notices[0]


def test_shuffles_use_the_same_statistic():
    rng = np.random.default_rng(0)
    time, event, codes = (
        rng.integers(15, size=60),
        rng.integers(2, size=60),
        rng.integers(4, size=(5, 60)),
    )
    expected = [survdiff(time, event, row)[0] for row in codes]
    np.testing.assert_allclose(statistics(time, event, codes), expected, rtol=1e-6)


def test_the_permutation_p_value_does_not_flatter_a_small_cluster():
    # One sample of 100 dies first. That happens to any one sample once in 100 times.
    result = survival(np.arange(100) == 0, np.arange(1, 101), np.ones(100), n_permutations=9999)
    assert result.p_value < 1e-20
    assert result.permutation_p_value == pytest.approx(0.01, rel=0.3)
    assert "permutation p-value" in result.notices[0]


@pytest.mark.parametrize(
    ("alive", "dead"),
    [
        (False, True),
        ("0", "1.0"),
        ("Alive", "Dead"),
        ("0:LIVING", "1:DECEASED"),
        ("0:DiseaseFree", "1:Recurred/Progressed"),
        ("0:ALIVE OR DEAD TUMOR FREE", "1:DEAD WITH TUMOR"),
        ("no", " YES"),
        ("censored", "event"),
        ("No relapse", "Relapse"),
    ],
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_clear_codings_are_read_and_unknown_values_left_out(alive, dead, dtype):
    event = pd.Series([[alive, dead][e] for e in EVENTS] + ["[Not Available]", None], dtype=dtype)
    result = survival([*TRIAL.labels_, 0, 1], [*WEEKS, 5, 5], event)
    assert result.statistic == pytest.approx(16.79, rel=1e-3)
    assert "2 of the 44" in result.notices[0]


@pytest.mark.parametrize(
    ("name", "alive", "dead"),
    [
        ("status", 1, 2),
        ("censored", 1, 0),
        ("is_alive", "yes", "no"),
        ("fate", "A", "D"),
        ("status", "1:LIVING", "0:DECEASED"),
        ("disease_free", "Yes", "No"),
        ("alive", "1:Yes", "0:No"),
        ("flag", 0, 1),
    ],
)
def test_an_unclear_coding_is_refused_by_name_until_it_is_spelt_out(name, alive, dead):
    event = pd.Series(np.where(EVENTS, dead, alive), name=name)
    with pytest.raises(mvt.InputError, match=f"'{name}' holds.*'{dead}'.*--event-value"):
        survival(TRIAL.labels_, WEEKS, event)
    result = survival(TRIAL.labels_, WEEKS, event, event_value=str(dead))
    assert result.statistic == pytest.approx(16.79, rel=1e-3)


def test_one_and_zero_are_read_only_under_a_name_that_says_event():
    clear = (
        "event status OS OS.event os_status fustat DEATH_EVENT isDead deceased PFI relapse "
        "relapse_free_survival_event overall_survival_status death_from_cancer "
        "bcr_event clinical:event osevent"
    )
    unclear = (
        "disease_free relapse_free isalive OSCNSR CNSR event_free EventFree no_event not_dead "
        "vital_status survival overall_survival survived outcome flag remission_status noevent "
        "freedom_from_relapse death_censored alive_or_dead disease_free_status dfs_cens x"
    )
    assert [name for name in clear.split() if not says_event(name)] == []
    assert [name for name in unclear.split() if says_event(name)] == []


@pytest.mark.parametrize("written", [1, "Dead", True])
def test_an_event_column_with_blanks_for_the_censored_is_refused_until_that_is_said(written):
    event = pd.Series(written, range(42)).where(EVENTS > 0)
    with pytest.raises(mvt.InputError, match=r"'event' holds.* 12 samples, nothing"):
        survival(TRIAL.labels_, WEEKS, event)
    result = survival(TRIAL.labels_, WEEKS, event, event_value=written)
    assert result.statistic == pytest.approx(16.79, rel=1e-3)


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        (EVENTS, WEEKS, "time comes before"),
        (WEEKS - 2, EVENTS, "negative for '0', '1'"),
        (["soon", *WEEKS[1:]], EVENTS, "holds 'soon'"),
        (pd.to_datetime(WEEKS), EVENTS, "dates"),
        (np.where(EVENTS, WEEKS, np.nan), EVENTS, "empty for 12 of the 12 censored"),
        ([">30", *WEEKS[1:]], EVENTS, "holds '>30'"),
        (WEEKS, 0 * EVENTS, "No sample"),
        (WEEKS[1:], EVENTS, "41 rows for 42"),
        ("weeks", EVENTS, "a value for each sample"),
    ],
)
def test_bad_columns_are_named(time, event, message):
    with pytest.raises(mvt.InputError, match=message):
        survival(TRIAL.labels_, time, event)


def test_a_ratio_that_the_data_cannot_give_has_a_reason():
    labels, time, event = [*TRIAL.labels_, 2, 2, 3], [*WEEKS, 30, 40, 0.5], [*EVENTS, 0, 0, 0]
    result = survival(labels, time, event, n_permutations=99)
    assert result.degrees_of_freedom == 2
    assert result.hazard_ratios["note"].tolist() == ["reference", "", "no events", "no events"]
    assert result.hazard_ratios["hazard_ratio"][1] == pytest.approx(1 / 4.817, rel=1e-3)
    apart = survival([0] * 6 + [1] * 5, range(1, 12), [1] * 11)
    assert apart.hazard_ratios["note"].tolist() == ["reference", "unbounded"]
    twice = survival(TRIAL.labels_, WEEKS, EVENTS, adjust=pd.Series(TRIAL.labels_, name="arm"))
    assert twice.hazard_ratios["p"].isna().all()
    assert "cannot tell the clusters" in twice.notices[0]
    assert np.isnan(survival(0 * EVENTS, WEEKS, EVENTS, n_permutations=9).p_value)


@pytest.mark.filterwarnings("ignore:View 'extra'")
def test_an_outcome_that_was_a_feature_is_refused_under_any_name(fit, tables, clinical):
    outcome = clinical["time"], clinical["event"]
    views = tables | {"extra": clinical[["age", "event"]]}
    with pytest.raises(mvt.InputError, match="'event' is also a feature of the view 'extra'"):
        explain.survival(fit(views), *outcome)
    for copy in (clinical["time"][5:] / 30.4, np.log1p(clinical["time"]), 2 - clinical["event"]):
        views = tables | {"extra": pd.DataFrame({"age": clinical["age"], "v2": copy})}
        with pytest.raises(mvt.InputError, match=f"'{copy.name}' is also the feature 'v2'"):
            explain.survival(fit(views), *outcome, views=views)
    views = tables | {"extra": clinical[["age", "time"]].set_axis(["age", "PFS_DAYS"], axis=1)}
    with pytest.warns(mvt.MvtensorWarning, match="made from 'PFS_DAYS'"):
        explain.survival(fit(mvt.as_data(views, keep="PFS_DAYS")), *outcome)


def test_another_cohort_is_tested_in_the_clusters_that_it_was_assigned(model, tables, clinical):
    new = model.assign({name: table[::2] for name, table in tables.items()})
    result = explain.survival(new, clinical["time"], clinical["event"])
    assert result.clusters["n"].sum() == 60
    assert result.p_value < 0.01


def test_another_cohort_keeps_the_fits_reference(model, tables, clinical, truth, cluster_of):
    rows = (truth != "a") | (np.arange(120) % 4 == 0)
    new = model.assign({name: table[rows] for name, table in tables.items()})
    result = explain.survival(new, clinical["time"], clinical["event"], n_permutations=0)
    assert result.reference == cluster_of["a"] == result.clusters["n"].idxmin()
