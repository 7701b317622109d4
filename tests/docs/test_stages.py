"""The architecture page's example of changing the default's stages."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import mvtensor as mvt
from mvtensor.methods.default import Fuse, Link

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def example():
    names = {}
    exec(re.search(r"```python\n(# stages\.py\n.*?)```", PAGE, re.DOTALL)[1], names)
    return names


def test_a_stage_runs_alone(example):
    links, labels = example["graph"].tocoo(), example["data"].labels
    assert set(links.data) <= {0, 1}
    assert (labels[links.row] == labels[links.col]).mean() > 0.9


@pytest.mark.parametrize("usual", [{"link": Link()}, {"fuse": Fuse()}], ids=["link", "fuse"])
def test_each_change_reaches_the_fit(example, usual):
    model, data = example["model"], example["data"]
    other = clone(model).set_params(stages=replace(model.stages, **usual)).fit(data)
    assert mvt.metrics.score(data.labels, model.labels_)["acc"] > 0.95
    assert not np.allclose(other.embedding_, model.embedding_, atol=1e-3)


def test_a_loaded_model_needs_no_stages_to_place_samples(example, tmp_path):
    model, data, batch = example["model"], example["data"], ["new"] * 200
    mvt.save(model, tmp_path / "model.npz")
    loaded = mvt.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(data), model.labels_)
    with pytest.raises(mvt.InputError, match="set_params"):
        loaded.fit(data)
    aligned = loaded.assign(data, batch=batch)
    np.testing.assert_array_equal(aligned.labels, model.assign(data, batch=batch).labels)
