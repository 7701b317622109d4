import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans

import mvtensor as mvt
from mvtensor.methods.registry import BUILT_IN
from mvtensor.methods.state import Record

METHODS = ["auto", "dtcmvsc", "fourier", "graph"]


def assert_same(loaded, original):
    if dataclasses.is_dataclass(original):
        assert type(loaded) is type(original)
        assert_same(*(dataclasses.asdict(each) for each in (loaded, original)))
    elif isinstance(original, dict):
        # The graph is rebuilt on first use.
        assert loaded.keys() == original.keys() - {"_graph"}
        for key in loaded:
            assert_same(loaded[key], original[key])
    elif isinstance(original, list):
        for pair in zip(loaded, original, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(loaded, original, strict=isinstance(original, np.ndarray))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


@pytest.fixture
def edited(model, path):
    """Save the model, then change its header or its arrays."""

    def edited(change):
        mvt.save(model, path)
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays["header"].item())
        change(header, arrays)
        np.savez(path, **arrays | {"header": json.dumps(header)})
        return path

    return edited


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("storage", ["frames", "sparse"])
def test_everything_fitted_comes_back(fit, tables, path, method, storage):
    if storage == "sparse":
        tables = [sparse.csr_array(t.clip(lower=0).to_numpy(np.float32)) for t in tables.values()]
    model = fit(tables, method, scaling=["tfidf", None] if storage == "sparse" else "auto")
    mvt.save(model, path)
    loaded = mvt.load(path)
    assert type(loaded) is type(model)
    assert_same(vars(loaded), vars(model))
    if method != "fourier":
        assert_same(list(loaded.assign(tables)), list(model.assign(tables)))


@pytest.mark.parametrize(
    "ids",
    [
        pd.Index([f"00{i}é\udc80\0" for i in range(120)], dtype=object),
        pd.RangeIndex(5, 125),
        pd.date_range("2020-01-01", periods=120),
        pd.MultiIndex.from_product([["left", "right"], range(60)]),
    ],
    ids=["text", "numbers", "dates", "pairs"],
)
def test_ids_keep_their_type(fit, tables, path, ids):
    model = fit([tables["genes"].set_axis(ids)], "dtcmvsc", max_iter=0)
    mvt.save(model, path)
    assert_same(mvt.load(path).sample_ids_, model.sample_ids_)


def test_numpy_settings_are_saved_as_plain_values(fit, tables, path):
    rng = np.random.default_rng(0)
    mvt.save(fit(tables, "dtcmvsc", np.int64(3), max_iter=0, random_state=rng), path)
    assert mvt.load(path).get_params().items() >= {"n_clusters": 3, "random_state": None}.items()


def test_only_a_fitted_estimator_of_ours_is_saved(path):
    with pytest.raises(mvt.InputError, match="not fitted"):
        mvt.save(mvt.DTCMVSC(3), path)
    with pytest.raises(mvt.InputError, match="not a KMeans"):
        mvt.save(KMeans(), path)


def test_an_interrupted_save_leaves_the_earlier_file(model, path, monkeypatch):
    def interrupted(file, **_):
        file.write(b"PK")
        raise KeyboardInterrupt

    mvt.save(model, path)
    earlier = path.read_bytes()
    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mvt.save(model, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [earlier]


def test_a_file_that_is_no_model_is_replaced_only_on_request(model, path):
    path.write_text("sample,count")
    with pytest.raises(mvt.InputError, match="not a saved model, and would be lost"):
        mvt.save(model, path)
    assert path.read_text() == "sample,count"
    mvt.save(model, path, overwrite=True)
    assert mvt.load(path).n_clusters_ == model.n_clusters_


def test_a_newer_file_says_to_upgrade(edited):
    with pytest.raises(mvt.InputError, match=r"version 99 .* newer .* pip install --upgrade"):
        mvt.load(edited(lambda header, _: header.update(version=99, state="anything")))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h, a: h.update(version="1"), "version should"),
        (lambda h, a: h.update(estimator="builtins.dict"), "estimator should be one of"),
        (lambda h, a: h["settings"].update(colour=1), "settings should"),
        (lambda h, a: h["state"].pop("scalers"), "scalers should be present"),
        (lambda h, a: h["state"].update(predict=1), "predict should not exist"),
        (lambda h, a: h["state"].update(n_clusters=2), "labels should lie in 0 to 1"),
        (lambda h, a: h["state"]["view_names"].pop(), "should have 1 views, not 2"),
        (lambda h, a: a.pop("embedding"), "embedding should be an array"),
        (lambda h, a: a.update(confidence=np.ones(7)), "confidence should have 120 samples"),
        (lambda h, a: a.update(labels=np.ones(120)), "labels should not hold float64"),
        (lambda h, a: a.update({"scalers.1.fill": np.ones(9)}), "scalers.1.fill should have 4"),
        (lambda h, a: a.update(labels=np.array([{}])), "labels.npy is not a plain array"),
    ],
)
def test_a_file_that_breaks_the_format_names_the_field(edited, change, message):
    with pytest.raises(mvt.InputError, match=f"model.npz is damaged: .*{message}"):
        mvt.load(edited(change))


def test_damaged_bytes_give_an_error_or_the_same_model(model, path):
    mvt.save(model, path)
    whole, rng, n_refused = path.read_bytes(), np.random.default_rng(0), 0
    path.write_bytes(whole[:-30])
    with pytest.raises(mvt.InputError, match="its end is missing"):
        mvt.load(path)
    # The archive's directory is at the end, and has no checksum.
    for position in [*rng.integers(len(whole), size=60), *rng.integers(-1000, 0, size=60)]:
        damaged = bytearray(whole)
        damaged[position] ^= rng.integers(1, 256)
        path.write_bytes(damaged)
        try:
            assert_same(vars(mvt.load(path)), vars(model))
        except mvt.InputError:
            n_refused += 1
    assert n_refused > 60


def test_other_files_are_not_models(model, path):
    np.savez(path, view=np.eye(3))
    for content in (path.read_bytes(), pickle.dumps(model), b""):
        path.write_bytes(content)
        with pytest.raises(mvt.InputError, match="is not a saved model"):
            mvt.load(path)


def test_the_format_page_names_every_field():
    def field_names(kind):
        for name, inner in getattr(kind, "fields", {}).items():
            yield name.strip("_")
            yield from field_names(inner)
        for record in getattr(kind, "records", {}).values():
            yield from field_names(record)
        if hasattr(kind, "kind"):
            yield from field_names(kind.kind)

    page = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text(encoding="utf-8")
    names = {
        name
        for each in map(mvt.methods.get, BUILT_IN)
        for name in field_names(Record(dict, each.saved_state))
    }
    assert {name for name in names if f"{name}`" not in page} == set()
