"""The cohort's file is not shipped. The tests that read it look for it in MVTENSOR_TEST_COHORT."""

import hashlib
import io
import os
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
import pytest

import mvtensor as mvt
from mvtensor.bench.datasets import cohort

pytest.importorskip("rdata")


def archive(name, content):
    buffer, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w:gz") as packed:
        packed.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture
def served(monkeypatch, tmp_path):
    """The bodies that downloads get, in turn."""
    bodies = []
    monkeypatch.setattr(
        pooch.HTTPDownloader, "__call__", lambda _, url, file, __: file.write(bodies.pop(0))
    )
    monkeypatch.setattr(pooch, "os_cache", lambda project: tmp_path)
    monkeypatch.setattr(pooch.core.time, "sleep", lambda seconds: None)
    monkeypatch.setattr(cohort, "SHA256", hashlib.sha256(b"tumours").hexdigest())
    monkeypatch.setattr(cohort, "read_cohort", Path.read_bytes)
    monkeypatch.delenv("MVTENSOR_DATA", raising=False)
    return bodies


def test_only_the_cohorts_file_is_kept_and_it_is_downloaded_once(served, tmp_path):
    served.append(archive(cohort.MEMBER, b"tumours"))
    assert mvt.datasets.load("ACC") == mvt.datasets.load("acc") == b"tumours"
    assert [path.name for path in tmp_path.iterdir()] == [cohort.FILE]


@pytest.mark.parametrize(
    "body",
    [archive(cohort.MEMBER, b"others"), archive("README", b""), b"<html>"],
    ids=["other bytes", "other files", "no archive"],
)
def test_another_download_is_refused(served, tmp_path, body):
    served += [body] * 3
    with pytest.raises(mvt.MvtensorError, match="checksum of ACC"):
        mvt.datasets.load("ACC")
    assert not list(tmp_path.iterdir())


def test_the_real_file_holds_the_published_tables(shared_data, monkeypatch):
    if not (folder := os.environ.get("MVTENSOR_TEST_COHORT")):
        pytest.skip(f"needs {cohort.FILE}: set MVTENSOR_TEST_COHORT to its folder")
    monkeypatch.setenv("MVTENSOR_DATA", folder)
    data, published = mvt.datasets.load("ACC"), shared_data / "cohorts" / "ACC"
    for name, view, features in zip(data.view_names, data.views, data.feature_names, strict=True):
        expected = pd.read_csv(published / f"{name}.csv.gz", index_col=0)
        found = pd.DataFrame(view, data.sample_ids, features).dropna(how="all")
        assert len(found) == len(expected)
        np.testing.assert_allclose(
            found.loc[expected.index, expected.columns], expected, 1e-4, 1e-4
        )
    clinical = pd.read_csv(published / "clinical.csv", index_col=0).loc[data.sample_ids]
    facts = data.annotations
    assert facts["subtype"].dropna().to_dict() == clinical["subtype"].dropna().to_dict()
    assert facts["event"].tolist() == clinical["event"].tolist()
    assert facts["time"].corr(clinical["time"]) > 0.95
