"""Every public call, on every model that a release wrote. `make_files.py` made them."""

import inspect
import warnings
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import clone

import mvtensor as mvt
from mvtensor.cli.app import main
from mvtensor.methods.alignment.offsets import plain_offset
from mvtensor.ops.scaling import Scaler

mpl.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")

PATHS = sorted(Path(__file__).parent.glob("*/models/*.npz"))
PLACING = [path for path in PATHS if path.stem not in ("slrmvtc-fourier", "s2mvtc")]
WHOLE = [path for path in PATHS if "slim" not in path.name]
SLIM = [path for path in PATHS if "slim" in path.name]
CALLS = {
    f"{module.__name__.removeprefix('mvtensor.')}.{name}": getattr(module, name)
    for module in (mvt.explain, mvt.plots)
    for name in module.__all__
    if name.islower()
}
# Drawing is slow, and the other models differ from these in nothing that it reads.
DRAWN = "default", "dtcmvsc"
QUICK = {"n_resamples": 1, "n_permutations": 20}


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parents[1].name}-{p.stem}")


def read(path, prefix=""):
    folder, names = path.parents[1], ("levels", "counts")
    return {name: pd.read_csv(folder / f"{prefix}{name}.csv", index_col=0) for name in names}


def recorded(path):
    name = path.name.partition(".")[0]
    with np.load(path.parents[1] / "expected.npz") as archive:
        return {key.split(".")[1]: archive[key] for key in archive if key.startswith(f"{name}.")}


def assert_places_as_recorded(model, path):
    found, expected = model.assign(read(path, "new_")), recorded(path)
    for part in expected.keys() - {"fitted_labels"}:
        np.testing.assert_allclose(getattr(found, part), expected[part], atol=1e-3)


def arguments_for(path, model):
    """A value for each argument that a public call needs, by the argument's name."""
    anndata = pytest.importorskip("anndata")
    views = read(path)
    truth = pd.read_csv(path.parents[1] / "truth.csv", index_col=0).iloc[:, 0]
    days = pd.Series(np.arange(1.0, 61), truth.index, name="days")
    return {
        **dict.fromkeys(["model", "result"], model),
        **dict.fromkeys(["truth", "values"], truth),
        **dict.fromkeys(["new_data", "new_views"], read(path, "new_")),
        "views": views,
        "annotations": pd.DataFrame({"class": truth.astype(str), "days": days}),
        "time": days,
        "event": (days % 3 > 0).rename("event"),
        "mdata": anndata.AnnData(views["levels"]),
    }


def refusals(arguments, with_plots=True):
    """Make every call, and give the message of each that is refused. Any other error escapes."""
    refused = {}
    for name, call in CALLS.items():
        if name.startswith("plots") and not with_plots:
            continue
        taken = inspect.signature(call).parameters
        given = {key: value for key, value in (arguments | QUICK).items() if key in taken}
        if name.startswith("plots.consensus") and "explain.consensus" not in refused:
            given = {"result": arguments["consensus"]}
        try:
            arguments[name.removeprefix("explain.")] = call(**given)
        except mvt.InputError as error:
            refused[name] = str(error)
        pyplot.close("all")
    return refused


@each(PLACING)
def test_it_places_new_samples_as_it_did(path):
    model, new = mvt.load(path), read(path, "new_")
    assert_places_as_recorded(model, path)
    np.testing.assert_array_equal(model.predict(new), recorded(path)["labels"])
    np.testing.assert_allclose(model.transform(new), recorded(path)["embedding"], atol=1e-3)


@each(PLACING)
def test_the_command_predicts_with_it(path, tmp_path):
    files = [str(path.parents[1] / f"new_{name}.csv") for name in ("levels", "counts")]
    assert main(["predict", str(path), *files, "-o", str(tmp_path)]) == 0
    labels = pd.read_csv(tmp_path / "labels.csv")["cluster"]
    np.testing.assert_array_equal(labels, recorded(path)["labels"])


def test_a_default_model_of_format_2_aligns_a_shifted_cohort_or_refuses_it():
    path = Path(__file__).parent / "58b643f" / "models" / "default.npz"
    model, new = mvt.load(path), read(path, "new_")
    new["levels"] += 100
    np.testing.assert_array_equal(model.predict(new, align=True), recorded(path)["labels"])
    with pytest.raises(mvt.InputError, match="another scale"):
        model.predict(new)


def test_a_default_model_of_format_2_warns_of_a_milder_shift():
    path = Path(__file__).parent / "58b643f" / "models" / "default.npz"
    model, new = mvt.load(path), read(path, "new_")
    with warnings.catch_warnings(action="error"):
        model.predict(new)
    new["levels"] += 2 * new["levels"].std()
    with pytest.warns(mvt.MvtensorWarning, match="unlike the fitted ones in view 'levels'"):
        model.predict(new)


@pytest.mark.parametrize("limits", [None, np.array([[-9.0], [9]])])
def test_a_scaler_alone_tells_another_scale_from_a_subtype(limits):
    scaler = Scaler("centre", np.zeros(40), centre=np.zeros(40), limits=limits)
    rows = np.random.default_rng(0).normal(size=(30, 40))
    assert plain_offset(rows + np.resize([2, -2], 40), scaler) is None
    np.testing.assert_allclose(plain_offset(rows + 2, scaler), rows.mean(axis=0) + 2)


@each(PATHS)
def test_it_can_be_saved_and_fitted_again(path, tmp_path):
    mvt.save(model := mvt.load(path), tmp_path / "again.npz")
    if path in PLACING:
        assert_places_as_recorded(mvt.load(tmp_path / "again.npz"), path)
    assert len(clone(model).fit(read(path)).labels_) == 60


@each([path for path in WHOLE if path.stem in ("default", "dtcmvsc")])
def test_it_is_not_saved_slim_since_it_places_by_the_fitted_samples(path, tmp_path):
    with pytest.raises(mvt.InputError, match=r"cannot be saved slim: .*(Fit it again|fitted ones)"):
        mvt.save(mvt.load(path), tmp_path / "slim.npz", slim=True)


def test_a_method_that_read_the_row_order_refits_as_it_was_fitted():
    assert mvt.load(PATHS[0].parents[2] / "58b643f/models/s2mvtc.npz").row_order == "given"


@each(WHOLE)
def test_every_table_and_plot_is_made_or_lacks_its_subject(path):
    model = mvt.load(path)
    np.testing.assert_array_equal(model.labels_, recorded(path)["fitted_labels"])
    # No view holds mutations or coordinates, and these formats kept no markers.
    lacking = {"oncoprint", "tissue", "two_cohorts"}
    lacking |= set() if getattr(model, "max_cut_", 0) else {"hierarchy"}
    lacking |= set() if getattr(model, "history_", ()) else {"convergence"}
    lacking |= set() if getattr(model, "candidate_scores_", {}) else {"candidate_scores"}
    lacking |= set() if path in PLACING else {"replication"}
    refused = refusals(arguments_for(path, model), with_plots=path.stem in DRAWN)
    assert {name: why for name, why in refused.items() if name.split(".")[1] not in lacking} == {}


@each([path for path in WHOLE if path.stem == "default"])
def test_it_has_a_report(path, tmp_path):
    mvt.write_report(mvt.load(path), read(path), tmp_path / "r.html", n_resamples=1, study=True)
    assert "Consensus" in (tmp_path / "r.html").read_text(encoding="utf-8")


@each(SLIM)
def test_a_slim_one_refuses_what_needs_the_fitted_samples(path):
    refused = refusals(arguments_for(path, mvt.load(path)))
    assert "only place new samples" in refused["explain.assignments"]
    assert "only place new samples" in refused["explain.consensus"]


@each(PATHS)
def test_each_attribute_is_there_or_says_why_not(path):
    model = mvt.load(path)
    names = [name for name in [*vars(model), *dir(type(model))] if name[0] != "_"]
    uses = [lambda name=name: getattr(model, name) for name in names]
    uses += [lambda: repr(model)] + [lambda: model.cut(2)] * hasattr(model, "cut")
    messages = []
    for use in uses:
        try:
            use()
        except mvt.InputError as error:
            messages.append(str(error).lower())
    assert [text for text in messages if "again" not in text and "only place" not in text] == []
