"""The fitted cohort's markers beside the same features in a second cohort."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from mvtensor.core.errors import InputError
from mvtensor.core.types import ViewsLike
from mvtensor.core.validation import check_integer
from mvtensor.explain.plots.style import MUTED, group_colors, plain, prepare
from mvtensor.explain.profiles import in_turn
from mvtensor.explain.validation.cohort import NewCohort
from mvtensor.explain.validation.markers import SharedMarkers, shared_markers
from mvtensor.methods.base import MultiViewEstimator

_REACH, _GAP, _ROW_INCHES = 2.5, 0.7, 0.135
_FITTED_SPAN, _NEW_SPAN = (0, 0.3), (0.32, 1)
_NARROWEST_NUMBERED = 0.02


def two_cohorts(
    model: MultiViewEstimator,
    new_data: ViewsLike,
    *,
    align: bool = False,
    n_features: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Heat maps of the fitted clusters' means and a second cohort's samples, on the same markers.

    The markers are chosen in the fitted cohort alone. Each cohort is shown in its own z-scores.

    Parameters
    ----------
    model : fitted or loaded estimator that can place new samples
    new_data : the second cohort, as for `assign`
    align : bool, default=False
        As for `assign`.
    n_features : int, default=15
        The most rows for each view.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(150, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data[:90])
    >>> len(mvt.plots.two_cohorts(model, data[90:], n_features=3).get_yticks())
    9
    """
    cohort = NewCohort.placed_by(model, new_data, align=align)
    if not (markers := top_markers(shared_markers(cohort), n_features)):
        raise InputError(
            "This model has no markers that the cohort shares. If an earlier version saved it, "
            "fit it again."
        )
    return draw_two_cohorts(cohort, markers, ax)


def top_markers(markers: dict[str, SharedMarkers], n_features: int) -> dict[str, SharedMarkers]:
    check_integer("n_features", n_features, 1)
    return {
        name: SharedMarkers(view.fitted.iloc[:, columns], view.new.iloc[:, columns])
        for name, view in markers.items()
        if len(columns := in_turn(view.fitted.fillna(0).to_numpy(), n_features))
    }


def two_cohorts_size(markers: dict[str, SharedMarkers]) -> tuple[float, float]:
    return 10, 1.4 + _ROW_INCHES * sum(view.new.shape[1] + _GAP for view in markers.values())


def draw_two_cohorts(cohort: NewCohort, markers: dict[str, SharedMarkers], ax: Axes | None) -> Axes:
    ax, sizes = prepare(ax, two_cohorts_size(markers)), cohort.placed.fitted_sizes_
    assert sizes is not None
    # A fitted cluster is as wide as its share, in 300 columns.
    fitted = np.searchsorted(np.cumsum(sizes) / sizes.sum(), (np.arange(300) + 0.5) / 300)
    order = np.argsort(cohort.labels, kind="stable")
    shading, colors = colormaps["RdBu_r"].with_extremes(bad=MUTED), group_colors(range(len(sizes)))
    show = partial(ax.imshow, aspect="auto", interpolation="none")
    top, names, ticks = 1 + _GAP, dict[float, str](), dict[float, int]()
    for name, view in markers.items():
        bottom = top + view.new.shape[1]
        for table, rows, span in (
            (view.fitted, fitted, _FITTED_SPAN),
            (view.new, order, _NEW_SPAN),
        ):
            cells, extent = table.to_numpy()[rows].T, (span[0], span[1], bottom, top)
            image = show(cells, shading, vmin=-_REACH, vmax=_REACH, extent=extent)
        names |= {top + row + 0.5: plain(feature) for row, feature in enumerate(view.new)}
        turned = 90 * (bottom - top > 0.6 * len(plain(name)))
        side = ax.text(-0.008, (top + bottom) / 2, plain(name), rotation=turned, weight="bold")
        side.set(ha="right", va="center", size=9)
        top = bottom + _GAP
    is_all = len(order) == len(cohort.placed.labels_)
    halves = {
        f"Fitted: means of {sizes.sum():,} samples": (fitted, _FITTED_SPAN),
        f"New: {len(order):,} {'' if is_all else 'random '}samples": (
            cohort.labels[order],
            _NEW_SPAN,
        ),
    }
    for title, (labels, (start, stop)) in halves.items():
        show(to_rgba_array(colors[labels].tolist())[None], extent=(start, stop, 1, 0))
        widths = pd.Series(labels).value_counts().sort_index() * (stop - start) / len(labels)
        ends = start + widths.cumsum()
        ax.vlines(ends.iloc[:-1], 0, top, colors="white", linewidths=min(2, 30 / len(widths)))
        middles = (ends - widths / 2)[widths > _NARROWEST_NUMBERED]
        ticks |= {place: cluster for cluster, place in middles.items()}
        ax.annotate(
            title, ((start + stop) / 2, 0), (0, 20), textcoords="offset points", ha="center"
        )
    ax.set_xticks(list(ticks), map(str, ticks.values()), weight="bold")
    ax.set_yticks(list(names), names.values(), size=8)
    ax.tick_params(length=0, labeltop=True, labelbottom=False, labelleft=False, labelright=True)
    ax.set(xlim=(0, 1), ylim=(top - _GAP, 0))
    ax.spines[:].set_visible(False)
    scale = ax.figure.colorbar(image, ax=ax, label="Z-score", fraction=0.02, pad=0.02, shrink=0.5)
    scale.outline.set_visible(False)
    return ax
