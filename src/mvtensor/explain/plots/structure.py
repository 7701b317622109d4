"""How the samples hang together: the consensus, the tree and the make-up of the clusters."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from mvtensor import explain
from mvtensor.core.errors import InputError
from mvtensor.core.types import ViewsLike
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.co_clustering import Consensus
from mvtensor.explain.plots.style import (
    ACCENT,
    CHOSEN,
    INK,
    MUTED,
    category_colors,
    group_colors,
    plain,
    prepare,
    set_ticks,
)

MATRIX_SIZE, BY_K_SIZE = (5.4, 4.7), (5.4, 3.6)
_MOST_PIXELS = 600
_MOST_NUMBERED, _MOST_LEGEND_ENTRIES = 30, 20


def consensus(
    result: Consensus | FittedModel,
    views: ViewsLike = None,
    *,
    n_clusters: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The consensus matrix, with the samples ordered by cluster and then by their score.

    Parameters
    ----------
    result : Consensus, or a fitted estimator
        The result of `explain.consensus`, or a model to call that on.
    views : the data that it was fitted on, optional
        Only with a model.
    n_clusters : int, optional
        One of the numbers that were compared. By default, the model's own.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> result = mvt.explain.consensus(model, data, n_resamples=2, n_clusters=[2, 3])
    >>> mvt.plots.consensus(result).images[0].get_array().shape
    (90, 90)
    """
    result = _resampled(result, views)
    matrix = result.matrix if n_clusters is None else result.between(n_clusters=n_clusters)
    labels = result.labels[n_clusters or result.n_clusters]
    colors = group_colors(np.unique(labels.dropna().to_numpy(int)))
    labels, values = labels.loc[matrix.index].to_numpy(int), matrix.to_numpy()
    scores = np.nanmean(np.where(labels[:, None] == labels, values, np.nan), axis=1)
    order = np.lexsort((-scores, labels))
    order = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_PIXELS)).astype(int)]
    ax, side, labels = prepare(ax, MATRIX_SIZE), len(order), labels[order]
    square = 0, side, side, 0
    shown = values[np.ix_(order, order)]
    image = ax.imshow(shown, "Blues", vmin=0, vmax=1, extent=square, interpolation="none")
    strip = to_rgba_array(colors[labels].tolist())[None]
    ax.imshow(strip, extent=(0, side, -0.01 * side, -0.045 * side), interpolation="none")
    clusters, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    is_wide = sizes > side / _MOST_NUMBERED
    ax.set_xticks((first + sizes / 2)[is_wide], clusters[is_wide])
    ax.set(xlim=(0, side), ylim=(side, -0.045 * side), yticks=[], xlabel="Samples, by cluster")
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    bar = ax.inset_axes((1.03, 0.25, 0.03, 0.5))
    ax.figure.colorbar(image, cax=bar, label="Consensus").outline.set_visible(False)
    return ax


def consensus_by_k(
    result: Consensus | FittedModel, views: ViewsLike = None, *, ax: Axes | None = None
) -> Axes:
    """The samples' consensus and the share of ambiguous pairs, at each number of clusters.

    Parameters
    ----------
    result : Consensus, or a fitted estimator
        The result of `explain.consensus`, or a model to call that on.
    views : the data that it was fitted on, optional
        Only with a model.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> result = mvt.explain.consensus(model, data, n_resamples=2, n_clusters=[2, 3])
    >>> mvt.plots.consensus_by_k(result).get_xticks().tolist()
    [2, 3]
    """
    result = _resampled(result, views)
    ax, table = prepare(ax, BY_K_SIZE), result.by_k
    ax.axvline(result.n_clusters, color=MUTED, linestyle="--", linewidth=1)
    ax.plot(table["score"], "o-", color=ACCENT, ms=4, label="Mean score")
    ax.plot(table["lowest_score"], "o:", color=ACCENT, ms=4, mfc="white", label="Worst cluster")
    ax.plot(table["pac"], "s-", color=CHOSEN, ms=4, label="Ambiguous pairs")
    ax.set(xticks=table.index, ylim=(-0.03, 1.03), xlabel="Number of clusters")
    ax.legend(frameon=False, ncols=3, fontsize="small", columnspacing=1, loc=(0, 1))
    return ax


def hierarchy(model: FittedModel, *, ax: Axes | None = None) -> Axes:
    """The tree of nested cuts, with a bar for the support of each level.

    The fitted clusters, and all that they split into, have their colours.

    Parameters
    ----------
    model : fitted estimator with `cut`
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> model.n_clusters_
    3
    """
    return draw_tree(Clustering.of(model), explain.hierarchy(model), ax)


def tree_size(tree: pd.DataFrame) -> tuple[float, float]:
    return 7.5, 1 + 0.23 * tree["n_clusters"].nunique()


def draw_tree(fit: Clustering, tree: pd.DataFrame, ax: Axes | None) -> Axes:
    ax, colors = prepare(ax, tree_size(tree)), group_colors(fit.groups)
    levels = [level.set_index("cluster") for _, level in tree.groupby("n_clusters")]
    numbers = [int(level["n_clusters"].iloc[0]) for level in levels]
    places, own = _places(levels), numbers.index(fit.n_clusters)
    shades = pd.Series(INK, levels[0].index)
    lines, line_colors = [], []
    for row, level in enumerate(levels):
        inherited = pd.Series(shades.reindex(level["parent"], fill_value=INK).array, level.index)
        shades = colors if row == own else inherited
        for cluster, parent in level["parent"].items() if row else ():
            start, end = places[row - 1][parent], places[row][cluster]
            lines.append([(start, row - 1), (start, row - 0.5), (end, row - 0.5), (end, row)])
            line_colors.append(inherited[cluster])
    ax.add_collection(LineCollection(lines, colors=line_colors, linewidths=1.1))
    ax.axhspan(own - 0.45, own + 0.45, color=MUTED, alpha=0.2, lw=0, zorder=0)
    at, is_few = places[own], fit.n_clusters <= _MOST_NUMBERED
    ax.scatter(at, [own] * len(at), 150 if is_few else 9, list(colors[at.index]), zorder=3)
    for cluster, place in at.items() if is_few else ():
        ax.text(
            place,
            own,
            cluster,
            ha="center",
            va="center_baseline",
            size=8,
            color="white",
            weight="bold",
        )
    limits = len(levels) - 0.5, -0.6
    ax.set(xticks=[], xlim=(-0.7, len(levels[-1]) - 0.3), ylim=limits, ylabel="Number of clusters")
    ax.set_yticks(range(len(levels)), map(str, numbers))
    ax.spines["bottom"].set_visible(False)
    bars = ax.inset_axes((1.02, 0, 0.2, 1), ylim=limits, xlim=(0, 1), yticks=[], xlabel="Support")
    support = [level["support"].iloc[0] for level in levels]
    fills = [CHOSEN if number == fit.n_clusters else ACCENT for number in numbers]
    bars.barh(range(len(levels)), support, height=0.7, color=fills)
    bars.spines[["top", "right"]].set_visible(False)
    return ax


def _places(levels: list[pd.DataFrame]) -> list[pd.Series]:
    """Where each cluster of each level stands: the finest evenly, and the others amid their own."""
    ranks = pd.Series(0, [-1])
    for level in levels:
        ranks = level["parent"].map(ranks).rank(method="first") - 1
    places = [ranks]
    for level in levels[:0:-1]:
        places.insert(0, places[0].groupby(level["parent"]).mean())
    return places


def composition(
    model: FittedModel, values: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Each cluster's make-up by batch, or by any other categories, as stacked bars.

    Parameters
    ----------
    model : fitted estimator
    values : array-like of shape (n_samples,), optional
        A Series is matched by ID. By default, the batches that the fit was given.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.plots.composition(model, ["Leeds", "Oslo"] * 45).get_xlabel()
    'Cluster'
    """
    return draw_composition(explain.composition(model, values), ax)


def draw_composition(counts: pd.DataFrame, ax: Axes | None) -> Axes:
    ax, shares = prepare(ax), counts.div(counts.sum(axis=1), axis=0).fillna(0)
    edges, tops = np.arange(len(shares) + 1) - 0.5, shares.cumsum(axis=1)
    # Other colours than the clusters', as far as there are any.
    colors = [to_hex(colormaps["Set2"](i)) for i in range(8)] + category_colors(shares.shape[1])
    areas = [
        ax.stairs(tops[name], edges, baseline=tops[name] - shares[name], fill=True, color=color)
        for name, color in zip(shares, colors, strict=False)
    ]
    ax.vlines(edges, 0, 1, colors="white", linewidths=min(4, 60 / len(edges)))
    set_ticks(ax.xaxis, list(shares.index), most=20)
    ax.set(xlim=edges[[0, -1]], ylim=(0, 1), xlabel="Cluster", ylabel="Share of the cluster")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if len(areas) <= _MOST_LEGEND_ENTRIES:
        names, title = list(map(plain, shares)), plain(counts.columns.name)
        ax.legend(
            areas,
            names,
            title=title,
            frameon=False,
            fontsize="small",
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=1 + len(areas) // 11,
        )
    return ax


def _resampled(result: Consensus | FittedModel, views: ViewsLike) -> Consensus:
    if isinstance(result, Consensus):
        return result
    if views is None:
        raise InputError("Give the result of explain.consensus, or a model and its data.")
    return explain.consensus(result, views)
