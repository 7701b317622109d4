"""A clinical column as people write it gives the clean column's result, or is refused by name."""

import numpy as np
import pandas as pd
import pytest

import mvtensor as mvt
from mvtensor import explain
from mvtensor.explain.columns import read_column

AGES = np.arange(40.0, 91)
TEXTS = [f"{age:g}" for age in AGES]
SOME_UNKNOWN = [np.nan, np.nan, *AGES[2:]]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ([*TEXTS[:-1], ">89"], AGES),
        ([*TEXTS[:-1], "90+"], AGES),
        (["≤ 40", *TEXTS[1:-1], "90 or older"], AGES),
        ([f"{text} years" for text in TEXTS], AGES),
        ([f"{text}%" for text in TEXTS], AGES),
        (["$1200.5", "$1,300", "900", "-$4", "7 $"], [1200.5, 1300, 900, -4, 7]),
        (["-999", "Unknown", *TEXTS[2:-1], ">89"], SOME_UNKNOWN),
    ],
)
def test_numbers_in_text(written, meant, dtype):
    found = read_column(pd.Series(written, dtype=dtype))
    assert found.kind == "amounts"
    np.testing.assert_array_equal(found.values, meant)


@pytest.mark.parametrize("codes", [(-999, -999), (-9, -1), (999, 998), (-99, 9999), (-999.9, 888)])
def test_codes_for_unknown(codes):
    found = read_column(pd.Series([*codes, *AGES[2:]]))
    np.testing.assert_array_equal(found.values, SOME_UNKNOWN)
    assert "code for unknown" in found.notes[0]


@pytest.mark.parametrize(
    "values",
    [[*AGES, 99], [-1, 0, 1, 2], [-1, 1], range(-9, 30), [0, 1, 2, 3, 9], [5, 700, 999], [8, 9]],
)
def test_a_number_among_its_like_is_no_code(values):
    assert read_column(pd.Series(values)).values.tolist() == list(values)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    ("written", "n_levels"),
    [
        (["male", "Male", "MALE ", "M", "female", "F", "-999"], 2),
        (["Stage II", "stage_ii", "STAGE  II", "Stage III"], 2),
        (["ER+", "ER-", "er+"], 2),
        (["AA", "Aa", "aa"], 3),
        (["0", "1+", "2+", "3+"], 4),
        (["<50", "50-65", ">65"], 3),
        (["1", "1a", "2", "X"], 4),
    ],
)
def test_spellings_of_one_category_are_one(written, n_levels, dtype):
    found = read_column(pd.Series(written * 5, dtype=dtype))
    assert (found.kind, found.values.nunique()) == ("categories", n_levels)


def test_a_messy_table_gives_the_clean_tables_results(truth, clinical):
    clean = clinical[["age", "sex"]].assign(age=clinical["age"].clip(upper=76))
    clean.loc["s001", "age"] = np.nan
    ages = clean["age"].fillna(-999).astype(int).astype(str).replace("76", ">75")
    messy = clean.assign(
        age=ages, sex=clean["sex"].mask(clean.index < "s020", clean["sex"].str.lower())
    )
    outcome = truth, clinical["time"], clinical["event"]
    first, second = (explain.survival(*outcome, adjust=t, n_permutations=0) for t in (clean, messy))
    pd.testing.assert_frame_equal(first.hazard_ratios, second.hazard_ratios)
    assert "In 'age', '>75' was read as 76." in second.notices
    assert explain.associations(truth, clean)["p"].equals(explain.associations(truth, messy)["p"])

    messy.loc["s002", "age"] = "6 months"
    assert "'6 months' is no number" in explain.associations(truth, messy).loc["age", "note"]
    with pytest.raises(mvt.InputError, match="'age', which has '6 months'"):
        explain.survival(*outcome, adjust=messy)
