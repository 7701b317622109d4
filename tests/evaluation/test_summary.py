import json

import numpy as np
import pandas as pd
import pytest

from mvtensor.bench.summary import SCORES, mean_ranks, order_effects
from mvtensor.bench.tables import (
    Best,
    TextTable,
    accuracy_matrix,
    as_latex,
    as_markdown,
    tables_of,
    warnings_of,
)
from mvtensor.evaluation import summarize


def runs(
    method, accuracies, dataset="A", order="shuffled", criteria=None, labels=False, **settings
):
    """Rows of results.csv; an accuracy of None is a time-out."""
    return [
        {
            **{"dataset": dataset, "method": method, "order": order, "run": run},
            **dict.fromkeys(SCORES, np.nan if acc is None else acc),
            **{"seconds": 2.0, "cpu_seconds": 3.0, "peak_memory_mb": 5.0},
            "status": "timeout" if acc is None else "ok",
            "criterion": criteria[run] if criteria else np.nan,
            "chosen_with_labels": labels,
            "settings": json.dumps({"fixed": 1, **settings}),
        }
        for run, acc in enumerate(accuracies)
    ]


def summary_of(*parts):
    return summarize(pd.DataFrame([row for part in parts for row in part]))


def test_the_two_picks_from_a_grid_are_kept_apart():
    summary = summary_of(
        runs("m", [0.9, 0.7], criteria=[0.1, 0.5], rank=1),
        runs("m", [0.5, 0.6], criteria=[0.3, 0.4], rank=2),
        runs("m", [1.0, None], criteria=[0.2, np.nan], rank=3),
    ).set_index("picked_by")
    assert summary["acc"].to_dict() == pytest.approx({"labels": 0.8, "criterion": 0.6})
    assert summary.loc["labels", "picked"] == "rank=1"
    assert summary.loc["labels", "acc_std"] == pytest.approx(0.02**0.5)
    assert summary.loc["criterion", ["seconds", "failed", "fits"]].tolist() == [5, 1, 6]


def test_a_grid_that_always_fails_still_has_its_rows():
    summary = summary_of(runs("m", [None], rank=1), runs("m", [None], rank=2))
    assert summary[["finished", "failure"]].to_numpy().tolist() == [[0, "timeout"]] * 2
    assert "2 of 2 fits did not finish" in warnings_of(summary)[0]


def test_ranks_share_ties_put_failures_last_and_leave_out_help_from_labels():
    summary = summary_of(
        *(runs("x", [0.5]), runs("y", [0.5]), runs("z", [0.9])),
        *(runs("x", [0.8], "B"), runs("y", [0.1], "B"), runs("z", [None], "B")),
        runs("best-view", [1.0], labels=True),
        runs("control:row-number", [1.0]),
    )
    ranks = mean_ranks(summary, "shuffled").set_index("method")
    assert ranks["mean_rank"].to_dict() == {"x": 1.75, "z": 2.0, "y": 2.25}
    assert ranks["sets_finished"].to_dict() == {"x": 2, "z": 1, "y": 2}
    rows = tables_of(summary)[0].rows
    assert [row[:2] for row in rows if isinstance(row[3], Best)] == [["A", "z"], ["B", "x"]]
    assert rows[-2][1] == "best-view (chosen with labels)"
    matrix = accuracy_matrix(summary)
    assert matrix.header[:4] == ["Data set", "x", "y", "z"]
    assert matrix.rows[1] == ["B", "80.0", "10.0", "timeout", "", ""]
    assert isinstance(matrix.rows[1][1], Best)


@pytest.mark.parametrize(
    ("filed", "shuffled", "flagged"),
    [
        ([0.80, 0.81], [0.70, 0.71], True),
        ([0.90, 0.70], [0.80, 0.60], False),
        ([0.80, 0.80], [0.78, 0.78], False),
        ([0.42, 0.43], [0.60, 0.65], False),
        ([0.90, 0.70], [0.40, 0.20], True),
        ([0.80], [0.70], False),
        ([0.80], [0.10], True),
    ],
)
def test_a_gap_is_flagged_only_if_seeds_do_not_explain_it(filed, shuffled, flagged):
    summary = summary_of(runs("m", filed, order="filed"), runs("m", shuffled))
    assert order_effects(summary)["depends_on_order"].tolist() == [flagged]
    assert bool(warnings_of(summary)) == flagged


def test_a_gap_that_rounds_to_nothing_has_no_sign():
    summary = summary_of(runs("m", [0.7], order="filed"), runs("m", [0.7001]))
    assert tables_of(summary)[1].rows == [["A", "m", "70.0", "70.0", "0.0", ""]]


def test_filed_rows_alone_carry_a_warning():
    assert "only as filed" in warnings_of(summary_of(runs("m", [0.9], order="filed")))[0]


def test_names_stay_text_in_markdown_and_latex():
    table = TextTable("T", "N", ["Method", "ACC"], [["[a]_1|<b>\n50% _x_", Best("9.0 ± 0.1")]])
    assert r"| \[a\]\_1\|\<b\> 50% \_x\_ | **9.0 ± 0.1** |" in as_markdown(table)
    expected = (
        r"{[}a]\_1\textbar{}\textless{}b\textgreater{} 50\% \_x\_ & \textbf{9.0 $\pm$ 0.1} \\"
    )
    assert expected in as_latex(table)
