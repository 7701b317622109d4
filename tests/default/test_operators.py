"""The operators of the consensus tree, each on an answer that was worked out by hand."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from mvtensor.methods.default.consensus import expected_agreements
from mvtensor.methods.default.density_dip import deepest_border, density_dip
from mvtensor.methods.default.ensemble import Ensemble, Trees, capped
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.micro_clusters import micro_clusters
from mvtensor.methods.default.refining import lloyd, mixture, silhouettes
from mvtensor.methods.default.round_clusters import RoundClusters
from mvtensor.methods.default.splits import grow
from mvtensor.methods.default.verify import against_cloud
from mvtensor.methods.default.weighing import negentropy
from mvtensor.ops.partition import cuts

LINE = np.array([[0.0], [1], [10], [12], [30]])


def cliques(*sizes):
    return sparse.csr_array(sparse.block_diag([1 - np.eye(size) for size in sizes]))


def test_a_tree_is_cut_at_each_level():
    tree = Hierarchy.of(np.arange(5), cdist(LINE, LINE))
    assert tree.merges.tolist() == [[0, 1], [2, 3], [0, 2], [0, 4]]
    together = [(tree.cut(k) == tree.cut(k)[0]).sum() for k in range(1, 7)]
    assert together == [5, 4, 2, 2, 1, 1]


def test_a_hierarchy_numbers_clusters_by_size_and_names_the_sides_of_a_split():
    tree = Hierarchy.of(np.array([0, 1, 2, 3, 4, 4, 4]), cdist(LINE, LINE))
    assert tree.cut(3).tolist() == [1, 1, 2, 2, 0, 0, 0]
    groups, splits = tree.splits(3)
    assert groups.tolist() == [0, 0, 1, 1, 2, 2, 2]
    assert np.array_equal(splits, [[[1, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 0]]])


def test_micro_clusters_never_join_what_no_edge_links():
    assert micro_clusters(cliques(8, 2, 5), 1).tolist() == [0] * 8 + [1] * 2 + [2] * 5
    assert micro_clusters(cliques(8, 2, 5), 6).max() == 5


def test_leak_and_modularity_of_a_flow():
    flow = np.array([[0.7, 0.1], [0.1, 0.1]])
    assert cuts.modularity(flow) == pytest.approx(0.8 - 0.8**2 - 0.2**2)
    assert cuts.leak(flow) == pytest.approx(0.2 / (2 * 0.8 * 0.2))
    assert cuts.mean_leak(flow) == pytest.approx((1 / 8 / 0.2 + 1 / 2 / 0.8) / 2)


def test_a_point_takes_the_vote_of_its_neighbours():
    assert (
        cuts.vote(cliques(4, 4), np.array([0, 0, 0, 1, 1, 1, 1, 1])).tolist() == [0] * 4 + [1] * 4
    )


def test_a_mixture_lets_a_large_cluster_stay_large_where_k_means_does_not():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], [1900, 100])
    points = (rng.normal(size=2000) + 4 * truth).astype(np.float32)[:, None]
    assert np.sum(lloyd(points, truth)) > 200
    assert 80 < np.sum(mixture(points, truth)) < 120


def test_expected_agreements_are_weighted_adjusted_rand_indices():
    partitions = np.random.default_rng(0).integers([[2], [3], [5]], size=(3, 40))
    indices = [[adjusted_rand_score(one, other) for one in partitions] for other in partitions]
    assert expected_agreements(partitions, [0, 0, 0]) == pytest.approx(np.mean(indices, axis=0))
    assert expected_agreements(partitions, [0, 0, 1]) == pytest.approx(indices[2])


@pytest.mark.parametrize(("lead", "expected"), [(0.01, 0), (0.2, 2)])
def test_a_majority_outvotes_a_slightly_better_partition_but_not_a_plainly_better(lead, expected):
    halves, ends = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 1, 1])
    assert expected_agreements([halves, 1 - halves, ends], [0, 0, lead]).argmax() == expected


def test_only_long_rows_are_capped():
    assert capped(np.array([[1.0], [-2], [-30]]), 0).ravel() == pytest.approx([1, -2, -(8**0.5)])


def ensemble_of(points, micro):
    """Each of its trees is average linkage on the points."""
    ensemble = Ensemble(None, micro, points, points, points)
    vars(ensemble)["trees"] = Trees(*[Hierarchy.of(micro, ensemble.distances(points))] * 6)
    return ensemble


def test_a_sliver_is_no_leaf_unless_it_is_a_whole_cluster():
    micro, labels = np.repeat([0, 1], 5), np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 2])
    tree = grow(ensemble_of(np.arange(10.0)[:, None], micro), labels)
    assert tree.leaves.tolist() == labels.tolist()


def test_clusters_are_whole_before_two_join():
    tree = grow(ensemble_of(LINE, np.arange(5)), np.array([0, 0, 0, 1, 1]))
    assert tree.cut(2).tolist() == [0, 0, 0, 1, 1]
    assert tree.cut(4).tolist() == [0, 0, 1, 2, 3]


def test_a_row_takes_the_nearest_leaf_of_its_own_cluster():
    tree, labels = Hierarchy(np.arange(3), np.array([[0, 1], [0, 2]])), np.array([0, 0, 1, 0, 1])
    assert tree.extended(np.arange(3), LINE, labels).leaves.tolist() == [0, 1, 2, 1, 2]


def test_the_silhouette_is_that_of_root_mean_square_distances():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=60)
    points = rng.normal(size=(60, 4)) + labels[:, None]
    members = labels[:, None] == np.arange(3)
    squares = cdist(points, points, "sqeuclidean") @ members
    distances = np.sqrt(squares / (members.sum(axis=0) - members))
    own, other = distances[members], np.where(members, np.inf, distances).min(axis=1)
    expected = (other - own) / np.maximum(own, other)
    assert silhouettes(points, labels) == pytest.approx(expected)


def test_three_clusters_match_two_directions_of_signal():
    labels = np.repeat([0, 1, 2], 4)
    points = np.array([[-9.0, -3], [9, -3], [0, 6]])[labels]
    ensemble = ensemble_of(points, labels)
    assert RoundClusters.of(ensemble, labels)[1:] == (1, 1)
    assert RoundClusters.of(ensemble, labels // 2)[1:] == (1 / 8, 1 / 8)
    assert RoundClusters.of(ensemble, np.arange(12) // 2)[1:] == (1, 2 / 5)


def test_a_gap_is_a_dip_and_an_even_line_is_none():
    line = np.linspace(0, 1, 200)
    assert density_dip(line[:100], line[100:]) == 0
    assert density_dip(line[:100], line[100:] + 1) > 30


def test_a_border_counts_only_if_no_way_leads_around_it():
    angles = np.linspace(0, 2 * np.pi, 1200, endpoint=False)
    ring, labels = np.column_stack([np.cos(angles), np.sin(angles)]), np.arange(1200) // 100
    once, twice = (abs((angles - 0.3) % period - 0.22) > 0.15 for period in (2 * np.pi, np.pi))
    assert deepest_border(ring[once], labels[once]) < 1
    assert deepest_border(ring[twice], labels[twice]) > 10


def test_the_test_against_a_gaussian_keeps_its_level_and_has_power():
    rng = np.random.default_rng(0)
    clouds = rng.normal(size=(40, 40, 5)) * [5, 3, 1, 1, 1]
    assert np.mean([against_cloud(one, rng.standard_normal) < 0.05 for one in clouds]) <= 0.1
    clouds[0, :20, 0] += 40
    assert against_cloud(clouds[0], rng.standard_normal) < 1e-3


def test_two_far_groups_have_the_negentropy_of_their_formula():
    rng = np.random.default_rng(0)
    cloud, smooth = rng.normal(size=(1000, 1)), np.zeros((1, 1))
    apart = cloud + rng.choice([-10, 10], (1000, 1))
    assert negentropy(cloud, smooth, 1) < 0.1
    assert negentropy(apart, smooth, 1) == pytest.approx(np.log(np.sqrt(101) / 2), abs=0.1)
