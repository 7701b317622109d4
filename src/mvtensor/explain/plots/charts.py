"""Bar and line charts."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from mvtensor import explain
from mvtensor.core.errors import InputError
from mvtensor.core.types import ViewsLike
from mvtensor.explain.clustering import Clustering, FittedModel
from mvtensor.explain.plots.style import ACCENT, CHOSEN, group_colors, prepare, set_ticks


def cluster_sizes(model: FittedModel, *, ax: Axes | None = None) -> Axes:
    """The number of samples in each cluster.

    Parameters
    ----------
    model : fitted estimator
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> len(mvt.plots.cluster_sizes(model).patches)
    3
    """
    return _bar_a_cluster(explain.cluster_sizes(model)["size"], "Samples", ax)


def stability(
    model: FittedModel, views: ViewsLike, *, n_resamples: int = 5, ax: Axes | None = None
) -> Axes:
    """How well each cluster comes back when the method is run again on subsets.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    n_resamples : int, default=5
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> len(mvt.plots.stability(model, data, n_resamples=1).patches)
    3
    """
    table = explain.stability(model, views, n_resamples=n_resamples)
    ax = _bar_a_cluster(table["stability"], "Stability (mean Jaccard overlap)", ax)
    ax.set_ylim(0, 1)
    return ax


def view_weights(model: FittedModel, *, ax: Axes | None = None) -> Axes:
    """How much each view counted.

    Parameters
    ----------
    model : fitted estimator
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.plots.view_weights(model).get_xlabel()
    'Weight'
    """
    weights = explain.view_weights(model)["weight"]
    ax = prepare(ax, (6.4, 1 + 0.35 * len(weights)))
    ax.barh(range(len(weights)), weights, color=ACCENT)
    set_ticks(ax.yaxis, list(weights.index))
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Weight")
    return ax


def candidate_scores(model: FittedModel, *, ax: Axes | None = None) -> Axes:
    """The score of each number of clusters that was tried, with the chosen one marked.

    Parameters
    ----------
    model : fitted estimator that chose its number of clusters
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(random_state=0).fit(data)
    >>> mvt.plots.candidate_scores(model).get_ylabel()
    'Score'
    """
    scores = explain.candidate_scores(model)["score"]
    if scores.empty:
        raise InputError('The number of clusters was given. Fit with n_clusters="auto" for scores.')
    ax = prepare(ax)
    ax.plot(scores.index, scores, color=ACCENT, marker="o", markersize=3.5)
    chosen = Clustering.of(model).n_clusters
    ax.axvline(chosen, color=CHOSEN, linestyle="--", linewidth=1, label=f"chosen: {chosen}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if scores.index.max() > 20 * scores.index.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        ax.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    ax.set(xlabel="Number of clusters", ylabel="Score")
    ax.legend(frameon=False)
    return ax


def convergence(model: FittedModel, *, ax: Axes | None = None) -> Axes:
    """Each quantity in ``history_`` against the iteration, on a logarithmic scale.

    Parameters
    ----------
    model : fitted estimator that iterates
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.DTCMVSC(3, random_state=0).fit(data)
    >>> mvt.plots.convergence(model).get_xlabel()
    'Iteration'
    """
    history = explain.convergence(model)
    if history.empty:
        raise InputError(f"This {type(model).__name__} ran no iterations, so it has no history.")
    ax = prepare(ax)
    for name, values in history.items():
        ax.plot(values, label=str(name).replace("_", " "), marker="." if len(values) < 30 else "")
    if (history > 0).any(axis=None):
        ax.set_yscale("log", nonpositive="mask")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("Iteration")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _bar_a_cluster(values: pd.Series, label: str, ax: Axes | None) -> Axes:
    ax = prepare(ax)
    ax.bar(range(len(values)), values, color=group_colors(values.index))
    set_ticks(ax.xaxis, list(values.index), most=20)
    ax.set(xlabel="Cluster", ylabel=label)
    return ax
