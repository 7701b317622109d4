import numpy as np
import pytest

from mvtensor.core.data import absent_rows
from mvtensor.core.errors import InputError
from mvtensor.datasets import make_views


def test_shapes_names_and_type():
    data = make_views(50, (4, 7), 3, noise_widths=[5], dtype=np.float32, random_state=0)
    assert [view.shape for view in data.views] == [(50, 4), (50, 7), (50, 5)]
    assert data.view_names == ["view1", "view2", "noise1"]
    assert {view.dtype for view in data.views} == {np.dtype(np.float32)}


def test_centres_have_the_asked_spread_and_noise_views_have_none():
    data = make_views(4000, [300], 4, separation=0.5, noise_widths=[300], random_state=0)
    means = [np.array([v[data.labels == c].mean(axis=0) for c in range(4)]) for v in data.views]
    assert means[0].std() == pytest.approx(0.5, rel=0.1)
    assert means[1].std() < 0.05
    assert (data.views[0] - means[0][data.labels]).std() == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    ("weights", "sizes"),
    [(None, [33, 34, 33]), ([7, 2, 1], [70, 20, 10]), ([1e6, 1, 1], [98, 1, 1])],
)
def test_class_sizes(weights, sizes):
    labels = make_views(100, [2], 3, class_weights=weights, random_state=0).labels
    assert np.bincount(labels).tolist() == sizes
    assert np.any(np.diff(labels) < 0)


def test_each_incomplete_sample_lacks_one_informative_view_and_the_rest_is_unchanged():
    whole = make_views(200, random_state=3)
    holed = make_views(200, missing=0.3, noise_widths=[4], random_state=3)
    absent = np.array([absent_rows(view) for view in holed.views])
    assert absent.sum(axis=1).tolist() == [20, 20, 20, 0]
    assert absent.sum(axis=0).max() == 1
    for before, after, gone in zip(whole.views, holed.views, absent, strict=False):
        np.testing.assert_array_equal(before[~gone], after[~gone])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_samples": 3}, "n_clusters"),
        ({"widths": 5}, "widths"),
        ({"widths": []}, "widths"),
        ({"noise_widths": [0]}, "noise_widths"),
        ({"class_weights": [1, 2]}, "5 positive"),
        ({"missing": 30}, "share"),
        ({"missing": 0.1, "widths": [3]}, "two or more"),
        ({"dtype": int}, "float32"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        make_views(**arguments)
