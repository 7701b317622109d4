"""A slim model places new samples as the whole one does, and holds nothing else for each sample."""

from pathlib import Path

import numpy as np
import pytest

import mvtensor as mvt


@pytest.mark.parametrize(
    ("method", "settings"),
    [("auto", {}), ("auto", {"n_landmarks": 60}), ("dtcmvsc", {}), ("graph", {})],
)
def test_it_assigns_the_same_and_names_no_sample(fit, tables, tmp_path, method, settings):
    model, path = fit(tables, method, **settings), tmp_path / "model.npz"
    mvt.save(model, path, slim=True)
    slim, new = mvt.load(path), {name: table + 0.3 for name, table in tables.items()}
    found, expected = slim.assign(new), model.assign(new)
    for name in ("labels", "confidence", "embedding", "novelty"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    assert b"s017" not in path.read_bytes()
    assert len(model.labels_) == 120
    with pytest.raises(mvt.InputError, match="only place new samples"):
        mvt.write_report(slim, tables, tmp_path / "report.html")


def test_its_size_does_not_follow_the_number_of_samples(fit, tmp_path):
    views, sizes = mvt.datasets.make_views(8000, (6, 6), 3, separation=4, random_state=0).views, []
    for n_samples in (2000, 8000):
        model = fit([view[:n_samples] for view in views], n_landmarks=300)
        mvt.save(model, tmp_path / "model.npz", slim=True)
        sizes.append((tmp_path / "model.npz").stat().st_size)
    assert abs(sizes[1] - sizes[0]) < 6000


@pytest.mark.parametrize("use", [lambda slim: slim.cut(2), lambda slim: slim.graph_])
def test_it_refuses_what_needs_the_fitted_samples(model, tmp_path, use):
    mvt.save(model, tmp_path / "model.npz", slim=True)
    with pytest.raises(mvt.InputError, match="only place new samples"):
        use(mvt.load(tmp_path / "model.npz"))


def test_the_command_predicts_with_it(run, files):
    for name, flag in {"whole": "", "slim": "--slim-model"}.items():
        run(f"cluster {files} -k 3 --no-report {flag} -o {name}")
        run(f"predict {name} {files} -o {name}/new")
    assert len(mvt.load("slim/model.npz").labels_) == 0
    for table in ("labels.csv", "new/labels.csv", "new/embedding.csv"):
        assert Path("slim", table).read_bytes() == Path("whole", table).read_bytes()
