import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import mvtensor as mvt
from mvtensor import explain, plots


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_a_plot_makes_its_own_figure_when_given_no_axes(model):
    ax = plots.cluster_sizes(model)
    pyplot.close(ax.figure)
    assert [bar.get_height() for bar in ax.patches] == np.bincount(model.labels_).tolist()


def test_bars_show_the_tables_numbers(model, tables, ax):
    assert plots.view_weights(model, ax=ax) is ax
    weights = explain.view_weights(model)["weight"]
    assert [bar.get_width() for bar in ax.patches] == weights.tolist()
    ax.clear()
    plots.stability(model, tables, n_resamples=1, ax=ax)
    assert [bar.get_height() for bar in ax.patches] == [1, 1, 1]


def test_grids_show_the_tables_numbers(model, tables, truth, ax):
    np.testing.assert_array_equal(
        plots.confusion(model, truth, ax=ax).images[0].get_array(), np.eye(3)
    )
    assert plots.view_agreement(model, tables, ax=ax).images[1].get_array()[0].tolist() == [1, 1, 1]
    shaded = plots.markers(model, tables, ax=ax).images[2].get_array()
    np.testing.assert_array_equal(shaded, explain.marker_effects(model, tables))


def test_the_map_colours_by_id(model, truth, ax):
    by_cluster = plots.sample_map(model, ax=ax).collections[0].get_facecolors()
    by_class = plots.sample_map(model, color=truth[::-1], ax=ax).collections[1].get_facecolors()
    assert len(by_class) == 120
    assert len(np.unique(np.hstack([by_cluster, by_class]), axis=0)) == 3
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {"a", "b", "c"}


def test_names_are_not_typeset_as_mathematics(fit, tables, ax):
    views = [tables["genes"].rename(columns={"gene_a": r"$\nonsense$"})]
    plots.markers(fit(views), views, n_features=1, ax=ax).figure.draw_without_rendering()
    assert any("nonsense" in label.get_text() for label in ax.get_xticklabels())


def test_history_and_candidates_are_drawn_where_they_exist(fit, model, tables, ax):
    iterated, chosen = fit(tables, "dtcmvsc"), fit(tables, n_clusters="auto")
    assert len(plots.convergence(iterated, ax=ax).lines[0].get_xdata()) == iterated.n_iter_
    ax.clear()
    line = plots.candidate_scores(chosen, ax=ax).lines[0]
    assert dict(line.get_xydata()) == chosen.candidate_scores_
    with pytest.raises(mvt.InputError, match="was given"):
        plots.candidate_scores(model)


def test_counts_get_a_colour_scale_and_numbered_classes_a_legend(model, truth, ax):
    counts = np.arange(120) * 7
    assert sorted(plots.sample_map(model, color=counts, ax=ax).collections[0].get_array()) == [
        *counts
    ]
    assert ax.get_legend() is None
    plots.sample_map(model, color=truth.map({"a": 1, "b": 2, "c": 3})[5:], ax=ax)
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {"1", "2", "3"}


def test_a_table_of_one_column_is_matched_by_id(model, truth, ax):
    shares = plots.confusion(model, truth[::-1].to_frame(), ax=ax).images[0].get_array()
    np.testing.assert_array_equal(shares, np.eye(3))


def test_survival_curves_stand_over_their_numbers_at_risk(model, clinical, ax):
    result = explain.survival(model, clinical["time"], clinical["event"], n_permutations=0)
    assert plots.survival(result, ax=ax) is ax
    curve = result.curves.query("cluster == 0")
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), curve[["time", "survival"]])
    counts = [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]
    assert counts == result.at_risk(ax.get_xticks()).to_numpy().ravel().tolist()
    ax.clear()
    plots.hazard_ratios(model, clinical["time"], clinical["event"], ax=ax)
    points = ax.collections[-1].get_offsets()[:, 0]
    np.testing.assert_allclose(points, result.hazard_ratios["hazard_ratio"])


def test_the_heat_map_keeps_tracks_features_and_mutations_in_line(fit, tables, truth, clinical, ax):
    hits = pd.DataFrame({"TP53": truth == "b", "KRAS": np.arange(120) % 9 == 0}).astype(int)[3:]
    views = tables | {"dna": hits}
    model = fit(views)
    table = explain.top_features(model, views, n_features=3)
    assert explain.assignments(model)["cluster"][table.index].is_monotonic_increasing
    assert set(table["genes"]) == {"gene_a", "gene_b", "gene_c"}
    pd.testing.assert_series_equal(table["dna"]["TP53"], hits["TP53"].reindex(table.index))
    plots.heatmap(model, views, annotations=clinical["grade"], n_features=3, ax=ax)
    track, genes = (np.asarray(image.get_array()) for image in ax.images[1:3])
    is_a = (truth[table.index] == "a").to_numpy()
    assert pd.crosstab(is_a, track[0, :, 0]).gt(0).sum().tolist() == [1, 1]
    row = genes[list(table["genes"]).index("gene_a")]
    np.testing.assert_array_equal(row[:, 0] > row[:, 2], is_a)
    ax.clear()
    widths = [
        np.ptp(box.vertices[:, 0])
        for box in plots.oncoprint(model, views, ax=ax).collections[0].get_paths()
    ]
    assert sum(widths) == hits.to_numpy().sum()
    with pytest.raises(mvt.InputError, match="No view holds mutations"):
        plots.oncoprint(fit(tables), tables)
