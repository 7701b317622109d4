"""Files that earlier releases wrote must load, and predict the same, for ever."""

from pathlib import Path

import numpy as np
import pytest

import mvtensor as mvt

MODELS = Path(__file__).parent / "models"
PATHS = sorted(path for path in MODELS.glob("v*/*.npz") if len(path.suffixes) == 1)


@pytest.mark.parametrize("version", sorted({path.parent.name for path in PATHS}))
def test_each_version_has_its_files(version):
    names = {type(mvt.load(path)).__name__ for path in PATHS if path.parent.name == version}
    assert names >= {"MultiViewClustering", "DTCMVSC", "SLRMVTC"}


@pytest.mark.filterwarnings("ignore:Missing cells were filled")
@pytest.mark.parametrize("path", PATHS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_file_loads_and_predicts_the_same(path):
    model = mvt.load(path)
    with np.load(path.with_suffix(".expected.npz")) as archive:
        expected = dict(archive)
    np.testing.assert_array_equal(model.labels_, expected["fitted_labels"])
    assert model.sample_ids_[7] == "007"
    assert model.reading_options_ == {}
    if "labels" in expected:
        found = model.assign({name: expected[name] for name in model.view_names_})
        np.testing.assert_array_equal(found.labels, expected["labels"])
        np.testing.assert_allclose(found.confidence, expected["confidence"], atol=1e-3)
        np.testing.assert_allclose(found.embedding, expected["embedding"], atol=1e-3)
