"""The clusters, drawn where their samples lie in the tissue."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mvtensor.core.errors import InputError
from mvtensor.core.types import ViewsLike
from mvtensor.explain.clustering import FittedModel
from mvtensor.explain.plots.style import group_colors, plain, prepare
from mvtensor.explain.sampling import Subsample, choose_rows, draw_sample
from mvtensor.methods.host_rows import dense_rows
from mvtensor.methods.relations.kinds import COORDINATES

TISSUE_SIZE = 7.5, 5.6
_MOST_POINTS, _MOST_LEGEND_ENTRIES, _MOST_NAMED_SECTIONS = 100_000, 20, 36
_GAP = 0.15
# In square points: about what the axes leave to a tissue.
_AREA = 75_000


def tissue(model: FittedModel, views: ViewsLike, *, ax: Axes | None = None) -> Axes:
    """Each sample at its coordinates, in the colour of its cluster.

    Sections that were given as the batch lie side by side. Of three coordinates, the first two
    are drawn, and of more than 100,000 samples, a random 100,000.

    Parameters
    ----------
    model : estimator that was fitted with a view of the kind "coordinates"
    views : the data that it was fitted on
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_tissue(400, n_domains=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, kinds={"xy": "coordinates"}).fit(data)
    >>> len(mvt.plots.tissue(model, data).get_legend().get_texts())
    3
    """
    return draw_tissue(draw_sample(model, views), ax)


def draw_tissue(sample: Subsample, ax: Axes | None) -> Axes:
    fit = sample.fit
    if COORDINATES not in fit.kinds_:
        raise InputError(
            'This fit has no coordinates. Declare them, as in kinds={"xy": "coordinates"}.'
        )
    rows = choose_rows(fit.codes, _MOST_POINTS)
    given = dense_rows(sample.whole.views[fit.kinds_.index(COORDINATES)], sample.order[rows])
    points = pd.DataFrame(np.column_stack([given, np.zeros(len(rows))])[:, :2])
    ax = prepare(ax, TISSUE_SIZE)
    if fit.batch_ is not None:
        points = _side_by_side(points, fit.batch_[rows], ax)
    colors = group_colors(fit.groups)
    ax.scatter(
        points.iloc[:, 0],
        points.iloc[:, 1],
        s=float(np.clip(_AREA / len(rows), 0.5, 80)),
        c=colors.to_numpy(str)[fit.codes[rows]],
        linewidths=0,
        rasterized=True,
    )
    ax.set_aspect("equal")
    ax.set_axis_off()
    if len(colors) <= _MOST_LEGEND_ENTRIES:
        ax.legend(
            [Line2D([], [], marker="o", linestyle="", color=color) for color in colors],
            [plain(fit.title(cluster)) for cluster in colors.index],
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            handletextpad=0.1,
        )
    return ax


def _side_by_side(points: pd.DataFrame, sections: pd.Categorical, ax: Axes) -> pd.DataFrame:
    """Move each section to a cell of a grid, and write its name above it."""
    points = points - points.groupby(sections.codes).transform("min")
    extent, n_sections = points.max().to_numpy(), len(sections.categories)
    cell = extent + _GAP * extent.max()
    n_columns = int(np.clip(np.ceil(np.sqrt(n_sections * cell[1] / cell[0])), 1, n_sections))
    down, across = np.divmod(np.arange(n_sections), n_columns)
    corners = np.column_stack([across, -down]) * cell
    if n_sections <= _MOST_NAMED_SECTIONS:
        for name, (x, y) in zip(sections.categories, corners, strict=True):
            ax.text(x, y + extent[1] + 0.03 * extent.max(), plain(name), va="bottom", size=9)
    return points + corners[sections.codes]
