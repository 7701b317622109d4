"""The operators that remove batches and follow labels, on answers built by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mvtensor.methods.default.correct import (
    UNKNOWN,
    Correction,
    Registration,
    closeness,
    local_shifts,
    map_batch,
)
from mvtensor.methods.default.guide import extended, new_types

TYPES = 10 * np.eye(4, 5, dtype=np.float32)
ASIDE = np.array([0, 0, 0, 0, 30], np.float32)


def around(centres, counts):
    points = np.repeat(centres, counts, axis=0)
    return points + np.random.default_rng(0).normal(0, 0.3, points.shape).astype(np.float32)


def correction(shifts):
    shares = np.full(shifts.shape[:2], 0.25, np.float32)
    return Correction(np.ones(5, np.float32), TYPES, shifts.astype(np.float32), shares, 1.0)


@pytest.mark.parametrize("counts", [[40, 40, 40, 40], [130, 20, 0, 10]])
def test_registration_finds_the_shift_whatever_the_make_up(counts):
    found = Registration.of(around(TYPES + ASIDE, counts), TYPES).best_shift()
    assert_allclose(found, ASIDE, atol=0.3)


def test_registration_moves_one_shifted_type_but_not_a_new_one():
    shifted = Registration.of(around(TYPES[:1] + ASIDE / 10, [60]), TYPES)
    assert_allclose(shifted.best_shift(), ASIDE / 10, atol=0.9)
    assert not Registration.of(around(TYPES[3:], [60]), TYPES[:3]).best_shift().any()


def test_closeness_counts_only_the_present_cells():
    found = closeness(np.array([[1.0, 0]]), np.array([[1.0, 0]]), np.array([[1.0, 9], [3, 0]]))
    assert_allclose(found, [[0.5, -1.5]])


def test_a_row_loses_the_shift_of_its_batch_in_its_cluster():
    shifts = np.zeros((2, 4, 5))
    shifts[1, :, 4] = [3, 4, 5, 6]
    rows = TYPES + shifts[1].astype(np.float32)
    for batch in (1, UNKNOWN):
        found = correction(shifts).apply(rows, np.ones_like(rows), np.full(4, batch))
        assert_allclose(found, TYPES, atol=1e-5)


def test_a_local_shift_needs_five_rows():
    assert_array_equal(local_shifts(np.array([8.0, 18.0]), np.array([4, 8])), [0, 2])


def test_a_new_batch_is_mapped_by_its_fitted_types_alone():
    rows = around(np.vstack([TYPES, -TYPES[:1]]) + ASIDE, [50, 30, 20, 0, 50])
    overall, _, is_fitted = map_batch(correction(np.zeros((0, 4, 5))), rows, np.ones_like(rows))
    assert_allclose(overall, ASIDE, atol=0.2)
    assert_array_equal(is_fitted, np.arange(150) < 100)


def test_a_new_batch_without_an_effect_is_not_moved_at_all():
    rows = around(TYPES, [50] * 4)
    overall, mapped, _ = map_batch(correction(np.zeros((0, 4, 5))), rows, np.ones_like(rows))
    assert not overall.any()
    assert not mapped.shifts.any()


def test_a_new_type_is_a_cluster_whose_lack_of_labels_is_no_chance():
    clusters, known = np.repeat([0, 1, 2], [50, 45, 5]), np.full(100, -1)
    known[:20], linked = 0, np.zeros((100, 3), int)
    assert_array_equal(new_types(linked, clusters, known, None), [1])
    assert_array_equal(new_types(np.arange(100)[:, None], clusters, known, None), [1, 2])
    assert_array_equal(new_types(linked, clusters, known, 1), [1])


def test_one_label_a_group_extends_to_its_group():
    seeds = np.full(60, -1)
    seeds[[0, 20, 40]] = [2, 0, 1]
    found = extended(around(TYPES[:3], [20] * 3), np.zeros((60, 0), np.float32), seeds)
    assert_array_equal(found, np.repeat([2, 0, 1], 20))
