import numpy as np
import pandas as pd
import pytest

import mvtensor as mvt
from mvtensor.core.data.vocabulary import outcome_columns
from mvtensor.methods.pitfalls import batch_notices

GENES = [f"G{j}" for j in range(300)]


@pytest.mark.parametrize(
    "outcomes",
    [
        ["time", "event"],
        ["OS", "OS.time", "PFI.time"],
        ["OS_MONTHS", "DFS_STATUS"],
        ["days_to_death", "days_to_last_follow_up"],
        ["last_contact_days_to"],
        ["Overall Survival (Months)"],
        ["futime", "fustat"],
        ["SurvTime"],
        ["Survival", "Death"],
        ["_TIME_TO_EVENT"],
        ["5-year survival"],
        ["daystodeath", "daystolastfollowup"],
        ["t.dfs", "e.dfs"],
        ["duration", "observed"],
        ["tte", "CNSR"],
    ],
)
def test_outcomes_are_known_by_their_names(outcomes):
    assert outcome_columns(["age", *outcomes, "er_status"]) == outcomes
    assert outcome_columns([*GENES, *outcomes]) == outcomes


@pytest.mark.parametrize(
    "names",
    [
        ["time", "x", "y"],
        ["year", "month", "day"],
        ["OS9", "DSS1", "EFS", "FOS"],
        ["HALLMARK_CELL_DEATH", "er_status", "age_years"],
        [*GENES, "death", "time", "event", *GENES],
    ],
)
def test_genes_words_and_clocks_are_no_outcomes(names):
    assert outcome_columns(names) == []


def test_a_lone_time_counts_beside_a_status_or_in_a_clinical_table():
    assert outcome_columns(["time", "age"], beside=["status"]) == ["time"]
    assert outcome_columns(["time", "age"], view="clinical") == ["time"]


@pytest.mark.parametrize("make", [mvt.MultiViewClustering, mvt.DTCMVSC])
def test_a_fit_leaves_out_outcomes_and_warns_of_those_that_are_kept(make, tables):
    extra = tables["lipids"].set_axis(["time", "event", "age", "bmi"], axis=1)
    with pytest.warns(mvt.MvtensorWarning, match="'extra'.*'time', 'event' became annotations"):
        assert make(3).fit(tables | {"extra": extra}).feature_names_[-1] == ["age", "bmi"]
    with pytest.warns(mvt.MvtensorWarning, match="'extra'.*'time', 'event'.*by construction"):
        make(3).fit(mvt.as_data(tables | {"extra": extra}, keep="extra"))


def test_only_a_technical_annotation_that_the_clusters_repeat_is_named():
    rng = np.random.default_rng(0)
    types, batches = rng.integers(3, size=(2, 300))
    facts = pd.DataFrame(
        {
            "sample_type": types,
            "sample": np.arange(300),
            "plate": rng.integers(50, size=300),
            "rna:SeqRun": batches,
        }
    )
    assert batch_notices(types, facts) == batch_notices(0 * types, facts) == []
    for labels in (batches, 3 * types + batches, batches > 0):
        (notice,) = batch_notices(labels, facts)
        assert "--batch 'rna:SeqRun'" in notice
        assert "also" not in notice
