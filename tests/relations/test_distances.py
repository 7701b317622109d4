import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score as ari

import mvtensor as mvt
from mvtensor.methods.relations.distances import full_distances, principal_coordinates

CLASSES = np.arange(120) % 3


def bray_curtis():
    rng = np.random.default_rng(0)
    shares = rng.gamma(2 * rng.lognormal(size=(3, 40))[CLASSES])
    return squareform(pdist(shares / shares.sum(axis=1, keepdims=True), "braycurtis"))


def test_euclidean_distances_give_back_their_points():
    distances = squareform(pdist(np.random.default_rng(0).normal(size=(40, 3))))
    embedding = principal_coordinates("d", distances)
    found = pdist(embedding.of("d", distances[:, embedding.landmarks]))
    given = squareform(distances)
    np.testing.assert_allclose(found / found.mean(), given / given.mean(), rtol=1e-4)


def test_either_triangle_is_the_whole_matrix():
    whole = bray_curtis()
    for half in (np.triu(whole), np.where(np.tri(120, k=-1), whole, np.nan)):
        np.testing.assert_array_equal(full_distances("d", half), whole)


def test_the_unit_and_the_order_do_not_matter():
    distances, order = bray_curtis(), np.random.default_rng(0).permutation(120)
    model = mvt.MultiViewClustering(random_state=0).fit([distances])
    again = mvt.MultiViewClustering(random_state=0).fit([1e6 * distances[order][:, order]])
    assert ari(CLASSES, model.labels_) == ari(model.labels_[order], again.labels_) == 1


def test_new_samples_need_their_distances_to_the_fitted(tmp_path):
    ids = [f"s{i}" for i in range(120)]
    table = pd.DataFrame(bray_curtis(), ids, ids)
    mvt.save(mvt.MultiViewClustering(3).fit({"bray": table.iloc[:60, :60]}), tmp_path / "m.npz")
    model = mvt.load(tmp_path / "m.npz")
    for new in (table.iloc[60:, 59::-1], table.iloc[60:], table.to_numpy()[60:, :60], table):
        assert ari(CLASSES[-len(new) :], model.predict({"bray": new})) == 1
    for among in (table.iloc[60:, 60:], table.to_numpy()[60:, 60:]):
        with pytest.raises(mvt.InputError, match="distances to the 60 fitted samples"):
            model.predict({"bray": among})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: 1 - d, "diagonal is not zero"),
        (lambda d: np.where(d == d.max(), np.nan, d), "2 missing or infinite"),
        (lambda d: np.where(d == d.max(), -1, d), "negative"),
        (lambda d: d[:, :50], "120 rows and 50 columns"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(change, message):
    with pytest.raises(mvt.InputError, match=message):
        mvt.MultiViewClustering(3, kinds="distances").fit([change(bray_curtis())])
