"""The look that the plots and the report share."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import hsv_to_rgb, to_hex
from numpy.typing import ArrayLike

from mvtensor.explain.clustering import UNCLUSTERED, Clustering
from mvtensor.explain.wording import class_name

ACCENT = "#2f6db5"
MUTED = "#aab2bd"
CHOSEN = "#c2571a"
INK = "#1c2430"
_GOLDEN_RATIO = 0.618034
_MAX_TICKS = 40
_MAX_LABEL_LENGTH = 28


def category_colors(n: int) -> list[str]:
    """Colours for `n` clusters or classes; neighbours in the list differ clearly."""
    if n <= 20:
        paired = colormaps["tab20"]
        return [to_hex(paired(i)) for i in [*range(0, 20, 2), *range(1, 20, 2)][:n]]
    shades = [(0.75, 0.85), (0.45, 0.9), (0.85, 0.6)]
    return [to_hex(tuple(hsv_to_rgb((i * _GOLDEN_RATIO % 1, *shades[i % 3])))) for i in range(n)]


def group_colors(groups: ArrayLike) -> pd.Series:
    """The colour of each cluster, by label. Samples in none are grey."""
    clusters = pd.Index(groups).drop(UNCLUSTERED, errors="ignore")
    return pd.Series(category_colors(len(clusters)), clusters).reindex(groups, fill_value=MUTED)


def prepare(ax: Axes | None, size: tuple[float, float] = (6.4, 3.6)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shortened(label: object, length: int = _MAX_LABEL_LENGTH) -> str:
    text = "".join(char if char.isprintable() else " " for char in class_name(label))
    # Names from one source often differ only at their ends.
    return text if len(text) <= length else f"{text[: length // 3]}…{text[-2 * length // 3 + 1 :]}"


def feature_labels(fit: Clustering, pairs: Iterable[tuple[str, str]]) -> list[str]:
    """A short name for each (view, feature). It gives the view unless only one has that name."""
    n_views = Counter(name for names in fit.feature_names_ for name in set(names or ()))
    return [
        shortened(feature) + ("" if n_views[feature] == 1 else f" ({shortened(view, 14)})")
        for view, feature in pairs
    ]


def plain(label: object) -> str:
    """A user's text as a short label that matplotlib will not typeset as mathematics."""
    return shortened(label).replace("$", r"\$")


def set_ticks(
    axis: Axis, labels: Sequence[object], *, most: int = _MAX_TICKS, **style: object
) -> None:
    """Label the positions 0, 1, ..., skipping some where there are too many to read."""
    shown = range(0, len(labels), -(-len(labels) // most) or 1)
    axis.set_ticks(shown, [plain(labels[position]) for position in shown], **style)  # type: ignore[arg-type]
