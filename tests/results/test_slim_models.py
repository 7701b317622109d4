"""A slim model places new samples as the whole one does, and tells of no fitted sample."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mvtensor as mvt


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def arrays_in(path):
    with np.load(path) as archive:
        return [array for array in archive.values() if array.dtype.kind == "f" and array.size]


@pytest.mark.parametrize(
    ("method", "settings"), [("auto", {}), ("auto", {"n_landmarks": 60}), ("dtcmvsc", {})]
)
def test_it_assigns_the_same_and_names_no_sample(fit, tables, path, method, settings):
    model = fit(tables, method, **settings)
    mvt.save(model, path, slim=True)
    slim, new = mvt.load(path), {name: table + 0.3 for name, table in tables.items()}
    found, expected = slim.assign(new), model.assign(new)
    for name in ["labels", "confidence", "embedding", *["novelty"] * (method == "auto")]:
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-6)
    assert b"s017" not in path.read_bytes()
    assert len(model.labels_) == 120
    with pytest.raises(mvt.InputError, match="only place new samples"):
        mvt.write_report(slim, tables, path.with_suffix(".html"))


def rebuilt_share(path, patients):
    """Learn to undo the model's own maps on made-up profiles, and undo every array that fits."""
    made_up = (np.random.default_rng(1).random((2000, patients.shape[1])) < 0.2).astype(float)
    model, found = mvt.load(path), set()
    placer = model._placer_
    view_map = placer.view_maps[0]
    scores = view_map.columns(model._scalers_[0].apply(made_up)).T
    spaces = [made_up, scores, view_map.coordinates(scores, np.ones(len(scores)))]
    spaces += [model.represent([made_up]), scores * placer.correction.scales]
    for space in spaces:
        back = np.linalg.lstsq(np.column_stack([space, np.ones(len(space))]), made_up)[0]
        for array in arrays_in(path):
            if array.shape[-1] == space.shape[1]:
                rows = array.reshape(-1, space.shape[1]) @ back[:-1] + back[-1]
                found |= set(map(tuple, rows > 0.5))
    return np.mean([tuple(row > 0.5) in found for row in patients])


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
def test_mutation_profiles_can_be_rebuilt_from_the_whole_model_alone(path):
    rng = np.random.default_rng(0)
    rates = np.where(rng.random((3, 40)) < 0.2, 0.7, 0.1)
    patients, strangers = (rng.random((2, 400, 40)) < rates[np.arange(400) % 3]).astype(float)
    model = mvt.MultiViewClustering(3).fit([patients])
    mvt.save(model, path)
    assert rebuilt_share(path, patients) > 0.5
    mvt.save(model, path, slim=True)
    # A cluster's commonest profiles follow from its mean, whoever was fitted.
    assert rebuilt_share(path, patients) < rebuilt_share(path, strangers) + 0.02


@pytest.mark.parametrize("n_samples", [15, 41, 103])
def test_a_few_wide_samples_are_not_spanned_or_counted_out(path, n_samples):
    rng = np.random.default_rng(0)
    view = rng.normal(size=(3, 600))[np.arange(n_samples) % 3]
    view += (own := rng.normal(size=view.shape))
    model = mvt.MultiViewClustering(3).fit([view])
    mvt.save(model, path, slim=True)
    directions = np.linalg.qr(mvt.load(path)._placer_.view_maps[0].matrix)[0]
    own = (own - own.mean(axis=0)) * model._scalers_[0].factors
    assert np.max(np.sum((own @ directions) ** 2, axis=1) / np.sum(own**2, axis=1)) < 0.5
    assert not {n_samples, n_samples - 1} & {size for a in arrays_in(path) for size in a.shape}


def test_its_size_does_not_follow_the_number_of_samples(fit, path):
    views, sizes = mvt.datasets.make_views(8000, (6, 6), 3, separation=4, random_state=0).views, []
    for n_samples in (2000, 8000):
        mvt.save(fit([view[:n_samples] for view in views], n_landmarks=300), path, slim=True)
        sizes.append(path.stat().st_size)
    assert abs(sizes[1] - sizes[0]) < 6000


@pytest.mark.filterwarnings("ignore::mvtensor.MvtensorWarning")
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda t: mvt.MultiViewClustering(40).fit(t), "a cluster has only"),
        (lambda t: mvt.MultiViewClustering(3).fit(t, batch=np.arange(120) < 2), "one batch from"),
        (lambda t: mvt.MultiViewClustering(3).fit([t["genes"].T.corr()]), "are the fitted samples"),
        (lambda t: mvt.SLRMVTC(3, max_iter=0).fit(t), "by the fitted ones that are nearest"),
        (lambda t: mvt.DTCMVSC(3, kernel="rbf", max_iter=0).fit(t), "by the fitted ones"),
        (
            lambda t: mvt.DTCMVSC(2, 30, max_iter=0).fit([np.tile(t["genes"], 30)]),
            "directions of a wide view",
        ),
        (lambda t: mvt.load(Path(__file__).parent / "models/v2/default.npz"), "Fit it again"),
    ],
)
def test_it_is_refused_with_the_reason(tables, path, make, reason):
    with pytest.raises(mvt.InputError, match=f"cannot be saved slim: .*{reason}"):
        mvt.save(make(tables), path, slim=True)
    assert not path.exists()


@pytest.mark.parametrize("use", [lambda slim: slim.cut(2), lambda slim: slim.graph_])
def test_it_refuses_what_needs_the_fitted_samples(model, path, use):
    mvt.save(model, path, slim=True)
    with pytest.raises(mvt.InputError, match="only place new samples"):
        use(mvt.load(path))


def test_the_command_writes_no_path_or_id_and_predicts_with_it(run, tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for (name, table), folder in zip(tables.items(), ("first", "second"), strict=True):
        (tmp_path / folder).mkdir()
        table.T.to_csv(tmp_path / folder / "values.csv")
        (table + 0.3).T.to_csv(tmp_path / f"new_{name}.csv")
    files, new = (" ".join(map(str, sorted(tmp_path.glob(p)))) for p in ("*/values.csv", "new_*"))
    for name, flag in {"whole": "", "slim": "--slim-model"}.items():
        run(f"cluster {files} -k 3 --no-report {flag} -o {name}")
        run(f"predict {name} {new} --no-report -o {name}/new")
    with np.load("slim/model.npz") as archive:
        header = json.dumps(json.loads(archive["header"].item()))
    assert not [text for text in (tmp_path.name, "first", "s0") if text in header]
    slim, whole = (pd.read_csv(f"{name}/new/labels.csv") for name in ("slim", "whole"))
    pd.testing.assert_frame_equal(slim, whole, atol=1e-5)
