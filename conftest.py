"""The setting in which every test and every docstring's example runs."""

import os
from pathlib import Path

import matplotlib as mpl
import pytest

DATA = Path(os.environ.get("MVTENSOR_TEST_DATA", Path(__file__).parents[1] / "shared" / "data"))

mpl.use("agg")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which cannot be shipped with the project."""
    if not DATA.is_dir():
        pytest.skip("needs the public data sets: set MVTENSOR_TEST_DATA")
    return DATA


@pytest.fixture
def named_sets(shared_data, monkeypatch):
    """Public sets load by name from that folder, so that no test needs the network."""
    monkeypatch.setenv("MVTENSOR_DATA", str(shared_data))


@pytest.fixture(autouse=True)
def _examples_leave_nothing_behind(request):
    if not isinstance(request.node, pytest.DoctestItem):
        yield
        return
    from matplotlib import pyplot

    request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
    if any("datasets.load" in example.source for example in request.node.dtest.examples):
        request.getfixturevalue("named_sets")
    yield
    pyplot.close("all")


def pytest_addoption(parser):
    parser.addoption("--redraw", action="store_true", help="replace the tutorials' pictures")
