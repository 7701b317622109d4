"""An estimator from elsewhere, which sets nothing but `labels_`, gets the results that apply."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import mvtensor as mvt
from mvtensor import explain
from mvtensor.cli import results
from mvtensor.core.data import as_data
from mvtensor.explain.clustering import Clustering
from mvtensor.explain.study import Plan


class HighestGene(BaseEstimator):
    """Labels the samples 7, -1 or 30, by which of the first three columns is highest."""

    def fit(self, views):
        self.labels_ = np.array([7, -1, 30])[views[0][:, :3].argmax(axis=1)]
        return self


@pytest.fixture(scope="module")
def plain(tables):
    return HighestGene().fit([table.to_numpy() for table in tables.values()])


def test_tables_keep_its_own_labels(plain, tables, truth):
    assert explain.cluster_sizes(plain)["size"].to_dict() == {-1: 40, 7: 50, 30: 30}
    markers = explain.markers(plain, tables).groupby("cluster")["feature"].first()
    assert markers.to_dict() == {-1: "gene_b", 7: "gene_a", 30: "gene_c"}
    agreement = explain.view_agreement(plain, tables).set_index(["view", "cluster"])
    assert agreement.loc[("lipids", 30), "confused_with"] == -1
    assert explain.stability(plain, tables)["lowest"].to_dict() == {-1: 1, 7: 1, 30: 1}
    assert explain.confusion(plain, truth).idxmax(axis=1).to_dict() == {"a": 7, "b": -1, "c": 30}


def test_what_it_lacks_is_named(plain, tables):
    with pytest.raises(mvt.InputError, match="embedding_"):
        explain.sample_map(plain)
    with pytest.raises(mvt.InputError, match="confidence_"):
        explain.least_certain(plain, tables)


def test_the_files_and_sections_that_apply_are_written(plain, tables, truth, tmp_path):
    data = as_data(tables)
    data.labels = truth.to_numpy()
    fit, plan = Clustering.of(plain, data), Plan(in_depth=False, n_resamples=1)
    written = results.write_fit(tmp_path, fit, data, plan, results.Outputs(), command="mvtensor")
    results.write_summary(tmp_path, written.summary, [])
    assert {p.name for p in tmp_path.iterdir()} == {"labels.csv", "summary.json", "report.html"}
    labels = pd.read_csv(tmp_path / "labels.csv", index_col=0)
    assert labels.to_dict() == {"cluster": truth.map({"a": 7, "b": -1, "c": 30}).to_dict()}
    summary = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["n_clusters"], summary["cluster_sizes"]) == (2, [50, 30])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    sections = re.findall(r'<section id="(\w+)"', page)
    assert sections == ["found", "views", "markers", "scores", "settings"]
    assert "120 samples in 2 clusters" in page
    assert "confidence" not in page
