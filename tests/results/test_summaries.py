"""What a fit keeps about its clusters' features."""

import numpy as np
import pytest

from mvtensor.methods.alignment.view_profile import profiles_of
from mvtensor.methods.marker_means import _marker_means
from mvtensor.ops.scaling import fit_scaler


@pytest.mark.parametrize("origin", [2015, 1e6])
def test_a_column_far_from_zero_among_sparse_ones_keeps_its_means(origin):
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    view = (rng.random((600, 40)) < 0.03).astype(np.float32)
    view[:, 0] = origin + 6 * labels + rng.normal(size=600)
    scaler, expected = fit_scaler(view, "standard"), pytest.approx([-0.95, 0.95], abs=0.05)
    markers = _marker_means(view, scaler, np.arange(600), labels, np.bincount(labels))
    assert markers.columns[0] == 0
    assert markers.z_scores[:, 0] == expected
    assert profiles_of([view], [scaler], labels, 2)[0].centroids[:, 0] == expected
