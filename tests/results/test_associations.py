from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mvtensor import explain


def test_each_type_gets_its_test_and_rows_are_matched_by_id(model, clinical, truth):
    facts = clinical.assign(
        older=clinical["age"].astype(str).mask(clinical["age"] > 80, ">80"),
        stage=pd.Categorical(clinical["grade"], ["low", "high"], ordered=True),
        seen=pd.to_datetime(clinical["age"], unit="D"),
        plate=np.arange(120) % 4,
        rare=["x", "[Not Available]"] + ["y"] * 118,
        name=clinical.index,
        cancer="BRCA",
        empty=np.nan,
    )
    table = explain.associations(model, facts)
    assert table.index.tolist() == facts.columns.tolist()
    by_test = {test: set(names) for test, names in table.groupby("test").groups.items()}
    assert by_test["Kruskal-Wallis"] == {"time", "age", "older", "stage", "seen"}
    assert by_test["chi-square"] == {"event", "sex", "grade", "plate"}
    assert by_test["none"] == {"name", "cancer", "empty"}
    assert table.loc["rare", "n"] == 119
    assert table.loc["grade", "effect"] == pytest.approx(1, abs=0.01)
    ages = [ages for _, ages in clinical["age"].groupby(truth)]
    assert table["p"][["age", "seen"]].tolist() == pytest.approx([stats.kruskal(*ages).pvalue] * 2)
    tested = table.dropna(subset="p")
    np.testing.assert_allclose(tested["q"], stats.false_discovery_control(tested["p"]))
    assert "censoring" in table.loc["time", "note"]


@pytest.mark.parametrize("kind", ["skewed", "even", "rare levels"])
def test_a_twentieth_of_random_annotations_pass(kind, monkeypatch):
    monkeypatch.setattr("mvtensor.explain.association._MOST_TABLES", 199)
    rng, shape = np.random.default_rng(0), (150, 500)
    model = SimpleNamespace(labels_=np.repeat(range(4), [80, 40, 26, 4]))
    values = {
        "skewed": lambda: rng.lognormal(0, 2, shape),
        "even": lambda: rng.choice(["F", "M"], shape),
        "rare levels": lambda: rng.choice([*"abcde"], shape, p=[0.8, 0.1, 0.06, 0.02, 0.02]),
    }[kind]()
    table = explain.associations(model, pd.DataFrame(values))
    assert 0.025 < np.mean(table["p"] < 0.05) < 0.075
    assert table["effect"].median() < 0.05


def test_the_floor_of_a_monte_carlo_p_value_does_not_bury_the_strongest():
    labels, rng = np.repeat(range(4), [200, 150, 100, 4]), np.random.default_rng(0)
    facts = {"age": labels + rng.normal(0, 2, 454), "noise": rng.random(454)}
    table = explain.associations(
        labels, pd.DataFrame(facts | {"type": np.array([*"abcd"])[labels]})
    )
    assert table["p"].idxmin() == "age"
    assert table["rank"].to_dict() == {"type": 1, "age": 2, "noise": 3}


def test_an_annotation_that_was_a_feature_is_marked(model, tables):
    assert "also a feature" in explain.associations(model, tables["genes"]["gene_a"])["note"].item()


def test_markers_are_tested_by_rank_or_exactly(fit, tables, truth):
    mutated = pd.DataFrame({"TP53": (truth == "a") & (np.arange(120) % 2 == 0)}).astype(int)
    views = tables | {"mutations": mutated}
    model = fit(views, n_clusters=3)
    cluster = np.bincount(model.labels_[truth == "a"]).argmax()
    inside = model.labels_ == cluster
    table = explain.markers(model, views, n_features=9).set_index(["cluster", "feature"])
    gene = tables["genes"]["gene_a"]
    expected = {
        "gene_a": ["Wilcoxon", stats.mannwhitneyu(gene[inside], gene[~inside]).pvalue],
        "TP53": ["Fisher", stats.fisher_exact(pd.crosstab(inside, mutated["TP53"])).pvalue],
    }
    for name, (test, p) in expected.items():
        assert table.loc[(cluster, name), ["test", "p"]].tolist() == [
            test,
            pytest.approx(p, rel=1e-6, abs=0),
        ]
    genes = table.query("view == 'genes'")
    np.testing.assert_allclose(genes["q"], stats.false_discovery_control(genes["p"]))
    few = explain.markers(model, views, n_features=1).set_index(["cluster", "feature"])
    assert (few["q"] >= table["q"][few.index] * (1 - 1e-9)).all()
